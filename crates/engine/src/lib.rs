//! Many MCMC chains in parallel, with diagnostics, stopping rules and checkpoints.
//!
//! A [`Sampler`] runs any [`Algorithm`](algorithm::Algorithm) on a rayon pool, and streams the
//! draws to a [`Sink`]. The seed fixes the draws, whatever the threads, ranks and interruptions.
//! The library installs no signal handler, global thread pool or `tracing` subscriber.
//!
//! ```
//! use mcmc_engine::{Sampler, kernel::Metropolis, target::Density};
//!
//! let heights = [171.0, 168.5, 180.2, 175.4, 177.9, 169.3];
//! let target = Density::named(["mean", "log_sd"], |x| {
//!     let squares: f64 = heights.iter().map(|height| (height - x[0]).powi(2)).sum();
//!     -6.0 * x[1] - 0.5 * squares * (-2.0 * x[1]).exp()
//! });
//! let run = Sampler::new(1).run(&Metropolis::new(&target))?; // Runs until converged.
//! println!("{run}");
//! let draws = run.draws(); // An `ndarray` of chains by draws by parameters.
//! assert_eq!((draws.dim().0, draws.dim().2), (16, 2));
//! let mean = &run.summary()[0];
//! assert!((mean.mean - 173.717).abs() < 4.0 * mean.mcse_mean);
//! # Ok::<(), mcmc_engine::Error>(())
//! ```

mod bytes;
mod checkpoint;
mod error;
#[doc(hidden)]
pub mod files;
mod handle;
mod incidents;
mod lock;
mod memory;
#[cfg(feature = "mpi")]
pub mod mpi;
mod outcome;
mod plan;
mod ranks;
mod reexports;
mod run;
mod sampler;
mod schedule;
mod settings;
mod sink;
mod stopping;
#[cfg(test)]
mod tests;
mod workers;

pub use bytes::Bytes;
pub use checkpoint::Checkpoint;
pub use error::{CheckpointError, Error, SinkError};
pub use handle::{Activity, Handle, Progress};
pub use mcmc_core::algorithm::Adapt;
pub use mcmc_diag as diag;
pub use memory::Memory;
pub use ndarray;
pub use outcome::{Outcome, Phase, PhaseEvaluations, Seconds, Status};
pub use plan::Plan;
pub use ranks::{Alone, Ranks};
pub use rayon;
pub use reexports::{algorithm, finite, kernel, lanes, math, moves, random, simd, target, work};
pub use run::Run;
pub use sampler::Sampler;
pub use settings::SamplerSettings;
pub use sink::{Batch, Callback, Discard, Sink};
