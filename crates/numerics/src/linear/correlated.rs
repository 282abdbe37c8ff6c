//! Vectors times the Cholesky factor of a covariance, and the adjoints of both.

use super::Panels;
use super::triangular::Triangle;
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::math::fma;
use crate::simd::{dispatch, f64x8};

/// The products `l z` for a covariance `l lᵀ`, with all the memory that they need.
pub struct Correlated {
    size: usize,
    factor: Triangle,
    /// Once it is wanted.
    adjoint: Panels,
}

impl Correlated {
    /// Room for a covariance of this size.
    pub fn new(size: usize) -> Correlated {
        Correlated { size, factor: Triangle::zeros(size), adjoint: Panels::zeros(0, size) }
    }

    /// Where the lower triangle of the covariance goes, padded as the identity.
    pub fn covariance(&mut self) -> &mut Panels {
        &mut self.factor.lower
    }

    /// Factorises the covariance, and returns the diagonal of `l`.
    pub fn factorise(&mut self, simd: SimdLevel) -> impl Iterator<Item = f64> {
        self.factor.factorise(simd);
        (0..self.size).map(|i| self.factor.lower[(i, i)])
    }

    /// Appends `l z` for each of the vectors in `noise`.
    pub fn multiply(&self, level: SimdLevel, noise: &[f64], products: &mut Vec<f64>) {
        for z in noise.chunks(self.size) {
            for (panel, top) in (0..self.size).step_by(LANES).enumerate() {
                let end = self.size.min(top + LANES);
                let sums: Lanes = dispatch!(level.level(), simd => {
                    let mut sums = f64x8::splat(simd, 0.0);
                    for (column, &z) in self.factor.lower.panel(panel).iter().zip(&z[..end]) {
                        sums = fma(column.load(simd), z, sums);
                    }
                    sums.into()
                });
                products.extend(&sums.0[..end - top]);
            }
        }
    }

    /// Given the adjoints of the products, appends those of `noise` and returns the covariance's.
    pub fn pull_back(
        &mut self,
        level: SimdLevel,
        (noise, seeds): (&[f64], &[f64]),
        adjoints: &mut Vec<f64>,
    ) -> &Panels {
        let Correlated { size, factor, adjoint } = self;
        if adjoint.vectors.is_empty() {
            *adjoint = Panels::zeros(*size, *size);
        }
        for panel in 0..adjoint.panels() {
            adjoint.panel_mut(panel)[..(panel + 1) * LANES].fill(Lanes::ZERO);
        }
        for (z, seed) in noise.chunks(*size).zip(seeds.chunks(*size)) {
            let mut sums = vec![Lanes::ZERO; *size];
            for (panel, rows) in seed.chunks(LANES).enumerate() {
                let seed = Lanes::from_fn(|row| rows.get(row).copied().unwrap_or(0.0));
                let (columns, outer) = (factor.lower.panel(panel), adjoint.panel_mut(panel));
                dispatch!(level.level(), simd => for k in 0..panel * LANES + rows.len() {
                    let seed = seed.load(simd);
                    sums[k] = fma(seed, columns[k].load(simd), sums[k].load(simd)).into();
                    outer[k] = fma(seed, z[k], outer[k].load(simd)).into();
                });
            }
            adjoints.extend(sums.iter().map(|sums| sums.0.iter().sum::<f64>()));
        }
        factor.pull_back(level, adjoint);
        adjoint
    }
}
