//! Log densities given as a prior and a likelihood.

use crate::target::{DensityValue, Failure};

/// The log posterior, for a [`Move`](super::Move) or a [`Density`](crate::target::Density).
///
/// Neither part needs normalising. The likelihood is not called where the prior rejects, so it
/// may be costly, or undefined there.
///
/// ```
/// use mcmc_core::{moves::posterior, target::Density};
///
/// let prior = |x: &[f64]| if x[0] > 0.0 { -x[0] } else { f64::NEG_INFINITY };
/// let likelihood = |x: &[f64]| 7.0 * x[0].ln() - 2.0 * x[0];
/// let target = Density::named(["rate"], posterior(prior, likelihood));
/// ```
pub fn posterior<S: ?Sized, P: DensityValue, L: DensityValue>(
    mut log_prior: impl FnMut(&S) -> P + Clone + Send + Sync,
    mut log_likelihood: impl FnMut(&S) -> L + Clone + Send + Sync,
) -> impl FnMut(&S) -> Result<f64, Failure> + Clone + Send + Sync {
    move |state| match log_prior(state).into_result()? {
        prior if prior.is_finite() => Ok(prior + log_likelihood(state).into_result()?),
        rejected => Ok(rejected),
    }
}

/// [`posterior`] for parts that each write their own gradient, into a slice that starts as zeros.
pub fn differentiable_posterior<S: ?Sized, P: DensityValue, L: DensityValue>(
    mut log_prior: impl FnMut(&S, &mut [f64]) -> P + Clone + Send + Sync,
    mut log_likelihood: impl FnMut(&S, &mut [f64]) -> L + Clone + Send + Sync,
) -> impl FnMut(&S, &mut [f64]) -> Result<f64, Failure> + Clone + Send + Sync {
    let mut score = Vec::new();
    move |state, gradient| {
        let prior = log_prior(state, gradient).into_result()?;
        if !prior.is_finite() {
            return Ok(prior);
        }
        score.clear();
        score.resize(gradient.len(), 0.0);
        let likelihood = log_likelihood(state, &mut score).into_result()?;
        gradient.iter_mut().zip(&score).for_each(|(total, part)| *total += part);
        Ok(prior + likelihood)
    }
}
