# The methods of a `brmsfit` that evaluate its density, for which brms would compile the model.

# The model's density, and the fit's draws as its unconstrained points, a row each.
density_of <- function(fit) {
  chains <- lapply(fit$fit@sim$samples, attr, "parameters")
  if (!length(chains) || any(vapply(chains, is.null, NA))) {
    refuse("this needs a fit whose draws are all from `mcmcengine::brm`")
  }
  options <- list(seed = fit$fit@stan_args[[1]]$seed)
  code <- unclass(brms::stancode(fit))
  request <- request(NULL, code, NULL, brms::standata(fit), options, quiet = TRUE)
  compiled <- engine("density", request = request)
  map <- function(which) {
    function(rows) t(result_of(.Call(C_density_map, compiled$density, which, t(rows))))
  }
  list(
    points = map("unconstrain")(do.call(rbind, chains)),
    log_density = function(points) drop(map("log_density")(points)),
    draws = function(points) `colnames<-`(map("constrain")(points), compiled$names),
    chains = length(chains)
  )
}

loo_moment_match.mcmcengine_brmsfit <- function(x, ...) {
  density <- density_of(x)
  log_likelihood_at <- function(x, upars, i, newdata, ndraws = NULL, draw_ids = NULL, ...) {
    draws <- cbind(density$draws(upars), lp__ = 0)
    schedule <- list(iter = nrow(draws), warmup = 0, thin = 1)
    x$fit@sim <- stanfit_sim(list(draws), x$fit@par_dims, schedule)
    brms_function(".log_lik_i")(brms::rename_pars(x), i = i, newdata = newdata, ...)
  }
  theirs <- with_replaced("loo_moment_match.brmsfit", list(
    update_misc_env = function(x, ...) x,
    .unconstrain_pars = function(x, pars, ...) {
      if (nrow(pars) != nrow(density$points)) refuse("moment matching needs all the draws")
      density$points
    },
    .log_prob_upars = function(x, upars, ...) density$log_density(upars),
    .log_lik_i_upars = log_likelihood_at
  ))
  theirs(x, ...)
}

bridge_sampler.mcmcengine_brmsfit <- function(samples, ..., recompile = FALSE) {
  stored <- samples$criteria$marglik
  if (inherits(stored, "bridge") && !is.na(stored$logml)) return(stored)
  if (!brms_function("is_normalized")(samples$model)) {
    refuse("the marginal likelihood needs a fit with `normalize = TRUE`")
  }
  if (identical(attr(samples$prior, "sample_prior"), "only")) {
    refuse("the marginal likelihood needs the posterior, and this fit is of the prior")
  }
  warn_of_flat_priors(samples$prior)
  density <- density_of(samples)
  names <- paste0("x", seq_len(ncol(density$points)))
  sizes <- c(nrow(density$points) / density$chains, density$chains, length(names))
  unbounded <- stats::setNames(rep(Inf, length(names)), names)
  bridgesampling::bridge_sampler(
    mcmc_list(array(density$points, sizes, list(NULL, NULL, names))),
    log_posterior = function(point, data, ...) density$log_density(t(point)),
    data = NULL, lb = -unbounded, ub = unbounded, ...
  )
}

warn_of_flat_priors <- function(priors) {
  slopes <- priors[priors$class == "b", ]
  part <- paste(slopes$resp, slopes$dpar, slopes$nlpar)
  has_default <- part %in% part[!nzchar(slopes$coef) & nzchar(slopes$prior)]
  flat <- slopes$coef[nzchar(slopes$coef) & !nzchar(slopes$prior) & !has_default]
  if (length(flat)) {
    warn(
      "improper_prior", "The prior of ", quoted(unique(flat)), " is flat, so the marginal ",
      "likelihood has an arbitrary factor. It cancels only between models with the same flat ",
      "priors; otherwise give proper ones."
    )
  }
}
