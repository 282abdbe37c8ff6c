//! Measures how well chains mix, from the autocorrelation of some coordinates at lag one.

use crate::kernel::warmup::policy::mixing as policy;
use crate::work::share;
use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

/// The largest lag-one autocorrelations among the watched coordinates.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mixing {
    pub location: f64,
    pub spread: f64,
}

/// The effective draws for each draw of an AR(1) process.
fn efficiency(correlation: f64) -> f64 {
    let correlation = correlation.clamp(policy::CORRELATIONS[0], policy::CORRELATIONS[1]);
    (1.0 - correlation) / (1.0 + correlation)
}

impl Mixing {
    /// Of consecutive draws, about the mean of all chains.
    pub fn of_draws(chains: &[&Matrix], watched: &[usize]) -> Self {
        let pairs = || chains.iter().flat_map(|draws| draws.rows().zip(draws.rows().skip(1)));
        let coordinate = |&i: &usize| {
            correlations(
                &pairs()
                    .map(|(from, to)| Move { from: from[i], to: to[i], weight: 1.0 })
                    .collect::<Vec<_>>(),
            )
        };
        let count = pairs().count();
        Self::worst(&share(watched, MOVE_COST * count, coordinate), count)
    }

    /// The largest of noisy estimates overstates the truth, so it is drawn towards their mean.
    pub fn worst(coordinates: &[[f64; 2]], pairs: usize) -> Self {
        let excess = (libm::log(coordinates.len().max(1) as f64) / pairs.max(1) as f64).sqrt();
        let [location, spread] = [0, 1].map(|moment| {
            let values = || coordinates.iter().map(|both| both[moment]);
            let largest = values().fold(-1.0, f64::max);
            (largest - excess * (1.0 - largest * largest)).max(mean(values()))
        });
        Self { location, spread }
    }

    /// What a choice of kernel goes by: the inverse of the draws that a run needs, up to a factor.
    ///
    /// Runs end on the largest of all R-hats, of the locations and of the spreads alike. So a
    /// trajectory that nearly mirrors each draw, and barely changes its distance from the centre,
    /// is worth little however high its bulk ESS.
    pub fn worth(self) -> f64 {
        let slowest = self.memory().max(policy::SPREAD_WEIGHT / efficiency(self.spread));
        1.0 / (slowest.max(policy::LEAST_MEMORY) - policy::FREE_MEMORY)
    }

    /// The iterations that the slowest location takes to forget where it was.
    pub fn memory(self) -> f64 {
        1.0 / efficiency(self.location)
    }
}

/// The operations that [`correlations`] takes for each move.
pub(super) const MOVE_COST: usize = 30;

/// A proposal in one coordinate, with its chance of acceptance.
pub(super) struct Move {
    pub from: f64,
    pub to: f64,
    pub weight: f64,
}

/// The autocorrelation of a coordinate, and that of its distance from the mean.
pub(super) fn correlations(moves: &[Move]) -> [f64; 2] {
    let centre = expectation(moves, |x| x);
    [correlation(moves, |x| x - centre), correlation(moves, |x| (x - centre).abs())]
}

/// The mean over both ends of the moves.
fn expectation(moves: &[Move], f: impl Fn(f64) -> f64) -> f64 {
    mean(moves.iter().map(|step| f(step.from) + step.weight * (f(step.to) - f(step.from)) / 2.0))
}

fn correlation(moves: &[Move], f: impl Fn(f64) -> f64) -> f64 {
    let (square, centre) = (|x: f64| x * x, expectation(moves, &f));
    let jump = mean(moves.iter().map(|step| step.weight * square(f(step.to) - f(step.from))));
    let variance = expectation(moves, |x| square(f(x) - centre));
    if variance > 0.0 { 1.0 - jump / (2.0 * variance) } else { 1.0 }
}

/// The coordinates to watch: mostly those whose draws' `squares` are widest for the metric's
/// `variances`, since they move slowest, and a few of the narrowest, which a long trajectory can
/// bring back to the start.
pub(super) fn watch_list(squares: &[f64], variances: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variances.len()).collect();
    if order.len() > policy::WATCHED {
        let (narrow, wide) = (policy::WATCHED / 4, order.len() - 3 * policy::WATCHED / 4);
        let widths: Vec<f64> = squares.iter().zip(variances).map(|(sum, of)| sum / of).collect();
        let by_width = |&a: &usize, &b: &usize| widths[a].total_cmp(&widths[b]).then(a.cmp(&b));
        order.select_nth_unstable_by(wide, by_width).0.select_nth_unstable_by(narrow, by_width);
        order.drain(narrow..wide);
        order.sort_by(by_width);
    }
    order
}
