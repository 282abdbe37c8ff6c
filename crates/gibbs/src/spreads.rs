//! Weighs the region that each chain is in, since mixtures often leave some in a minor mode.
//!
//! A region's log mass is its mean log density plus its entropy. Enumerated integers are summed
//! out of the density; the entropy of the rest is estimated from each number's spread.

use mcmc_core::internal::policy::gibbs as policy;
use mcmc_core::internal::{Extent, Region, Watched};
use mcmc_core::lanes::Lanes;
use serde::{Deserialize, Serialize};

/// An integer that never moves still fills a cell of width 1.
pub const CELL_VARIANCE: f64 = 1.0 / 12.0;

/// Running means and sums of squared deviations: of the log density, then of the watched numbers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spreads {
    count: f64,
    moments: Vec<[Lanes; 2]>,
}

/// The lowest and the highest value at each place in the state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ranges(Vec<[Lanes; 2]>);

impl Ranges {
    pub fn observe(&mut self, state: &[Lanes]) {
        self.0.resize(state.len(), [f64::INFINITY, f64::NEG_INFINITY].map(Lanes::splat));
        for ([low, high], value) in self.0.iter_mut().zip(state) {
            *low = Lanes::from_fn(|lane| low[lane].min(value[lane]));
            *high = Lanes::from_fn(|lane| high[lane].max(value[lane]));
        }
    }

    pub fn extent(&self, lane: usize) -> Extent {
        Extent(self.0.iter().map(|ends| ends.map(|end| end[lane])).collect())
    }
}

impl Spreads {
    pub fn observe(&mut self, log_density: Lanes, state: &[Lanes], watched: &[Watched]) {
        self.count += 1.0;
        self.moments.resize(1 + watched.len(), [Lanes::ZERO; 2]);
        let values =
            [log_density].into_iter().chain(watched.iter().map(|&(place, _)| state[place]));
        for ([means, squares], values) in self.moments.iter_mut().zip(values) {
            for ((mean, squares), value) in means.0.iter_mut().zip(&mut squares.0).zip(values.0) {
                let deviation = value - *mean;
                *mean += deviation / self.count;
                *squares += deviation * (value - *mean);
            }
        }
    }

    /// The mean and the standard deviation of the log density, then of each watched number.
    pub fn moments(&self, lane: usize) -> Vec<[f64; 2]> {
        let numbers = self.moments.iter();
        numbers.map(|[mean, squares]| [mean[lane], (squares[lane] / self.count).sqrt()]).collect()
    }

    /// `None` if nothing has been observed.
    pub fn region(&self, lane: usize, state: &[Lanes], watched: &[Watched]) -> Option<Region> {
        let ([mean, squares], numbers) = self.moments.split_first()?;
        let log_spreads = numbers.iter().zip(watched).map(|([_, squares], &(_, is_integer))| {
            0.5 * libm::log(
                squares[lane] / self.count + if is_integer { CELL_VARIANCE } else { 0.0 },
            )
        });
        let error = policy::LEAST_ERROR + policy::DEVIATIONS * (squares[lane] / self.count).sqrt();
        let state = state.iter().map(|value| value[lane]).collect();
        Some(Region::new(mean[lane], mean[lane] + log_spreads.sum::<f64>(), error, state))
    }
}
