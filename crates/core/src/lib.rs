//! Targets, MCMC kernels and their adaptation.

pub mod algorithm;
pub mod finite;
#[doc(hidden)]
pub mod internal;
pub mod kernel;
pub mod moves;
pub mod target;

// Targets and algorithms are written in terms of these.
#[doc(hidden)]
pub use mcmc_numerics::special;
pub use mcmc_numerics::{lanes, math, random, simd, work};
