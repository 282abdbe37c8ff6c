//! What the groups have met besides their draws, put together for the whole run.

use mcmc_core::algorithm::{Approach, Dwell, Notice, Rejected};
use mcmc_core::target::Ground;
use mcmc_diag::{LONG_STAY, Rejection, RejectionReport, StickyValue};

/// Joins the chains' rejections by statement, in the order of their first chains.
pub(crate) fn by_statement(of_chains: impl IntoIterator<Item = Rejected>) -> Vec<Rejected> {
    // A blind step past a declared bound is the kernel's own affair.
    let is_the_models = |one: &Rejected| {
        (one.approach, one.cause.ground) != (Approach::Proposal, Ground::Declaration)
    };
    let mut all = Vec::new();
    for one in of_chains.into_iter().filter(is_the_models) {
        one.add_to(&mut all);
    }
    all
}

/// The warning or note on a run's rejections, with so many `transitions` after warm-up.
pub(crate) fn rejection_notice(
    warmup: &[Rejected],
    sampling: &[Rejected],
    transitions: u64,
) -> Option<Notice> {
    let plain = |one: &Rejected| Rejection {
        message: one.cause.message.clone(),
        count: one.count,
        ends_trajectories: one.approach == Approach::Trajectory,
        is_breakdown: one.cause.ground == Ground::Breakdown,
    };
    let [warmup, sampling] = [warmup, sampling].map(|all| Vec::from_iter(all.iter().map(plain)));
    let report = RejectionReport::of_sampling(&sampling, transitions)
        .or_else(|| RejectionReport::of_warmup(&warmup))?;
    let notice = if report.casts_doubt { Notice::new } else { Notice::note };
    Some(notice("rejections", report.message))
}

/// The values at which integers stay long, from every group's findings in chain order.
pub(crate) fn sticky_values(mut dwells: Vec<Dwell>, transitions: u64) -> Vec<StickyValue> {
    dwells.sort_by(|a, b| (&a.name, a.value).cmp(&(&b.name, b.value)));
    let judge = |of_groups: &[Dwell]| {
        let mut all = of_groups[0].clone();
        of_groups[1..].iter().for_each(|more| all += more);
        let leaving = all.departures as f64 / all.watched as f64;
        // Of a value that the chains mostly have, their draws tell all.
        let is_seldom_taken = 2 * all.spent <= all.transitions;
        (leaving * LONG_STAY <= 1.0 && is_seldom_taken).then(|| StickyValue {
            entering: all.chances / all.trials as f64,
            leaving,
            name: all.name,
            value: all.value,
            visits: all.visits,
            transitions,
        })
    };
    dwells.chunk_by(|a, b| (&a.name, a.value) == (&b.name, b.value)).filter_map(judge).collect()
}
