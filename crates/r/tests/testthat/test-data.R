test_that("arrays keep their indices, and numbers their bits", {
  x <- array(pi * seq_len(24), 2:4)
  expect_identical(unname(echo("array[2] matrix[3, 4] x;", "array[2] matrix[3, 4] y = x;", list(x = x))), c(x))
  rows <- list(x = list(1:3, 4:6))
  expect_equal(echo("array[2] vector[3] x;", "real y = x[2][1];", rows), c(y = 4))
  frame <- list(x = data.frame(a = 1:2, b = c(TRUE, FALSE)))
  expect_equal(echo("matrix[2, 2] x;", "real y = x[2, 1] + x[1, 2];", frame), c(y = 3))
})

test_that("one number fills an array of one, and none an empty one", {
  data <- list(a = 5, b = numeric(), c = matrix(0, 0, 3), d = Inf, e = 1 + 2i)
  declarations <- "array[1] int a; vector[0] b; matrix[0, 3] c; real d; complex e;"
  expect_equal(echo(declarations, "real y = a[1] + sum(b) + 1 / d + get_imag(e);", data), c(y = 7))
})

test_that("factors and strings become indices, and label the summary", {
  declarations <- "int N; int J; array[N] int<lower=1, upper=J> g;"
  codes <- function(g) unname(echo(declarations, "array[N] int h = g; int K = J;", data.frame(g = g)))
  expect_equal(codes(factor(c("low", "high"), c("low", "unused", "high"))), c(1, 3, 3))
  expect_equal(codes(c("York", "Bath", "York")), c(2, 1, 2, 2))
  # As `read.csv` gives a file in Latin-1.
  expect_equal(codes(c("Z\xfcrich", "K\xf6ln", "K\u00f6ln")), c(2, 1, 1, 2))

  code <- sprintf("data { %s } parameters { vector[J] a; } model { a[g] ~ std_normal(); }", declarations)
  fit <- sample_model(code = code, data = data.frame(g = c("York", "K\u00f6ln")), seed = 1, quiet = TRUE)
  expect_identical(summary(fit, vars = "a")$label, c("K\u00f6ln", "York"))
})

test_that("a list may hold a data frame and other values", {
  data <- list(data.frame(x = 1:3, note = c("a", "b", NA)), k = 2, unused = sum)
  expect_equal(echo("int N; vector[N] x; real k;", "real y = k * sum(x);", data), c(y = 12))
})

test_that("bad data are refused by name", {
  refused <- function(data, message) {
    expect_error(echo("vector[2] x;", "real y = x[1];", data), message, class = "mcmcengine_bad_input")
  }
  refused(list(x = c(1, NA)), "`x\\[2\\]`")
  refused(list(x = 1:3), "`x`")
  refused(list(x = 1:2, x = 3:4), "`x` is given twice")
  refused(list(1:2), "has no name")
  refused(1:2, "must be a named list")
})

test_that("what cannot be data is refused if the model uses it, and never becomes an unknown", {
  code <- "model { for (i in 1:2) { y[i, 1] ~ dnorm(mu, 1) } z ~ dnorm(mu, 1)  mu ~ dnorm(0, 1) } # notes"
  run <- function(...) sample_model(code = code, data = list(z = 1, ...), seed = 1, quiet = TRUE)
  unusable <- list(
    NULL, matrix("5", 2, 2), list(1, 2:3), data.frame(count = 1:2, site = c("u", "v")),
    list(factor(c("a", "b")), factor(c("b", "c")))
  )
  for (y in unusable) expect_error(run(y = y), "the model uses `y`", class = "mcmcengine_bad_input")
  expect_s3_class(run(y = diag(2), notes = NULL, dnorm = NULL), "mcmcengine_fit")
})

test_that("the columns of a matrix are read by their classes", {
  skip_if_not_installed("bit64")
  frame <- list(x = data.frame(a = bit64::as.integer64(c(3, 5)), b = I(matrix(1:4, 2))))
  expect_equal(unname(echo("matrix[2, 3] x;", "matrix[2, 3] y = x;", frame)), c(3, 5, 1:4))
})
