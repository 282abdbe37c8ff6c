\name{optimize_model}
\alias{optimize_model}
\title{Find the Mode of a Model}
\description{Climbs from many starts, and warns if there is no single finite mode.}
\usage{
optimize_model(model = NULL, data = NULL, ..., code = NULL, init = NULL, seed = NULL,
               keep = NULL, prior_only = FALSE, include_paths = NULL, threads = NULL,
               quiet = FALSE)
}
\arguments{
  \item{model, data, code, init, seed, include_paths, threads, quiet}{As in
    \code{\link{sample_model}}.}
  \item{...}{\code{jacobian = TRUE} for the mode of the unconstrained parameters, \code{laplace} for
    so many draws from the normal approximation, \code{starts} and \code{max_iterations}.}
  \item{keep}{The variables to give. By default, all.}
  \item{prior_only}{Whether to leave the likelihood out.}
}
\value{
  A list with the \code{status}, the log density \code{lp}, the \code{values} of the variables in
  their shapes, and the fit \code{laplace} if it was asked for.
}
\examples{
code <- "parameters { real<lower=0, upper=1> p; } model { 3 ~ binomial(10, p); }"
optimize_model(code = code, threads = 2)$values
}
