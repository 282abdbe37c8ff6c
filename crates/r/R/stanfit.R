# rstan's container of draws, which is where a `brmsfit` has them. No model is compiled for it.

STANFIT_NAME <- "mcmcengine"

STANFIT_STATISTICS <- c(
  "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"
)

new_stanfit <- function(code, ...) {
  class_of <- function(name) methods::getClass(name, where = asNamespace("rstan"))
  model <- methods::new(class_of("stanmodel"),
    model_name = STANFIT_NAME, model_code = as.character(code)
  )
  methods::new(class_of("stanfit"),
    model_name = STANFIT_NAME, stanmodel = model, mode = 0L, date = date(),
    .MISC = new.env(parent = emptyenv()), ...
  )
}

# The sizes of each variable but those to `exclude`, and then of `lp__`.
kept_shapes <- function(variables, exclude) {
  shapes <- lapply(variables, function(one) as.numeric(one$shape))
  names(shapes) <- vapply(variables, `[[`, "", "name")
  c(shapes[!names(shapes) %in% exclude], list(lp__ = numeric()))
}

columns_of <- function(draws, names) {
  stats::setNames(lapply(match(names, colnames(draws)), function(at) unname(draws[, at])), names)
}

# The slot `sim`, for a matrix of draws by scalars from each chain.
stanfit_sim <- function(chains, shapes, schedule) {
  scalars <- colnames(chains[[1]])
  scalars <- c(scalars[stem(scalars) %in% setdiff(names(shapes), "lp__")], "lp__")
  draws <- nrow(chains[[1]])
  c(schedule, list(
    samples = lapply(chains, columns_of, scalars),
    chains = length(chains),
    n_save = rep(draws, length(chains)),
    warmup2 = rep(0, length(chains)),
    permutation = rep(list(seq_len(draws)), length(chains)),
    pars_oi = names(shapes),
    dims_oi = shapes,
    fnames_oi = scalars,
    n_flatnames = length(scalars)
  ))
}

# What was `given` is kept for `update`.
stanfit_of <- function(fit, code, exclude, schedule, given) {
  run <- fit$runs[[1]]
  by_chain <- function(draws) lapply(seq_len(fit$chains), one_chain, draws = draws)
  chains <- by_chain(as.array(fit))
  transitions <- by_chain(statistics(fit))
  shapes <- kept_shapes(run$variables, exclude)
  parameters <- Filter(function(one) one$block == "parameters", run$variables)
  is_parameter <- stem(colnames(chains[[1]])) %in% vapply(parameters, `[[`, "", "name")

  tuned <- list(adapt_delta = run$tuning$target_accept, max_treedepth = run$tuning$max_depth)
  arguments <- lapply(seq_len(fit$chains), function(chain) {
    c(schedule, given, list(
      chain_id = chain, seed = fit$seed, status = fit$status, method = "sampling",
      algorithm = paste("mcmcengine", run$kernel), sampler_t = run$kernel,
      control = utils::modifyList(tuned, given$given_control)
    ))
  })
  sim <- stanfit_sim(chains, shapes, schedule)
  for (chain in seq_len(fit$chains)) {
    # A kernel without trajectories has no divergences, and brms counts them in every summary.
    recorded <- cbind(transitions[[chain]], divergent__ = 0)
    sim$samples[[chain]] <- structure(sim$samples[[chain]],
      args = arguments[[chain]],
      sampler_params = columns_of(recorded, intersect(STANFIT_STATISTICS, colnames(recorded))),
      elapsed_time = c(warmup = run$seconds$warmup %||% 0, sample = run$seconds$sampling %||% 0),
      # brms drops, renames and reorders them, and its density needs them as the program has them.
      parameters = unname(chains[[chain]][, is_parameter, drop = FALSE])
    )
  }
  new_stanfit(code, model_pars = names(shapes), par_dims = shapes, sim = sim, stan_args = arguments)
}
