//! How a run is spread over threads.
//!
//! The [`driver`] leads the groups from goal to goal: the end of a warm-up window, a check, the end
//! of the run. On the way, rayon workers advance them a block at a time ([`round`]) and send the
//! draws to the [`aggregator`], a plain thread that feeds the sink and watches the clock. The clock
//! decides only when groups pause, which changes no draw. A group that is slow to stop is
//! interrupted, and saved as it was before its block ([`fallback`]).

mod aggregator;
mod controls;
mod driver;
mod erased;
mod fallback;
mod member;
mod round;
mod signals;

use std::thread;

use aggregator::Aggregator;
pub(crate) use controls::Controls;
use driver::Driver;
use erased::Schedule;
pub(crate) use erased::Scheduled;

use crate::ranks::pack;
use crate::stopping::Rule;
use crate::workers::Workers;
use crate::{Alone, Error, Outcome, Plan, Ranks, Sink};

pub(crate) fn run(
    schedule: &dyn Schedule,
    plan: &Plan,
    controls: &Controls,
    sink: &mut dyn Sink,
    ranks: &dyn Ranks,
) -> Result<Outcome, Error> {
    let span = tracing::info_span!("run", seed = plan.settings.seed, rank = plan.rank);
    let workers =
        check_sink(plan, sink).and_then(|()| Workers::new(plan, controls.use_current_pool));
    let workers = ranks.agree(workers)?;
    check_same_run(plan, controls, ranks)?;

    let rule = Rule::new(plan);
    let aggregator = Aggregator::new(plan, controls, sink);
    thread::scope(|scope| {
        let outlet = ranks.agree(aggregator.spawn(scope))?;
        let drive = |ranks: &dyn Ranks| {
            span.in_scope(|| {
                Driver::start(schedule, plan, &rule, controls, &workers, &outlet, ranks)?.run()
            })
        };
        // A driver inside the pool saves waking two threads at every meeting.
        if ranks.count() == 1 { workers.install(|| drive(&Alone)) } else { drive(ranks) }
    })
}

fn check_sink(plan: &Plan, sink: &dyn Sink) -> Result<(), Error> {
    if plan.settings.draws.is_none() && !sink.can_read() {
        let advice = "set the number of draws, or pair the sink with `Memory`";
        return Err(Error::Settings(format!(
            "running until converged needs a sink that keeps its draws: {advice}"
        )));
    }
    Ok(())
}

/// Ranks that disagree would wait for each other in different collectives.
fn check_same_run(plan: &Plan, controls: &Controls, ranks: &dyn Ranks) -> Result<(), Error> {
    let resumed_at =
        controls.resume.as_ref().map(|saved| (saved.state.position.met_at, saved.furthest()));
    let shape = (plan.recording.columns(), plan.layout.group_size, plan.checkpoints);
    match ranks.first_to_differ(&pack(&(&plan.settings, shape, resumed_at))) {
        Some(rank) => Err(Error::Settings(format!(
            "ranks 0 and {rank} differ in their settings, target or checkpoint"
        ))),
        None => Ok(()),
    }
}
