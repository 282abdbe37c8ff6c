//! The Cholesky decomposition, and solves with triangular matrices.

use super::dense::{Dense, STRIP};
use super::product::{add_columns, dot};
use crate::lanes::SimdLevel;

/// The lower-triangular `l` with `l lᵀ = a`, given the lower triangle of `a` and zeros above it.
pub fn cholesky(simd: SimdLevel, a: &Dense) -> Dense {
    let (size, mut factor, mut weights) = (a.rows, a.clone(), Vec::new());
    for j in 0..size {
        weights.clear();
        weights.extend((0..j).map(|k| -factor[(j, k)]));
        let (done, column) = factor.split_at_column(j);
        add_columns(simd, &mut column[j..], &done[j..], size, &weights);
        let pivot = column[j].sqrt();
        column[j..].iter_mut().for_each(|x| *x /= pivot);
    }
    factor
}

/// The steps of [`cholesky`] backwards (Smith 1995). The adjoint of the part that is done is kept
/// as a symmetric matrix with its diagonal doubled, so that each step is one product with it.
pub fn cholesky_adjoint(simd: SimdLevel, factor: &Dense, seed: &Dense) -> Dense {
    let size = factor.rows;
    let mut adjoint = Dense::filled(size, size, 0.0);
    for j in (0..size).rev() {
        let (pivot, below) = (factor[(j, j)], &factor.column(j)[j + 1..]);
        let (column, done) = adjoint.elements[j * size..].split_at_mut(size);
        let sums = &mut column[j + 1..];
        add_columns(simd, sums, done.get(j + 1..).unwrap_or(&[]), size, below);
        sums.iter_mut()
            .zip(&seed.column(j)[j + 1..])
            .for_each(|(x, seed)| *x = (seed - *x) / pivot);
        column[j] = (seed[(j, j)] - dot(below, sums)) / pivot;
        (j + 1..size).for_each(|i| adjoint[(j, i)] = adjoint[(i, j)]);
    }
    (0..size).for_each(|j| adjoint[(j, j)] *= 0.5);
    adjoint
}

/// `l⁻¹ b`, by forward substitution. It runs on the transpose, so that the right sides fill
/// the vectors.
pub fn solve_lower(simd: SimdLevel, l: &Dense, b: &Dense) -> Dense {
    let (weights, mut x) = (Dense::from_fn(l.rows, l.rows, |k, i| -l[(i, k)]), b.transpose());
    for first_row in (0..x.rows).step_by(STRIP) {
        let mut strip = x.strip(first_row);
        for i in 0..l.rows {
            let (done, column) = strip.split_at_column(i);
            add_columns(simd, column, done, column.len(), &weights.column(i)[..i]);
            let pivot = l[(i, i)];
            column.iter_mut().for_each(|x| *x /= pivot);
            x.write_strip(first_row, i, column);
        }
    }
    x.transpose()
}
