# A fit for the generics of posterior, loo, bayesplot and coda.

as_draws.mcmcengine_fit <- function(x, ...) posterior::as_draws_array(as.array(x, ...))

# The default methods of these would drop the choice of variables.
draws_as <- function(format) {
  force(format)
  function(x, ...) getExportedValue("posterior", format)(as_draws.mcmcengine_fit(x, ...))
}
as_draws_array.mcmcengine_fit <- draws_as("as_draws_array")
as_draws_df.mcmcengine_fit <- draws_as("as_draws_df")
as_draws_list.mcmcengine_fit <- draws_as("as_draws_list")
as_draws_matrix.mcmcengine_fit <- draws_as("as_draws_matrix")
as_draws_rvars.mcmcengine_fit <- draws_as("as_draws_rvars")

loo.mcmcengine_fit <- function(x, ..., moment_match = TRUE, threads = NULL, quiet = FALSE) {
  chkDots(...)
  found <- engine("loo", fit = packed(x), moment_match = isTRUE(moment_match), threads = threads)
  remark_on(found$loo, quiet)
  total <- found$loo
  each <- total$pointwise
  # Equal weights have no tail, which does no harm, and loo's tables need a number.
  pareto_k <- replace(found$pareto_k, is.nan(found$pareto_k), 0)
  estimates <- rbind(
    elpd_loo = c(Estimate = total$elpd_loo, SE = total$se),
    p_loo = c(total$p_loo, total$se_p_loo),
    looic = c(-2 * total$elpd_loo, 2 * total$se)
  )
  pointwise <- cbind(
    elpd_loo = each$elpd_loo, mcse_elpd_loo = each$mcse, p_loo = each$p_loo,
    looic = -2 * each$elpd_loo, influence_pareto_k = pareto_k
  )
  diagnostics <- list(pareto_k = pareto_k, n_eff = each$ess)
  structure(
    list(estimates = estimates, pointwise = pointwise, diagnostics = diagnostics),
    dims = c(total$draws, length(pareto_k)),
    class = c("psis_loo", "importance_sampling_loo", "loo")
  )
}

nuts_params.mcmcengine_fit <- function(object, pars = NULL, ...) {
  draws <- statistics(object)
  bayesplot::nuts_params(lapply(seq_len(object$chains), one_chain, draws = draws), pars = pars)
}

log_posterior.mcmcengine_fit <- function(object, ...) {
  lp <- as.array(object, "lp__")
  data.frame(Chain = c(slice.index(lp, 2)), Iteration = c(slice.index(lp, 1)), Value = c(lp))
}

rhat.mcmcengine_fit <- function(object, pars = NULL, ...) {
  table <- summary(object, vars = pars)
  stats::setNames(table$rhat, table$variable)
}

neff_ratio.mcmcengine_fit <- function(object, pars = NULL, ...) {
  table <- summary(object, vars = pars)
  stats::setNames(table$ess_bulk / (object$chains * object$draws), table$variable)
}

as.mcmc.list.mcmcengine_fit <- function(x, ...) mcmc_list(as.array(x, ...))

mcmc_list <- function(draws, ...) {
  chain <- function(number) coda::mcmc(one_chain(draws, number), ...)
  coda::mcmc.list(lapply(seq_len(dim(draws)[2]), chain))
}
