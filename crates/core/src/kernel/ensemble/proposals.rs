//! The three moves of a chain. Each makes one call, and leaves the target invariant.

use mcmc_numerics::linear::{Matrix, add_scaled};
use serde::{Deserialize, Serialize};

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

    /// The log Hastings ratio.
    pub fn correction(self, from: &Site, to: &Site) -> f64 {
        match self {
            Self::Independent => from.log_mixture - to.log_mixture,
            Self::Walk(component) => libm::log(to.shares[component] / from.shares[component]),
            Self::Difference => 0.0,
        }
    }
}

/// A point, and what the mixture says of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Site {
    pub point: Vec<f64>,
    log_mixture: f64,
    shares: Vec<f64>,
}

impl Site {
    pub fn new(point: Vec<f64>) -> Self {
        Self { point, ..Self::default() }
    }

    pub fn locate(&mut self, mixture: &Mixture, scratch: &mut [f64]) {
        self.log_mixture = mixture.log_density(&self.point, &mut self.shares, scratch);
    }
}

/// All that a chain knows of the others. It changes only at meetings.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Proposals {
    pub mixture: Mixture,
    pub archive: Matrix,
    /// The share of independent proposals.
    pub independent: f64,
    /// The sizes of the two kinds of step, as multiples of the best for a normal target.
    pub steps: [f64; 2],
}

impl Proposals {
    /// Writes a proposal to `to`. Returns its kind, and about how many independent draws it is worth.
    pub fn propose(
        &self,
        (from, to): (&Site, &mut Site),
        steps: [f64; 2],
        stream: &mut Stream,
        scratch: &mut [f64],
    ) -> (Move, f64) {
        let dim = from.point.len() as f64;
        let kind = if stream.uniform() < self.independent {
            Move::Independent
        } else if self.archive.height() > 1 && stream.below(2) == 0 {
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
        to.locate(&self.mixture, scratch);
        (kind, (size * size / 4.0).min(0.5))
    }
}
