# A BUGS model, with the arguments and the result of jagsUI.

# JAGS needs little adaptation, so calls ask for little. Below this, warm-up chooses its length.
LEAST_WARMUP <- 1000

# The rows that a result prints.
PRINTED_ROWS <- 500

jags <- function(data, inits = NULL, parameters.to.save = NULL, model.file, n.chains = NULL,
                 n.adapt = NULL, n.iter = NULL, n.burnin = 0, n.thin = NULL, modules = NULL,
                 factories = NULL, parallel = TRUE, n.cores = NULL, DIC = TRUE, store.data = FALSE,
                 codaOnly = FALSE, seed = NULL, bugs.format = FALSE, verbose = TRUE, ...) {
  need("coda")
  data <- jags_data(data, parent.frame())
  if (is.function(inits) || is.list(inits)) {
    inits <- start_sets(inits, if (is_number(n.chains)) n.chains else DEFAULT_START_SETS)
  }
  keep <- if (length(parameters.to.save)) union(parameters.to.save, if (DIC) "deviance")
  run <- c(list(...), jags_length(n.adapt, n.iter, n.burnin, n.thin), list(
    data = data, init = if (is.list(inits)) lapply(inits, without_generator) else inits,
    keep = keep, chains = n.chains, seed = seed %||% random_seed(), threads = n.cores
  ))
  if (inherits(model.file, "connection")) {
    run$code <- readLines(model.file, warn = FALSE)
  } else {
    run$model <- model.file
  }
  given <- list(
    modfile = if (is.character(model.file)) model.file, parallel = parallel,
    bugs.format = bugs.format, calc.DIC = DIC, codaOnly = if (is.character(codaOnly)) codaOnly
  )
  if (store.data) given <- c(given, list(data = data, inits = inits))
  run_jags(run, given, verbose)
}

# The seed fixes the chains, so a longer run passes through the same draws and then goes on.
update.mcmcengine_jags <- function(object, parameters.to.save = NULL, n.iter, ..., verbose = TRUE) {
  chkDots(...)
  run <- object$model$run
  run$thin <- object$mcmc.info$n.thin
  done <- object$fit$draws
  run$draws <- done * run$thin + jags_length(NULL, n.iter, 0, run$thin)$draws
  run[c("model", "target_ess", "max_draws")] <- NULL
  run$code <- object$model$code
  if (!is.null(run$output)) run$existing <- "resume"
  if (length(parameters.to.save)) {
    run$keep <- union(parameters.to.save, if (object$calc.DIC) "deviance")
  }
  run_jags(run, object$model$given, verbose, dropped = done)
}

# Besides a named list, jagsUI takes the names of objects.
jags_data <- function(data, caller) {
  is_names <- is.null(names(data)) && length(data) && all(vapply(data, is_string, NA))
  if (!is_names) return(data)
  names <- unlist(data)
  is_known <- vapply(names, exists, NA, envir = caller)
  if (!any(is_known) && all(file.exists(names))) return(names)
  if (!all(is_known)) refuse("`data` names ", quoted(names[!is_known]), ", which does not exist")
  mget(names, caller, inherits = TRUE)
}

without_generator <- function(set) set[!startsWith(as.character(names(set)), ".RNG.")]

jags_length <- function(n.adapt, n.iter, n.burnin, n.thin) {
  counts <- Filter(Negate(is.null), mget(c("n.adapt", "n.iter", "n.burnin", "n.thin")))
  for (name in names(counts)) {
    least <- if (name == "n.thin") 1 else 0
    if (!is_number(counts[[name]]) || counts[[name]] < least) {
      refuse(quoted(name), " must be a number from ", least, " up")
    }
  }
  warmup <- sum(n.adapt, n.burnin)
  length <- list(warmup = if (warmup >= LEAST_WARMUP) floor(warmup), thin = n.thin)
  if (is.null(n.iter)) return(length)
  length$thin <- n.thin %||% 1
  length$draws <- (n.iter - sum(n.burnin)) %/% length$thin * length$thin
  if (length$draws <= 0) refuse("`n.iter` includes `n.burnin`, and leaves no draws after it")
  length
}

# The first draws of each chain are `dropped`.
run_jags <- function(run, given, verbose, dropped = 0) {
  started <- Sys.time()
  spellings <- c(
    keep = "parameters.to.save", chains = "n.chains", thin = "n.thin", threads = "n.cores",
    model = "model.file", init = "inits"
  )
  fit <- respelling(spellings, do.call(sample_model, c(run, quiet = !verbose)))
  if (fit$draws <= dropped) fail("stopped", "the run was stopped before it had any new draws")
  read <- engine("draws", fit = packed(fit), options = list(burn_in = dropped))
  saved <- run[["keep"]] %||% setdiff(stem(read$names), c("lp__", if (!given$calc.DIC) "deviance"))
  place <- match(stem(read$names), stem(saved))
  # Elements that no relation defines are left out, as in JAGS.
  place[colSums(!is.na(read$values), dims = 2) == 0] <- NA
  columns <- order(place, na.last = NA)
  draws <- read$values[, , columns, drop = FALSE]
  dimnames(draws) <- list(NULL, NULL, read$names[columns])

  manifest <- fit$runs[[1]]
  thin <- manifest$chosen_thin %||% manifest$settings$thin
  burnin <- manifest$iterations$warmup + dropped * thin
  table <- jags_table(summary(fit, interval = c(50, 95), burn_in = dropped), draws)
  variables <- jags_variables(dimnames(draws)[[3]])
  by_variable <- function(rows) lapply(variables, in_shape, rows = rows)
  statistics <- lapply(colnames(table), function(name) by_variable(table[, name]))
  names(statistics) <- sub("^(.*)%$", "q\\1", colnames(table))
  statistics$overlap0 <- by_variable(table[, "overlap0"] == 1)

  result <- c(list(sims.list = by_variable(merge_chains(draws))), statistics)
  if (given$calc.DIC && "deviance" %in% rownames(table)) {
    result$pD <- table["deviance", "sd"]^2 / 2
    result$DIC <- table["deviance", "mean"] + result$pD
  }
  result <- c(result, given, list(
    summary = table[!stem(rownames(table)) %in% given$codaOnly, , drop = FALSE],
    samples = mcmc_list(draws, start = burnin + thin, thin = thin),
    parameters = saved,
    mcmc.info = list(
      n.chains = fit$chains, n.adapt = 0, sufficient.adapt = TRUE,
      n.iter = burnin + nrow(draws) * thin, n.burnin = burnin, n.thin = thin,
      n.samples = nrow(draws) * fit$chains,
      elapsed.mins = round(as.numeric(difftime(Sys.time(), started, units = "mins")), 3)
    ),
    run.date = started,
    model = list(run = run, given = given, code = engine("model_text", fit = packed(fit))),
    fit = fit
  ))
  structure(result, class = c("mcmcengine_jags", "jagsUI"))
}

jags_table <- function(summary, draws) {
  rows <- summary[match(dimnames(draws)[[3]], summary$variable), ]
  positive <- colMeans(draws >= 0, dims = 2)
  table <- cbind(
    mean = rows$mean, sd = rows$sd, `2.5%` = rows$q2.5, `25%` = rows$q25, `50%` = rows$q50,
    `75%` = rows$q75, `97.5%` = rows$q97.5, Rhat = rows[["rhat_nested"]] %||% rows$rhat,
    n.eff = round(rows$ess_bulk), overlap0 = rows$q2.5 <= 0 & rows$q97.5 >= 0,
    f = ifelse(rows$mean >= 0, positive, 1 - positive)
  )
  table[is.nan(table)] <- NA
  `rownames<-`(table, rows$variable)
}

# The sizes of each variable, and which of the `scalars` fills each of its places.
jags_variables <- function(scalars) {
  members <- split(seq_along(scalars), factor(stem(scalars), unique(stem(scalars))))
  lapply(members, function(own) {
    if (!grepl("[", scalars[own[1]], fixed = TRUE)) return(list(sizes = NULL, places = own))
    indices <- strsplit(gsub(".*\\[|\\]", "", scalars[own]), ",", fixed = TRUE)
    indices <- matrix(as.integer(unlist(indices)), length(own), byrow = TRUE)
    places <- array(NA_integer_, apply(indices, 2, max))
    places[indices] <- own
    list(sizes = dim(places), places = c(places))
  })
}

# A variable's part of one value for each scalar, or of a matrix of draws by scalars.
in_shape <- function(variable, rows) {
  values <- unname(if (is.matrix(rows)) rows[, variable$places] else rows[variable$places])
  if (is.null(variable$sizes)) values else array(values, c(nrow(rows), variable$sizes))
}

print.mcmcengine_jags <- function(x, digits = 3, ...) {
  info <- x$mcmc.info
  cat(
    info$n.chains, " chains of ", format(info$n.iter, scientific = FALSE), " iterations, ",
    format(info$n.burnin, scientific = FALSE), " of them warm-up, thinned by ", info$n.thin, ": ",
    format(info$n.samples, scientific = FALSE), " draws.\n\n",
    sep = ""
  )
  table <- as.data.frame(round(x$summary, digits))
  table$overlap0 <- table$overlap0 == 1
  if (!x$bugs.format) table[c("25%", "75%")] <- NULL
  print(table, max = PRINTED_ROWS * ncol(table))
  if (!is.null(x[["DIC"]])) {
    cat(sprintf("\npD = var(deviance) / 2 = %.1f, and DIC = %.1f\n", x$pD, x$DIC))
  }
  assessment <- x$fit$assessment
  assessment$notes <- Filter(function(one) one$code != "dic", assessment$notes)
  writeLines(c("", closing_lines(assessment)))
  invisible(x)
}

summary.mcmcengine_jags <- function(object, ...) object$summary

plot.mcmcengine_jags <- function(x, ...) {
  need("coda")
  plot(x$samples, ...)
}

as.mcmc.list.mcmcengine_jags <- function(x, ...) x$samples

as_draws.mcmcengine_jags <- function(x, ...) posterior::as_draws_array(x$samples)
