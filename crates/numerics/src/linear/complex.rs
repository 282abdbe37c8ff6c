//! Complex matrices and their plane rotations. Callers hold the two parts as [`Dense`] matrices.

use std::ops::{Add, Mul, Sub};

use super::{Dense, svd};
use crate::lanes::SimdLevel;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Complex(pub f64, pub f64);

impl Complex {
    pub const ZERO: Self = Self(0.0, 0.0);

    pub fn real(value: f64) -> Self {
        Self(value, 0.0)
    }

    pub fn conj(self) -> Self {
        Self(self.0, -self.1)
    }

    pub fn abs(self) -> f64 {
        libm::hypot(self.0, self.1)
    }

    pub fn sqrt(self) -> Self {
        let [re, im] = crate::special::complex::sqrt([self.0, self.1]);
        Self(re, im)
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

/// A matrix as its rows.
pub(super) type Rows = Vec<Vec<Complex>>;

pub(super) fn rows_of(rows: usize, cols: usize, element: impl Fn(usize, usize) -> Complex) -> Rows {
    (0..rows).map(|i| (0..cols).map(|j| element(i, j)).collect()).collect()
}

/// The real and the imaginary part of the first rows and columns.
pub(super) fn parts_of(a: &Rows, rows: usize, cols: usize) -> [Dense; 2] {
    [Dense::from_fn(rows, cols, |i, j| a[i][j].0), Dense::from_fn(rows, cols, |i, j| a[i][j].1)]
}

/// A unitary matrix `G` that differs from the identity in two rows and columns.
#[derive(Clone, Copy)]
pub(super) struct Rotation {
    places: [usize; 2],
    cos: Complex,
    sin: Complex,
}

impl Rotation {
    /// The one that takes `x` and `y`, at these places of a column, to their length and zero.
    pub fn zeroing(places: [usize; 2], x: Complex, y: Complex) -> Self {
        let length = libm::hypot(x.abs(), y.abs());
        if length < f64::MIN_POSITIVE {
            return Self { places, cos: Complex::real(1.0), sin: Complex::ZERO };
        }
        let scale = Complex::real(1.0 / length);
        Self { places, cos: x * scale, sin: y * scale }
    }

    fn inverse(self) -> Self {
        Self { cos: self.cos.conj(), sin: Complex::ZERO - self.sin, ..self }
    }

    /// `G a`, in these columns.
    pub fn mix_rows(self, a: &mut Rows, columns: std::ops::Range<usize>) {
        let Self { places, cos, sin } = self;
        let [upper, lower] = a.get_disjoint_mut(places).expect("a rotation has two places");
        for (x, y) in upper[columns.clone()].iter_mut().zip(&mut lower[columns]) {
            (*x, *y) = (cos.conj() * *x + sin.conj() * *y, cos * *y - sin * *x);
        }
    }

    /// `row G⁻¹`
    pub fn mix_columns(self, row: &mut [Complex]) {
        let Self { places: [i, j], cos, sin } = self;
        let (x, y) = (row[i], row[j]);
        (row[i], row[j]) = (x * cos + y * sin, y * cos.conj() - x * sin.conj());
    }
}

/// The parts of `u`, the singular values and the parts of `v`, as [`svd`] gives them for a real
/// matrix. Rotations make the matrix real and bidiagonal, and `svd` does the rest.
pub fn complex_svd(simd: SimdLevel, re: &Dense, im: &Dense) -> [Dense; 5] {
    let (rows, cols) = (re.rows, re.cols);
    // A rotation with a spare row or column of zeros makes the last element of a line real.
    let mut a = rows_of(rows + 1, cols + 1, |i, j| match i < rows && j < cols {
        true => Complex(re[(i, j)], im[(i, j)]),
        false => Complex::ZERO,
    });
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for k in 0..cols {
        for i in k + 1..=rows {
            let rotation = Rotation::zeroing([k, i], a[k][k], a[i][k]);
            rotation.mix_rows(&mut a, k..cols);
            left.push(rotation);
        }
        for j in k + 2..=cols {
            let rotation = Rotation::zeroing([k + 1, j], a[k][k + 1].conj(), a[k][j].conj());
            a[k..].iter_mut().for_each(|row| rotation.mix_columns(row));
            right.push(rotation);
        }
    }
    let [u, sizes, v] = svd(simd, &Dense::from_fn(cols, cols, |i, j| a[i][j].0));
    let turned_back = |basis: Dense, rotations: Vec<Rotation>, rows: usize| {
        let element = |i, j| if i < cols { Complex::real(basis[(i, j)]) } else { Complex::ZERO };
        let mut whole = rows_of(rows + 1, cols, element);
        rotations.iter().rev().for_each(|one| one.inverse().mix_rows(&mut whole, 0..cols));
        parts_of(&whole, rows, cols)
    };
    let ([u_re, u_im], [v_re, v_im]) = (turned_back(u, left, rows), turned_back(v, right, cols));
    [u_re, u_im, sizes, v_re, v_im]
}
