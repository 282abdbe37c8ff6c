skip_if_not_installed("brms")
skip_if_not_installed("lme4")

sleepstudy <- lme4::sleepstudy
fit <- brm(Reaction ~ Days + (Days | Subject), data = sleepstudy, seed = 1) |> without_doubts()

# A regression with unit noise and an outlying predictor, of which everything is known exactly.
rows <- data.frame(x = c(seq(-1, 1, length.out = 11), 5), s = 1)
rows$y <- c(0.8, -0.9, 0.1, -1.4, 0.6, 0.2, -0.3, 1.5, -0.2, 0.9, 0.4, -5)
regression <- function(formula, ...) {
  brm(formula, rows, prior = brms::set_prior("normal(0, 2)"), seed = 1, ...)
}
line <- regression(y | se(s) ~ 0 + Intercept + x)
design <- cbind(1, rows$x)

test_that("a brmsfit has lme4's estimates, and brms's methods", {
  expect_s3_class(fit, "brmsfit")
  expect_output(print(summary(fit)), "Data: sleepstudy.*cor\\(Intercept,Days\\)")
  # The design is balanced, so the slope is that of least squares whatever the variances are.
  expect_mean(as.array(fit)[, , "b_Days"], coef(lm(Reaction ~ Days, sleepstudy))[["Days"]])
  expect_equal(dim(brms::ranef(fit)$Subject), c(18, 4, 2))
  expect_s3_class(brms::pp_check(fit, ndraws = 5), "ggplot")
  effects <- brms::conditional_effects(fit)$Days
  expect_equal(effects$estimate__[1], median(as.matrix(fit)[, "b_Intercept"]))
  expect_equal(brms::hypothesis(fit, "Days > 0")$hypothesis$Post.Prob, 1)
  expect_equal(nrow(brms::nuts_params(fit, "divergent__")), 4000)
  new <- data.frame(Days = 9, Subject = c("308", "new"))
  error <- predict(fit, new, allow_new_levels = TRUE)[, "Est.Error"]
  expect_gt(error[2], 1.5 * error[1])
})

test_that("moment matching agrees with loo's on the density written in R", {
  plain <- suppressWarnings(brms::loo(line))
  matched <- suppressWarnings(brms::loo(line, moment_match = TRUE))
  expect_gt(plain$diagnostics$pareto_k[12], max(0.7, matched$diagnostics$pareto_k[12]))
  log_lik <- function(x, i, upars = x, ...) dnorm(rows$y[i], drop(upars %*% design[i, ]), log = TRUE)
  by_hand <- suppressWarnings(loo::loo_moment_match(
    unname(brms::fixef(line, summary = FALSE)), plain,
    post_draws = function(x, ...) x, unconstrain_pars = function(x, ...) x,
    log_lik_i = log_lik, log_lik_i_upars = log_lik,
    log_prob_upars = function(x, upars, ...) {
      rowSums(dnorm(upars, 0, 2, log = TRUE)) + rowSums(sapply(1:12, log_lik, x = x, upars = upars))
    }
  ))
  expect_equal(matched$pointwise[, "elpd_loo"], by_hand$pointwise[, "elpd_loo"])
})

test_that("moment matching needs no `save_pars`, though brms drops the standardised effects", {
  matched <- suppressWarnings(brms::loo(fit, moment_match = TRUE))
  expect_lt(max(matched$diagnostics$pareto_k), 0.7)
})

test_that("Bayes factors are exact", {
  flat <- regression(y | se(s) ~ 0 + Intercept)
  set.seed(1)
  bridges <- lapply(list(line, flat), brms::bridge_sampler, silent = TRUE)
  error <- sqrt(sum(sapply(bridges, function(one) bridgesampling::error_measures(one)$re2)))
  exact <- exact_log_evidence(rows$y, design, 2) - exact_log_evidence(rows$y, design[, 1], 2)
  expect_lt(abs(brms::bayes_factor(line, flat, log = TRUE, silent = TRUE)$bf - exact), 4 * error)
  expect_s3_class(brms::add_criterion(flat, "marglik", silent = TRUE)$criteria$marglik, "bridge")
  expect_warning(brms::bridge_sampler(fit, silent = TRUE), class = "mcmcengine_improper_prior")
})

test_that("the density keeps the constants of simplexes and correlations", {
  # With the likelihood's weight at zero, what is left is a prior of mass 1.
  data <- data.frame(y = 1:12, w = 0, m = rep(1:4, 3), g = rep(1:2, 6), a = sin(1:12), b = cos(1:12))
  prior <- brm(y | weights(w) ~ mo(m) + (a + b | g), data,
    prior = brms::set_prior("normal(0, 1)"), seed = 1
  ) |> without_doubts()
  set.seed(1)
  bridge <- brms::bridge_sampler(prior, silent = TRUE)
  expect_lt(abs(bridge$logml), 4 * bridgesampling::error_measures(bridge)$cv)
})

test_that("`update` and saved fits stay with this engine", {
  fewer <- update(line, newdata = rows[-12, ], seed = 2)
  exact <- solve(crossprod(design[-12, ]) + diag(2) / 4, crossprod(design[-12, ], rows$y[-12]))
  expect_mean(as.array(fewer)[, , "b_x"], exact[2])
  smaller <- suppressMessages(update(line, . ~ . - x, chains = 2, seed = 2))
  expect_s3_class(smaller, "mcmcengine_brmsfit")
  expect_equal(dim(brms::fixef(smaller, summary = FALSE)), c(2000, 1))

  file <- tempfile()
  first <- regression(y | se(s) ~ x, file = file)
  again <- brm(y | se(s) ~ x, rows, file = file, seed = 2)
  expect_identical(as.matrix(again), as.matrix(first))
  expect_s3_class(readRDS(paste0(file, ".rds")), "mcmcengine_brmsfit")
})

test_that("brms's settings reach the engine, or are refused", {
  thinned <- regression(y | se(s) ~ x,
    iter = 1500, warmup = 500, thin = 2, chains = 3, init = 0, cores = 2, refresh = 0,
    control = list(adapt_delta = 0.95, max_treedepth = 8), backend = "cmdstanr"
  )
  expect_equal(dim(as.array(thinned))[1:2], c(500, 3))
  expect_equal(brms::control_params(thinned)$adapt_delta, 0.95)
  expect_equal(brms::control_params(regression(y | se(s) ~ x, adapt_delta = 0.9))$adapt_delta, 0.9)
  expect_error(regression(y ~ x, draws = 50), "`iter` in place of `draws`")
  expect_error(regression(y ~ x, algorithm = "meanfield"), "must be \"sampling\"")
  expect_error(regression(y ~ x, control = list(adapt_delta = -1)), "`adapt_delta`")
})

test_that("`update` does not inherit the length of a run that was cut short", {
  stopped <- regression(y | se(s) ~ x, iter = 1e9, warmup = 200, thin = 1000, max_time = 1) |>
    without_doubts()
  expect_lt(stopped$fit@sim$iter, 1e9)
  expect_equal(update(stopped, testmode = TRUE)$fit@sim$iter, 1e9)
})
