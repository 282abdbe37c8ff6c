//! The evidence from the stepping stones of a tempered run.

use mcmc_core::kernel::LadderSummary;
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_model::factor::Role;

use super::posterior::{Integrand, Posterior, StanModel};
use super::{Estimate, Method};
use crate::{Draws, Status};

/// A ladder with a larger error than this gives way to bridge sampling, which is mostly sharper.
const LARGEST_ERROR: f64 = 0.1;

/// Nothing, unless the draws are all those of a tempered run whose ladder is precise enough.
pub fn estimate(draws: &Draws, posterior: &Posterior<'_>) -> Option<Estimate> {
    let [run] = draws.manifests()[..] else { return None };
    if draws.selection.burn_in > 0 || matches!(run.status, Status::Running | Status::Failed) {
        return None;
    }
    let ladder = LadderSummary::new(|name| Some(run.totals.get(name)?.by_chain().collect()))?;
    let (log_evidence, mcse) = (ladder.log_evidence + constants(posterior)?, ladder.mcse);
    let estimate = Estimate { method: Method::Ladder, log_evidence, mcse, warnings: Vec::new() };
    (log_evidence.is_finite() && mcse <= LARGEST_ERROR).then_some(estimate)
}

/// What the sampled log density leaves out, and what normalises the prior.
fn constants(posterior: &Posterior<'_>) -> Option<f64> {
    let Integrand::Stan(stan) = &posterior.integrand else { return Some(0.0) };
    let StanModel { model, joint, sample } = &**stan;
    let position: Vec<Lanes> = sample.iter().copied().map(Lanes::splat).collect();
    let sampled = model.evaluator(SimdLevel::detect()).log_density(&position, Mask::first(1));
    let whole = model.factors().ok()?.log_density(Role::ALL).at(sample)[0];
    Some(whole - sampled.ok()?[0] + joint.prior.added)
}
