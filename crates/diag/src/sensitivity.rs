//! How far a posterior moves when its prior or its likelihood is raised to a power near 1.
//!
//! The measure is that of Kallioinen, Paananen, Bürkner and Vehtari (2024), "Detecting and diagnosing
//! prior and likelihood sensitivity with power-scaling".

use std::f64::consts::LN_2;

use serde::Serialize;

/// The power, which is also taken as its reciprocal. So near 1, the weights need no smoothing.
const POWER: f64 = 1.01;
/// The paper's threshold.
const FELT: f64 = 0.05;
/// A sensitivity must be this many times what unrelated weights give. With hundreds of priors, Monte
/// Carlo error alone passes the threshold.
const ABOVE_NOISE: f64 = 3.0;
/// The ways in which weights are moved to other draws, to measure that.
const ROTATIONS: usize = 4;

/// The draws' weights under both powers of one log density.
#[derive(Clone, Debug)]
pub struct PowerScaling([Vec<f64>; 2]);

/// What a scalar's posterior is sensitive to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Influence {
    /// Not to the prior.
    Data,
    /// To the prior alone.
    Prior,
    /// To both, which pull it apart.
    Conflict,
}

/// The distance that a scalar's posterior moves for a doubling of each power, at the rate near 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sensitivity {
    /// For the power of the prior.
    pub prior: f64,
    /// For the power of the likelihood.
    pub likelihood: f64,
    /// What they come to.
    pub influence: Influence,
}

impl PowerScaling {
    /// From the log density at each draw. `None` unless all are finite.
    pub fn new(log_density: &[f64]) -> Option<Self> {
        let weights = |power: f64| {
            let logs = log_density.iter().map(|x| (power - 1.0) * x);
            let greatest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
            let weights: Vec<f64> = logs.map(|x| libm::exp(x - greatest)).collect();
            let total: f64 = weights.iter().sum();
            weights.into_iter().map(|weight| weight / total).collect()
        };
        log_density.iter().all(|x| x.is_finite()).then(|| Self([POWER, POWER.recip()].map(weights)))
    }

    /// `sorted` holds each value with its draw's place. Weights come from `shift` places further on.
    fn rate(&self, sorted: &[(f64, usize)], shift: usize) -> f64 {
        let both = self.0.iter().map(|weights| {
            let weighted = sorted.iter().map(|&(x, at)| (x, weights[(at + shift) % weights.len()]));
            distance(weighted.clone()).max(distance(weighted.rev()))
        });
        both.sum::<f64>() / (2.0 * libm::log2(POWER))
    }

    fn is_felt(&self, sorted: &[(f64, usize)], rate: f64) -> bool {
        let unrelated = |turn: usize| self.rate(sorted, turn * sorted.len() / (ROTATIONS + 1));
        let noise = || (1..=ROTATIONS).map(unrelated).sum::<f64>() / ROTATIONS as f64;
        rate >= FELT && rate > ABOVE_NOISE * noise()
    }
}

impl Sensitivity {
    /// That of a scalar, whose `draws` are those at which both densities were taken.
    pub fn new(draws: &[f64], prior: &PowerScaling, likelihood: &PowerScaling) -> Self {
        let mut sorted: Vec<(f64, usize)> = draws.iter().copied().zip(0..).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rates = [prior, likelihood].map(|scaling| scaling.rate(&sorted, 0));
        let influence = match prior.is_felt(&sorted, rates[0]) {
            true if likelihood.is_felt(&sorted, rates[1]) => Influence::Conflict,
            true => Influence::Prior,
            false => Influence::Data,
        };
        Self { prior: rates[0], likelihood: rates[1], influence }
    }
}

/// The cumulative Jensen-Shannon distance between ordered values with and without their weights.
fn distance(weighted: impl ExactSizeIterator<Item = (f64, f64)> + Clone) -> f64 {
    let step = (weighted.len() as f64).recip();
    let (mut p, mut q, mut divergence, mut bound) = (0.0, 0.0, 0.0, 0.0);
    for ((x, weight), (next, _)) in weighted.clone().zip(weighted.skip(1)) {
        (p, q) = (p + step, q + weight);
        let part = |own: f64| if own > 0.0 { own * libm::log(2.0 * own / (p + q)) } else { 0.0 };
        divergence += (next - x).abs() * (part(p) + part(q)) / LN_2;
        bound += (next - x).abs() * (p + q);
    }
    if bound > 0.0 { (divergence.max(0.0) / bound).sqrt() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of ArviZ 0.23's `_cjs_dist`, for the same draws and weights.
    #[test]
    fn the_rates_are_those_of_the_reference() {
        let draws: Vec<f64> = (0..500).map(|at| libm::sin(f64::from(at * at))).collect();
        let scaling = |centre: f64| {
            let logs: Vec<f64> = draws.iter().map(|x| -0.5 * (x - centre) * (x - centre)).collect();
            PowerScaling::new(&logs).unwrap()
        };
        let found = Sensitivity::new(&draws, &scaling(-3.0), &scaling(2.0));
        assert!((found.prior - 0.499_083_733).abs() < 1e-7, "{found:?}");
        assert!((found.likelihood - 0.338_762_774).abs() < 1e-7, "{found:?}");
        assert_eq!(found.influence, Influence::Conflict);
    }
}
