//! Gaussian elimination with partial pivoting.

use std::ops::Range;

use super::product::add_columns;
use super::{Dense, add_scaled, multiply, solve_lower};
use crate::lanes::SimdLevel;

/// The columns that are eliminated before the rest of the matrix is updated, by one product.
const BLOCK: usize = 64;

/// A matrix with its rows reordered, as a unit lower triangle times an upper triangle.
pub struct Lu {
    lu: Dense,
    order: Vec<usize>,
    sign: f64,
}

impl Lu {
    /// Factorises a square matrix.
    pub fn of(simd: SimdLevel, a: &Dense) -> Lu {
        let (size, mut lu, mut sign) = (a.rows, a.clone(), 1.0);
        let mut order: Vec<usize> = (0..size).collect();
        for first in (0..size).step_by(BLOCK) {
            let (end, mut pivots) = (size.min(first + BLOCK), Vec::new());
            for k in first..end {
                let best = lu.eliminate(simd, first, k, &pivots);
                pivots.push(best);
                order.swap(k, best);
                sign = if best == k { sign } else { -sign };
            }
            for j in (0..first).chain(end..size) {
                (first..).zip(&pivots).for_each(|(k, &best)| lu.column_mut(j).swap(k, best));
            }
            if end < size {
                lu.update(simd, first..end);
            }
        }
        Lu { lu, order, sign }
    }

    /// The logarithm of the determinant's size, and its sign.
    pub fn log_determinant(&self) -> [f64; 2] {
        let pivots = (0..self.lu.rows).map(|i| self.lu[(i, i)]);
        let log_size = pivots.clone().map(|x| libm::log(x.abs())).sum();
        [log_size, self.sign * pivots.map(f64::signum).product::<f64>()]
    }

    /// `a⁻¹ b`
    pub fn solve(&self, simd: SimdLevel, b: &Dense) -> Dense {
        let (size, last) = (b.rows, b.rows.saturating_sub(1));
        let lower = Dense::from_fn(size, size, |i, j| if i == j { 1.0 } else { self.lu[(i, j)] });
        let reversed_upper = Dense::from_fn(size, size, |i, j| self.lu[(last - i, last - j)]);
        let upside_down = |a: Dense| Dense::from_fn(size, a.cols, |i, j| a[(last - i, j)]);
        let reordered = Dense::from_fn(size, b.cols, |i, j| b[(self.order[i], j)]);
        let half_solved = upside_down(solve_lower(simd, &lower, &reordered));
        upside_down(solve_lower(simd, &reversed_upper, &half_solved))
    }
}

impl Dense {
    /// Finishes column `k` of the block that starts at `first`, whose earlier columns took their
    /// `pivots` from those rows. Returns the row of its own.
    fn eliminate(&mut self, simd: SimdLevel, first: usize, k: usize, pivots: &[usize]) -> usize {
        let (size, mut weights) = (self.rows, [0.0; BLOCK]);
        let (done, column) = self.split_at_column(k);
        (first..).zip(pivots).for_each(|(i, &best)| column.swap(i, best));
        for j in first..k {
            weights[j - first] = -column[j];
            add_scaled(&mut column[j + 1..k], weights[j - first], &done[j * size + j + 1..]);
        }
        let known = done.get(first * size + k..).unwrap_or_default();
        add_columns(simd, &mut column[k..], known, size, &weights[..k - first]);
        let larger = |best: (usize, f64), (i, x): (usize, &f64)| match x.abs() > best.1 {
            true => (i, x.abs()),
            false => best,
        };
        let (best, _) = (k..).zip(&column[k..]).fold((k, column[k].abs()), larger);
        column.swap(k, best);
        (first..k).for_each(|j| done.swap(j * size + k, j * size + best));
        let pivot = if column[k] == 0.0 { 1.0 } else { column[k] };
        column[k + 1..].iter_mut().for_each(|x| *x /= pivot);
        best
    }

    /// Applies the eliminations of a finished `block` to the columns after it.
    fn update(&mut self, simd: SimdLevel, block: Range<usize>) {
        let rest = block.end..self.rows;
        let mut lower = self.part(&block, &block);
        (0..block.len()).for_each(|i| lower[(i, i)] = 1.0);
        let upper = solve_lower(simd, &lower, &self.part(&block, &rest));
        let change = multiply(simd, &self.part(&rest, &block), &upper);
        for (j, column) in rest.clone().enumerate() {
            let column = self.column_mut(column);
            column[block.clone()].copy_from_slice(upper.column(j));
            add_scaled(&mut column[rest.clone()], -1.0, change.column(j));
        }
    }

    fn part(&self, rows: &Range<usize>, cols: &Range<usize>) -> Dense {
        let mut elements = Vec::with_capacity(rows.len() * cols.len());
        cols.clone().for_each(|j| elements.extend_from_slice(&self.column(j)[rows.clone()]));
        Dense { rows: rows.len(), cols: cols.len(), elements }
    }
}
