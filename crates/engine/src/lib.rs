//! Many MCMC chains in parallel, with diagnostics, stopping rules and checkpoints.
//!
//! A [`Sampler`] runs any [`Algorithm`](algorithm::Algorithm) on a rayon pool, and streams the
//! draws to a [`Sink`]. The seed fixes the draws, whatever the threads, ranks and interruptions.
//! The library installs no signal handler, global thread pool or `tracing` subscriber.

mod checkpoint;
mod error;
mod handle;
mod memory;
#[cfg(feature = "mpi")]
pub mod mpi;
mod outcome;
mod plan;
mod ranks;
mod run;
mod sampler;
mod schedule;
mod settings;
mod sink;
mod stopping;
#[cfg(test)]
mod tests;

pub use checkpoint::{Checkpoint, CheckpointError};
pub use error::{Error, SinkError};
pub use handle::{Handle, Progress};
pub use mcmc_core::algorithm::Adapt;
pub use mcmc_core::*;
pub use mcmc_diag as diag;
pub use memory::Memory;
pub use ndarray;
pub use outcome::{Outcome, PhaseEvaluations, Seconds, Status};
pub use plan::Plan;
pub use ranks::{Alone, Ranks};
pub use rayon;
pub use run::Run;
pub use sampler::Sampler;
pub use settings::Settings;
pub use sink::{Batch, Callback, Discard, Phase, Sink};
