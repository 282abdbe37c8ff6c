//! What it takes to check a model against its data: draws of its prior, replicates of its outcomes,
//! and the two log densities that power-scaling raises.

mod draw;
mod outcomes;
mod priors;
mod scaling;

use mcmc_graph::Expr;

pub use self::outcomes::{NoReplicates, Outcome, Replicator};
pub use self::priors::NoPriorDraws;
use super::{Compiled, Declared, Factors, Role};

/// Functions of a model's coordinates. Those that draw need [`Compiled::drawn_at_each`].
pub struct Checks {
    /// The values of the scalars that were asked for.
    pub values: Compiled,
    /// Draws them from the prior, at whatever point. A draw that misses its bounds is NaN.
    pub prior_draws: Compiled,
    /// For each of them, why it has no draws, if it has none.
    pub undrawn: Vec<Option<NoPriorDraws>>,
    /// The log density of the priors at the top of the hierarchy.
    pub log_prior: Compiled,
    /// The log likelihood.
    pub log_likelihood: Compiled,
    /// The likelihood, by place in the source.
    pub outcomes: Vec<Outcome>,
}

impl Factors {
    /// The checks of the `wanted` scalars of the `declared` parameters, and of every outcome.
    pub fn checks(&mut self, declared: &[Declared], wanted: &[Expr]) -> Checks {
        let log_likelihood = self.log_density(&[Role::Likelihood]);
        let Self { graph, factors, dim, observations, .. } = self;
        graph.record(|| {
            let drawn = priors::draw(factors, declared, wanted, *dim);
            let draws: Vec<Expr> = drawn.iter().map(|one| one.unwrap_or(Expr::NAN)).collect();
            Checks {
                values: Compiled::new(*dim, wanted),
                prior_draws: Compiled::new(*dim, &draws),
                undrawn: drawn.into_iter().map(Result::err).collect(),
                log_prior: Compiled::new(*dim, &[scaling::log_prior(factors, declared)]),
                log_likelihood,
                outcomes: outcomes::gather(factors, *observations, *dim),
            }
        })
    }
}
