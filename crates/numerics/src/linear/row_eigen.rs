//! The eigenvalues and eigenvectors of a symmetric matrix.

use super::{Matrix, add_scaled, dot};

impl Matrix {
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
