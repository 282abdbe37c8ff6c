//! Gibbs samplers derived from the structure of an expression graph.
//!
//! Declare the unknowns in a [`Joint`] and write their log density as an expression. Compiling it
//! finds each unknown's full conditional and gives a [`Sweep`], which [`Gibbs`] runs on lanes.
//!
//! ```
//! use mcmc_core::algorithm::{Setup, sample_serially};
//! use mcmc_gibbs::{Gibbs, Joint, Method, Update};
//! use mcmc_graph::Graph;
//!
//! // Seven successes in an unknown number of trials, each with an unknown chance.
//! let sweep = Graph::new().record(|| {
//!     let mut joint = Joint::new();
//!     let trials = joint.integer("trials", 7.0, 20.0);
//!     let chance = joint.real("chance", 0.0, 1.0);
//!     let ways = (trials + 1.0).lgamma() - (trials - 6.0).lgamma();
//!     joint.compile(ways + 7.0 * chance.log() + (trials - 7.0) * chance.log1m(), Method::Gibbs)
//! })?;
//! let updates: Vec<_> = sweep.updates().collect();
//! assert_eq!(updates, [("trials", &[Update::Enumeration][..]), ("chance", &[Update::Beta][..])]);
//! let run = sample_serially(&Gibbs::new(&sweep), &Setup::new(1, 8), 100, None)?;
//! assert_eq!(run.column("trials").unwrap().len(), 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agreement;
mod chart;
mod contest;
mod group;
mod joint;
mod jumps;
mod plan;
mod sampler;
mod schedule;
mod scouts;
mod spreads;
mod start;
mod steps;
mod sticky;
mod structure;
mod sweep;
mod update;
mod warmup;

pub use joint::Joint;
pub use sampler::Gibbs;
pub use structure::TooLarge;
pub use sweep::Sweep;
pub use update::{Method, Update};
