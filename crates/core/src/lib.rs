//! SIMD lanes, random streams, targets, MCMC kernels and their adaptation.
