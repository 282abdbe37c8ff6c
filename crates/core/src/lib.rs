//! SIMD lanes, random streams, targets, MCMC kernels and their adaptation.

pub mod algorithm;
pub mod finite;
#[doc(hidden)]
pub mod internal;
pub mod kernel;
pub mod lanes;
pub mod math;
pub mod moves;
pub mod random;
pub mod simd;
#[doc(hidden)]
pub mod special;
pub mod target;
pub mod work;
