\name{jags}
\alias{jags}
\alias{update.mcmcengine_jags}
\title{Run a BUGS Model With the Call of 'jagsUI'}
\description{Samples a model that was written for JAGS, WinBUGS or OpenBUGS. None of them is needed.}
\usage{
jags(data, inits = NULL, parameters.to.save = NULL, model.file, n.chains = NULL,
     n.adapt = NULL, n.iter = NULL, n.burnin = 0, n.thin = NULL, modules = NULL,
     factories = NULL, parallel = TRUE, n.cores = NULL, DIC = TRUE, store.data = FALSE,
     codaOnly = FALSE, seed = NULL, bugs.format = FALSE, verbose = TRUE, ...)

\method{update}{mcmcengine_jags}(object, parameters.to.save = NULL, n.adapt = NULL, n.iter, n.thin = NULL,
       modules = NULL, factories = NULL, DIC = NULL, codaOnly = NULL, verbose = TRUE, ...)
}
\arguments{
  \item{data}{As in \code{\link{sample_model}}, or the names of objects. \code{NA} is an unknown.}
  \item{inits}{A list of starting values for each chain, or a function that returns one.}
  \item{parameters.to.save}{The variables to keep, or parts such as \code{"N[2, 1:3]"}. By default, all that vary.}
  \item{model.file}{The model's path, or a connection.}
  \item{n.chains}{The number of chains, by default 16.}
  \item{n.adapt, n.burnin}{Their sum is the warm-up. Below 1,000, warm-up chooses its own length.}
  \item{n.iter}{The iterations of each chain, with \code{n.burnin}. By default the chains run until
    they have converged. For \code{update}, the iterations to add.}
  \item{n.thin}{Every so many iterations are kept. \code{update} cannot change it.}
  \item{modules, factories, parallel}{Not used.}
  \item{n.cores}{The number of threads. By default, all cores.}
  \item{DIC}{Whether to keep \code{deviance}, and give \code{pD} and \code{DIC}.}
  \item{store.data}{Whether the result has \code{data} and \code{inits}.}
  \item{codaOnly}{Variables to leave out of the table \code{summary}.}
  \item{seed}{As in \code{\link{sample_model}}. By default, the first \code{.RNG.seed} of \code{inits}.}
  \item{bugs.format}{Whether the printed table has the quartiles too.}
  \item{verbose}{Whether to show progress and notes.}
  \item{...}{Options of \code{\link{sample_model}}, such as \code{target_ess}.}
  \item{object}{A result of \code{jags}.}
}
\details{
  \code{update} gives the draws that follow the last ones. It repeats the earlier iterations to get
  there, unless the run was given an \code{output} directory.
}
\value{
  A list with the \code{mcmc.list} \code{samples}, the matrix \code{summary}, \code{pD}, \code{DIC}
  and \code{mcmc.info}. The lists \code{sims.list}, \code{mean}, \code{sd}, \code{q2.5}, \code{q25},
  \code{q50}, \code{q75}, \code{q97.5}, \code{overlap0}, \code{f}, \code{Rhat} and \code{n.eff} have
  each variable in its shape. \code{Rhat} is split and rank-normalised, and \code{n.eff} is the bulk
  effective sample size. \code{fit} is the \code{\link{mcmcengine_fit}}.
}
\examples{
if (requireNamespace("coda", quietly = TRUE)) {
  model <- textConnection("model { y ~ dbin(p, n)  p ~ dbeta(1, 1) }")
  mcmcengine::jags(list(y = 3, n = 10), NULL, "p", model, seed = 1, n.cores = 2)
}
}
