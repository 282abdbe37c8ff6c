//! Many MCMC chains in parallel, with diagnostics.
