//! Weighted points that stand for the target: the chains' draws, and the mixture's proposals.
//!
//! The chains seldom reach a thin tail, and say little of its shape. Proposals can be sent there
//! far more often, and each one counts whether or not it is accepted.

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use super::policy::sample as policy;
use super::proposals::Site;

/// Some points, and what the target and the mixture said of each.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Visits {
    pub points: Matrix,
    /// The target's log density, and its excess over the mixture's.
    heights: Vec<[f64; 2]>,
}

impl Visits {
    pub fn new(dim: usize) -> Self {
        Self { points: Matrix::zeros(0, dim), heights: Vec::new() }
    }

    /// A point that the target rejects would have no weight.
    pub fn push(&mut self, site: &Site) {
        if site.excess().is_finite() {
            self.points.push(site.point.iter().copied());
            self.heights.push([site.height(), site.excess()]);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Weighted {
    pub point: Vec<f64>,
    /// The target's log density.
    pub height: f64,
    pub weight: f64,
    /// The weight of one independent point here, which is more if this one is a chain's.
    pub unit: f64,
    /// Whether its chain judges the fits that the others make.
    pub is_judge: bool,
}

/// The independent points that a weighted sum is worth (Kish 1965).
#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub total: f64,
    squares: f64,
}

impl Count {
    pub fn add(&mut self, one: &Weighted, factor: f64) {
        self.total += factor * one.weight;
        self.squares += factor * one.weight * factor * one.unit;
    }

    pub fn of(sample: &[&Weighted]) -> Self {
        let mut count = Self::default();
        sample.iter().for_each(|one| count.add(one, 1.0));
        count
    }

    pub fn effective(self) -> f64 {
        self.total * self.total / self.squares.max(f64::MIN_POSITIVE)
    }
}

/// Weighs each chain's draws and proposals by the balance heuristic (Veach and Guibas 1995), so
/// that proposals count where they are plenty, and draws where they are not. All the draws are
/// worth `effective` independent ones, which is also the sum of the weights.
pub(super) fn weigh(chains: &[[&Visits; 2]], effective: f64) -> Vec<Weighted> {
    let draws = chains.iter().map(|[draws, _]| draws.heights.len()).sum::<usize>();
    let worths = [effective / draws as f64, 1.0];
    let visits = || {
        let parts = chains.iter().flat_map(|own| own.iter().zip(worths));
        parts.flat_map(|(part, worth)| {
            let each = part.points.rows().zip(&part.heights);
            each.map(move |(point, &[height, excess])| (point, height, excess, worth))
        })
    };
    // The target's constant is unknown: it is the level at which the weights have their sum.
    let unit = |excess: f64, level: f64| 1.0 / (1.0 + libm::exp(level - excess));
    let highest = visits().map(|(_, _, excess, _)| excess).fold(f64::MIN, f64::max);
    let (mut level, mut step) = (highest, policy::LEVELS);
    while step > policy::PRECISION {
        let sum: f64 = visits().map(|(_, _, excess, worth)| worth * unit(excess, level)).sum();
        (level, step) = (level + step.copysign(sum - effective), step / 2.0);
    }
    let count = visits().count();
    let weighted = visits().enumerate().filter_map(|(at, (point, height, excess, worth))| {
        let (unit, is_judge) = (unit(excess, level), at >= count - count / policy::JUDGES);
        (unit > policy::TRIFLE).then(|| Weighted {
            point: point.to_vec(),
            height,
            weight: worth * unit,
            unit,
            is_judge,
        })
    });
    weighted.collect()
}
