//! Small dense linear algebra whose rounding is the same on every machine.

use serde::{Deserialize, Serialize};

/// The inner product, summed in four interleaved parts so that it pipelines.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|part| sums[part] + a[part] * b[part]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// `sum += factor * term`.
pub(super) fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// The upper median, or NaN of nothing.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len() / 2;
    if values.is_empty() {
        return f64::NAN;
    }
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The arithmetic mean, or NaN of nothing.
pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// A matrix stored row by row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Matrix {
    width: usize,
    values: Vec<f64>,
}

impl Matrix {
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; height * width] }
    }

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

    pub fn push(&mut self, row: impl IntoIterator<Item = f64>) {
        self.values.extend(row);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.width..][..self.width]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width.max(1))
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.values.chunks_exact_mut(self.width.max(1))
    }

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

    /// The eigenvalues of a symmetric matrix, and its eigenvectors as rows, by the implicit QR
    /// algorithm (Golub and Van Loan 2013, section 8.3).
    pub fn eigen(self) -> (Vec<f64>, Self) {
        let (mut diagonal, mut beside, mut vectors) = self.tridiagonal();
        let mut last = diagonal.len().saturating_sub(1);
        // Two or three sweeps for each eigenvalue suffice; the limit is for NaN.
        for _ in 0..30 * diagonal.len() {
            let splits = |k: usize| {
                beside[k].abs() <= f64::EPSILON * (diagonal[k].abs() + diagonal[k + 1].abs())
            };
            while last > 0 && splits(last - 1) {
                last -= 1;
            }
            if last == 0 {
                break;
            }
            let first = (0..last).rfind(|&k| splits(k)).map_or(0, |k| k + 1);
            let half_gap = (diagonal[last - 1] - diagonal[last]) / 2.0;
            let square = beside[last - 1] * beside[last - 1];
            let root = (half_gap * half_gap + square).sqrt().copysign(half_gap);
            let shift = diagonal[last] - square / (half_gap + root);
            let (mut pivot, mut bulge) = (diagonal[first] - shift, beside[first]);
            for k in first..last {
                let length = (pivot * pivot + bulge * bulge).sqrt();
                let (c, s) =
                    if length > 0.0 { (pivot / length, bulge / length) } else { (1.0, 0.0) };
                if k > first {
                    beside[k - 1] = length;
                }
                let (upper, lower, corner) = (diagonal[k], diagonal[k + 1], beside[k]);
                diagonal[k] = c * c * upper + 2.0 * c * s * corner + s * s * lower;
                diagonal[k + 1] = s * s * upper - 2.0 * c * s * corner + c * c * lower;
                beside[k] = c * s * (lower - upper) + (c * c - s * s) * corner;
                if k + 1 < last {
                    (pivot, bulge) = (beside[k], s * beside[k + 1]);
                    beside[k + 1] *= c;
                }
                let (above, below) =
                    vectors.values[k * vectors.width..].split_at_mut(vectors.width);
                for (a, b) in above.iter_mut().zip(below) {
                    (*a, *b) = (c * *a + s * *b, c * *b - s * *a);
                }
            }
        }
        (diagonal, vectors)
    }

    /// The diagonal and off-diagonal of `Q * self * Qᵀ`, and `Q`, by Householder reflections.
    fn tridiagonal(mut self) -> (Vec<f64>, Vec<f64>, Self) {
        let size = self.width;
        let mut turn = Self::zeros(size, size);
        turn.rows_mut().enumerate().for_each(|(i, row)| row[i] = 1.0);
        let mut beside = Vec::with_capacity(size);
        for k in 1..size {
            let mut normal = self.row(k - 1)[k..].to_vec();
            let reflected = -dot(&normal, &normal).sqrt().copysign(normal[0]);
            beside.push(reflected);
            normal[0] -= reflected;
            let length = dot(&normal, &normal).sqrt();
            if length == 0.0 {
                continue;
            }
            normal.iter_mut().for_each(|value| *value /= length);
            let mut image: Vec<f64> =
                self.rows().skip(k).map(|row| dot(&row[k..], &normal)).collect();
            let along = dot(&image, &normal);
            add_scaled(&mut image, -along, &normal);
            let mut mixed = vec![0.0; size];
            for i in k..size {
                add_scaled(&mut self.row_mut(i)[k..], -2.0 * normal[i - k], &image);
                add_scaled(&mut self.row_mut(i)[k..], -2.0 * image[i - k], &normal);
                add_scaled(&mut mixed, normal[i - k], turn.row(i));
            }
            (k..size).for_each(|i| add_scaled(turn.row_mut(i), -2.0 * normal[i - k], &mixed));
        }
        ((0..size).map(|i| self.row(i)[i]).collect(), beside, turn)
    }
}
