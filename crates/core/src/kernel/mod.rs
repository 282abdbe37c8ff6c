//! The general-purpose samplers, each an [`Algorithm`](crate::algorithm::Algorithm) that includes
//! its warm-up.
//!
//! ```
//! use mcmc_core::algorithm::{Setup, sample_serially};
//! use mcmc_core::kernel::Nuts;
//! use mcmc_core::target::builtin::Banana;
//!
//! let target = Banana::new(0.3);
//! let run = sample_serially(&Nuts::new(&target).target_accept(0.9), &Setup::new(1, 8), 100, None)?;
//! assert_eq!(run.column("x[1]").map(<[_]>::len), Some(8));
//! # Ok::<(), mcmc_core::algorithm::AlgorithmError>(())
//! ```

pub(crate) mod acceptance;
mod batch;
pub(crate) mod block;
mod chains;
pub(crate) mod dynamics;
mod ensemble;
mod hamiltonian;
mod lane_metric;
pub(crate) mod limits;
mod metric;
pub(crate) mod normal;
mod shape;
pub(crate) mod slice;
pub(crate) mod start;
mod tempering;
#[cfg(test)]
mod tests;
mod walk;
pub(crate) mod warmup;
pub(crate) mod whitened;

pub use ensemble::Ensemble;
pub use hamiltonian::{Auto, Hamiltonian, Hmc, Nuts, Rule};
pub use metric::{MetricKind, UnknownMetric};
pub use tempering::{LadderSummary, Tempering};
pub use walk::{GradientFree, Metropolis, Slice};
