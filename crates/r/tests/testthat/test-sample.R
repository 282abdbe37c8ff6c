fit <- sample_mean()

test_that("a fit has the exact posterior, and says so", {
  expect_identical(fit$verdict, "converged")
  expect_mean(as.array(fit)[, , "mu"], sum(Y) / 9)
  expect_output(print(fit), "mu .*Converged")
  table <- summary(fit, vars = "mu", interval = 95)
  expect_equal(table$q2.5, quantile(as.array(fit, "mu"), 0.025, names = FALSE))
  expect_identical(as.data.frame(fit)$twice, 2 * c(as.array(fit, "mu")))
})

test_that("one seed gives the draws of the command", {
  command <- Sys.getenv("MCMC_ENGINE")
  skip_if(command == "", "MCMC_ENGINE does not name the command")
  data <- in_file(sprintf('{"y": [%s]}', toString(sprintf("%.17g", Y))), ".json")
  run <- tempfile()
  arguments <- c("sample", in_file(MEAN_MODEL, ".stan"), "--data", data, "--seed", 1, "--output", run)
  expect_equal(system2(command, arguments, stdout = FALSE, stderr = FALSE), 0)
  expect_identical(as.array(open_run(run)), as.array(fit))
})

test_that("the seed decides the draws, and `set.seed` the seed", {
  expect_identical(as.array(sample_mean(threads = 1)), as.array(fit))
  expect_false(identical(as.array(sample_mean(seed = 2)), as.array(fit)))
  seeds <- replicate(2, {
    set.seed(3)
    sample_mean(seed = NULL)$seed
  })
  expect_identical(seeds[1], seeds[2])
  expect_identical(sample_mean(seed = "18446744073709551615")$seed, "18446744073709551615")
})

test_that("posterior, bayesplot, loo and coda take a fit", {
  draws <- posterior::as_draws_array(fit)
  expect_setequal(posterior::variables(draws), c("lp__", "mu", "twice"))
  expect_equal(as.numeric(posterior::summarise_draws(fit)$rhat), summary(fit)$rhat)
  expect_identical(posterior::variables(posterior::as_draws_df(fit, variable = "mu")), "mu")
  expect_error(as.matrix(fit, pars = "mu"), "`variables`")
  expect_named(data.frame(fit), c("lp__", "mu", "twice"))
  expect_equal(coda::nchain(coda::as.mcmc.list(fit)), 16)
  plot <- bayesplot::mcmc_trace(fit, pars = "mu", np = bayesplot::nuts_params(fit)) |>
    suppressMessages()
  expect_s3_class(plot, "ggplot")
  expect_equal(bayesplot::log_posterior(fit)$Value, c(as.array(fit, "lp__")))
  expect_named(bayesplot::rhat(fit, "mu"), "mu")

  expect_equal(log_likelihood(fit)[, , 3], dnorm(Y[3], unname(as.array(fit)[, , "mu"]), log = TRUE))
  found <- loo::loo(fit, quiet = TRUE)
  exact <- dnorm(Y, (sum(Y) - Y) / 8, sqrt(1 + 1 / 8), log = TRUE)
  expect_lt(max(abs(found$pointwise[, "elpd_loo"] - exact) / found$pointwise[, "mcse_elpd_loo"]), 4)
  expect_output(print(found), "elpd_loo")
  expect_equal(loo::loo_compare(found, found)[2, "elpd_diff"], 0)
})

test_that("the evidence, the mode, predictions and the report are at hand", {
  found <- evidence(fit, seed = 1, quiet = TRUE)
  expect_lt(abs(found$log_evidence - exact_log_evidence(Y, rep(1, 8), 1)), 4 * found$mcse)
  mode <- optimize_model(code = MEAN_MODEL, data = list(y = Y), laplace = 400, seed = 1, quiet = TRUE)
  expect_equal(mode$values$mu, sum(Y) / 9, tolerance = 1e-6)
  expect_equal(mode$laplace$chains * mode$laplace$draws, 400)
  more <- generate(fit, code = sub("2 *", "3 *", MEAN_MODEL, fixed = TRUE), quiet = TRUE)
  expect_identical(c(as.array(more, "twice")), 3 * c(as.array(fit, "mu")))
  expect_match(readLines(report(fit, tempfile(fileext = ".html")), 1), "html", ignore.case = TRUE)
  expect_error(report(fit, in_file("mine", ".html")), class = "mcmcengine_bad_input")
})

test_that("a fit can be saved, and used in a forked process", {
  saveRDS(fit, path <- tempfile())
  expect_identical(as.array(readRDS(path)), as.array(fit))
  skip_on_os("windows")
  forked <- parallel::mclapply(1:2, function(seed) sample_mean(seed = seed), mc.cores = 2)
  expect_identical(as.array(forked[[1]]), as.array(fit))
})

test_that("exported draws read back, and replace no file unasked", {
  table <- export_draws(fit, tempfile(fileext = ".csv"))
  expect_equal(read.csv(table)$mu, c(as.array(fit, "mu")))
  expect_error(export_draws(fit, table), class = "mcmcengine_bad_input")
  files <- dir(export_draws(sample_mean(chains = 8), tempfile(), "stan-csv"), "csv$", full.names = TRUE)
  expect_identical(as.array(open_run(files), "mu"), as.array(sample_mean(chains = 8), "mu"))
  expect_true("CODAindex.txt" %in% dir(export_draws(fit, tempfile(), "coda")))
})

test_that("a run directory is extended, and never replaced unasked", {
  run <- tempfile()
  first <- sample_mean(draws = 300, output = run)
  expect_error(sample_mean(output = run), class = "mcmcengine_bad_input")
  longer <- resume_run(run, draws = 500, quiet = TRUE)
  expect_identical(as.array(longer), as.array(sample_mean(draws = 500)))
  expect_identical(as.array(first), as.array(longer))
  sample_mean(seed = 2, output = run, existing = "overwrite")
  expect_error(as.array(longer), "another run has replaced")
})

test_that("starting values come as a list, a list for each chain or a function", {
  code <- "parameters { real x; } model { if (x < 100) reject(\"low\"); x ~ normal(200, 1); }"
  for (init in list(list(x = 200), list(list(x = 199), list(x = 201)), function() list(x = 200))) {
    expect_mean(as.array(sample_model(code = code, init = init, seed = 1))[, , "x"], 200)
  }
})

test_that("mistakes are typed errors, and doubts are warnings", {
  expect_error(sample_model(code = "model { x ~ normal(0, 1); }"), "x ~ normal", class = "mcmcengine_bad_input")
  expect_error(sample_mean(chians = 4), "did you mean `chains`")
  expect_error(sample_mean(chains = 2.5), "`chains` cannot be 2.5")
  expect_error(sample_mean(chains = 2, chains = 3), "`chains` is given twice")
  expect_error(sample_mean(chains = NA), "`chains` cannot be NA")
  expect_error(sample_mean(chains = list(1)), "`chains` must be")
  expect_error(sample_model(MEAN_MODEL), "as `code`")
  expect_error(as.array(fit, "nu"), "nu", class = "mcmcengine_bad_input")
  expect_warning(sample_mean(chains = 2, draws = 20), class = "mcmcengine_warning") |>
    without_doubts()
})

test_that("an interrupt stops the chains, and keeps their draws", {
  skip_on_os("windows")
  # The signal comes once there are draws, however slow the machine.
  run <- tempfile()
  watch <- "until ls %s/draws/*.parquet; do sleep 0.1; done >/dev/null 2>&1; kill -INT %d"
  system2("sh", c("-c", shQuote(sprintf(watch, run, Sys.getpid()))), wait = FALSE)
  expect_warning(
    stopped <- sample_mean(draws = 1e9, thin = 100, checkpoint_every = 0.2, output = run),
    class = "mcmcengine_stopped"
  ) |> without_doubts()
  expect_identical(stopped$status, "stopped")
  expect_gt(stopped$draws, 0)
})
