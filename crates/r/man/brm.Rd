\name{brm}
\alias{brm}
\alias{update.mcmcengine_brmsfit}
\title{Fit a 'brms' Model Without a C++ Compiler}
\description{\pkg{brms} writes the model and prepares its data, and this engine samples it.}
\usage{
brm(..., backend = NULL)
}
\arguments{
  \item{...}{The arguments of \code{brms::brm}. Any others are options of \code{\link{sample_model}},
    but not those that choose the length, the variables or the prior alone.}
  \item{backend}{Not used, so that a call which names one still runs.}
}
\details{
  \code{chains}, \code{iter}, \code{warmup} and \code{thin} keep their meanings and defaults. All
  cores are used unless \code{cores} or the option \code{mc.cores} is set. Of \code{control},
  \code{adapt_delta}, \code{max_treedepth} and \code{metric} are used. The \code{algorithm} must be
  \code{"sampling"}.

  \code{update}, \code{kfold} and \code{reloo} refit with this engine. Moment matching and
  \code{bayes_factor} need no \code{save_pars}. \code{expose_functions} still needs a compiler.
}
\value{A \code{brmsfit}.}
\examples{
if (requireNamespace("brms", quietly = TRUE)) {
  fit <- mcmcengine::brm(mpg ~ wt, data = mtcars, seed = 1, cores = 2)
  summary(fit)
}
}
