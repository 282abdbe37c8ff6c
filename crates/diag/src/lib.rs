//! Convergence diagnostics for MCMC draws: R-hat, ESS, MCSE and autocorrelation.
