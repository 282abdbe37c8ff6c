# A fit is a plain list, so it can be saved and sent to other processes. The engine's own fit is
# among its members as bytes, which for a run directory hold only the path.

new_fit <- function(fit) {
  fit$seed <- if (length(fit$runs) == 1) fit$runs[[1]]$seed
  fit$verdict <- fit$assessment$verdict
  structure(fit, class = "mcmcengine_fit")
}

packed <- function(fit) {
  if (inherits(fit, "mcmcengine_jags")) fit <- fit$fit
  if (!inherits(fit, "mcmcengine_fit")) refuse("this needs a fit from `sample_model` or `open_run`")
  fit$packed
}

assess <- function(fit, ..., threads = NULL) {
  options <- named_options(list(...))
  if (!length(options) && !is.null(fit$assessment)) return(fit$assessment)
  is_whole <- !is.null(options$vars)
  engine("assess", fit = packed(fit), options = options, is_whole = is_whole, threads = threads)
}

print.mcmcengine_fit <- function(x, ...) {
  if (x$draws == 0) {
    cat("A run without draws.\n")
    return(invisible(x))
  }
  assessment <- assess(x, ...)
  writeLines(c(assessment$table, closing_lines(assessment)))
  invisible(x)
}

closing_lines <- function(assessment) {
  remarks <- function(label, all) vapply(all, function(one) paste0(label, one$message), "")
  c(
    remarks("note: ", assessment$notes), remarks("warning: ", assessment$warnings),
    assessment$verdict_line
  )
}

summary.mcmcengine_fit <- function(object, ...) {
  columns <- assess(object, ...)$columns
  if (all(is.na(columns$label))) columns$label <- NULL
  as.data.frame(columns, check.names = FALSE)
}

# Iterations by chains by scalars. Without `variables`, all but the sampler's statistics.
as.array.mcmcengine_fit <- function(x, variables = NULL, ...) {
  if (...length()) refuse("the draws are chosen by `variables`, and by no other argument")
  read <- engine("draws", fit = packed(x), options = named_options(list(vars = variables)))
  dimnames(read$values) <- list(iteration = NULL, chain = NULL, variable = read$names)
  read$values
}

as.matrix.mcmcengine_fit <- function(x, ...) merge_chains(as.array(x, ...))

as.data.frame.mcmcengine_fit <- function(x, row.names = NULL, optional = FALSE, ...,
                                         stringsAsFactors = FALSE) {
  as.data.frame(as.matrix(x, ...), row.names, optional)
}

merge_chains <- function(draws) {
  matrix(draws, prod(dim(draws)[1:2]), dim(draws)[3], dimnames = list(NULL, dimnames(draws)[[3]]))
}

one_chain <- function(draws, chain) merge_chains(draws[, chain, , drop = FALSE])

# What the kernel has recorded of each transition.
statistics <- function(fit) {
  if (!length(fit$statistics)) return(array(0, c(fit$draws, fit$chains, 0)))
  as.array(fit, fit$statistics)
}

log_likelihood <- function(fit, threads = NULL) {
  engine("log_likelihood", fit = packed(fit), threads = threads)
}

evidence <- function(fit, seed = NULL, threads = NULL, quiet = FALSE) {
  seed <- format(seed %||% random_seed(), scientific = FALSE, digits = 15)
  found <- engine("evidence", fit = packed(fit), seed = seed, threads = threads)
  remark_on(found, quiet)
  found
}

dic <- function(fit, threads = NULL, quiet = FALSE) {
  found <- engine("dic", fit = packed(fit), threads = threads)
  remark_on(found, quiet)
  found
}

generate <- function(fit, model = NULL, data = NULL, ..., code = NULL, output = NULL,
                     existing = c("refuse", "overwrite"), include_paths = NULL, threads = NULL,
                     quiet = FALSE) {
  request <- if (is.null(model) && is.null(code)) {
    sources <- data_sources(data, engine("model_text", fit = packed(fit)), quiet)
    list(data = sources, options = named_options(list(...)))
  } else {
    request(model, code, include_paths, data, list(...), quiet = quiet)
  }
  request <- c(request, storage(output, match.arg(existing)))
  result <- engine("generate",
    fit = packed(fit), request = request, threads = threads, quiet = quiet
  )
  sampled(result, quiet)
}

report <- function(fit, file = "report.html", overwrite = FALSE, threads = NULL) {
  engine("report",
    fit = packed(fit), file = full_path(file), overwrite = isTRUE(overwrite), threads = threads
  )
  invisible(file)
}

export_draws <- function(fit, path, format = c("csv", "stan-csv", "coda"), overwrite = FALSE) {
  engine("export",
    fit = packed(fit), path = full_path(path), format = match.arg(format),
    overwrite = isTRUE(overwrite)
  )
  invisible(path)
}
