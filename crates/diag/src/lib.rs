//! Convergence diagnostics for MCMC draws: R-hat, ESS, MCSE and autocorrelation.
//!
//! The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021),
//! "Rank-normalization, folding, and localization", as R's posterior package computes them.
//! A variable's draws are a matrix with one row for each chain, and an undefined result is NaN.
//!
//! ```
//! use mcmc_diag::{Criteria, Summary};
//! use ndarray::Array2;
//!
//! let drifting = Array2::from_shape_fn((4, 100), |(_chain, draw)| draw as f64 / 10.0);
//! let summary = Summary::new("x", drifting.view(), None);
//! assert!(summary.rhat > 1.5);
//! assert!(Criteria::default().shortfall(&summary).is_some());
//! ```
//!
//! A [`Diagnosis`] holds a whole run's warnings, notes and [`Verdict`]. Every front end gets them there.
//!
//! A stopping rule decides a run's length from these numbers, so they are the same bits on every
//! machine: sums have a fixed order, and nothing calls the system's libm.

mod autocorrelation;
mod blame;
mod chains;
mod criteria;
#[doc(hidden)]
pub mod digits;
mod energy;
mod estimators;
mod fft;
mod nested;
mod order;
mod outliers;
pub mod psis;
mod ranks;
mod rejections;
mod sensitivity;
mod source;
mod stay;
mod sticky;
mod summary;
mod sums;
mod variable;
mod verdict;
mod warning;
#[doc(hidden)]
pub mod words;

pub use autocorrelation::{autocorrelation, pooled_autocorrelation};
pub use blame::flagged_rank;
pub use criteria::{Criteria, Shortfall};
pub use energy::Ebfmi;
pub use nested::{rhat_nested, superchain_of};
pub use outliers::{frozen_chains, outlying_chains};
pub use ranks::{quantile, quantiles, ranks};
pub use rejections::{Rejection, RejectionReport};
pub use sensitivity::{Influence, PowerScaling, Sensitivity};
pub use source::{
    Column, InMemory, ReadError, Role, Source, batch_columns, map_columns, read_column, read_named,
};
pub use stay::LONG_STAY;
pub use sticky::StickyValue;
pub use summary::{Summary, WholeSummary, is_padding, summarize, summarize_array};
pub use variable::{
    Degeneracy, ess_bulk, ess_mean, ess_tail, mcse_mean, mcse_sd, rhat, rhat_basic,
};
pub use verdict::{ChainStatistics, Diagnosis, Judged, RunFacts, Total, Verdict};
pub use warning::{Setting, Warning};
