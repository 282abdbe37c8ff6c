//! Linear algebra on complex matrices, by way of their real and imaginary parts.
//!
//! The adjoint of a complex number is that of its real part plus `i` times that of its imaginary part.

mod schur;
mod svd;

pub use schur::{eigenvectors, hermitian_eigen, schur};
pub use svd::svd;

use super::{block, product, solve, transpose, zip};
use crate::complex::Complex;
use crate::value::{Matrix, Value};

/// An element of a unit vector with a smaller square may be rounding, whose phase means nothing.
const NEGLIGIBLE_SQUARE: f64 = 1e-12;

#[derive(Clone)]
pub struct ComplexMatrix {
    pub re: Matrix,
    pub im: Matrix,
}

impl ComplexMatrix {
    /// As [`Value::matrix`], for a real or a complex value.
    pub fn of(value: &Value) -> Self {
        let [re, im] = [value.real_part(), value.imaginary_part()].map(|part| part.matrix());
        Self::from_parts(&re, &im)
    }

    fn from_parts(re: &Matrix, im: &Matrix) -> Self {
        Self { re: re.clone(), im: im.clone() }
    }

    pub fn from_fn(rows: usize, cols: usize, element: impl Fn(usize, usize) -> Complex) -> Self {
        let mut im = Vec::with_capacity(rows * cols);
        let re = Matrix::from_fn(rows, cols, |i, j| {
            let z = element(i, j);
            im.push(z.im);
            z.re
        });
        Self { re, im: Matrix::new(rows, cols, im) }
    }

    pub fn at(&self, row: usize, column: usize) -> Complex {
        Complex::new(self.re[(row, column)], self.im[(row, column)])
    }

    fn set(&mut self, row: usize, column: usize, z: Complex) {
        (self.re[(row, column)], self.im[(row, column)]) = (z.re, z.im);
    }

    /// A matrix of the same sizes, from each row, column and element.
    fn map(&self, change: impl Fn(usize, usize, Complex) -> Complex) -> Self {
        Self::from_fn(self.re.rows, self.re.cols, |i, j| change(i, j, self.at(i, j)))
    }

    /// The Hermitian matrix with this lower triangle, but for the imaginary part of the diagonal,
    /// which is kept.
    pub fn mirrored(&self) -> Self {
        self.map(|i, j, z| if i >= j { z } else { self.at(j, i).conj() })
    }

    /// The conjugate transpose.
    fn star(&self) -> Self {
        Self { re: transpose(&self.re), im: transpose(&self.im).map(|x| -x) }
    }

    fn times(&self, other: &Self) -> Self {
        Self {
            re: zip(&product(&self.re, &other.re), &product(&self.im, &other.im), |a, b| a - b),
            im: zip(&product(&self.re, &other.im), &product(&self.im, &other.re), |a, b| a + b),
        }
    }

    /// `self a⁻¹`, from the real system of twice the size.
    pub fn over(&self, a: &Self) -> Self {
        let (size, count) = (a.re.rows, self.re.rows);
        let system = Matrix::from_fn(2 * size, 2 * size, |i, j| {
            let z = a.at(j % size, i % size);
            if i / size == j / size {
                z.re
            } else if i < size {
                -z.im
            } else {
                z.im
            }
        });
        let stacked = [&self.re.elements[..], &self.im.elements].concat();
        let solution =
            transpose(&solve(&system, &transpose(&Matrix::new(count, 2 * size, stacked))));
        let [re, im] = [0, size].map(|first| block(&solution, (0, first), count, size));
        Self { re, im }
    }

    /// For each unit column, the factor that makes its first element of any size positive.
    /// Without such a rule a basis has no derivative.
    fn phases(&self) -> Vec<Complex> {
        let phase = |j| {
            let earlier =
                |later, z: Complex| Complex::select(z.norm().gt(NEGLIGIBLE_SQUARE), z, later);
            let first = (0..self.re.rows).rev().map(|i| self.at(i, j)).fold(Complex::ONE, earlier);
            first.conj().map(|part| part / first.norm().sqrt())
        };
        (0..self.re.cols).map(phase).collect()
    }

    fn times_columns(&self, factors: &[Complex]) -> Self {
        self.map(|_, j, z| z * factors[j])
    }

    /// The part that is a kernel's input at `place`.
    fn into_part(self, place: usize) -> Matrix {
        if place == 0 { self.re } else { self.im }
    }

    /// The diagonal as a `complex_vector`.
    pub fn diagonal(&self) -> Value {
        let [re, im] = [&self.re, &self.im].map(|part| Value::vector(super::diagonal(part)));
        Value::complex(re, im)
    }
}

impl From<ComplexMatrix> for Value {
    fn from(a: ComplexMatrix) -> Value {
        Value::complex(a.re.into(), a.im.into())
    }
}
