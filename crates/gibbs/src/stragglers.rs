//! Finds the chains that warm-up has left in a mode of negligible mass, as mixtures often do.
//!
//! A region's log mass is its mean log density plus its entropy. Enumerated integers are summed
//! out of the density; the entropy of the rest is estimated from each number's spread.

use mcmc_core::lanes::Lanes;
use serde::{Deserialize, Serialize};

/// The gap in log mass that counts as negligible, beyond so many standard deviations of the log
/// density. The estimate is rough, so the allowance is generous.
const NEGLIGIBLE: f64 = 25.0;
const DEVIATIONS: f64 = 4.0;

/// Running means and sums of squared deviations: of the log density, then of the watched numbers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spreads {
    count: f64,
    moments: Vec<[Lanes; 2]>,
}

/// What one chain brings to a meeting.
#[derive(Default, Serialize, Deserialize)]
pub struct Region {
    log_mass: f64,
    deviation: f64,
    pub(crate) state: Vec<f64>,
}

/// A place in the state that is not summed out, and whether it holds an integer.
pub type Watched = (usize, bool);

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

    pub fn region(&self, lane: usize, state: &[Lanes], watched: &[Watched]) -> Region {
        let Some(([mean, squares], numbers)) = self.moments.split_first() else {
            return Region::default();
        };
        let log_spreads = numbers.iter().zip(watched).map(|([_, squares], &(_, is_integer))| {
            // An integer that never moves still fills a cell of width 1.
            0.5 * libm::log(squares[lane] / self.count + if is_integer { 1.0 / 12.0 } else { 0.0 })
        });
        Region {
            log_mass: mean[lane] + log_spreads.sum::<f64>(),
            deviation: (squares[lane] / self.count).sqrt(),
            state: state.iter().map(|value| value[lane]).collect(),
        }
    }
}

/// Pairs of a straggler and a typical chain, by their places. Chains are compared with the median
/// one, so a single overestimate cannot draw the others to it.
pub fn stragglers(regions: &[Region]) -> Vec<(usize, usize)> {
    let mut ranked: Vec<&Region> =
        regions.iter().filter(|region| !region.log_mass.is_nan()).collect();
    ranked.sort_by(|a, b| a.log_mass.total_cmp(&b.log_mass));
    let Some(median) = ranked.get(ranked.len() / 2) else { return Vec::new() };
    let gap = |place: &usize| median.log_mass - regions[*place].log_mass;
    let allowance =
        |place: &usize| NEGLIGIBLE + DEVIATIONS * (median.deviation + regions[*place].deviation);
    let typical = (0..regions.len()).filter(|place| gap(place).abs() <= NEGLIGIBLE);
    (0..regions.len()).filter(|place| gap(place) > allowance(place)).zip(typical.cycle()).collect()
}
