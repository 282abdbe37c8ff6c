//! The complex Schur form by the shifted QR algorithm (Golub and Van Loan, Matrix Computations,
//! section 7.5). That of `nalgebra` 0.35 does not converge on cycles or on many Markov chains with
//! a repeated eigenvalue.

use super::complex::{Complex, Rotation, Rows, parts_of, rows_of};
use super::{Dense, hessenberg};
use crate::lanes::SimdLevel;

const MAX_STEPS_PER_EIGENVALUE: usize = 300;
/// About three steps find an eigenvalue, unless it is defective.
const RELATIVE_STEPS: usize = 30;

/// Moduli or parts that are relatively this close differ by rounding, and do not decide an order.
const TIE: f64 = 1e-10;

/// What is known of the eigenvalues, which decides their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spectrum {
    /// They ascend by modulus. In a tie the greater imaginary part is first, then the lesser real.
    General,
    /// They are real, and ascend.
    Hermitian,
}

/// The moduli of the eigenvalues of a matrix whose norm is about 1, unless the iteration fails.
pub fn eigenvalue_moduli(simd: SimdLevel, a: Dense) -> Option<Vec<f64>> {
    let reduced = hessenberg(simd, a);
    let t = rows_of(reduced.rows, reduced.rows, |i, j| Complex::real(reduced[(i, j)]));
    let mut form = Form { t, u: Vec::new() };
    form.converge()?;
    Some((0..reduced.rows).map(|i| form.t[i][i].abs()).collect())
}

/// The parts of a unitary `u` and an upper triangular `t` such that the matrix is `u t u⁻¹`. All
/// are NaN if the iteration fails.
pub fn schur(re: &Dense, im: &Dense, spectrum: Spectrum) -> [Dense; 4] {
    let (size, scale) = (re.rows, re.magnitude().max(im.magnitude()).max(f64::MIN_POSITIVE));
    let mut form = Form {
        t: rows_of(size, size, |i, j| Complex(re[(i, j)] / scale, im[(i, j)] / scale)),
        u: rows_of(size, size, |i, j| Complex::real(f64::from(i == j))),
    };
    for (i, j) in (0..size).flat_map(|j| (j + 2..size).map(move |i| (i, j))) {
        form.turn(Rotation::zeroing([j + 1, i], form.t[j + 1][j], form.t[i][j]));
    }
    let is_finite = re.elements.iter().chain(&im.elements).all(|x| x.is_finite());
    if !is_finite || form.converge().is_none() {
        return [(); 4].map(|()| Dense::filled(size, size, f64::NAN));
    }
    form.sort(spectrum);
    // Rounding must not move a real matrix's real eigenvalue across a branch cut.
    let noise = if im.magnitude() == 0.0 { 16.0 * size as f64 * f64::EPSILON } else { 0.0 };
    let is_hermitian = spectrum == Spectrum::Hermitian;
    let t = rows_of(size, size, |i, j| match form.t[i][j] {
        Complex(re, im) if i == j && (is_hermitian || im.abs() <= noise) => {
            Complex(re * scale, 0.0)
        }
        _ if i > j || is_hermitian => Complex::ZERO,
        element => element * Complex::real(scale),
    });
    let ([u_re, u_im], [t_re, t_im]) = (parts_of(&form.u, size, size), parts_of(&t, size, size));
    [u_re, u_im, t_re, t_im]
}

/// The matrix `u t u⁻¹`. Without `u`, only the eigenvalues of `t` are kept right.
struct Form {
    t: Rows,
    u: Rows,
}

impl Form {
    fn turn(&mut self, rotation: Rotation) {
        let size = self.t.len();
        rotation.mix_rows(&mut self.t, 0..size);
        self.t.iter_mut().chain(&mut self.u).for_each(|row| rotation.mix_columns(row));
    }

    /// Makes a Hessenberg `t` triangular.
    fn converge(&mut self) -> Option<()> {
        for last in (0..self.t.len()).rev() {
            for step in 1.. {
                let t = &self.t;
                // Judged by its neighbours, a small element of a badly scaled matrix still counts.
                // If they vanish too, the iteration may need to fall back on the norm, about 1.
                let is_relative = !self.u.is_empty() && step <= RELATIVE_STEPS;
                let scale = |i: usize| match is_relative {
                    true => t[i - 1][i - 1].abs() + t[i][i].abs(),
                    false => 1.0,
                };
                let is_split = |&i: &usize| t[i][i - 1].abs() <= f64::EPSILON * scale(i);
                let first = (1..=last).rev().find(is_split).unwrap_or(0);
                if first > 0 {
                    self.t[first][first - 1] = Complex::ZERO;
                }
                if first == last {
                    break;
                }
                if step > MAX_STEPS_PER_EIGENVALUE {
                    return None;
                }
                let mut shift = wilkinson_shift(&self.t, last);
                if step % 10 == 0 {
                    // Breaks the symmetry that stalls the iteration on cycles.
                    shift = shift + Complex(0.6, 0.4) * self.t[last][last - 1];
                }
                self.qr_step(first, last, shift);
            }
        }
        Some(())
    }

    /// Replaces the diagonal block `QR + shift` from `first` to `last` by `RQ + shift`.
    fn qr_step(&mut self, first: usize, last: usize, shift: Complex) {
        let Self { t, u } = self;
        let (top, end) = if u.is_empty() { (first, last + 1) } else { (0, t.len()) };
        (first..=last).for_each(|i| t[i][i] = t[i][i] - shift);
        let mut rotations = Vec::with_capacity(last - first);
        for k in first..last {
            let rotation = Rotation::zeroing([k, k + 1], t[k][k], t[k + 1][k]);
            rotation.mix_rows(t, k..end);
            rotations.push(rotation);
        }
        for (i, row) in t.iter_mut().enumerate().take(last + 1).skip(top) {
            rotations[i.saturating_sub(first + 1)..].iter().for_each(|one| one.mix_columns(row));
        }
        for row in u {
            rotations.iter().for_each(|one| one.mix_columns(row));
        }
        (first..=last).for_each(|i| t[i][i] = t[i][i] + shift);
    }

    /// An insertion sort of the diagonal, in which one rotation exchanges two neighbours.
    fn sort(&mut self, spectrum: Spectrum) {
        let precedes = |a: Complex, b: Complex| {
            let leads = [b.abs() - a.abs(), a.1 - b.1, b.0 - a.0];
            match spectrum {
                Spectrum::Hermitian => a.0 < b.0,
                Spectrum::General => {
                    leads.iter().find(|x| x.abs() > TIE * a.abs()).is_some_and(|&lead| lead > 0.0)
                }
            }
        };
        for next in 1..self.t.len() {
            for k in (0..next).rev() {
                let (earlier, later) = (self.t[k][k], self.t[k + 1][k + 1]);
                if !precedes(later, earlier) {
                    break;
                }
                self.turn(Rotation::zeroing([k, k + 1], self.t[k][k + 1], later - earlier));
                (self.t[k][k], self.t[k + 1][k + 1]) = (later, earlier);
            }
        }
    }
}

/// The eigenvalue of the trailing two-by-two block that is nearer to its last entry.
fn wilkinson_shift(h: &Rows, last: usize) -> Complex {
    let half = (h[last - 1][last - 1] - h[last][last]) * Complex::real(0.5);
    let root = (half * half + h[last - 1][last] * h[last][last - 1]).sqrt();
    let (plus, minus) = (half + root, half - root);
    h[last][last] + if plus.abs() < minus.abs() { plus } else { minus }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(a: &Dense) -> [Dense; 4] {
        schur(a, &Dense::filled(a.rows, a.rows, 0.0), Spectrum::General)
    }

    #[test]
    fn a_badly_scaled_matrix_keeps_its_eigenvalues() {
        let [.., t, _] = form(&Dense::from_fn(2, 2, |i, j| [[2.0, 1e9], [1e-9, 2.0]][i][j]));
        assert!((t[(0, 0)] - 1.0).abs() < 1e-12 && (t[(1, 1)] - 3.0).abs() < 1e-12);
    }

    #[test]
    fn cycles_and_singular_and_defective_matrices_are_decomposed() {
        let elements: [fn(usize, usize) -> f64; 5] = [
            |i, j| f64::from((i + 1) % 12 == j),
            |i, j| f64::from(i == j + 1),
            |i, j| f64::from(i >= j),
            |_, _| 1.0,
            |i, j| libm::sin((i * i + 3 * j * i + j) as f64),
        ];
        for element in elements {
            let [u_re, u_im, t_re, t_im] = form(&Dense::from_fn(12, 12, element));
            let u = |i, j| Complex(u_re[(i, j)], u_im[(i, j)]);
            for (i, j) in (0..12).flat_map(|i| (0..12).map(move |j| (i, j))) {
                let gap = (0..12).fold(Complex::ZERO, |gap, k| {
                    let t = Complex(t_re[(k, j)], t_im[(k, j)]);
                    gap + Complex::real(element(i, k)) * u(k, j) - u(i, k) * t
                });
                assert!(gap.abs() < 1e-12, "{}", gap.abs());
            }
        }
    }
}
