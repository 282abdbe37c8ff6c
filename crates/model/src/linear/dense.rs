//! Matrices of plain numbers, and the one vectorised loop that the kernels are built on.
//!
//! Each element's sum runs in the order of its terms, so every instruction set gives the same bits.

use std::ops::{Index, IndexMut};

use mcmc_graph::Expr;
use mcmc_numerics::lanes::{LANES, Lanes, SimdLevel};
use mcmc_numerics::simd::{Simd, dispatch, f64x8};

use crate::value::Matrix;

/// The rows whose sums are held in registers together.
pub const STRIP: usize = 4 * LANES;

/// A matrix stored column by column.
#[derive(Clone, Debug)]
pub struct Dense {
    pub rows: usize,
    pub cols: usize,
    pub elements: Vec<f64>,
}

impl Dense {
    pub fn filled(rows: usize, cols: usize, element: f64) -> Dense {
        Dense { rows, cols, elements: vec![element; rows * cols] }
    }

    pub fn from_fn(rows: usize, cols: usize, element: impl Fn(usize, usize) -> f64) -> Dense {
        let mut elements = Vec::with_capacity(rows * cols);
        (0..cols).for_each(|j| elements.extend((0..rows).map(|i| element(i, j))));
        Dense { rows, cols, elements }
    }

    pub fn from_column(elements: Vec<f64>) -> Dense {
        Dense { rows: elements.len(), cols: 1, elements }
    }

    pub fn identity(size: usize) -> Dense {
        Dense::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// The constants of a matrix, with zeros for its other elements.
    pub fn constants_of(a: &Matrix) -> Dense {
        let elements = a.elements.iter().map(|x| x.as_constant().unwrap_or(0.0)).collect();
        Dense { rows: a.rows, cols: a.cols, elements }
    }

    pub fn to_matrix(&self) -> Matrix {
        Matrix::new(self.rows, self.cols, self.elements.iter().copied().map(Expr::from).collect())
    }

    pub fn transpose(&self) -> Dense {
        Dense::from_fn(self.cols, self.rows, |i, j| self[(j, i)])
    }

    pub fn column(&self, j: usize) -> &[f64] {
        &self.elements[j * self.rows..][..self.rows]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.elements[j * self.rows..][..self.rows]
    }

    /// All columns before column `j`, and column `j`.
    pub fn split_at_column(&mut self, j: usize) -> (&mut [f64], &mut [f64]) {
        let (before, rest) = self.elements.split_at_mut(j * self.rows);
        (before, &mut rest[..self.rows])
    }

    /// Replaces columns `i < j` by `c aᵢ - s aⱼ` and `s aᵢ + c aⱼ`.
    pub fn rotate(&mut self, (i, j): (usize, usize), c: f64, s: f64) {
        let start = i * self.rows;
        let (before, second) = self.split_at_column(j);
        for (a, b) in before[start..].iter_mut().zip(second) {
            (*a, *b) = (c * *a - s * *b, s * *a + c * *b);
        }
    }

    /// The greatest absolute value, or NaN unless all elements are finite.
    pub fn magnitude(&self) -> f64 {
        let all_finite = self.elements.iter().all(|x| x.is_finite());
        let greatest = self.elements.iter().fold(0.0, |most, x| x.abs().max(most));
        if all_finite { greatest } else { f64::NAN }
    }

    pub fn scaled(&self, factor: f64) -> Dense {
        Dense { elements: self.elements.iter().map(|x| x * factor).collect(), ..*self }
    }

    /// A copy of at most [`STRIP`] rows, padded to whole vectors, which stays in cache.
    pub fn strip(&self, first_row: usize) -> Dense {
        let rows = STRIP.min(self.rows - first_row);
        let mut strip = Dense::filled(rows.next_multiple_of(LANES), self.cols, 0.0);
        for j in 0..self.cols {
            strip.column_mut(j)[..rows].copy_from_slice(&self.column(j)[first_row..][..rows]);
        }
        strip
    }

    /// Writes the start of `values` into column `j`, from `first_row` to the end of either.
    pub fn write_strip(&mut self, first_row: usize, j: usize, values: &[f64]) {
        let rows = values.len().min(self.rows - first_row);
        self.column_mut(j)[first_row..][..rows].copy_from_slice(&values[..rows]);
    }
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.elements[column * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.elements[column * self.rows + row]
    }
}

/// The dot product, in eight running sums that the compiler can vectorise.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|k| sums[k] += a[k] * b[k]);
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
}

/// Adds to `sums` each weight times its column. Column `k` starts at `columns[k * stride]`.
pub fn add_columns(
    level: SimdLevel,
    sums: &mut [f64],
    columns: &[f64],
    stride: usize,
    weights: &[f64],
) {
    if weights.is_empty() {
        return;
    }
    let Some(&(mut last)) = sums.last_chunk::<LANES>() else {
        for (k, weight) in weights.iter().enumerate() {
            sums.iter_mut().zip(&columns[k * stride..]).for_each(|(sum, x)| *sum += x * weight);
        }
        return;
    };
    dispatch!(level.level(), simd => {
        let mut done = add_blocks::<_, 4>(simd, sums, columns, stride, weights);
        done += add_blocks::<_, 2>(simd, &mut sums[done..], &columns[done..], stride, weights);
        done += add_blocks::<_, 1>(simd, &mut sums[done..], &columns[done..], stride, weights);
        if done < sums.len() {
            // The last vector overlaps the one before it, and starts from a copy of the old sums.
            let start = sums.len() - LANES;
            add_blocks::<_, 1>(simd, &mut last, &columns[start..], stride, weights);
            sums[start..].copy_from_slice(&last);
        }
    });
}

/// Handles whole blocks of `N` vectors, and returns the number of rows in them.
#[inline(always)]
fn add_blocks<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [f64],
    columns: &[f64],
    stride: usize,
    weights: &[f64],
) -> usize {
    let mut done = 0;
    for block in sums.chunks_exact_mut(N * LANES) {
        let mut totals = [f64x8::splat(simd, 0.0); N];
        for (total, start) in totals.iter_mut().zip(block.as_chunks().0) {
            *total = Lanes(*start).load(simd);
        }
        for (k, &weight) in weights.iter().enumerate() {
            let column = &columns[k * stride + done..][..N * LANES];
            for (total, x) in totals.iter_mut().zip(column.as_chunks().0) {
                *total += Lanes(*x).load(simd) * weight;
            }
        }
        for (total, place) in totals.into_iter().zip(block.chunks_exact_mut(LANES)) {
            place.copy_from_slice(&Lanes::from(total).0);
        }
        done += N * LANES;
    }
    done
}
