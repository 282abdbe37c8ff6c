//! Products, and the vectorised loop of the factorisations that go column by column.
//!
//! Each element's sum runs in the order of its terms, so every instruction set gives the same bits.

use super::{Dense, Panels};
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::simd::{Simd, dispatch, f64x8};

/// The matrix product.
pub fn multiply(simd: SimdLevel, a: &Dense, b: &Dense) -> Dense {
    let mut result = Panels::zeros(a.rows, b.cols);
    result.add_product(simd, &Panels::of(a), &Panels::of_transpose(b), a.cols);
    result.to_dense(a.rows, b.cols)
}

/// The dot product, in eight running sums that the compiler can vectorise.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|k| sums[k] += a[k] * b[k]);
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
}

/// Adds to `sums` each weight times its column. Column `k` starts at `columns[k * stride]`.
pub(super) fn add_columns(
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
