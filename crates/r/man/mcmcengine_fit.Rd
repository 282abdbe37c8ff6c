\name{mcmcengine_fit}
\alias{mcmcengine_fit}
\alias{print.mcmcengine_fit}
\alias{summary.mcmcengine_fit}
\alias{as.array.mcmcengine_fit}
\alias{as.matrix.mcmcengine_fit}
\alias{as.data.frame.mcmcengine_fit}
\alias{loo.mcmcengine_fit}
\alias{log_likelihood}
\alias{evidence}
\alias{dic}
\alias{report}
\alias{export_draws}
\title{The Draws of a Fit, and What They Say}
\description{
  A fit is a list with a \code{verdict}, a \code{status}, its \code{seed}, and the numbers of
  \code{chains} and of \code{draws} in each. It can be saved, or sent to another process. A fit in a
  run directory holds only the \code{path}, and no draws.

  The functions of \pkg{posterior} and \pkg{bayesplot} take it, and so do \code{loo::loo} and
  \code{coda::as.mcmc.list}.
}
\usage{
\method{summary}{mcmcengine_fit}(object, ...)

\method{as.array}{mcmcengine_fit}(x, variables = NULL, ...)

\method{loo}{mcmcengine_fit}(x, ..., moment_match = TRUE, threads = NULL, quiet = FALSE)

log_likelihood(fit, threads = NULL)

evidence(fit, seed = NULL, threads = NULL, quiet = FALSE)

dic(fit, threads = NULL, quiet = FALSE)

report(fit, file = "report.html", overwrite = FALSE, threads = NULL)

export_draws(fit, path, format = c("csv", "stan-csv", "coda"), overwrite = FALSE)
}
\arguments{
  \item{object, x, fit}{A fit.}
  \item{...}{For \code{summary} and \code{print}: \code{vars}, \code{interval}, \code{burn_in},
    \code{superchains} and \code{target_ess}, as the command \command{mcmc-engine summary} has them.}
  \item{variables}{Names such as \code{"beta"}, \code{"beta[2]"}, \code{"b*"} or
    \code{"divergent__"}. By default, all but the sampler's statistics.}
  \item{moment_match}{Whether to mend estimates that have a high Pareto k.}
  \item{file}{The page to write.}
  \item{path, format}{The file for one table of the draws, or the folder for CmdStan's or CODA's files.}
  \item{overwrite}{Whether to replace files. An earlier report is always replaced.}
  \item{seed, threads, quiet}{As in \code{\link{sample_model}}.}
}
\value{
  \code{summary} gives a data frame with a row for each scalar. \code{as.array} gives iterations by
  chains by scalars, and \code{as.matrix} and \code{as.data.frame} put one chain after another.

  \code{loo} gives a \code{psis_loo}, and \code{log_likelihood} an array of iterations by chains by
  observations. Neither needs a \code{log_lik} in the model.

  \code{evidence} gives a list with \code{log_evidence} and its \code{mcse}, and \code{dic} one
  with \code{dic}, \code{mcse}, \code{mean_deviance} and \code{p_d}. \code{report} writes
  plots and checks of the model to one HTML file, and gives its path.
}
\examples{
code <- "parameters { real<lower=0, upper=1> p; } model { 3 ~ binomial(10, p); }"
fit <- sample_model(code = code, seed = 1, threads = 2)
summary(fit, interval = 95)
exp(evidence(fit, threads = 2)$log_evidence) # 1 / 11
}
