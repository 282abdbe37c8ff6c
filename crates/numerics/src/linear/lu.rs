//! Gaussian elimination with partial pivoting.

use super::product::add_columns;
use super::{Dense, solve_lower};
use crate::lanes::SimdLevel;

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
        for k in 0..size {
            let largest = |best, i| if lu[(i, k)].abs() > lu[(best, k)].abs() { i } else { best };
            let best = (k..size).fold(k, largest);
            if best != k {
                (0..size).for_each(|j| lu.column_mut(j).swap(k, best));
                order.swap(k, best);
                sign = -sign;
            }
            let pivot = if lu[(k, k)] == 0.0 { 1.0 } else { lu[(k, k)] };
            lu.column_mut(k)[k + 1..].iter_mut().for_each(|x| *x /= pivot);
            for j in k + 1..size {
                let (done, column) = lu.split_at_column(j);
                let weight = [-column[k]];
                add_columns(simd, &mut column[k + 1..], &done[k * size + k + 1..], size, &weight);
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
