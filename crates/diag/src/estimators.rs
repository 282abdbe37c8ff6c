//! The two estimators from which every diagnostic is composed.

use std::sync::OnceLock;

use crate::autocorrelation::Pooled;
use crate::chains::Centered;
use crate::fft::Fft;

/// The shortest half-chain whose autocorrelation is worth estimating.
pub(crate) const SHORTEST_FOR_ESS: usize = 4;

/// The potential scale reduction (Gelman and Rubin 1992).
pub(crate) fn rhat(chains: &Centered) -> f64 {
    (chains.total() / chains.within()).sqrt()
}

/// The effective sample size, by the initial monotone sequence of Geyer (1992).
pub(crate) fn ess(chains: &Centered, fft: &OnceLock<Fft>) -> f64 {
    let length = chains.deviations.length;
    if length < SHORTEST_FOR_ESS || chains.total() == 0.0 {
        return f64::NAN;
    }
    let mut correlation = Pooled::new(chains, fft);
    let mut pair_at = |lag| {
        let even = correlation.at(lag);
        (even, even + correlation.at(lag + 1))
    };

    // Sums of neighbouring lags are positive and falling; where they stop being so, it is noise.
    let (mut lag, mut sum, mut least) = (0, 0.0, f64::INFINITY);
    let (mut even, mut pair) = pair_at(0);
    while lag + 5 < length && pair > 0.0 {
        least = least.min(pair);
        sum += least;
        lag += 2;
        (even, pair) = pair_at(lag);
    }
    // The last even lag lowers the variance of the estimate for antithetic chains.
    let last = if even > 0.0 || pair >= 0.0 { even } else { 0.0 };
    // With no pair to sum, posterior counts each draw as half.
    let time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };

    let size = chains.deviations.values.len() as f64;
    size / time.max(libm::log10(size).recip())
}
