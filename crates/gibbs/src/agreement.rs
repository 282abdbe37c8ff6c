//! Whether the chains of a sweep have forgotten their starts, by their means in short windows.

use mcmc_core::internal::Watched;
use mcmc_core::internal::policy::gibbs as policy;
use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use crate::spreads::CELL_VARIANCE;

/// What the chains together show of one number in a window.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pooled {
    mean: f64,
    /// The variance of the chains' means, and the mean of their variances.
    between: f64,
    within: f64,
}

/// The latest window: the log density, then the watched numbers.
#[derive(Default, Serialize, Deserialize)]
pub struct Agreement(Vec<Pooled>);

impl Agreement {
    /// From each chain's means and standard deviations.
    pub fn new(chains: &[&[[f64; 2]]], watched: &[Watched]) -> Self {
        let cells = [false].into_iter().chain(watched.iter().map(|&(_, is_integer)| is_integer));
        let pool = |(at, is_integer): (usize, bool)| {
            let centre = mean(chains.iter().map(|chain| chain[at][0]));
            let square = |x: f64| x * x;
            Pooled {
                mean: centre,
                between: mean(chains.iter().map(|chain| square(chain[at][0] - centre))),
                within: mean(chains.iter().map(|chain| square(chain[at][1])))
                    + if is_integer { CELL_VARIANCE } else { 0.0 },
            }
        };
        Self((0..chains.first().map_or(0, |chain| chain.len())).zip(cells).map(pool).collect())
    }

    /// The longest autocorrelation time, if the window had so many sweeps. One that is longer than the
    /// window is overstated.
    pub fn memory(&self, sweeps: u64) -> f64 {
        self.0.iter().map(|one| one.between / one.within).fold(0.0, f64::max) * sweeps as f64
    }

    /// Whether so many `chains` stand where they did `before`. They agree, too, while all drift alike.
    pub fn has_stayed(&self, before: &Self, chains: usize) -> bool {
        let has_stayed = |(now, then): (&Pooled, &Pooled)| {
            let noise = policy::DRIFT_NOISE * (now.between + then.between) / chains as f64;
            let drift = now.mean - then.mean;
            drift * drift <= policy::HARMLESS_DRIFT * now.within + noise
        };
        self.0.len() == before.0.len() && self.0.iter().zip(&before.0).all(has_stayed)
    }
}
