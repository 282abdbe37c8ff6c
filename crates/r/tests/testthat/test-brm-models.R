# Varied models, each of data that were simulated with a coefficient of 0.5. All of them run if
# MCMCENGINE_ALL_MODELS is set, and else every fifth.
skip_if_not_installed("brms")
bf <- brms::bf

set.seed(1)
n <- 120
d <- data.frame(x = rnorm(n), z = runif(n, -2, 2), g = gl(12, 10), h = gl(10, 1, n), t = 1:10, s = 0.5)
eta <- 0.5 * d$x
effect <- rnorm(12, 0, 0.7)
d <- within(d, {
  noise <- rnorm(n)
  y <- eta + noise
  grouped <- y + effect[g]
  m <- sample(4, n, TRUE)
  g2 <- sample(g)
  count <- rpois(n, exp(1 + eta + effect[g]))
  overdispersed <- rnbinom(n, size = 3, mu = exp(1 + eta))
  inflated <- rpois(n, exp(1 + eta)) * rbinom(n, 1, 0.7)
  latent <- eta + rlogis(n)
  positive <- rgamma(n, 4, 4 / exp(eta))
  share <- rbeta(n, 8 * plogis(eta), 8 * plogis(-eta))
  time <- rweibull(n, 2, exp(eta))
  successes <- rbinom(n, 10, plogis(eta))
  choice <- factor(apply(cbind(0, eta, -eta), 1, function(odds) sample(3, 1, prob = exp(odds))))
  series <- eta + c(replicate(12, arima.sim(list(ar = 0.5), 10)))
  gappy <- replace(x, 1:10, NA)
})
neighbours <- 1 * (abs(outer(1:12, 1:12, "-")) == 1)
kinship <- 0.5^abs(outer(1:12, 1:12, "-"))
dimnames(neighbours) <- dimnames(kinship) <- list(1:12, 1:12)

model <- function(formula, family = gaussian(), ..., coefficient = "b_x") {
  list(arguments = list(formula, d, family = family, ...), coefficient = coefficient)
}
models <- list(
  crossed = model(count ~ x + (x | g) + (1 | h), poisson()),
  student = model(y ~ x, "student"),
  skewed = model(y ~ x, "skew_normal"),
  bernoulli = model(I(1 * (latent > 0)) ~ x, "bernoulli"),
  binomial = model(successes | trials(10) ~ x, "binomial"),
  ordinal = model(findInterval(latent, -1:1) + 1 ~ x, "cumulative"),
  negative_binomial = model(overdispersed ~ x, "negbinomial"),
  zero_inflated = model(bf(inflated ~ x, zi ~ z), "zero_inflated_poisson"),
  hurdle = model(I(exp(y) * (z > -1)) ~ x, "hurdle_lognormal"),
  gamma = model(positive ~ x, Gamma("log")),
  spline = model(I(y + sin(2 * z)) ~ x + s(z)),
  beta = model(share ~ x, "beta"),
  censored = model(pmin(time, 1.5) | cens(time > 1.5) ~ x, "weibull"),
  truncated = model(y | trunc(lb = -6) ~ x),
  categorical = model(choice ~ x, "categorical", coefficient = "b_mu2_x"),
  multivariate = model(bf(brms::mvbind(y, series) ~ x) + brms::set_rescor(TRUE), coefficient = "b_y_x"),
  distributional = model(bf(I(noise * exp(0.5 * x)) ~ 1, sigma ~ x), coefficient = "b_sigma_x"),
  nonlinear = model(bf(I(exp(0.5 * x) + 0.3 * noise) ~ a * exp(b * x), a + b ~ 1, nl = TRUE),
    prior = brms::set_prior("normal(1, 1)", nlpar = c("a", "b")), coefficient = "b_b_Intercept"
  ),
  monotonic = model(I(y + sqrt(m)) ~ x + mo(m)),
  process = model(I(y + sin(2 * z)) ~ x + gp(z, k = 10, c = 1.5)),
  autoregressive = model(series ~ x + ar(t, g)),
  spatial = model(grouped ~ x + car(W, gr = g, type = "icar"), data2 = list(W = neighbours)),
  phylogenetic = model(grouped ~ x + (1 | gr(g, cov = A)), data2 = list(A = kinship)),
  membership = model(grouped ~ x + (1 | mm(g, g2))),
  meta_analysis = model(y | se(s) ~ x + (1 | g:h)),
  missing = model(bf(y ~ mi(gappy)) + bf(gappy | mi() ~ 1) + brms::set_rescor(FALSE),
    coefficient = "bsp_y_migappy"
  ),
  horseshoe = model(y ~ x + z + t + m, prior = brms::set_prior("horseshoe(1)")),
  threaded = model(grouped ~ x + (1 | g), threads = brms::threading(2))
)
if (Sys.getenv("MCMCENGINE_ALL_MODELS") == "") models <- models[seq(1, length(models), 5)]

for (name in names(models)) {
  test_that(paste("the", name, "model finds its coefficient"), {
    fit <- without_doubts(do.call(brm, c(models[[name]]$arguments, seed = 1)))
    draws <- as.array(fit)[, , models[[name]]$coefficient]
    expect_lt(abs(mean(draws) - 0.5), 4 * sd(draws))
    expect_lt(sd(draws), 0.4)
    expect_lt(max(brms::rhat(fit), na.rm = TRUE), 1.05)
    expect_equal(dim(brms::posterior_predict(fit, ndraws = 5))[1:2], c(5, n))
  })
}
