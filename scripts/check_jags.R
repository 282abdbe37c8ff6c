# Checks every function and distribution of the BUGS library against JAGS. It needs rjags.
#
#     Rscript scripts/check_jags.R target/release/mcmc-engine
#     Rscript scripts/check_jags.R --store > crates/bugs/tests/fixtures/jags.txt
#
# Both programs get the same model text. A function is called on data, and again on unknowns that
# have the same values. A distribution is observed, for its deviance, and is also drawn from.

suppressMessages(library(rjags))
for (module in c("dic", "glm", "mix", "msm")) load.module(module, quiet = TRUE)
argument <- commandArgs(trailingOnly = TRUE)[1]
TOLERANCE <- 1e-8
DRAWS <- 5000
# Kolmogorov's statistic passes this once in a million comparisons.
GREATEST_GAP <- 2.7 * sqrt(2 / DRAWS)

v <- c(0.7, -1.2, 3.5, 0.7)
w <- c(0.2, 1.5, 0.3)
A <- matrix(c(1, -2, 0.5, 3, 4, -1), 2)
S <- matrix(c(2, 0.3, -0.4, 0.3, 1, 0.2, -0.4, 0.2, 0.7), 3)
Q <- matrix(c(-0.5, 0.1, 0, 0.3, -0.7, 0, 0.2, 0.6, 0), 3)

# Each distribution of one number: sets of parameters, each with an outcome before it.
univariate <- list(
  dbern = list(c(1, 0.3), c(0, 0.8), c(0, 0), c(1, 1)),
  dbeta = list(c(0.3, 2, 5), c(0.99, 0.5, 0.7), c(0.5001, 2e5, 2e5)),
  dbetabin = list(c(2, 1.5, 2.5, 7), c(0, 0.3, 0.2, 12)),
  dbin = list(c(3, 0.3, 10), c(480, 0.5, 1000), c(0, 0, 5), c(5, 1, 5), c(0, 0.4, 0)),
  dchisqr = list(c(2.5, 3), c(0.01, 0.7)),
  ddexp = list(c(0.4, 1, 2.5), c(30, -2, 0.5)),
  dexp = list(c(0.7, 2.5), c(3000, 0.001)),
  df = list(c(1.3, 4, 7), c(25, 1.5, 2.5)),
  dgamma = list(c(1.2, 2.5, 3), c(0.02, 0.1, 0.001), c(1.001, 1e6, 1e6)),
  dgen.gamma = list(c(0.8, 2.5, 1.5, 1.7), c(4, 0.6, 0.3, 0.8)),
  dhyper = list(c(3, 8, 10, 7, 1), c(5, 6, 3, 7, 2.5), c(130, 300, 400, 250, 1.6)),
  dlnorm = list(c(1.7, 0.2, 4), c(1e-3, -1, 0.1)),
  dlogis = list(c(0.4, 1, 2.5), c(-40, 2, 0.5)),
  dnchisqr = list(c(4, 3, 2.5), c(0.4, 0.8, 0), c(70, 5, 55)),
  dnegbin = list(c(3, 0.4, 2.5), c(140, 0.02, 3), c(0, 1, 2), c(0, 0.5, 0)),
  dnorm = list(c(0.4, 1, 2.5), c(-3000, 0, 1e-6), c(-8, 0, 1)),
  dnt = list(c(1.2, 0.8, 2, 4), c(-0.5, 1, 0.3, 1.5), c(7, 3, 4, 30)),
  dpar = list(c(3, 2.5, 1.5), c(100, 0.5, 0.1)),
  dpois = list(c(2, 3.5), c(1050, 1000), c(0, 0)),
  dscaled.gamma = list(c(0.7, 2, 3), c(40, 0.5, 1)),
  dt = list(c(0.4, 1, 2.5, 4), c(-90, 0, 0.04, 1)),
  dunif = list(c(0.4, -1, 2.5)),
  dweib = list(c(0.8, 1.7, 2.5), c(30, 0.6, 0.05))
)
aliases <- c(dbinom = "dbin", dchisq = "dchisqr", dggamma = "dgen.gamma", dnbinom = "dnegbin",
             dweibull = "dweib")

others <- alist(
  dcat(2, w), dcat(3, c(0, 0.5, 0.5)), ddirch(w / 2, c(1.5, 0.7, 3)), ddirich(w / 2, w),
  ddirch(c(0.4, 0, 0.6), c(2, 0, 3)), ddirch(c(0.33, 0.33, 0.33), w),
  dmulti(c(2, 0, 5), w, 7), dmulti(c(0, 1, 3), c(0, 1, 1), 4),
  dmnorm(w, v[1:3], S), dmnorm.vcov(w, v[1:3], S), dmt(w, v[1:3], S, 4),
  dwish(S %*% S, S, 4.5), dscaled.wishart(S, w, 2), drw1(c(-1, 0.25, 0.75), 2.5, 1:3),
  dsample(c(1, 0, 1, 0), c(w, 1), 2), dnormmix(0.3, v[1:3], w, w + 1), dmstate(2, 1, 1.5, Q),
  dordered.logit(2, 0.4, sort(w)), dordered.logit(4, 0.4, sort(w)), dordered.probit(1, 0.4, sort(w)),
  dordered.probit(3, 0.4, sort(w)), dinterval(1, 0.3, sort(w)), dround(1.2, 1.23, 1)
)

functions <- c(
  unlist(lapply(c("abs", "arcsinh", "arctan", "asinh", "atan", "cos", "cosh", "exp", "icloglog", "ilogit",
                  "phi", "round", "sin", "sinh", "step", "tan", "tanh", "trunc", "-"),
                function(f) lapply(c(-2.5, 0, 0.5, 3.7), function(x) call(f, x)))),
  unlist(lapply(c("acos", "arccos", "arcsin", "arctanh", "asin", "atanh", "cloglog", "log", "logfact",
                  "loggam", "logit", "probit", "sqrt"),
                function(f) lapply(c(1e-6, 0.3, 0.999), function(x) call(f, x)))),
  unlist(lapply(c("+", "-", "*", "/", "^", "pow", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "equals"),
                function(f) list(call(f, 1.5, 2), call(f, 2, 2), call(f, 0, 3), call(f, quote(v), 2)))),
  alist(
    acosh(1.5), arccosh(20), ifelse(0, 1, 2), ifelse(v > 0, v, 9), A * A, dround(1.2345, 2),
    dround(2.5, 0), dround(-1350, -2), dinterval(0.3, sort(w)), dinterval(2, sort(w)), dsum(w, w),
    c(1, v, A), rep(w, 2), rep(w, c(2, 0, 1)), 2:5, length(A), dim(A), sum(v), sum(v, A, 1), prod(v),
    prod(v, w), max(v), max(1, A, w), min(v), min(2, w), mean(A), sd(v), inprod(w, w + 1),
    interp.lin(0.25, sort(w), w), interp.lin(-1, sort(w), w), interp.lin(2, sort(w), w), sort(v),
    order(v), rank(v), t(A), A %*% S, A %*% w, w %*% S, w %*% w, inverse(S), logdet(S), mexp(Q)
  )
)

# A case is a name and its arguments. Observations have limits too.
case <- function(name, arguments, limits = c(NA, NA)) list(name = name, arguments = arguments, limits = limits)
from_call <- function(call) case(as.character(call[[1]]), lapply(as.list(call)[-1], function(x) eval(x) + 0))
calls <- lapply(functions, from_call)
observations <- lapply(others, from_call)
for (name in names(univariate)) {
  stem <- substring(name, 2)
  for (set in univariate[[name]]) {
    observations <- c(observations, list(case(name, as.list(set))))
    # Of these, JAGS has only the log density.
    if (name %in% c("dbern", "dunif")) next
    calls <- c(calls, lapply(paste0(c("d", "p"), stem), case, as.list(set)))
    calls <- c(calls, lapply(c(0.02, 0.45, 0.97), function(p) case(paste0("q", stem), as.list(c(p, set[-1])))))
  }
  first <- univariate[[name]][[1]]
  if (name %in% c("dbern", "dhyper", "dunif")) next
  for (limits in list(c(first[1] / 2, NA), c(NA, 2 * first[1]), c(first[1], 2 * first[1]))) {
    if (name %in% c("dbetabin", "dbin", "dnegbin", "dpois")) limits <- floor(limits)
    observations <- c(observations, list(case(name, as.list(first), limits)))
  }
}
for (one in observations) {
  if (all(is.na(one$limits)) && one$name != "ddirich") {
    calls <- c(calls, list(case(paste0("logdensity.", substring(one$name, 2)), one$arguments)))
  }
}
observations <- c(observations, lapply(names(aliases), function(name) case(name, as.list(univariate[[aliases[name]]][[1]]))))
observations <- c(observations, list(case("dnorm", list(41, 0, 1), c(40, NA)), case("dnorm", list(6.5, 0, 1), c(6, 7))))

named <- function(arguments) setNames(arguments, paste0("x", seq_along(arguments)))
limits_text <- function(limits) {
  if (all(is.na(limits))) "" else sprintf("T(%s)", paste(ifelse(is.na(limits), "", limits), collapse = ","))
}
call_text <- function(name, words) {
  if (grepl("^[a-z]", name)) return(sprintf("%s(%s)", name, paste(words, collapse = ", ")))
  if (length(words) == 1) paste0(name, words) else paste(words[1], name, words[2])
}
# `nought` is an unknown that is always 0. What gives a size must stay data, and so must a structural zero.
call_model <- function(one, on_unknowns = FALSE) {
  words <- names(named(one$arguments))
  is_fixed <- one$name %in% c(":", "rep", "dim", "length", "logdensity.dirch", "logdensity.sample")
  if (on_unknowns && !is_fixed) words <- sprintf("(nought + %s)", words)
  sprintf("model {\n  nought ~ dbern(0)\n  value <- %s\n}", call_text(one$name, words))
}
law_model <- function(one) {
  law <- call_text(one$name, names(named(one$arguments))[-1])
  sprintf("model {\n  spare ~ dnorm(0, 1)\n  sure ~ dbern(1)\n  x1 ~ %s %s\n}", law, limits_text(one$limits))
}

# Both give a matrix with a row for each draw of the variable.
jags <- function(model, data, variable, draws = 1) {
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  chain <- jags.model(textConnection(model), data, inits, n.adapt = 0, quiet = TRUE)
  t(matrix(jags.samples(chain, variable, draws, progress.bar = "none")[[variable]], ncol = draws))
}
engine <- function(model, data, variable, draws = 1) {
  files <- file.path(tempdir(), c("model.bug", "data.R", "run"))
  writeLines(model, files[1])
  dump(names(data), files[2], envir = list2env(data))
  said <- suppressWarnings(system2(argument, c(
    "sample", files[1], "--data", files[2], "--output", files[3], "--overwrite --seed 1 --chains 1",
    "--threads 1 --warmup 0 --no-summary --quiet --draws", draws, "--keep", variable
  ), stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(said, "status"))) stop(paste(said, collapse = "\n"))
  table <- read.csv(text = system2(argument, c("export", files[3]), stdout = TRUE), check.names = FALSE)
  as.matrix(table[sub("\\[.*", "", names(table)) == variable])
}

value_of <- function(run, one, ...) c(run(call_model(one, ...), named(one$arguments), "value"))
deviance_of <- function(run, one) c(run(law_model(one), c(named(one$arguments), sure = 1), "deviance"))
# JAGS multiplies the scaled Wishart density by the multivariate gamma function, where it should divide.
excess <- function(one) {
  if (!endsWith(one$name, "scaled.wishart")) return(0)
  size <- length(one$arguments[[2]])
  2 * (size * (size - 1) / 4 * log(pi) + sum(lgamma((one$arguments[[3]] + size - 1:size) / 2)))
}
their_value <- function(one) value_of(jags, one) - excess(one)
their_deviance <- function(one) deviance_of(jags, one) + 2 * excess(one)
# An array is its sizes, a colon, and its elements.
shown <- function(x) paste0(paste(if (is.null(dim(x))) length(x) else dim(x), collapse = " "), ": ", listed(x))
listed <- function(x) paste(sub("e([+-])0", "e\\1", sprintf("%.15g", x)), collapse = " ")
line <- function(prefix, one) paste(c(prefix, vapply(one$arguments, shown, "")), collapse = " | ")
call_line <- function(one) line(one$name, one)
law_line <- function(one) line(paste("~", one$name, listed(ifelse(is.na(one$limits), NaN, one$limits))), one)

if (argument == "--store") {
  cat("# From JAGS", format(jags.version()), "by scripts/check_jags.R: values of functions, and deviances after `~` with limits.\n")
  for (one in calls) cat(call_line(one), " = ", listed(their_value(one)), "\n", sep = "")
  for (one in observations) cat(law_line(one), " = ", listed(their_deviance(one)), "\n", sep = "")
  quit()
}

failures <- 0
judge <- function(label, check) {
  fault <- tryCatch(check, error = conditionMessage)
  if (!is.null(fault)) cat(label, "\n    ", fault, "\n")
  failures <<- failures + !is.null(fault)
}
compare <- function(ours, theirs) {
  agrees <- length(ours) == length(theirs) && all(ours == theirs | abs(ours - theirs) <= TOLERANCE * pmax(abs(theirs), 1e-3))
  if (!isTRUE(agrees)) paste(listed(ours), "here, and", listed(theirs), "in JAGS")
}
compare_draws <- function(one) {
  draws <- lapply(c(engine, jags), function(run) run(law_model(one), named(one$arguments)[-1], "x1", DRAWS))
  gap <- function(at) {
    points <- c(draws[[1]][, at], draws[[2]][, at])
    max(abs(ecdf(draws[[1]][, at])(points) - ecdf(draws[[2]][, at])(points)))
  }
  worst <- max(vapply(seq_len(ncol(draws[[2]])), gap, 0))
  if (worst > GREATEST_GAP) paste("the distributions of the draws differ by", worst)
}
for (one in calls) {
  theirs <- their_value(one)
  judge(call_line(one), compare(c(value_of(engine, one), value_of(engine, one, TRUE)), c(theirs, theirs)))
}
# JAGS draws `dsample` one item after another, which is not the distribution of its own density.
drawn <- Filter(function(one) one$name != "dsample", observations)
for (one in observations) judge(law_line(one), compare(deviance_of(engine, one), their_deviance(one)))
for (one in drawn) judge(law_line(one), compare_draws(one))
cat(sprintf("%d calls, %d deviances and %d samples: %d disagree\n", length(calls), length(observations), length(drawn), failures))
quit(status = failures > 0)
