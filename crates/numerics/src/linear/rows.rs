//! Points, one in each row, and the moments that warm-up takes of them.

use serde::{Deserialize, Serialize};

use super::{Dense, add_scaled, dot, eigen};
use crate::lanes::SimdLevel;
use crate::work::share;

/// A matrix stored row by row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Matrix {
    width: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; height * width] }
    }

    /// The matrix of `rows`, which all have `width` entries.
    pub fn from_rows<R: IntoIterator<Item = f64>>(
        width: usize,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut matrix = Self::zeros(0, width);
        rows.into_iter().for_each(|row| matrix.push(row));
        matrix
    }

    /// The rows of all `parts`, which have one width.
    pub fn stacked<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.width = part.width;
            whole.values.extend_from_slice(&part.values);
        }
        whole
    }

    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = f64>) {
        self.values.extend(row);
    }

    /// The number of columns.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    #[inline]
    pub fn height(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// One row, to change.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.width..][..self.width]
    }

    /// The rows, from the top.
    #[inline]
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width.max(1))
    }

    /// The rows, to change.
    #[inline]
    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.values.chunks_exact_mut(self.width.max(1))
    }

    /// `selfᵀ`.
    pub fn transposed(&self) -> Self {
        let column = |column| self.rows().map(move |row| row[column]);
        Self::from_rows(self.height(), (0..self.width).map(column))
    }

    /// `self * otherᵀ`.
    pub fn times_transpose(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.height(), other.height());
        share(product.rows_mut().zip(self.rows()), other.values.len(), |(out, row)| {
            out.iter_mut().zip(other.rows()).for_each(|(out, column)| *out = dot(row, column));
        });
        product
    }

    /// `selfᵀ * self + ridge * I`.
    pub fn gram(&self, ridge: f64) -> Self {
        let (columns, mut gram) = (self.transposed(), Self::zeros(self.width, self.width));
        share(gram.rows_mut().zip(columns.rows()).enumerate(), self.values.len() / 2, |row| {
            let (i, (out, column)) = row;
            (0..=i).for_each(|j| out[j] = dot(column, columns.row(j)));
        });
        for i in 0..self.width {
            (0..i).for_each(|j| gram.row_mut(j)[i] = gram.row(i)[j]);
        }
        gram.rows_mut().enumerate().for_each(|(i, row)| row[i] += ridge);
        gram
    }

    /// Each column's mean.
    pub fn column_means(&self) -> Vec<f64> {
        let mut means = vec![0.0; self.width];
        self.rows().for_each(|row| add_scaled(&mut means, 1.0, row));
        means.iter_mut().for_each(|mean| *mean /= self.height() as f64);
        means
    }

    /// Each column's sum of squares.
    pub fn column_squares(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.width];
        for row in self.rows() {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
        }
        sums
    }

    /// Subtracts `centre` from each row.
    pub fn minus(&self, centre: &[f64]) -> Self {
        let mut rest = self.clone();
        rest.rows_mut().for_each(|row| add_scaled(row, -1.0, centre));
        rest
    }

    /// The differences from each column's mean, which are exactly zero in a constant column.
    pub fn centred(&self) -> Self {
        let mut shifted = self.minus(self.rows().next().unwrap_or_default());
        let means = shifted.column_means();
        shifted.rows_mut().for_each(|row| add_scaled(row, -1.0, &means));
        shifted
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows(mut self, factors: impl IntoIterator<Item = f64>) -> Self {
        for (row, factor) in self.rows_mut().zip(factors) {
            row.iter_mut().for_each(|value| *value *= factor);
        }
        self
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: &[f64]) {
        for row in self.rows_mut() {
            row.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
    }

    /// The eigenvalues of a symmetric matrix and its eigenvectors as rows, or NaN. They descend,
    /// since a matrix that is graded in that order keeps its small eigenvalues in a later call.
    pub fn eigen(self) -> (Vec<f64>, Self) {
        let size = self.width;
        let [values, vectors] =
            eigen(SimdLevel::detect(), &Dense { rows: size, cols: size, elements: self.values });
        let rows = (0..size).rev().map(|j| vectors.column(j).iter().copied());
        (values.elements.into_iter().rev().collect(), Self::from_rows(size, rows))
    }

    /// Makes the rows orthonormal, dropping those that the earlier ones span.
    pub fn orthonormal(&self) -> Self {
        let mut basis = Self::zeros(0, self.width);
        for row in self.rows() {
            let mut rest = row.to_vec();
            for unit in basis.rows() {
                let along = dot(&rest, unit);
                add_scaled(&mut rest, -along, unit);
            }
            let length = dot(&rest, &rest).sqrt();
            if length > 1e-6 * dot(row, row).sqrt() {
                basis.push(rest.iter().map(|value| value / length));
            }
        }
        basis
    }
}
