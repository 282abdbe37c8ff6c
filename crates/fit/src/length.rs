//! The least length of a BUGS model's run at the default target.
//!
//! Many such models are so small that the target is met in a fraction of the time that starting takes.
//! Their users report 2.5% quantiles and the chances of rare states, which a thousand draws leave rough.

use mcmc_core::internal::policy::{contest, cost, gibbs};
use mcmc_core::lanes::LANES;
use mcmc_core::target::Variable;
use mcmc_store::Settings;

use crate::kernel::Compiled;

/// Vector operations that nobody waits for: a few hundredths of a second.
const FREE_WORK: usize = 24_000_000;
/// More would fill the disk with digits that nobody reports.
const MOST_ITERATIONS: u64 = 1024;
/// The gradients of a transition on an easy posterior. A hard one outlasts this length anyway.
const EASY_STEPS: usize = 5;

/// The iterations that cost next to nothing. Counting operations, unlike time, keeps a seed's draws.
pub fn free_iterations(model: &Compiled<'_>, settings: &Settings) -> u64 {
    let is_default = settings.target_ess == Settings::default().target_ess;
    let groups = settings.chains.div_ceil(LANES as u64);
    let work = iteration_cost(model, settings).filter(|_| is_default);
    let free = work.and_then(|work| ((FREE_WORK / work) as u64).checked_div(groups));
    free.unwrap_or(0).min(MOST_ITERATIONS)
}

fn iteration_cost(model: &Compiled<'_>, settings: &Settings) -> Option<usize> {
    let target = model.target();
    let trajectory =
        || Some(EASY_STEPS * (target.gradient_cost()? + cost::LEAPFROG.of(target.dim())));
    let moving = match model {
        Compiled::InParts(parts) if parts.is_exact() => {
            parts.cost() + contest::RANDOM_NUMBERS.of(target.dim())
        }
        Compiled::InParts(parts) => gibbs::EVALUATIONS as usize * parts.cost() + trajectory()?,
        _ => trajectory()?,
    };
    let is_kept =
        |one: &&Variable| settings.keep.as_ref().is_none_or(|names| names.contains(&one.name));
    let stored = target.variables().iter().filter(is_kept).map(Variable::len).sum();
    Some(moving + target.output_cost()? + cost::DRAW.of(stored))
}
