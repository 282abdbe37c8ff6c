//! The spectral gap, from the eigenvalues of each communicating class.

use std::ops::{Add, Mul, Sub};

use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::{Dense, hessenberg};

use super::FiniteChain;
use super::stationary::is_symmetrisable;

impl FiniteChain {
    /// The absolute spectral gap: one minus the second largest modulus of an eigenvalue. The
    /// distance to stationarity shrinks by about `1 - gap` in each step.
    ///
    /// It is 0 for a periodic chain or one with several recurrent classes, and `None` if the
    /// eigenvalue iteration does not converge.
    pub fn spectral_gap(&self) -> Option<f64> {
        if self.recurrent_classes().count() > 1 || self.period() != Some(1) {
            return Some(0.0);
        }
        // Ordered by class the matrix is block triangular, so the blocks have its eigenvalues.
        let mut second = 0.0;
        for class in self.classes() {
            let mut moduli = eigenvalue_moduli(well_conditioned(self.restricted(&class.states)))?;
            moduli.sort_unstable_by(f64::total_cmp);
            if class.recurrent {
                moduli.pop();
            }
            second = moduli.into_iter().fold(second, f64::max);
        }
        Some((1.0 - second).max(0.0))
    }
}

/// A symmetric matrix with the same eigenvalues, if detailed balance gives one. Rounding moves the
/// eigenvalues of a chain with strong drift far, and those of a symmetric matrix hardly at all.
fn well_conditioned(block: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    if !is_symmetrisable(&block) {
        return block;
    }
    let row = |i: usize| (0..block.len()).map(|j| (block[i][j] * block[j][i]).sqrt()).collect();
    (0..block.len()).map(row).collect()
}

/// The shifted QR algorithm (Golub and Van Loan, Matrix Computations, section 7.5). That of `nalgebra`
/// 0.35 does not converge on cycles or on many chains with a repeated eigenvalue.
fn eigenvalue_moduli(matrix: Vec<Vec<f64>>) -> Option<Vec<f64>> {
    const MAX_STEPS_PER_EIGENVALUE: usize = 300;
    let size = matrix.len();
    let reduced = hessenberg(SimdLevel::detect(), Dense::from_fn(size, size, |i, j| matrix[i][j]));
    let complex_row = |i| (0..size).map(|j| Complex::real(reduced[(i, j)])).collect();
    let mut h: Vec<Vec<Complex>> = (0..size).map(complex_row).collect();
    let mut moduli = Vec::with_capacity(h.len());
    for last in (0..h.len()).rev() {
        for step in 1.. {
            // The norm of the matrix is about 1, so an absolute threshold is also a relative one.
            let first = (1..=last).rev().find(|&i| h[i][i - 1].abs() <= f64::EPSILON).unwrap_or(0);
            if first == last {
                break;
            }
            if step > MAX_STEPS_PER_EIGENVALUE {
                return None;
            }
            let mut shift = wilkinson_shift(&h, last);
            if step % 10 == 0 {
                // Breaks the symmetry that stalls the iteration on cycles.
                shift = shift + Complex(0.6, 0.4) * h[last][last - 1];
            }
            qr_step(&mut h[first..=last], first, shift);
        }
        moduli.push(h[last][last].abs());
    }
    Some(moduli)
}

/// The eigenvalue of the trailing two-by-two block that is nearer to its last entry.
fn wilkinson_shift(h: &[Vec<Complex>], last: usize) -> Complex {
    let half = (h[last - 1][last - 1] - h[last][last]) * Complex::real(0.5);
    let root = (half * half + h[last - 1][last] * h[last][last - 1]).sqrt();
    let (plus, minus) = (half + root, half - root);
    h[last][last] + if plus.abs() < minus.abs() { plus } else { minus }
}

/// Replaces the diagonal block `H = QR + shift` of `rows`, from column `first`, by `RQ + shift`.
fn qr_step(rows: &mut [Vec<Complex>], first: usize, shift: Complex) {
    let size = rows.len();
    let mut block: Vec<_> = rows.iter_mut().map(|row| &mut row[first..first + size]).collect();
    (0..size).for_each(|i| block[i][i] = block[i][i] - shift);
    let mut rotations = Vec::with_capacity(size);
    for k in 0..size - 1 {
        let (upper, lower) = block.split_at_mut(k + 1);
        let (upper, lower) = (&mut upper[k][k..], &mut lower[0][k..]);
        let scale = Complex::real(1.0 / libm::hypot(upper[0].abs(), lower[0].abs()));
        let (c, s) = (upper[0] * scale, lower[0] * scale);
        for (x, y) in upper.iter_mut().zip(lower) {
            (*x, *y) = (c.conj() * *x + s.conj() * *y, c * *y - s * *x);
        }
        rotations.push((c, s));
    }
    for (i, row) in block.iter_mut().enumerate() {
        for (k, &(c, s)) in rotations.iter().enumerate().skip(i.saturating_sub(1)) {
            let (x, y) = (row[k], row[k + 1]);
            (row[k], row[k + 1]) = (x * c + y * s, y * c.conj() - x * s.conj());
        }
        row[i] = row[i] + shift;
    }
}

#[derive(Clone, Copy)]
struct Complex(f64, f64);

impl Complex {
    fn real(value: f64) -> Self {
        Self(value, 0.0)
    }

    fn conj(self) -> Self {
        Self(self.0, -self.1)
    }

    fn abs(self) -> f64 {
        libm::hypot(self.0, self.1)
    }

    fn sqrt(self) -> Self {
        let (modulus, angle) = (self.abs().sqrt(), 0.5 * libm::atan2(self.1, self.0));
        Self(modulus * libm::cos(angle), modulus * libm::sin(angle))
    }
}

impl Add for Complex {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Complex {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl Mul for Complex {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0 - self.1 * other.1, self.0 * other.1 + self.1 * other.0)
    }
}
