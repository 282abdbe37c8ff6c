# brms has no place to register a back end. So its own functions run here as copies that find ours
# in place of the few that call Stan. brms itself is never changed.

brm <- function(..., backend = NULL) {
  theirs <- with_replaced("brm", list(
    compile_model = function(model, ...) model,
    compiled_model = brms::stancode,
    fit_model = fit_for_brms,
    write_brmsfit = write_unless_stopped
  ))
  formals(theirs)$cores <- getOption("mc.cores", ALL_CORES)
  # This back end asks for no other package, and its fits hold a `stanfit`, as ours do.
  claim(theirs(..., backend = "rstan"))
}

update.mcmcengine_brmsfit <- function(object, ...) {
  theirs <- with_replaced("update.brmsfit", list(brm = brm))
  # brms repeats the settings that it finds here, and what warm-up tuned is no setting.
  if (length(object$fit@sim$samples)) {
    arguments <- attr(object$fit@sim$samples[[1]], "args")
    attr(object$fit@sim$samples[[1]], "args")$control <- arguments$given_control
    # A run that was cut short is no model for the next one's length.
    object$fit@sim$iter <- arguments$given_iter %||% object$fit@sim$iter
  }
  # `kfold` and `reloo` would go on with a run that was cut short, and hide its warning.
  is_refit <- identical(topenv(parent.frame()), asNamespace("brms"))
  withCallingHandlers(theirs(object, ...), mcmcengine_stopped = function(condition) {
    if (is_refit) interrupt()
  })
}

ALL_CORES <- 0

# Stan's settings in `control`, and the engine's names for them.
CONTROLS <- c(adapt_delta = "target_accept", max_treedepth = "max_depth", metric = "metric")

# Options of the engine that would go against brms's own, and what to give in their place.
INSTEAD <- c(
  draws = "`iter`", target_ess = "`iter`", max_draws = "`iter`", keep = "`save_pars`",
  pars = "`save_pars`", prior_only = "`sample_prior = \"only\"`"
)

# Arguments of rstan and cmdstanr that change only what is shown or kept beside the draws, or where.
COSMETIC <- c(
  "refresh", "open_progress", "show_messages", "show_exceptions", "verbose", "save_warmup",
  "sig_figs", "output_dir", "output_basename", "save_dso", "parallel_chains", "diagnostics"
)

brms_function <- function(name) {
  need("brms")
  get0(name, asNamespace("brms"), mode = "function", inherits = FALSE) %||%
    fail("failed", paste("brms", utils::packageVersion("brms"), "is not supported: it lacks", name))
}

with_replaced <- function(name, replacements) {
  theirs <- brms_function(name)
  lapply(names(replacements), brms_function)
  environment(theirs) <- list2env(replacements, parent = environment(theirs))
  theirs
}

# Gives a fit our methods. The namespace in it makes `readRDS` load this package, without which
# `update` would turn to rstan. A fit that another back end left in `file` stays as it is.
claim <- function(fit) {
  if (is.null(fit$fit) || identical(fit$fit@model_name, STANFIT_NAME)) {
    class(fit) <- union("mcmcengine_brmsfit", class(fit))
    attr(fit, "engine") <- topenv()
  }
  fit
}

# brms would take a file for the finished fit ever after.
write_unless_stopped <- function(x, ...) {
  is_stopped <- length(x$fit@stan_args) && x$fit@stan_args[[1]]$status == "stopped"
  if (is_stopped) x else brms_function("write_brmsfit")(claim(x), ...)
}

fit_for_brms <- function(model, sdata, algorithm, backend, iter, warmup, thin, chains, cores,
                         threads, opencl, init, exclude, control, future, seed, silent, ...,
                         init_r = NULL, chain_id = NULL) {
  if (algorithm != "sampling") refuse("`algorithm` must be \"sampling\", not \"", algorithm, "\"")
  if (chains < 1) return(new_stanfit(model))
  if (iter <= warmup) refuse("`iter` must be more than `warmup`, which it includes")
  if (is.null(init) || identical(init, "random")) {
    init <- init_r
  } else if (is_string(init)) {
    init <- get0(init, globalenv(), mode = "function", ifnotfound = init)
  }
  options <- list(...)
  for (name in intersect(names(options), names(INSTEAD))) {
    refuse("`brm` takes ", INSTEAD[[name]], " in place of ", quoted(name))
  }
  # cmdstanr has these settings as arguments of their own.
  is_control <- names(options) %in% names(CONTROLS)
  control <- used_control(utils::modifyList(as.list(control), options[is_control]), silent)
  options <- c(stats::setNames(control, CONTROLS[names(control)]), options[!is_control])
  arguments <- c(options[!names(options) %in% COSMETIC], list(
    code = unclass(model), data = sdata, init = init, seed = if (!is.na(seed)) seed,
    chains = chains, first_chain = chain_id, warmup = warmup, draws = iter - warmup, thin = thin,
    threads = if (cores != ALL_CORES) cores * (threads$threads %||% 1), quiet = silent >= 2
  ))
  spellings <- c(stats::setNames(names(CONTROLS), CONTROLS), draws = "iter")
  fit <- withCallingHandlers(
    respelling(spellings, do.call(sample_model, arguments)),
    # The notes are on brms's program and data, which the user did not write.
    mcmcengine_message = function(condition) if (silent > 0) invokeRestart("muffleMessage")
  )
  reached <- if (fit$status == "stopped") warmup + fit$draws * thin else iter
  schedule <- list(iter = reached, warmup = warmup, thin = thin)
  stanfit_of(fit, model, exclude, schedule, list(given_control = control, given_iter = iter))
}

used_control <- function(control, silent) {
  is_used <- names(control) %in% names(CONTROLS)
  if (!all(is_used) && silent < 2) {
    note("unused_control", "Warm-up tunes itself, without ", quoted(names(control)[!is_used]), ".")
  }
  control[is_used]
}
