//! Tables, plots and HTML reports of MCMC draws.
