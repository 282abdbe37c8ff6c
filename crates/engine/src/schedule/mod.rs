//! How a run is spread over threads.
//!
//! The [`driver`] leads the groups from goal to goal: the end of a warm-up window, a check, the end
//! of the run. On the way, rayon workers advance them a block at a time ([`round`]) and send the
//! draws to the [`aggregator`], a plain thread that feeds the sink and watches the clock. The clock
//! decides only when groups pause, which changes no draw. A group that is slow to stop is
//! interrupted, and saved as it was before its block ([`fallback`]).

mod aggregator;
mod driver;
mod erased;
mod fallback;
mod member;
mod round;
mod signals;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use aggregator::Aggregator;
use driver::Driver;
pub(crate) use erased::{Schedule, Scheduled};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::ranks::pack;
use crate::stopping::Rule;
use crate::{Alone, Checkpoint, Error, Handle, Outcome, Plan, Ranks, Sink};

/// The choices that do not change the draws.
#[derive(Clone, Debug, Default)]
pub(crate) struct Controls {
    pub checkpoint_every: Option<Duration>,
    pub checkpoint_file: Option<PathBuf>,
    pub max_time: Option<Duration>,
    pub resume: Option<Arc<Checkpoint>>,
    pub handle: Handle,
    pub use_current_pool: bool,
}

/// The run's own pool, or the caller's.
pub(crate) struct Workers(Option<ThreadPool>);

impl Workers {
    fn new(plan: &Plan, controls: &Controls) -> Result<Self, Error> {
        if controls.use_current_pool {
            return Ok(Self(None));
        }
        // Only checks have work for more threads than the groups can keep busy.
        let busy = plan.local_groups().len() * plan.layout.threads_per_group;
        let useful = plan.settings.draws.map_or(usize::MAX, |_| busy.max(1));
        let builder = ThreadPoolBuilder::new().num_threads(plan.threads.min(useful));
        // Simulators written for a main thread expect its stack.
        let builder = builder.thread_name(|index| format!("mcmc-{index}")).stack_size(8 << 20);
        builder
            .build()
            .map(|pool| Self(Some(pool)))
            .map_err(|error| Error::Threads(error.to_string()))
    }

    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

pub(crate) fn run(
    schedule: &dyn Schedule,
    plan: &Plan,
    controls: &Controls,
    sink: &mut dyn Sink,
    ranks: &dyn Ranks,
) -> Result<Outcome, Error> {
    let span = tracing::info_span!("run", seed = plan.settings.seed, rank = plan.rank);
    let workers =
        ranks.agree(check_sink(plan, sink).and_then(|()| Workers::new(plan, controls)))?;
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
        controls.resume.as_ref().map(|saved| (saved.0.position.met_at, saved.furthest()));
    let shape = (plan.recording.columns(), plan.layout.group_size, plan.checkpoints);
    match ranks.first_to_differ(&pack(&(&plan.settings, shape, resumed_at))) {
        Some(rank) => Err(Error::Settings(format!(
            "ranks 0 and {rank} differ in their settings, target or checkpoint"
        ))),
        None => Ok(()),
    }
}

/// Locks a mutex, poisoned or not: a panic ends the run, which then only cleans up.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
