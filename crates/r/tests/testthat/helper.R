# A normal mean under a standard normal prior, of which everything is known exactly.
MEAN_MODEL <- "
  data { int N; vector[N] y; }
  parameters { real mu; }
  model { mu ~ std_normal(); y ~ normal(mu, 1); }
  generated quantities { real twice = 2 * mu; }
"
Y <- c(0.3, -1.2, 2.5, 1 / 3, 0.9, 1.4, -0.1, 0.7)

sample_mean <- function(..., seed = 1) {
  sample_model(code = MEAN_MODEL, data = list(y = Y), seed = seed, quiet = TRUE, ...)
}

# The log evidence of normal data with unit noise, under independent normal priors on coefficients.
exact_log_evidence <- function(y, design, prior_sd) {
  root <- chol(diag(length(y)) + prior_sd^2 * tcrossprod(design))
  sum(dnorm(backsolve(root, y, transpose = TRUE), log = TRUE)) - sum(log(diag(root)))
}

# `draws` are iterations by chains.
expect_mean <- function(draws, exact) {
  expect_lt(abs(mean(draws) - exact), 4 * posterior::mcse_mean(draws))
}

# What a model's generated quantities make of its data.
echo <- function(declarations, quantities, data) {
  code <- sprintf("data { %s } generated quantities { %s }", declarations, quantities)
  fit <- suppressWarnings(sample_model(code = code, data = data, chains = 1, draws = 1, quiet = TRUE))
  values <- as.matrix(fit)[1, ]
  values[names(values) != "lp__"]
}

in_file <- function(lines, extension) {
  path <- tempfile(fileext = extension)
  writeLines(lines, path)
  path
}

# Short runs of small models may well be doubtful, which these tests are not about.
without_doubts <- function(work) suppressWarnings(work, classes = "mcmcengine_warning")
