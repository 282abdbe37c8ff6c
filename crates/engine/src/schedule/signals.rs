//! What the threads of a run tell each other without waiting.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use mcmc_core::work::Interrupt;
use serde::{Deserialize, Serialize};

use crate::lock::lock;
use crate::stopping::Outlook;
use crate::{Activity, Error, Handle, Phase, Plan, Progress};

/// Why the groups are to pause.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Requests {
    pub checkpoint: bool,
    pub stop: bool,
}

pub(super) struct Signals {
    handle: Handle,
    checkpoint: AtomicBool,
    stop: AtomicBool,
    failure: Mutex<Option<Error>>,
    /// Raised when the groups have not heeded a request to stop.
    pub interrupt: Interrupt,
    /// Rises now and then, to end blocks that take long: an interrupt loses the current one.
    pub epoch: AtomicU64,
}

impl Signals {
    pub fn new(handle: Handle) -> Self {
        let (checkpoint, stop, failure, interrupt, epoch) = Default::default();
        Self { handle, checkpoint, stop, failure, interrupt, epoch }
    }

    #[inline]
    pub fn requests(&self) -> Requests {
        let stop = self.stop.load(Relaxed) || self.handle.is_cancelled();
        Requests { checkpoint: self.checkpoint.load(Relaxed), stop }
    }

    pub fn request(&self, requests: Requests) {
        self.checkpoint.fetch_or(requests.checkpoint, Relaxed);
        self.stop.fetch_or(requests.stop, Relaxed);
    }

    pub fn checkpoint_made(&self) {
        self.checkpoint.store(false, Relaxed);
    }

    /// Stops the groups. The first error is the one that the run reports.
    pub fn fail(&self, error: Error) {
        lock(&self.failure).get_or_insert(error);
        self.stop.store(true, Relaxed);
    }

    pub fn take_failure(&self) -> Result<(), Error> {
        lock(&self.failure).take().map_or(Ok(()), Err)
    }
}

/// One group's counters, on a cache line of their own because it writes at every iteration.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Gauge {
    pub iterations: [AtomicU64; 2],
    pub divergences: AtomicU64,
}

/// What [`Progress`] is read from.
pub(super) struct Gauges {
    pub groups: Vec<Gauge>,
    pub began: Instant,
    chains: u64,
    stage: Mutex<Stage>,
    pub activity: Mutex<Activity>,
    /// What the check under way still needs, once it can tell.
    pub rest_of_check: Mutex<Option<Duration>>,
    /// The time that the sink has spent on draws.
    pub writing: Mutex<Duration>,
}

struct Stage {
    phase: Phase,
    since: Instant,
    /// The mean iterations at `since`, which a resumed run does not begin at 0.
    from: f64,
    outlook: Outlook,
}

impl Gauges {
    pub fn new(plan: &Plan) -> Self {
        let began = Instant::now();
        let stage =
            Stage { phase: Phase::Warmup, since: began, from: 0.0, outlook: Outlook::default() };
        Self {
            groups: plan.local_groups().iter().map(|_| Gauge::default()).collect(),
            began,
            chains: plan.settings.chains,
            stage: stage.into(),
            activity: Activity::Starting.into(),
            rest_of_check: Mutex::default(),
            writing: Mutex::default(),
        }
    }

    pub fn enter(&self, phase: Phase, expected: Option<u64>) {
        let outlook = Outlook { iterations: expected, ..Outlook::default() };
        *lock(&self.stage) =
            Stage { phase, since: Instant::now(), from: self.mean(phase), outlook };
    }

    pub fn show(&self, outlook: Outlook) {
        lock(&self.stage).outlook = outlook;
    }

    pub fn read(&self) -> Progress {
        let Stage { phase, since, from, outlook } = *lock(&self.stage);
        let (iterations, activity) = (self.mean(phase), *lock(&self.activity));
        let pace = (iterations - from) / since.elapsed().as_secs_f64().max(1e-9);
        let time_to = |end: u64| Duration::try_from_secs_f64((end as f64 - iterations) / pace).ok();
        Progress {
            phase,
            activity,
            iterations: iterations as u64,
            expected: outlook.iterations,
            draws_per_second: pace * self.chains as f64,
            worst_rhat: outlook.worst_rhat,
            lowest_ess: outlook.lowest_ess,
            divergences: self.groups.iter().map(|gauge| gauge.divergences.load(Relaxed)).sum(),
            elapsed: self.began.elapsed(),
            remaining: match activity {
                Activity::Checking => *lock(&self.rest_of_check),
                _ => outlook
                    .iterations
                    .and_then(time_to)
                    .map(|time| time.saturating_add(outlook.check)),
            },
        }
    }

    fn mean(&self, phase: Phase) -> f64 {
        let counts = self.groups.iter().map(|gauge| gauge.iterations[phase as usize].load(Relaxed));
        counts.sum::<u64>() as f64 / self.groups.len().max(1) as f64
    }
}
