# Prints the values that crates/diag/tests/diag/psis.rs stores. It needs loo 2.9 or later.
#
#     Rscript scripts/reference/psis.R

# A normal log likelihood, of an observation at `place`, over AR(1) chains of its mean.
log_likelihood <- function(chains, draws, memory, place) {
  state <- 1
  uniform <- function() {
    state <<- (state * 48271) %% 2147483647
    state / 2147483647
  }
  chain <- function(...) {
    noise <- replicate(draws, uniform() + uniform() + uniform() + uniform() - 2)
    -0.5 * (place - as.vector(stats::filter(noise, memory, "recursive")))^2
  }
  array(sapply(seq_len(chains), chain), c(draws, chains, 1))
}

for (case in list(c(4, 1000, 0, 0.5), c(4, 501, 0.8, 3), c(1, 100, -0.5, 1), c(2, 10, 0, 1))) {
  values <- do.call(log_likelihood, as.list(case))
  fit <- suppressWarnings(loo::loo(values, r_eff = loo::relative_eff(exp(values))))
  found <- c(fit$pointwise[1, c("elpd_loo", "mcse_elpd_loo", "p_loo")], fit$diagnostics$pareto_k,
             fit$diagnostics$n_eff)
  cat(sprintf("(%s): [%s]\n", toString(case), toString(sprintf("%.11g", found))))
}
