//! A block of a matrix that is held in registers, and the loop that all blocked routines share.
//!
//! Each element's sum runs in the order of its terms, so every instruction set gives the same bits.

use crate::lanes::{LANES, Lanes};
use crate::math::fma;
use crate::simd::{Simd, f64x8};

use super::Panels;

/// The panels of the tallest tile. Its 24 sums leave room for the operands in 32 registers.
pub(super) const TALLEST: usize = 3;

/// Eight columns of `R` successive panels.
pub(super) struct Tile<S: Simd, const R: usize>([[f64x8<S>; R]; LANES]);

/// Runs `$work` with the constant `$R` set to `$panels`, which is at most [`TALLEST`].
macro_rules! with_height {
    ($panels:expr, $R:ident => $work:expr) => {
        with_height!($panels, $R => $work, 1 2 3)
    };
    ($panels:expr, $R:ident => $work:expr, $($height:literal)*) => {
        match $panels {
            $($height => {
                const $R: usize = $height;
                $work
            })*
            _ => unreachable!("no tile is so tall"),
        }
    };
}
pub(super) use with_height;

/// Writes a loop over a tile's columns out in full, since a variable index would put it in memory.
macro_rules! each_column {
    ($j:ident => $work:block) => {
        each_column!($j => $work, 0 1 2 3 4 5 6 7)
    };
    ($j:ident => $work:block, $($column:literal)*) => {
        $({
            let $j: usize = $column;
            $work
        })*
    };
}

/// The first panel and the number of panels of each strip of tiles in `panels`.
pub(super) fn strips(panels: std::ops::Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    let end = panels.end;
    panels.step_by(TALLEST).map(move |first| (first, TALLEST.min(end - first)))
}

#[allow(clippy::needless_range_loop, reason = "plain counted loops are sure to be unrolled")]
impl<S: Simd, const R: usize> Tile<S, R> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Tile([[f64x8::splat(simd, 0.0); R]; LANES])
    }

    /// The tile whose first square is in this panel and this block of eight columns.
    #[inline(always)]
    pub fn load(simd: S, a: &Panels, panel: usize, block: usize) -> Self {
        let mut tile = Self::zero(simd);
        for r in 0..R {
            let square = a.square(panel + r, block);
            each_column!(j => { tile.0[j][r] = square[j].load(simd) });
        }
        tile
    }

    #[inline(always)]
    pub fn store(&self, a: &mut Panels, panel: usize, block: usize) {
        for r in 0..R {
            let square = a.square_mut(panel + r, block);
            each_column!(j => { square[j] = self.0[j][r].into() });
        }
    }

    #[inline(always)]
    pub fn scale(&mut self, factor: f64) {
        for r in 0..R {
            each_column!(j => { self.0[j][r] *= factor });
        }
    }

    /// Adds `a bᵀ`, over the columns of `a` from `first` on, as many as the panel `b` has.
    #[inline(always)]
    pub fn add_product(&mut self, a: &Panels, panel: usize, first: usize, b: &[Lanes]) {
        if S::IS_WIDE {
            return self.add_part::<R, LANES>([0, 0], (a, panel, first), b);
        }
        // Narrower registers hold only this much.
        for r in 0..R {
            self.add_part::<1, 4>([r, 0], (a, panel, first), b);
            self.add_part::<1, 4>([r, 4], (a, panel, first), b);
        }
    }

    #[inline(always)]
    pub fn subtract_product(&mut self, a: &Panels, panel: usize, first: usize, b: &[Lanes]) {
        self.scale(-1.0);
        self.add_product(a, panel, first, b);
        self.scale(-1.0);
    }

    #[inline(always)]
    fn add_part<const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        [top, left]: [usize; 2],
        (a, panel, first): (&Panels, usize, usize),
        b: &[Lanes],
    ) {
        let simd = self.0[0][0].simd;
        let mut rows = [b; HEIGHT];
        for r in 0..HEIGHT {
            rows[r] = &a.panel(panel + top + r)[first..][..b.len()];
        }
        for k in 0..b.len() {
            let mut column = [f64x8::splat(simd, 0.0); HEIGHT];
            for r in 0..HEIGHT {
                column[r] = rows[r][k].load(simd);
            }
            each_column!(j => {
                for r in 0..if j < WIDTH { HEIGHT } else { 0 } {
                    let sum = &mut self.0[left + j][top + r];
                    *sum = fma(column[r], b[k][left + j], *sum);
                }
            });
        }
    }

    /// Multiplies on the right by `l⁻ᵀ`, given the reciprocals of the diagonal of `l`.
    #[inline(always)]
    pub fn divide_by_transpose(&mut self, l: &[Lanes; LANES], reciprocals: &Lanes) {
        each_column!(j => {
            for r in 0..R {
                self.0[j][r] *= reciprocals[j];
                let solved = -self.0[j][r];
                each_column!(later => {
                    if later > j {
                        self.0[later][r] = fma(solved, l[j][later], self.0[later][r]);
                    }
                });
            }
        });
    }

    /// Multiplies on the right by `l⁻¹`, given the reciprocals of the diagonal of `l`.
    #[inline(always)]
    pub fn divide(&mut self, l: &[Lanes; LANES], reciprocals: &Lanes) {
        each_column!(step => {
            let j = LANES - 1 - step;
            for r in 0..R {
                self.0[j][r] *= reciprocals[j];
                let solved = -self.0[j][r];
                each_column!(earlier => {
                    if earlier < j {
                        self.0[earlier][r] = fma(solved, l[earlier][j], self.0[earlier][r]);
                    }
                });
            }
        });
    }
}

impl<S: Simd> Tile<S, 1> {
    /// Replaces the square by its Cholesky factor, and returns the reciprocals of the diagonal.
    #[inline(always)]
    pub fn factorise(&mut self) -> Lanes {
        let simd = self.0[0][0].simd;
        let rows = Lanes::from_fn(|row| row as f64).load(simd);
        let mut reciprocals = Lanes::ZERO;
        each_column!(j => {
            let pivot = Lanes::from(self.0[j][0])[j].sqrt();
            reciprocals[j] = 1.0 / pivot;
            let below = self.0[j][0] * reciprocals[j];
            let column = rows.simd_gt(j as f64).select(below, f64x8::splat(simd, 0.0));
            self.0[j][0] = rows.simd_eq(j as f64).select(f64x8::splat(simd, pivot), column);
            let weights = Lanes::from(column);
            each_column!(later => {
                if later > j {
                    self.0[later][0] = fma(-column, weights[later], self.0[later][0]);
                }
            });
        });
        reciprocals
    }
}
