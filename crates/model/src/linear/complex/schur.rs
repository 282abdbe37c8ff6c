//! The Schur decomposition, and the eigenvectors that follow from it.

use mcmc_graph::Expr;
use mcmc_numerics::linear::{self as dense, Spectrum};

use super::ComplexMatrix;
use crate::complex::Complex;
use crate::linear::kernel::{Call, Kernel};
use crate::linear::recip_or_zero;

static GENERAL: Kernel = Kernel {
    value: |_, parts| dense::schur(&parts[0], &parts[1], Spectrum::General).into(),
    adjoint: |call, place| adjoint(call).into_part(place),
    first_order_only: Some("an eigendecomposition"),
};

static HERMITIAN: Kernel = Kernel {
    value: |_, parts| dense::schur(&parts[0], &parts[1], Spectrum::Hermitian).into(),
    ..GENERAL
};

/// A unitary `u` and an upper triangular `t`, such that `a` is `u t u⁻¹`.
pub fn schur(a: &ComplexMatrix) -> [ComplexMatrix; 2] {
    decompose(&GENERAL, a)
}

/// The same for the Hermitian matrix with the lower triangle of `a`. The real part of the diagonal
/// of `t` has its eigenvalues in ascending order.
pub fn hermitian_eigen(a: &ComplexMatrix) -> [ComplexMatrix; 2] {
    let real_diagonal = |i, j, z: Complex| if i == j { Complex::real(z.re) } else { z };
    decompose(&HERMITIAN, &a.mirrored().map(real_diagonal))
}

fn decompose(kernel: &'static Kernel, a: &ComplexMatrix) -> [ComplexMatrix; 2] {
    let [u_re, u_im, t_re, t_im] = kernel.apply(&[&a.re, &a.im], [(a.re.rows, a.re.rows); 4]);
    let (u, t) = (ComplexMatrix { re: u_re, im: u_im }, ComplexMatrix { re: t_re, im: t_im });
    let phases = u.phases();
    let rephased = t.map(|i, j, z| match i.cmp(&j) {
        std::cmp::Ordering::Less => phases[i].conj() * z * phases[j],
        std::cmp::Ordering::Equal => z,
        std::cmp::Ordering::Greater => Complex::ZERO,
    });
    [u.times_columns(&phases), rephased]
}

/// The unit eigenvectors of `u t u⁻¹`, by back substitution.
pub fn eigenvectors([u, t]: &[ComplexMatrix; 2]) -> ComplexMatrix {
    let size = t.re.rows;
    // Equal eigenvalues are parted by as much as rounding could have.
    let total = Expr::sum(t.re.elements.iter().chain(&t.im.elements).map(|x| x.abs()));
    let least = f64::EPSILON * total + f64::MIN_POSITIVE;
    let mut x = ComplexMatrix::from_fn(size, size, |i, j| Complex::real((i == j).into()));
    for (i, j) in (0..size).flat_map(|j| (0..j).rev().map(move |i| (i, j))) {
        let gap = t.at(j, j) - t.at(i, i);
        let is_closed = (gap.re.abs() + gap.im.abs()).lt(least);
        let known = Complex::dot((i + 1..=j).map(|k| (t.at(i, k), x.at(k, j))));
        x.set(i, j, known / Complex::select(is_closed, Complex::real(least), gap));
    }
    let length = |j| Expr::sum((0..=j).map(|i| x.at(i, j).norm())).sqrt();
    let scales = Vec::from_iter((0..size).map(|j| Complex::real(length(j).recip())));
    let vectors = u.times(&x.times_columns(&scales));
    vectors.times_columns(&vectors.phases())
}

/// For a use that the phases of the columns of `u` do not change.
///
/// With `du = u x` for a skew-Hermitian `x`, `dt` is `u⁻¹ da u + t x - x t`. That `t` stays
/// triangular is a triangular Sylvester equation for `x`, and `y` solves its adjoint.
fn adjoint(call: &Call) -> ComplexMatrix {
    let [u, t] =
        [0, 2].map(|at| ComplexMatrix::from_parts(&call.outputs[at], &call.outputs[at + 1]));
    let [of_u, of_t] =
        [0, 2].map(|at| ComplexMatrix::from_parts(&call.seeds[at], &call.seeds[at + 1]));
    let (size, t) = (t.re.rows, t.map(|i, j, z| if i <= j { z } else { Complex::ZERO }).star());
    let (left, right, turn) = (t.times(&of_t), of_t.times(&t), u.star().times(&of_u));
    let of_x = turn.map(|i, j, z| z + left.at(i, j) - right.at(i, j));
    let mut y = of_t.map(|_, _, _| Complex::ZERO);
    for (i, j) in (1..size).flat_map(|distance| (distance..size).map(move |i| (i, i - distance))) {
        let before = Complex::dot((j + 1..i).map(|k| (t.at(i, k), y.at(k, j))));
        let after = Complex::dot((j + 1..i).map(|k| (y.at(i, k), t.at(k, j))));
        let (rest, gap) =
            (of_x.at(i, j) - of_x.at(j, i).conj() - before + after, t.at(i, i) - t.at(j, j));
        y.set(i, j, (rest * gap.conj()).scale(recip_or_zero(gap.norm())));
    }
    u.times(&of_t.map(|i, j, z| z - y.at(i, j))).times(&u.star())
}
