//! How far a run has come, in words.

use indicatif::{HumanCount, HumanDuration};
use mcmc_engine::{Activity, Phase, Progress};

/// What the chains are doing, as a name for machines and as words for people.
pub fn activity(progress: Option<&Progress>) -> (&'static str, &'static str) {
    match progress.map(|progress| (progress.activity, progress.phase)) {
        None | Some((Activity::Starting, _)) => ("starting", "starting the chains"),
        Some((Activity::Checking, _)) => ("checking", "checking convergence at"),
        Some((_, Phase::Warmup)) => ("warmup", "warm-up"),
        Some((_, Phase::Sampling)) => ("sampling", "sampling"),
    }
}

/// The activity, the iterations and the time that is left.
pub fn position(progress: &Progress) -> String {
    let expected = progress.expected.map(|expected| format!("/{expected}")).unwrap_or_default();
    let left = progress.remaining.map(|time| format!(", {:#} left", HumanDuration(time)));
    let (_, words) = activity(Some(progress));
    format!("{words} {}{expected}{}", progress.iterations, left.unwrap_or_default())
}

/// The pace, the worst diagnostics and the divergences.
pub fn health(progress: &Progress) -> String {
    let facts = [
        Some(match progress.draws_per_second {
            rate if rate < 10.0 => format!("{rate:.2} draws/s"),
            rate => format!("{} draws/s", HumanCount(rate as u64)),
        }),
        progress.worst_rhat.map(|rhat| format!("R-hat {rhat:.3}")),
        progress.lowest_ess.map(|ess| format!("ESS {ess:.0}")),
        Some(format!("{} divergent", progress.divergences)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
