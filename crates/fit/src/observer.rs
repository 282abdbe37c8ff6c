//! How a front end follows a run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mcmc_engine::Plan;

use crate::Result;

/// A part of the work that may take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reading the inputs.
    Reading,
    /// Compiling the model with its data.
    Compiling,
    /// Running the chains. Only this stage heeds the handle and the time limit by itself.
    Sampling {
        /// The most work that abandoning the stage would lose.
        checkpoint_every: Duration,
    },
}

/// A run that is about to start.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Start<'a> {
    /// Its directory, if it has one.
    pub folder: Option<&'a Path>,
    /// Its seed, whether given or chosen.
    pub seed: u64,
    /// Whether it begins, and does not go on.
    pub is_new: bool,
    /// Its chains, threads and columns.
    pub plan: &'a Plan,
}

/// What is left of a run whose process ends in the middle of a stage.
#[derive(Clone, Debug, Default)]
pub struct Abandoned {
    /// Its directory, once that is known.
    pub folder: Option<PathBuf>,
    /// Whether the directory holds the run.
    pub can_resume: bool,
}

/// Follows a run on each rank. `()` is one that does nothing.
pub trait Observer {
    /// Does `work`. One that ends the process meanwhile first calls `abandon` on the first rank,
    /// which saves what can be saved.
    fn during<T>(
        &mut self,
        _stage: Stage,
        work: impl FnOnce() -> T,
        _abandon: impl FnOnce() -> Result<Abandoned> + Send,
    ) -> T {
        work()
    }

    /// Called before anything is written. An error refuses the run.
    fn start(&mut self, _start: Start<'_>) -> Result {
        Ok(())
    }
}

impl Observer for () {}
