\name{sample_model}
\alias{sample_model}
\alias{resume_run}
\alias{open_run}
\title{Sample a Stan or BUGS Model}
\description{
  \code{sample_model} runs 16 chains until they have converged. \code{resume_run} continues or
  extends a run directory, and \code{open_run} reads run directories or other samplers' files.
}
\usage{
sample_model(model = NULL, data = NULL, ..., code = NULL, init = NULL, seed = NULL,
             output = NULL, existing = c("refuse", "overwrite", "resume"),
             include_paths = NULL, threads = NULL, quiet = FALSE)

resume_run(path, ..., threads = NULL, quiet = FALSE)

open_run(path, threads = NULL)
}
\arguments{
  \item{model}{The path of a Stan or BUGS model.}
  \item{data}{A named list, a data frame, a list that holds both, or the paths of JSON, R dump or
    CSV files. Factors and strings become indices. Sizes that follow from the data may be left out.}
  \item{...}{Options of the command \command{mcmc-engine sample}, with underscores: \code{chains},
    \code{warmup}, \code{draws}, \code{thin}, \code{target_ess}, \code{keep}, \code{prior_only},
    \code{kernel}, \code{target_accept}, \code{max_time} and others. \code{resume_run} takes
    \code{draws}, \code{target_ess}, \code{max_draws} and \code{max_time}.}
  \item{code}{The model's text, in place of \code{model}.}
  \item{init}{A named list of starting values, a list of such lists, a function that returns one, the
    path of a file, or the radius of random starts. Values may be left out.}
  \item{seed}{A whole number, or its digits as a string. By default R's generator draws one.}
  \item{output}{A run directory to write, with checkpoints. By default the draws stay in memory.}
  \item{existing}{What becomes of a run that is in \code{output} already.}
  \item{include_paths}{Folders in which \code{#include} looks.}
  \item{threads}{The number of threads, which does not change the draws. By default, all cores.}
  \item{quiet}{Whether to leave out progress, notes and what the model prints. Warnings remain.}
  \item{path}{A run directory. \code{open_run} takes several, or Stan's CSV files.}
}
\value{An \code{\link{mcmcengine_fit}}.}
\section{Conditions}{
  An interrupt stops the chains, and the fit has the draws so far. A second one abandons them.

  Errors have the class \code{mcmcengine_error}, and one of \code{mcmcengine_bad_input},
  \code{mcmcengine_failed} and \code{mcmcengine_stopped}. Each reason to doubt the draws is a
  \code{mcmcengine_warning}, whose \code{code} also gives it a class.
}
\examples{
code <- "
  data { int N; int J; array[N] int<lower=1, upper=J> group; vector[N] weight; }
  parameters { vector[J] mu; real<lower=0> sigma; }
  model { weight ~ normal(mu[group], sigma); }
"
sample_model(code = code, data = PlantGrowth, seed = 1, threads = 2)
}
