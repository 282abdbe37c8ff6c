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
  # A script that seeds JAGS expects the same draws each time.
  theirs <- if (is.list(inits) && length(inits)) inits[[1]][[".RNG.seed"]]
  if (is_number(theirs)) seed <- seed %||% abs(trunc(theirs))
  run <- c(list(...), jags_length(n.adapt, n.iter, n.burnin, n.thin), list(
    data = data, init = if (is.list(inits)) lapply(inits, without_generator) else inits,
    chains = n.chains, seed = seed %||% random_seed(), threads = n.cores
  ))
  if (inherits(model.file, "connection")) {
    run$code <- readLines(model.file, warn = FALSE)
  } else {
    run$model <- model.file
  }
  given <- list(
    modfile = if (is.character(model.file)) model.file, parallel = parallel,
    bugs.format = bugs.format, calc.DIC = DIC, codaOnly = if (is.character(codaOnly)) codaOnly,
    parameters.to.save = parameters.to.save
  )
  if (store.data) given <- c(given, list(data = data, inits = inits))
  run_jags(run, given, verbose)
}

# The seed fixes the chains, so a longer run passes through the same draws and then goes on.
update.mcmcengine_jags <- function(object, parameters.to.save = NULL, n.adapt = NULL, n.iter,
                                   n.thin = NULL, modules = NULL, factories = NULL, DIC = NULL,
                                   codaOnly = NULL, verbose = TRUE, ...) {
  chkDots(...)
  run <- object$model$run
  run$thin <- object$mcmc.info$n.thin
  if (!is.null(n.thin) && !isTRUE(n.thin == run$thin)) {
    refuse("`n.thin` stays ", run$thin, ". Thin the new draws with `window`, or call `jags` again")
  }
  done <- object$fit$draws
  run$draws <- done * run$thin + jags_length(NULL, n.iter, 0, run$thin)$draws
  run[c("model", "target_ess", "max_draws")] <- NULL
  run$code <- object$model$code
  if (!is.null(run$output)) run$existing <- "resume"
  changed <- list(parameters.to.save = parameters.to.save, calc.DIC = DIC, codaOnly = codaOnly)
  given <- utils::modifyList(object$model$given, Filter(length, changed))
  run_jags(run, given, verbose, dropped = done)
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

# The engine keeps whole variables, also where only some of their elements are `asked` for.
sample_jags <- function(run, asked, has_dic, verbose) {
  spellings <- c(
    keep = "parameters.to.save", chains = "n.chains", thin = "n.thin", threads = "n.cores",
    model = "model.file", init = "inits"
  )
  keeping <- function(keep) {
    run$keep <- keep
    respelling(spellings, do.call(sample_model, c(run, quiet = !verbose)))
  }
  keep <- if (length(asked)) unique(stem(asked))
  if (!length(keep) || !has_dic || "deviance" %in% keep) return(keeping(keep))
  tryCatch(keeping(c(keep, "deviance")), mcmcengine_bad_input = function(condition) {
    if (!grepl("no variable `deviance`", condition$message, fixed = TRUE)) stop(condition)
    warn("nothing_observed", "No node is observed, so the draws are of the prior, and have no DIC.")
    keeping(keep)
  })
}

# Whether each of the `scalars` is in a part such as `N`, `N[2,1:3]` or `N[,1]`.
is_within <- function(scalars, part) {
  is_own <- stem(scalars) == stem(part)
  if (part == stem(part) || !any(is_own)) return(is_own)
  ranges <- strsplit(paste0(gsub("^[^[]*\\[|\\]$", "", part), ","), ",", fixed = TRUE)[[1]]
  indices <- indices_of(scalars[is_own])
  is_inside <- rep(length(ranges) == ncol(indices), nrow(indices))
  for (at in which(nzchar(ranges) & any(is_inside))) {
    ends <- as.integer(strsplit(ranges[at], ":", fixed = TRUE)[[1]])
    is_inside <- is_inside & indices[, at] >= ends[1] & indices[, at] <= ends[length(ends)]
  }
  replace(is_own, is_own, is_inside)
}

# A row for each of one variable's `scalars`.
indices_of <- function(scalars) {
  indices <- strsplit(gsub("^[^[]*\\[?|\\]", "", scalars), ",", fixed = TRUE)
  matrix(as.integer(unlist(indices)), length(scalars), byrow = TRUE)
}

# The first draws of each chain are `dropped`.
run_jags <- function(run, given, verbose, dropped = 0) {
  started <- Sys.time()
  asked <- gsub("\\s", "", given$parameters.to.save)
  range <- "(\\d+(:\\d+)?)?"
  is_valid <- grepl(sprintf("^[^][]+(\\[%s(,%s)*\\])?$", range, range), asked)
  if (!all(is_valid)) {
    refuse("`parameters.to.save` has ", quoted(asked[!is_valid]), "; write a part as `N[2, 1:3]`")
  }
  fit <- sample_jags(run, asked, given$calc.DIC, verbose)
  if (fit$draws <= dropped) fail("stopped", "the run was stopped before it had any new draws")
  read <- engine("draws", fit = packed(fit), options = list(burn_in = dropped))
  saved <- if (length(asked)) asked else setdiff(stem(read$names), c("lp__", "deviance"))
  saved <- union(saved, intersect(if (given$calc.DIC) "deviance", read$names))
  is_saved <- stem(read$names) %in% saved
  for (part in saved[saved != stem(saved)]) {
    is_in_part <- is_within(read$names, part)
    if (!any(is_in_part)) warn("no_such_part", quoted(part), " has no elements to save.")
    is_saved <- is_saved | is_in_part
  }
  place <- replace(match(stem(read$names), stem(saved)), !is_saved, NA)
  # Elements that no relation defines are left out, as in JAGS.
  place[colSums(!is.na(read$values), dims = 2) == 0] <- NA
  columns <- order(place, na.last = NA)
  draws <- read$values[, , columns, drop = FALSE]
  dimnames(draws) <- list(NULL, NULL, read$names[columns])

  manifest <- fit$runs[[1]]
  thin <- manifest$chosen_thin %||% manifest$settings$thin
  burnin <- manifest$iterations$warmup + dropped * thin
  table <- jags_table(summary(fit, interval = c(50, 95), burn_in = dropped), draws)
  # JAGS gives no index to an array of one number.
  is_alone <- !stem(read$names) %in% stem(read$names)[duplicated(stem(read$names))]
  names <- ifelse(is_alone, sub("\\[[1,]+\\]$", "", read$names), read$names)
  dimnames(draws)[[3]] <- rownames(table) <- names[columns]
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
  samples <- mcmc_list(draws, start = burnin + thin, thin = thin)
  result <- c(result, given[names(given) != "parameters.to.save"], list(
    summary = table[!stem(rownames(table)) %in% given$codaOnly, , drop = FALSE],
    samples = samples,
    parameters = saved,
    mcmc.info = list(
      n.chains = fit$chains, n.adapt = 0, sufficient.adapt = TRUE,
      n.iter = burnin + nrow(draws) * thin, n.burnin = burnin, n.thin = thin,
      n.samples = nrow(draws) * fit$chains, end.values = samples[nrow(draws), ],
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
    indices <- indices_of(scalars[own])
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

plot.mcmcengine_jags <- function(x, parameters = NULL, per_plot = NULL, ...) {
  need("coda")
  scalars <- coda::varnames(x$samples)
  parts <- gsub("\\s", "", parameters %||% unique(stem(scalars)))
  is_shown <- Reduce(`|`, lapply(parts, is_within, scalars = scalars))
  if (!any(is_shown)) refuse("none of `parameters` was saved")
  plot(x$samples[, is_shown, drop = FALSE], ...)
}

as.mcmc.list.mcmcengine_jags <- function(x, ...) x$samples

as_draws.mcmcengine_jags <- function(x, ...) posterior::as_draws_array(x$samples)
