//! The parts of a multivariate normal density that depend on its covariance, with their adjoints.
//!
//! The adjoint needs one inverse and no reverse pass through the factorisation (Rasmussen and
//! Williams 2006, section 5.4.1).

use super::Panels;
use super::tile::{Tile, strips, with_height};
use super::triangular::Triangle;
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::simd::dispatch;
use crate::work;

/// A covariance `k = l lᵀ` and residuals `r`, with all the memory that they need.
pub struct Normal {
    size: usize,
    count: usize,
    factor: Triangle,
    /// The residuals as rows, and after the factorisation `(l⁻¹ r)ᵀ`.
    standard: Panels,
    /// `l⁻ᵀ`, once an adjoint is wanted.
    inverse: Panels,
    /// The columns `k⁻¹ r`, and the same times their weights.
    solved: Panels,
    weighted: Panels,
}

impl Normal {
    /// Room for `count` residuals of this size.
    pub fn new(size: usize, count: usize) -> Normal {
        Normal {
            size,
            count,
            factor: Triangle::zeros(size),
            standard: Panels::zeros(count, size),
            inverse: Panels::zeros(0, size),
            solved: Panels::zeros(size, count),
            weighted: Panels::zeros(size, count),
        }
    }

    /// Where the lower triangle of the covariance goes, padded as the identity, and where
    /// [`Normal::pull_back`] leaves its adjoint.
    pub fn covariance(&mut self) -> &mut Panels {
        &mut self.factor.lower
    }

    /// Factorises the covariance, and standardises the residuals, which come one after another.
    pub fn factorise(&mut self, simd: SimdLevel, residuals: impl Iterator<Item = f64>) {
        self.standard.vectors.fill(Lanes::ZERO);
        let places = (0..self.count).flat_map(|n| (0..self.size).map(move |i| (n, i)));
        places.zip(residuals).for_each(|(place, x)| self.standard[place] = x);
        self.factor.factorise(simd);
        self.factor.solve_rows(simd, &mut self.standard);
    }

    /// The diagonal of `l`.
    pub fn pivots(&self) -> impl Iterator<Item = f64> {
        (0..self.size).map(|i| self.factor.lower[(i, i)])
    }

    /// `rᵀ k⁻¹ r` for one residual.
    pub fn square(&self, n: usize) -> f64 {
        (0..self.size).map(|i| self.standard[(n, i)]).map(|x| x * x).sum()
    }

    /// Differentiates `log |l|` times `weight`, plus each square times its own weight.
    pub fn pull_back(&mut self, level: SimdLevel, weight: f64, weights: &[f64]) {
        let Normal { size, count, factor, standard, inverse, solved, weighted } = self;
        if inverse.vectors.is_empty() {
            *inverse = Panels::zeros(*size, *size);
        }
        factor.invert(level, inverse);
        solved.vectors.fill(Lanes::ZERO);
        solved.add_product(level, inverse, standard, *size);
        for (n, weight) in weights.iter().enumerate() {
            (0..*size).for_each(|i| weighted[(i, n)] = -2.0 * weight * solved[(i, n)]);
        }
        let adjoint = &mut factor.lower;
        for (panel, height) in strips(0..adjoint.panels()) {
            work::poll();
            with_height!(height, R => dispatch!(level.level(), simd => {
                for block in 0..panel + R {
                    let first = panel.max(block) * LANES;
                    let mut tile = Tile::<_, R>::zero(simd);
                    tile.add_product(inverse, panel, first, &inverse.panel(block)[first..*size]);
                    tile.scale(weight);
                    tile.add_product(solved, panel, 0, &weighted.panel(block)[..*count]);
                    tile.store(adjoint, panel, block);
                }
            }));
        }
        (0..*size).for_each(|i| adjoint[(i, i)] *= 0.5);
    }

    /// After [`Normal::pull_back`], the adjoints of the residuals, one after another.
    pub fn residual_adjoints(&self) -> impl Iterator<Item = f64> {
        (0..self.count).flat_map(move |n| (0..self.size).map(move |i| -self.weighted[(i, n)]))
    }
}
