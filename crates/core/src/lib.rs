//! SIMD lanes, random streams, targets, MCMC kernels and their adaptation.

pub mod algorithm;
pub mod finite;
pub mod kernel;
pub mod lanes;
pub mod math;
pub mod moves;
pub mod random;
pub mod simd;
pub mod special;
pub mod target;
