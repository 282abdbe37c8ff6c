//! The QR decomposition by Householder reflections (Golub and Van Loan 2013, section 5.2).

use super::Dense;
use super::product::{add_columns, dot};
use crate::lanes::SimdLevel;

/// `I - weight v vᵀ`, which acts on the last elements of a column.
pub(super) struct Reflection {
    pub direction: Vec<f64>,
    pub weight: f64,
}

impl Reflection {
    /// The reflection that leaves only the first element of `x`, and that element.
    pub fn of(x: &[f64]) -> (Reflection, f64) {
        let rest = dot(&x[1..], &x[1..]);
        if rest <= f64::MIN_POSITIVE {
            return (Reflection { direction: vec![0.0; x.len()], weight: 0.0 }, x[0]);
        }
        let length = (x[0] * x[0] + rest).sqrt();
        let image = if x[0] >= 0.0 { -length } else { length };
        let mut direction: Vec<f64> = x.iter().map(|element| element / (x[0] - image)).collect();
        direction[0] = 1.0;
        (Reflection { direction, weight: (image - x[0]) / image }, image)
    }

    /// Reflects the columns from `first` on.
    pub fn apply(&self, simd: SimdLevel, a: &mut Dense, first: usize) {
        if self.weight == 0.0 {
            return;
        }
        let start = a.rows - self.direction.len();
        for j in first..a.cols {
            let column = &mut a.column_mut(j)[start..];
            let weight = -self.weight * dot(&self.direction, column);
            add_columns(simd, column, &self.direction, 0, &[weight]);
        }
    }

    /// The first columns of the product of reflections, each shorter than the one before.
    pub fn product(simd: SimdLevel, all: &[Reflection], rows: usize, cols: usize) -> Dense {
        let mut q = Dense::from_fn(rows, cols, |i, j| f64::from(i == j));
        all.iter().rev().for_each(|each| each.apply(simd, &mut q, rows - each.direction.len()));
        q
    }
}

/// `q` with `width` orthonormal columns and upper-triangular `r`, whose diagonal is not negative.
pub fn qr(simd: SimdLevel, mut r: Dense, width: usize) -> [Dense; 2] {
    let steps = r.rows.min(r.cols);
    let mut reflections = Vec::new();
    reflect_columns(simd, &mut r, |reflection| reflections.push(reflection));
    let q = Reflection::product(simd, &reflections, r.rows, width);
    let sign = |k| if k < steps && r[(k, k)] < 0.0 { -1.0 } else { 1.0 };
    [
        Dense::from_fn(r.rows, width, |i, j| sign(j) * q[(i, j)]),
        Dense::from_fn(width, r.cols, |i, j| if i > j { 0.0 } else { sign(i) * r[(i, j)] }),
    ]
}

/// Turns a matrix into its factor `r`, of any signs. What is left below the diagonal means nothing.
pub fn triangularise(simd: SimdLevel, a: &mut Dense) {
    reflect_columns(simd, a, drop);
}

fn reflect_columns(simd: SimdLevel, a: &mut Dense, mut keep: impl FnMut(Reflection)) {
    for k in 0..a.cols.min(a.rows.saturating_sub(1)) {
        let (reflection, image) = Reflection::of(&a.column(k)[k..]);
        reflection.apply(simd, a, k + 1);
        a[(k, k)] = image;
        keep(reflection);
    }
}

/// A square matrix with the same eigenvalues, and zeros below the subdiagonal.
pub fn hessenberg(simd: SimdLevel, mut a: Dense) -> Dense {
    let size = a.rows;
    for next in 1..size {
        let column = &mut a.column_mut(next - 1)[next..];
        let (reflection, image) = Reflection::of(column);
        column.fill(0.0);
        column[0] = image;
        reflection.apply(simd, &mut a, next);
        let mut along = vec![0.0; size];
        add_columns(simd, &mut along, &a.elements[next * size..], size, &reflection.direction);
        for (j, share) in (next..).zip(&reflection.direction) {
            add_columns(simd, a.column_mut(j), &along, 0, &[-reflection.weight * share]);
        }
    }
    a
}
