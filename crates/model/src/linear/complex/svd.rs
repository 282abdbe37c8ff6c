//! The thin singular value decomposition of a complex matrix.

use mcmc_numerics::linear::complex_svd;

use super::ComplexMatrix;
use crate::complex::Complex;
use crate::linear::kernel::{Call, Kernel};
use crate::linear::recip_or_zero;
use crate::value::{Matrix, Value};

static SVD: Kernel = Kernel {
    value: |simd, parts| complex_svd(simd, &parts[0], &parts[1]).into(),
    adjoint: |call, place| adjoint(call).into_part(place),
    first_order_only: Some("a singular value decomposition"),
};

/// `u`, the singular values in descending order, and `v`, such that `a` is `u s v*`.
pub fn svd(a: &ComplexMatrix) -> (ComplexMatrix, Value, ComplexMatrix) {
    let Matrix { rows, cols, .. } = a.re;
    if rows < cols {
        let (v, sizes, u) = svd(&a.star());
        return (u, sizes, v);
    }
    let [u_re, u_im, sizes, v_re, v_im] = SVD.apply(
        &[&a.re, &a.im],
        [(rows, cols), (rows, cols), (cols, 1), (cols, cols), (cols, cols)],
    );
    let (u, v) = (ComplexMatrix { re: u_re, im: u_im }, ComplexMatrix { re: v_re, im: v_im });
    let phases = v.phases();
    (u.times_columns(&phases), Value::vector(sizes.elements), v.times_columns(&phases))
}

/// For a use that a phase common to a column of `u` and of `v` does not change. It is the real
/// formula with one more term, for the difference of their phases.
fn adjoint(call: &Call) -> ComplexMatrix {
    let [u, v] =
        [0, 3].map(|at| ComplexMatrix::from_parts(&call.outputs[at], &call.outputs[at + 1]));
    let [of_u, of_v] =
        [0, 3].map(|at| ComplexMatrix::from_parts(&call.seeds[at], &call.seeds[at + 1]));
    let (s, left, right) =
        (&call.outputs[2].elements, u.star().times(&of_u), v.star().times(&of_v));
    let over_size = |z: Complex, j: usize| z.scale(recip_or_zero(s[j]));
    let middle = left.map(|i, j, own| {
        if i == j {
            return Complex::real(call.seeds[2].elements[i] - over_size(own, j).re);
        }
        let skew = |turn: &ComplexMatrix| turn.at(i, j) - turn.at(j, i).conj();
        let both = skew(&left).scale(s[j]) + skew(&right).scale(s[i]);
        both.scale(recip_or_zero((s[j] - s[i]) * (s[j] + s[i]))) - over_size(own, j)
    });
    u.times(&middle).map(|i, j, z| z + over_size(of_u.at(i, j), j)).times(&v.star())
}
