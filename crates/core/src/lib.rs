//! Targets, MCMC kernels and their adaptation.

pub mod algorithm;
pub mod finite;
#[doc(hidden)]
pub mod internal;
pub mod kernel;
pub mod moves;
pub mod target;

// Targets and algorithms are written in terms of these.
pub use mcmc_numerics::{lanes, math, random, simd, work};
