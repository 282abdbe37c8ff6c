//! Watching and cancelling a run from outside.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::Phase;
use crate::lock::lock;

/// What a run is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// Finding starting points and climbing from them, or restoring the chains.
    Starting,
    /// Making iterations.
    Advancing,
    /// Checking whether the chains have converged.
    Checking,
    /// Making the draws safe, and storing a checkpoint.
    Saving,
}

/// How far a run has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The current phase.
    pub phase: Phase,
    /// What the run is doing within it.
    pub activity: Activity,
    /// The iterations in this phase, on average over this process's chains.
    pub iterations: u64,
    /// The iterations that the phase will take, if known or estimated.
    pub expected: Option<u64>,
    /// The iterations of all chains together, each second of this phase.
    pub draws_per_second: f64,
    /// The highest R-hat that the latest check saw, or a running estimate for up to 32 parameters.
    pub worst_rhat: Option<f64>,
    /// The lowest ESS, likewise.
    pub lowest_ess: Option<f64>,
    /// The divergent transitions after warm-up in this process's chains.
    pub divergences: u64,
    /// The time since the run began or was resumed.
    pub elapsed: Duration,
    /// The time that the phase still needs at its pace so far, its last check included.
    pub remaining: Option<Duration>,
}

/// Inspects and cancels a run from another thread. Clones refer to the same run.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    cancelled: Arc<AtomicBool>,
    progress: Arc<Mutex<Option<Progress>>>,
}

impl Handle {
    /// A handle to give to [`Sampler::handle`](crate::Sampler::handle).
    pub fn new() -> Self {
        Self::default()
    }

    /// A handle that is also cancelled by setting `flag`, as a signal handler may.
    pub fn from_flag(flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: flag, ..Self::default() }
    }

    /// Stops the run after the current iteration, with a checkpoint if it makes any. Work that takes
    /// most of a second longer is [abandoned](crate::work::poll), and done again on resuming.
    ///
    /// The handle stays cancelled. This is safe to call in a signal handler.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether the run has been asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// The latest progress, which is renewed ten times a second and at the end.
    pub fn progress(&self) -> Option<Progress> {
        lock(&self.progress).clone()
    }

    /// It reads under the lock, so that an older reading never replaces a newer.
    pub(crate) fn publish(&self, read: impl FnOnce() -> Progress) -> Progress {
        lock(&self.progress).insert(read()).clone()
    }
}
