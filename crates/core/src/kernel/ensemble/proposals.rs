//! The three moves of a chain. Each makes one call, and leaves the target invariant.

use mcmc_numerics::linear::{Matrix, add_scaled};
use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::mixture::{Mixture, choose};
use super::policy::moves as policy;
use crate::random::Stream;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Move {
    /// A draw from the mixture.
    Independent,
    /// A normal step with the shape of this component, which is drawn given the chain's position.
    Walk(usize),
    /// A multiple of the difference of two archived draws (ter Braak and Vrugt 2008).
    Difference,
}

impl Move {
    /// Which of a chain's step sizes it uses.
    pub fn step(self) -> Option<usize> {
        match self {
            Self::Independent => None,
            Self::Walk(_) => Some(0),
            Self::Difference => Some(1),
        }
    }
}

/// A point of the chart, and what the target and the mixture say of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Site {
    pub point: Vec<f64>,
    /// The same point in the target's coordinates.
    pub coordinates: Vec<f64>,
    /// The target's log density, in those.
    pub log_density: f64,
    log_jacobian: f64,
    log_mixture: f64,
    shares: Vec<f64>,
}

impl Site {
    /// One in a chart without folds.
    pub fn new(point: Vec<f64>, log_density: f64) -> Self {
        Self { coordinates: point.clone(), point, log_density, ..Self::default() }
    }

    /// Follows a change of the point or of the `proposals`. Returns whether it is within the bounds.
    pub fn locate(&mut self, proposals: &Proposals, scratch: &mut [f64]) -> bool {
        let Some(log_jacobian) = proposals.chart.unfold(&self.point, &mut self.coordinates) else {
            return false;
        };
        self.log_jacobian = log_jacobian;
        self.log_mixture = proposals.mixture.log_density(&self.point, &mut self.shares, scratch);
        true
    }

    /// The target's log density in the chart.
    pub fn height(&self) -> f64 {
        self.log_density - self.log_jacobian
    }

    /// The log of the target's density over the mixture's.
    pub fn excess(&self) -> f64 {
        self.height() - self.log_mixture
    }
}

/// All that a chain knows of the others. It changes only at meetings.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Proposals {
    pub chart: Chart,
    pub mixture: Mixture,
    pub archive: Matrix,
    /// The share of independent proposals, and the excess beyond which most of it goes to steps.
    pub independent: f64,
    pub uncovered: f64,
    /// The share of differences among the steps.
    pub differences: f64,
    /// The sizes of the two kinds of step, as multiples of the best for a normal target.
    pub steps: [f64; 2],
}

impl Proposals {
    /// The chance of an independent proposal. Where the mixture is far too thin, hardly any would
    /// be accepted, so the calls go to steps.
    fn independent_at(&self, site: &Site) -> f64 {
        let covered = 1.0 / (1.0 + libm::exp(site.excess() - self.uncovered));
        self.independent * (policy::STRANDED + (1.0 - policy::STRANDED) * covered)
    }

    /// The log ratio of Metropolis and Hastings, which includes the chance of the `kind` of move.
    pub fn log_ratio(&self, kind: Move, from: &Site, to: &Site) -> f64 {
        let [there, back] = [from, to].map(|site| self.independent_at(site));
        let step = to.height() - from.height() + libm::log((1.0 - back) / (1.0 - there));
        match kind {
            Move::Independent => to.excess() - from.excess() + libm::log(back / there),
            Move::Walk(component) => {
                step + libm::log(to.shares[component] / from.shares[component])
            }
            Move::Difference => step,
        }
    }

    /// Writes the point of `to`. Returns the kind of move, and about how many draws it is worth.
    pub fn propose(
        &self,
        (from, to): (&Site, &mut Site),
        steps: [f64; 2],
        stream: &mut Stream,
        scratch: &mut [f64],
    ) -> (Move, f64) {
        let dim = from.point.len() as f64;
        let kind = if stream.uniform() < self.independent_at(from) {
            Move::Independent
        } else if self.archive.height() > 1 && stream.uniform() < self.differences {
            Move::Difference
        } else {
            Move::Walk(choose(from.shares.iter().copied(), stream))
        };
        let jittered = |step: usize| steps[step] * libm::exp(policy::JITTER * stream.normal());
        // Gelman, Roberts and Gilks (1996).
        let size = kind.step().map(jittered).map_or(f64::INFINITY, |step| step * 2.38 / dim.sqrt());
        to.point.copy_from_slice(&from.point);
        match kind {
            Move::Independent => self.mixture.draw(stream, &mut to.point, scratch),
            Move::Walk(component) => {
                stream.fill_normal(&mut *scratch);
                self.mixture.components[component].displace(&mut to.point, size, scratch);
            }
            Move::Difference => {
                scratch.copy_from_slice(self.archive.row(stream.below(self.archive.height())));
                add_scaled(scratch, -1.0, self.archive.row(stream.below(self.archive.height())));
                add_scaled(&mut to.point, size / std::f64::consts::SQRT_2, scratch);
            }
        }
        (kind, (size * size / 4.0).min(0.5))
    }
}
