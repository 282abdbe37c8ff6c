\name{generate}
\alias{generate}
\title{Generated Quantities for New Data}
\description{Keeps the parameters' draws of a fit, and computes the generated quantities anew.}
\usage{
generate(fit, model = NULL, data = NULL, ..., code = NULL, output = NULL,
         existing = c("refuse", "overwrite"), include_paths = NULL, threads = NULL,
         quiet = FALSE)
}
\arguments{
  \item{fit}{An \code{\link{mcmcengine_fit}}.}
  \item{model, code, data}{As in \code{\link{sample_model}}. By default they are the fit's.}
  \item{...}{\code{seed} and \code{keep}.}
  \item{output, existing, include_paths, threads, quiet}{As in \code{\link{sample_model}}.}
}
\value{A new fit.}
\examples{
code <- "data { real x; } parameters { real b; } model { b ~ normal(2, 1); }
         generated quantities { real y = normal_rng(b * x, 1); }"
fit <- sample_model(code = code, data = list(x = 1), seed = 1, threads = 2)
generate(fit, data = list(x = 10), threads = 2)
}
