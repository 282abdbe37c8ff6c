# From a model or a run directory to a fit.

# The sets that a function for `init` is asked for, unless the number of chains is given.
DEFAULT_START_SETS <- 16

sample_model <- function(model = NULL, data = NULL, ..., code = NULL, init = NULL, seed = NULL,
                         output = NULL, existing = c("refuse", "overwrite", "resume"),
                         include_paths = NULL, threads = NULL, quiet = FALSE) {
  storage <- storage(output, match.arg(existing))
  # A run that goes on has its seed already.
  if (!(storage$existing == "resume" && length(dir(storage$output %||% character())))) {
    seed <- seed %||% random_seed()
  }
  request <- request(model, code, include_paths, data, list(..., seed = seed), init, quiet)
  sampled(engine("sample", request = c(request, storage), threads = threads, quiet = quiet), quiet)
}

resume_run <- function(path, ..., threads = NULL, quiet = FALSE) {
  request <- list(run = full_path(path), options = named_options(list(...)))
  sampled(engine("sample", request = request, threads = threads, quiet = quiet), quiet)
}

open_run <- function(path, threads = NULL) {
  new_fit(engine("open", paths = full_path(path), threads = threads))
}

optimize_model <- function(model = NULL, data = NULL, ..., code = NULL, init = NULL, seed = NULL,
                           keep = NULL, prior_only = FALSE, include_paths = NULL, threads = NULL,
                           quiet = FALSE) {
  options <- list(seed = seed %||% random_seed(), keep = keep, prior_only = prior_only)
  found <- engine("optimize",
    request = request(model, code, include_paths, data, options, init, quiet),
    options = named_options(list(...)), threads = threads, quiet = quiet
  )
  remark_on(found$optimum, quiet)
  optimum <- found$optimum
  optimum$values <- found$values
  if (!is.null(found$laplace)) optimum$laplace <- new_fit(found$laplace)
  optimum
}

# So that `set.seed` repeats a run.
random_seed <- function() sample.int(.Machine$integer.max, 1)

# A fit outlives changes of the working directory.
full_path <- function(path) {
  if (!is.character(path) || anyNA(path) || !all(nzchar(path))) refuse("a path must be a string")
  path <- path.expand(path)
  is_absolute <- grepl("^([/\\\\]|[A-Za-z]:)", path)
  utf8(ifelse(is_absolute, path, file.path(getwd(), path)))
}

storage <- function(output, existing) {
  list(output = if (!is.null(output)) full_path(output), existing = existing)
}

named_options <- function(options) {
  options <- Filter(Negate(is.null), options)
  if (!has_names(options)) refuse("each option needs a name, as in `chains = 4`")
  refuse_repeats(names(options))
  is_missing <- vapply(options, function(value) is.atomic(value) && anyNA(value), NA)
  if (any(is_missing)) refuse(quoted(names(options)[is_missing]), " cannot be NA")
  options
}

# As rust/arguments.rs reads it.
request <- function(model, code, include_paths, data, options, init = NULL, quiet = FALSE) {
  if (is.null(model) == is.null(code)) refuse("give either the path `model` or the text `code`")
  if (!is.null(model) && (!is_string(model) || grepl("[\n{]", model) && !file.exists(model))) {
    refuse("`model` is the path of a file; give a model's text as `code`")
  }
  starts <- NULL
  if (is.function(init) || is.list(init)) {
    chains <- if (is_number(options[["chains"]])) options[["chains"]] else DEFAULT_START_SETS
    starts <- lapply(start_sets(init, chains), start_values)
  } else {
    options$init <- if (is.character(init)) path.expand(init) else init
  }
  list(
    file = if (!is.null(model)) utf8(path.expand(model)),
    text = if (!is.null(code)) utf8(paste(code, collapse = "\n")),
    include_paths = utf8(path.expand(as.character(include_paths))),
    data = data_sources(data, code %||% lines_of(model), quiet),
    starts = starts,
    options = named_options(options)
  )
}

# It is for the engine to say why a file cannot be read.
lines_of <- function(path) if (utils::file_test("-f", path)) readLines(path, warn = FALSE)

# The fit of chains that have just run, of which the user hears what casts doubt on it.
sampled <- function(result, quiet) {
  fit <- new_fit(result)
  if (identical(fit$status, "stopped")) {
    if (fit$draws == 0 && is.null(fit$path)) {
      fail("stopped", "the run was stopped before it had any draws")
    }
    sequel <- if (!is.null(fit$path)) " `resume_run` goes on."
    warn("stopped", "The run was stopped with ", fit$draws, " draws of each chain.", sequel)
  } else if (identical(fit$status, "not_converged")) {
    warn("not_converged", "The run gave up before it converged. Raise `max_draws`.")
  }
  # The stop has had its warning.
  said <- fit$assessment
  said$warnings <- Filter(function(one) one$code != "unfinished_run", said$warnings)
  remark_on(said, quiet)
  fit
}
