//! The Cholesky decomposition, and solves with triangular matrices, one strip of tiles at a time.

use std::ops::Range;

use super::tile::{Tile, strips, with_height};
use super::{Dense, Panels};
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::simd::dispatch;
use crate::work;

/// The lower-triangular `l` with `l lᵀ = a`, given the lower triangle of `a` and zeros above it.
pub fn cholesky(simd: SimdLevel, a: &Dense) -> Dense {
    let mut factor = Triangle::of(a);
    factor.factorise(simd);
    factor.lower.to_dense(a.rows, a.rows)
}

/// The adjoint of the lower triangle of a matrix, given its Cholesky factor and the factor's
/// adjoint. The result is mirrored above the diagonal.
pub fn cholesky_adjoint(simd: SimdLevel, factor: &Dense, seed: &Dense) -> Dense {
    let mut adjoint = Panels::of(seed);
    Triangle::of(factor).pull_back(simd, &mut adjoint);
    adjoint.to_dense(factor.rows, factor.rows)
}

/// `l⁻¹ b`, by forward substitution. It runs on the transpose, so that the right sides fill
/// the vectors.
pub fn solve_lower(simd: SimdLevel, l: &Dense, b: &Dense) -> Dense {
    let mut x = Panels::of_transpose(b);
    Triangle::of(l).solve_rows(simd, &mut x);
    x.to_transpose(b.rows, b.cols)
}

/// A lower-triangular matrix. Squares above the diagonal are never read.
pub(super) struct Triangle {
    pub lower: Panels,
    /// Those of the diagonal.
    reciprocals: Vec<Lanes>,
}

impl Triangle {
    pub fn zeros(size: usize) -> Triangle {
        let reciprocals = vec![Lanes::ZERO; size.div_ceil(LANES)];
        Triangle { lower: Panels::zeros(size, size), reciprocals }
    }

    fn of(l: &Dense) -> Triangle {
        let lower = Panels::of_square(l);
        let reciprocals = |block| Lanes::from_fn(|i| 1.0 / lower.square(block, block)[i][i]);
        Triangle { reciprocals: (0..lower.panels()).map(reciprocals).collect(), lower }
    }

    /// Replaces the lower triangle of a symmetric matrix by its Cholesky factor.
    pub fn factorise(&mut self, level: SimdLevel) {
        for (first, height) in strips(0..self.lower.panels()) {
            self.solve_strip(level, None, (first, height), 0..first);
            for panel in first..first + height {
                self.solve_strip(level, None, (panel, 1), first..panel);
                let Triangle { lower, reciprocals } = self;
                dispatch!(level.level(), simd => {
                    let mut tile = Tile::<_, 1>::load(simd, lower, panel, panel);
                    tile.subtract_product(lower, panel, 0, &lower.panel(panel)[..panel * LANES]);
                    reciprocals[panel] = tile.factorise();
                    tile.store(lower, panel, panel);
                });
            }
        }
    }

    /// Replaces `x` by `x l⁻ᵀ`.
    pub fn solve_rows(&mut self, level: SimdLevel, x: &mut Panels) {
        for strip in strips(0..x.panels()) {
            self.solve_strip(level, Some((x, 0)), strip, 0..self.lower.panels());
        }
    }

    /// Writes `l⁻ᵀ` into `upper`, from the first column of each strip's diagonal on.
    pub fn invert(&mut self, level: SimdLevel, upper: &mut Panels) {
        let panels = self.lower.panels();
        for (first, height) in strips(0..panels) {
            for panel in first..first + height {
                (first..panels).for_each(|at| *upper.square_mut(panel, at) = [Lanes::ZERO; LANES]);
                (panel * LANES..(panel + 1) * LANES).for_each(|i| upper[(i, i)] = 1.0);
            }
            self.solve_strip(level, Some((upper, first * LANES)), (first, height), first..panels);
        }
    }

    /// Multiplies a strip on the right by `l⁻ᵀ`, in these `blocks`, given that it is done in those
    /// before. The strip is of `rows`, which are zero before the column given, or of `l` itself.
    fn solve_strip(
        &mut self,
        level: SimdLevel,
        mut rows: Option<(&mut Panels, usize)>,
        (panel, height): (usize, usize),
        blocks: Range<usize>,
    ) {
        work::poll();
        let Triangle { lower, reciprocals } = self;
        with_height!(height, R => dispatch!(level.level(), simd => {
            for block in blocks {
                let (x, first) = rows.as_ref().map_or((&*lower, 0), |(x, first)| (x, *first));
                let mut tile = Tile::<_, R>::load(simd, x, panel, block);
                tile.subtract_product(x, panel, first, &lower.panel(block)[first..block * LANES]);
                tile.divide_by_transpose(lower.square(block, block), &reciprocals[block]);
                tile.store(rows.as_mut().map_or(&mut *lower, |(x, _)| x), panel, block);
            }
        }));
    }

    /// The steps of the factorisation backwards (Smith 1995). The adjoint of the part that is done
    /// is kept as a symmetric matrix with its diagonal doubled, so that each step is one product
    /// with it.
    pub fn pull_back(&self, level: SimdLevel, adjoint: &mut Panels) {
        let (panels, mut below) = (self.lower.panels(), Vec::new());
        for block in (0..panels).rev() {
            work::poll();
            let (corner, done) = (self.lower.square(block, block), (block + 1) * LANES);
            below.clear();
            below.extend(
                (block + 1..panels).flat_map(|at| transposed(self.lower.square(at, block))),
            );
            for (panel, height) in strips(block + 1..panels) {
                with_height!(height, R => dispatch!(level.level(), simd => {
                    let mut tile = Tile::<_, R>::load(simd, adjoint, panel, block);
                    tile.subtract_product(adjoint, panel, done, &below);
                    tile.divide(corner, &self.reciprocals[block]);
                    tile.store(adjoint, panel, block);
                }));
            }
            for panel in block + 1..panels {
                *adjoint.square_mut(block, panel) = transposed(adjoint.square(panel, block));
            }
            dispatch!(level.level(), simd => {
                let mut tile = Tile::<_, 1>::load(simd, adjoint, block, block);
                tile.subtract_product(adjoint, block, done, &below);
                tile.store(adjoint, block, block);
            });
            let square = adjoint.square_mut(block, block);
            for (i, j) in (0..LANES).rev().flat_map(|j| (j..LANES).rev().map(move |i| (i, j))) {
                let known: f64 = (j + 1..LANES).map(|k| square[k][i] * corner[j][k]).sum();
                square[j][i] = (square[j][i] - known) * self.reciprocals[block][j];
                square[i][j] = square[j][i];
            }
        }
        (0..panels * LANES).for_each(|i| adjoint[(i, i)] *= 0.5);
    }
}

fn transposed(square: &[Lanes; LANES]) -> [Lanes; LANES] {
    std::array::from_fn(|j| Lanes::from_fn(|i| square[i][j]))
}
