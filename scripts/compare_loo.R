# Checks `loo` against R's loo (2.9 or later) on the same pointwise values, and times both.
#
#     Rscript scripts/compare_loo.R target/release/mcmc-engine [OBSERVATIONS]
#
# The times are CPU seconds on one thread. Ours includes reading the run; R's starts from an array.

arguments <- commandArgs(trailingOnly = TRUE)
binary <- normalizePath(arguments[1])
size <- if (length(arguments) > 1) as.integer(arguments[2]) else 10000
stopifnot(packageVersion("loo") >= "2.9")
setwd(tempdir())

engine <- function(...) {
  output <- system2(binary, c(...), stdout = TRUE, stderr = FALSE)
  stopifnot(is.null(attr(output, "status")))
  output
}
seconds <- function(work) sum(system.time(work)[-3])

set.seed(1)
x <- rnorm(size)
y <- 1 + x + rt(size, 3)
jsonlite::write_json(list(N = size, x = x, y = y), "data.json", auto_unbox = TRUE, digits = I(17))

cross_validate <- function(name, slope) {
  model <- sprintf("data { int N; vector[N] x, y; } parameters { real a, b; real<lower=0> s; }
    model { b ~ normal(0, 2); y ~ normal(a + %s * b * x, s); }", slope)
  log_lik <- sprintf("generated quantities { vector[N] log_lik;
    for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | a + %s * b * x[n], s); }", slope)
  runs <- paste0(name, c("_factors", "_log_lik"))
  for (at in 1:2) {
    writeLines(c(model, if (at == 2) log_lik), "model.stan")
    engine("sample model.stan --data data.json --seed 1 --chains 4 --draws 1000 --output", runs[at])
  }
  draws <- read.csv(text = engine("export", runs[1]))
  means <- draws$a + outer(slope * draws$b, x)
  values <- array(dnorm(rep(y, each = 4000), means, draws$s, log = TRUE), c(1000, 4, size))
  # R takes likelihoods that are all below 2e-16 for constant. Their scale does not change an ESS.
  likelihoods <- exp(sweep(values, 3, apply(values, 3, max)))
  peer <- seconds({
    efficiency <- loo::relative_eff(likelihoods, cores = 1)
    theirs <- suppressWarnings(loo::loo(values, r_eff = efficiency, cores = 1))
  })
  for (run in runs) {
    time <- seconds(text <- engine("loo", run, "--no-moment-matching --threads 1 --json"))
    ours <- jsonlite::fromJSON(text)
    gap <- max(abs(c(
      c(ours$elpd_loo, ours$p_loo, ours$se, ours$se_p_loo) - theirs$estimates[1:2, ],
      ours$pareto_k - theirs$diagnostics$pareto_k,
      ours$pointwise$ess / theirs$diagnostics$n_eff - 1,
      with(ours$pointwise, cbind(elpd_loo, mcse, p_loo)) - theirs$pointwise[, 1:3]
    )))
    cat(sprintf("%s: differs by %.1e; %.2f s against %.2f s\n", run, gap, time, peer))
    stopifnot(gap < 1e-8)
  }
  theirs
}

theirs <- list(sloped = cross_validate("sloped", 1), flat = cross_validate("flat", 0))
ours <- jsonlite::fromJSON(engine("loo sloped_factors flat_log_lik --no-moment-matching --json"))$models
table <- loo::loo_compare(theirs)[names(theirs), ]
stopifnot(abs(cbind(ours$elpd_diff, ours$se_diff) - table[, 1:2]) < 1e-8)

# R's optimiser stops early, so the weights are compared by their score.
each <- sapply(theirs, function(one) one$pointwise[, "elpd_loo"])
each <- each - apply(each, 1, max)
score <- function(weights) sum(log(exp(each) %*% weights))
weights <- as.vector(loo::stacking_weights(each))
cat("stacking weights:", ours$stacking_weight, "against", weights, "\n")
stopifnot(score(ours$stacking_weight) > score(weights) - 1e-7)
