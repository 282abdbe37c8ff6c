//! The products of eight pairs of matrices at once, one in each lane.

use crate::lanes::{Lanes, SimdLevel};
use crate::math::fma;
use crate::simd::dispatch;
use crate::work;

/// The side of the square of sums that is held in registers.
const SIDE: usize = 4;
/// The terms that are taken at a time, so that their columns stay in the cache.
const DEPTH: usize = 16;

/// Writes `a b` into `result`. All are stored column by column, none is empty, and `a` has `rows`.
#[allow(clippy::needless_range_loop, reason = "plain counted loops are sure to be unrolled")]
pub fn multiply_lanes(level: SimdLevel, rows: usize, [a, b]: [&[Lanes]; 2], result: &mut [Lanes]) {
    let (terms, cols) = (a.len() / rows, result.len() / rows);
    // A square that overhangs repeats its last row or column.
    let span = |first: usize, size: usize| std::array::from_fn(|at| (first + at).min(size - 1));
    for first in (0..terms).step_by(DEPTH) {
        work::poll();
        dispatch!(level.level(), simd => for left in (0..cols).step_by(SIDE) {
            for top in (0..rows).step_by(SIDE) {
                let [is, js]: [[usize; SIDE]; 2] = [span(top, rows), span(left, cols)];
                let mut sums = [[Lanes::ZERO.load(simd); SIDE]; SIDE];
                if first > 0 {
                    for at in 0..SIDE * SIDE {
                        let (i, j) = (at % SIDE, at / SIDE);
                        sums[j][i] = result[js[j] * rows + is[i]].load(simd);
                    }
                }
                for k in first..terms.min(first + DEPTH) {
                    for j in 0..SIDE {
                        let weight = b[js[j] * terms + k].load(simd);
                        for i in 0..SIDE {
                            sums[j][i] = fma(a[k * rows + is[i]].load(simd), weight, sums[j][i]);
                        }
                    }
                }
                for at in 0..SIDE * SIDE {
                    let (i, j) = (at % SIDE, at / SIDE);
                    result[js[j] * rows + is[i]] = sums[j][i].into();
                }
            }
        });
    }
}
