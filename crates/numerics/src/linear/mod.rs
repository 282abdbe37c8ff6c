//! Small dense linear algebra whose rounding is the same on every machine.

mod dense;
mod eigen;
mod exponential;
mod lu;
mod product;
mod qr;
mod row_eigen;
mod svd;
mod triangular;

use serde::{Deserialize, Serialize};

pub use dense::Dense;
pub use eigen::eigen;
pub use exponential::exponential;
pub use lu::Lu;
pub use product::multiply;
pub use qr::qr;
pub use svd::svd;
pub use triangular::{cholesky, cholesky_adjoint, solve_lower};

/// The inner product, summed in four interleaved parts so that it pipelines.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|part| sums[part] + a[part] * b[part]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// `sum += factor * term`.
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// The upper median, or NaN of nothing.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len() / 2;
    if values.is_empty() {
        return f64::NAN;
    }
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The arithmetic mean, or NaN of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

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
        let products = self.rows().map(|row| other.rows().map(move |column| dot(row, column)));
        Self::from_rows(other.height(), products)
    }

    /// `selfᵀ * self + ridge * I`.
    pub fn gram(&self, ridge: f64) -> Self {
        let (columns, mut gram) = (self.transposed(), Self::zeros(self.width, self.width));
        for (i, column) in columns.rows().enumerate() {
            for j in 0..=i {
                let product = dot(column, columns.row(j));
                (gram.row_mut(i)[j], gram.row_mut(j)[i]) = (product, product);
            }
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
        let shifted = self.minus(self.rows().next().unwrap_or_default());
        shifted.minus(&shifted.column_means())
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
