//! How much of the posterior lies where a chain has been.
//!
//! Low density says little, since a wide mode can hold half the mass at a tiny density. A region's
//! log mass is its mean log density plus its entropy, up to a constant that all regions share.

use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use super::Stack;
use super::policy::restarts as policy;
use crate::kernel::metric::Metric;

/// Where a chain spent a window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Region {
    /// The mean over the window.
    pub log_density: f64,
    /// The estimate.
    pub log_mass: f64,
    /// What the log mass may be at least.
    pub least: f64,
    /// What it may be at most.
    pub most: f64,
    /// The chain's last position.
    pub state: Vec<f64>,
}

/// How far one short window's estimate may be out. Both its noise and its bias grow with the
/// dimension.
pub(in crate::kernel) fn window_error(dim: usize) -> f64 {
    policy::NOISE * (dim as f64).sqrt() + dim as f64 / policy::COORDINATES_PER_BIAS
}

/// The draws' offsets from `centre`, in the standard coordinates of `metric`.
pub(in crate::kernel) fn standardised(
    draws: &Stack<'_>,
    centre: &[f64],
    metric: &Metric,
) -> Vec<Matrix> {
    draws.map(|part| {
        let mut offsets = part.minus(centre);
        offsets.rows_mut().for_each(|row| metric.standardise(row));
        offsets
    })
}

impl Region {
    /// A region whose log mass is known to within `error`.
    pub fn new(log_density: f64, log_mass: f64, error: f64, state: Vec<f64>) -> Self {
        Self { log_density, log_mass, least: log_mass - error, most: log_mass + error, state }
    }

    /// The region of a chain that could not move, which shows only how large it may be at `most`.
    pub(in crate::kernel) fn frozen(log_density: f64, most: f64, state: Vec<f64>) -> Self {
        Self { log_density, log_mass: most, least: f64::NEG_INFINITY, most, state }
    }

    /// Allows for a further error.
    pub(in crate::kernel) fn widened(self, error: f64) -> Self {
        Self { least: self.least - error, most: self.most + error, ..self }
    }

    /// From draws with their log densities and their forces under `metric`.
    ///
    /// A normal is fitted to the draws and forces. Where it fits, the ratio of the two densities is
    /// the mass at every draw, so a few draws weigh a normal mode exactly. Where it does not, half
    /// the variance of the log ratio is both the correction and its error.
    pub(in crate::kernel) fn weigh(
        draws: &Stack<'_>,
        forces: &Stack<'_>,
        log_densities: &[f64],
        metric: &Metric,
    ) -> Self {
        let (dim, log_density) = (draws.width(), mean(log_densities.iter().copied()));
        let state = draws.rows().next_back().unwrap_or_default().to_vec();
        let (standard, mean_force) = (standardised(draws, &draws.means(), metric), forces.means());
        let standard = Stack::of(&standard);
        let (spreads, half_dim) = (standard.squares(), dim as f64 / 2.0);
        let log_volume = |scales: &[f64]| {
            metric.log_determinant() + scales.iter().map(|&scale| libm::log(scale)).sum::<f64>()
        };
        if !spreads.iter().all(|&spread| spread > 0.0) {
            // Steps that all failed were too long, and a steep slope shows by how much at least.
            let scales: Vec<f64> = mean_force.iter().map(|f| f.abs().recip().min(1.0)).collect();
            return Self::frozen(log_density, log_density + half_dim + log_volume(&scales), state);
        }
        let scale =
            |(spread, force): (&f64, f64)| (spread / force).sqrt().sqrt().min(policy::WIDEST);
        let scales: Vec<f64> =
            spreads.iter().zip(forces.squares_about(&mean_force)).map(scale).collect();
        let depth = |row: &[f64]| {
            let offsets = row.iter().zip(&scales).zip(&mean_force).map(|((x, s), f)| x / s - s * f);
            offsets.map(|offset| offset * offset).sum::<f64>() / 2.0
        };
        let depths = standard.map(|part| Vec::from_iter(part.rows().map(depth))).concat();
        // A chain on a slope is credited with where it is, not with the peak that may lie ahead.
        let mean_depth = mean(depths.iter().copied());
        let credited = mean_depth.min(half_dim + 3.0 * half_dim.sqrt());
        let residual = |(density, depth): (&f64, &f64)| density - log_density + depth - mean_depth;
        let variance = mean(log_densities.iter().zip(&depths).map(residual).map(|r| r * r));
        let misfit = (variance / 2.0).min(window_error(dim));
        // Regions of one posterior have much of their misfit in common, so that part cancels.
        let error = misfit.min((dim as f64).sqrt());
        Self::new(log_density, log_density + credited + log_volume(&scales) - misfit, error, state)
    }
}
