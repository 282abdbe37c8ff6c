model <- in_file(c(
  "model {",
  "  for (i in 1:2) { for (j in 1:3) {",
  "    y[i, j] ~ dbin(p[i, j], n)",
  "    p[i, j] ~ dbeta(1, 1)",
  "  } }",
  "  for (i in 2:3) { odds[i] <- p[1, i] / (1 - p[1, i]) }",
  "  gap <- p[1, 1] - p[2, 1]",
  "}"
), ".txt")
y <- matrix(c(1, 9, 3, NA, 5, 7), 2)
n <- 10
inits <- function() list(p = matrix(runif(6), 2), .RNG.name = "base::Wichmann-Hill", .RNG.seed = 1)
set.seed(1)
out <- jags(list(y = y, n = n), inits, c("gap", "p", "odds"), model,
  n.chains = 3, n.adapt = 100, n.iter = 5001, n.burnin = 1000, n.thin = 2, seed = 1, verbose = FALSE
)

test_that("jagsUI's call gives the exact posterior, as an mcmc.list", {
  expect_s3_class(out$samples, "mcmc.list")
  expect_equal(c(coda::nchain(out$samples), coda::niter(out$samples), coda::thin(out$samples)), c(3, 2000, 2))
  scalars <- c("gap", sprintf("p[%d,%d]", row(y), col(y)), "odds[2]", "odds[3]", "deviance")
  expect_identical(coda::varnames(out$samples), scalars)
  exact <- replace((y + 1) / (n + 2), is.na(y), 0.5)
  for (at in seq_along(y)) expect_mean(sapply(out$samples, function(chain) chain[, at + 1]), exact[at])
})

test_that("the summaries have the variables' shapes", {
  expect_equal(dim(out$sims.list$p), c(6000, 2, 3))
  expect_equal(out$mean$p, apply(out$sims.list$p, 2:3, mean))
  expect_equal(out$q97.5$gap, quantile(out$sims.list$gap, 0.975, names = FALSE))
  expect_equal(out$f$gap, mean(out$sims.list$gap < 0))
  expect_false(out$overlap0$gap)
  expect_true(is.na(out$sd$odds[1]))
  expect_equal(out$summary["p[2,3]", "Rhat"], out$Rhat$p[2, 3])
  deviance <- apply(out$sims.list$p, 1, function(p) -2 * sum(dbinom(y, n, p, log = TRUE), na.rm = TRUE))
  expect_equal(out$DIC, mean(deviance) + var(deviance) / 2)
  expect_equal(dic(out)$dic, out$DIC)
  expect_output(print(out), "n.eff.*DIC")
})

test_that("lengths are optional, and data may be given by name", {
  auto <- jags(c("y", "n"), NULL, "gap", model, DIC = FALSE, seed = 1, verbose = FALSE)
  expect_identical(auto$fit$verdict, "converged")
  expect_named(auto$mean, "gap")
  expect_null(auto[["DIC"]])
})

test_that("`update` goes on where the chains ended", {
  run <- function(n.iter) {
    jags(list("y", "n"), NULL, "p", model, n.iter = n.iter, n.thin = 2, seed = 1, verbose = FALSE)
  }
  more <- update(run(600), n.iter = 400, verbose = FALSE)
  expect_identical(c(more$samples[[2]]), c(run(1000)$samples[[2]][301:500, ]))
  expect_equal(more$mean$p, apply(more$sims.list$p, 2:3, mean))
})

test_that("parts of variables can be saved and plotted", {
  parts <- jags(c("y", "n"), NULL, c("p[, 3]", "odds[2]", "p[2, 1:2]"), model, seed = 1, verbose = FALSE)
  expect_identical(rownames(parts$summary), c("p[2,1]", "p[2,2]", "p[1,3]", "p[2,3]", "odds[2]", "deviance"))
  expect_identical(parts$sims.list$p[, 1, 3], c(as.array(parts$fit, "p[1,3]")))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_silent(plot(parts, parameters = "p[2, ]"))
  expect_named(update(parts, "gap", n.iter = 500, DIC = FALSE, verbose = FALSE)$mean, "gap")
  expect_error(update(parts, n.iter = 500, n.thin = 7), "`n.thin` stays")
  expect_error(jags(c("y", "n"), NULL, "p[i]", model), "write a part")
})

test_that("JAGS's seeds repeat a run, also of a model without data", {
  run <- function() {
    inits <- function(chain) list(.RNG.name = "base::Wichmann-Hill", .RNG.seed = chain + 0.5)
    jags(list(), inits, "x", textConnection("model { x[1] ~ dnorm(3, 1) }"), verbose = FALSE)
  }
  expect_warning(prior <- run(), class = "mcmcengine_nothing_observed")
  expect_identical(rownames(prior$summary), "x")
  expect_mean(sapply(prior$samples, c), 3)
  expect_identical(without_doubts(run())$samples, prior$samples)
})

test_that("mistakes are told in jagsUI's words", {
  data <- list(y = y, n = n)
  expect_error(jags(data, NULL, "p", model, n.iter = 100, n.burnin = 100), "`n.iter` includes")
  expect_error(jags(data, NULL, "p", model, n.chains = 0), "`n.chains` cannot be 0")
  expect_error(jags(data, NULL, "q", model), "`q`")
  expect_error(jags(c("y", "absent"), NULL, "p", model), "`absent`")
})
