//! The optimal bridge of Meng and Wong (1996), with the error of Frühwirth-Schnatter (2004).

use mcmc_diag::ess_mean;
use mcmc_numerics::linear::{mean, median};
use ndarray::ArrayView2;

/// Newton's steps converge in a few, and capped ones cross any gap that could be bridged.
const MOST_STEPS: usize = 500;
const LONGEST_STEP: f64 = 2.0;
const TOLERANCE: f64 = 1e-7;

#[derive(Clone, Copy)]
pub struct Bridge {
    pub log_evidence: f64,
    /// What each side adds to the variance of that.
    pub posterior_variance: f64,
    proposal_variance: f64,
    /// The effective number of terms on the side that has fewer.
    pub terms: f64,
}

impl Bridge {
    /// From the log ratios of the joint density to the proposal, at the draws of each. Those of the
    /// posterior come chain by chain. A NaN is a point that the other side cannot reach.
    pub fn new(of_posterior: &[f64], chains: usize, of_proposal: &[f64]) -> Option<Self> {
        let effective = |values: &[f64]| {
            let by_chain = ArrayView2::from_shape((chains, values.len() / chains), values);
            // Values that are constant but for rounding have no ESS, and need none.
            by_chain.map_or(f64::NAN, ess_mean).min(values.len() as f64)
        };
        let mut log_evidence = median(of_posterior.iter().copied().filter(|x| x.is_finite()));
        let weights = |ratios: &[f64], sign: f64, centre: f64| -> Vec<f64> {
            let weight = |ratio: &f64| 1.0 / (1.0 + libm::exp(sign * (ratio - centre)));
            ratios.iter().map(weight).map(|x| if x.is_nan() { 0.0 } else { x }).collect()
        };
        let count = of_proposal.len() as f64;
        let log_odds = libm::log(count / effective(&weights(of_posterior, 1.0, log_evidence)));
        for _ in 0..MOST_STEPS {
            let sides = [(of_posterior, 1.0), (of_proposal, -1.0)]
                .map(|(ratios, sign)| weights(ratios, sign, log_evidence + log_odds));
            let [a, b] = sides.each_ref().map(|side| Moments::of(side));
            let gap = libm::log(b.mean / a.mean) + log_odds;
            if gap.abs() < TOLERANCE.max(f64::EPSILON * log_evidence.abs()) {
                let effective = effective(&sides[0]);
                return Some(Self {
                    log_evidence: log_evidence + gap,
                    posterior_variance: a.relative_variance / effective,
                    proposal_variance: b.relative_variance / count,
                    terms: (effective / (1.0 + a.relative_variance))
                        .min(count / (1.0 + b.relative_variance)),
                });
            }
            log_evidence += (gap / (a.slope + b.slope)).clamp(-LONGEST_STEP, LONGEST_STEP);
        }
        None
    }

    pub fn variance(&self) -> f64 {
        self.posterior_variance + self.proposal_variance
    }
}

/// Of one side's weights.
struct Moments {
    mean: f64,
    /// The variance over the squared mean.
    relative_variance: f64,
    /// How fast the logarithm of the mean follows the log evidence.
    slope: f64,
}

impl Moments {
    fn of(weights: &[f64]) -> Self {
        let centre = mean(weights.iter().copied()).max(f64::MIN_POSITIVE);
        let squares = weights.iter().map(|x| (x / centre - 1.0) * (x / centre - 1.0));
        let slope = mean(weights.iter().map(|x| x * (1.0 - x))) / centre;
        Self { mean: centre, relative_variance: mean(squares), slope }
    }
}
