//! Autocorrelation of one chain, and of several together.

use std::sync::OnceLock;

use ndarray::{ArrayView1, ArrayView2, Axis};

use crate::chains::{Centered, Chains};
use crate::fft::Fft;
use crate::sums::lagged_products;

/// Well-mixed chains need only a few lags, and about this many cost as much as one transform.
const DIRECT_LAGS: usize = 48;

/// An autocorrelation sinks into its noise once it has fallen this many times by a factor of e.
const DECAYS_TO_NOISE: f64 = 8.0;

/// One chain's autocorrelation at every lag from 0. It is NaN for a constant chain.
pub fn autocorrelation(chain: ArrayView1<f64>) -> Vec<f64> {
    let centered = Chains::new(chain.insert_axis(Axis(0))).rescaled().0.center();
    let sums = Fft::for_chains_of(chain.len()).lagged_products(&centered.deviations, chain.len());
    sums.iter().map(|sum| sum / sums[0]).collect()
}

/// The autocorrelation across chains at lags from 0 to at most `max_lag`, as ESS uses it
/// (Vehtari et al. 2021, equation 10). Chains that disagree keep it above zero.
pub fn pooled_autocorrelation(draws: ArrayView2<f64>, max_lag: usize) -> Vec<f64> {
    let (centered, fft) = (Chains::new(draws).rescaled().0.center(), OnceLock::new());
    let mut correlation = Pooled::new(&centered, &fft);
    (0..draws.ncols().min(max_lag.saturating_add(1))).map(|lag| correlation.at(lag)).collect()
}

/// The autocorrelation across chains, computed only as far as it is asked for.
pub(crate) struct Pooled<'a> {
    chains: &'a Centered,
    fft: &'a OnceLock<Fft>,
    /// The sums of lagged products so far.
    sums: Vec<f64>,
    /// How many lags will be asked for, to judge by the latest.
    reach: usize,
}

impl<'a> Pooled<'a> {
    pub fn new(chains: &'a Centered, fft: &'a OnceLock<Fft>) -> Self {
        Self {
            chains,
            fft,
            sums: vec![chains.spread * chains.deviations.values.len() as f64],
            reach: 0,
        }
    }

    pub fn at(&mut self, lag: usize) -> f64 {
        if lag == 0 {
            return if self.chains.total() > 0.0 { 1.0 } else { f64::NAN };
        }
        let deviations = &self.chains.deviations;
        if lag >= self.sums.len() && lag.max(self.reach / 2) >= DIRECT_LAGS {
            let fft = self.fft.get_or_init(|| Fft::for_chains_of(deviations.length));
            self.sums = fft.lagged_products(deviations, self.reach.max(4 * lag));
        }
        while lag >= self.sums.len() {
            let next = lagged_products(&deviations.values, deviations.length, self.sums.len());
            self.sums.extend(next);
        }
        let autocovariance = self.sums[lag] / deviations.values.len() as f64;
        let correlation = 1.0 - (self.chains.within() - autocovariance) / self.chains.total();
        // A correlation below zero makes this NaN, which counts as no lags.
        self.reach = (DECAYS_TO_NOISE * lag as f64 / libm::log(correlation).abs()) as usize;
        correlation
    }
}
