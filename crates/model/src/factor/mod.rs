//! A log density as a sum of factors, each of which knows what it is.
//!
//! A front end runs its program once more with a [`Ledger`] in the context, and gets [`Factors`].
//! That run is made only on request, so sampling does not pay for it. The run that sampling uses
//! keeps only what [`starts`] needs.

mod checks;
mod compiled;
mod credit;
mod joint;
mod ledger;
mod marks;
mod observations;
mod prior_mass;
mod prior_only;
mod roles;
pub mod starts;
#[cfg(test)]
mod tests;

pub use checks::{Checks, NoPriorDraws, NoReplicates, Outcome, Replicator};
pub use compiled::Compiled;
pub use joint::{Declared, Joint, NoEvidence};
pub use ledger::{Addend, Bookmark, Ledger, Origin};
use mcmc_graph::{Expr, Graph, gradient, hessian_product, optimise};
pub use mcmc_graph::{HessianError, SparseHessian};
pub use observations::Observations;
pub use prior_mass::Normalisation;

use crate::context::Demands;
pub use crate::span::Span;
use crate::value::Value;

/// What a factor is to Bayes' rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A density of parameters.
    Prior,
    /// A density of data.
    Likelihood,
    /// The change from the parameters' own values to their coordinates.
    Jacobian,
}

impl Role {
    /// The posterior on the coordinates, which is what the kernels sample.
    pub const ALL: &[Role] = &[Role::Prior, Role::Likelihood, Role::Jacobian];
}

/// Which logarithm of a distribution is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The density or mass at the outcome.
    Density,
    /// The probability up to the outcome.
    LowerTail,
    /// The probability above the outcome.
    UpperTail,
}

/// A distribution at one outcome. A vectorised call has one for each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// Its name, such as `normal`, or that of a user's density. A GLM has its outcome's family,
    /// with the linear predictor as an argument.
    pub family: std::sync::Arc<str>,
    /// The density, or a tail.
    pub form: Form,
    /// Where it is taken.
    pub outcome: Value,
    /// The family's parameters.
    pub arguments: Vec<Value>,
}

/// One term of a log density. Its expressions belong to the graph of its [`Factors`].
#[derive(Clone, Debug)]
pub struct Factor {
    /// What it is to Bayes' rule.
    pub role: Role,
    /// Whether the role comes from a rule of thumb, as for a formula that names no distribution.
    pub role_is_guessed: bool,
    /// The distribution, if the factor is a constant multiple of the logarithm of one.
    pub distribution: Option<Distribution>,
    /// That multiple, and otherwise 1.
    pub weight: f64,
    /// The observation that it belongs to, counted from 0 in the order of the program.
    pub observation: Option<usize>,
    /// The call of its distribution, or else its statement or declaration.
    pub span: Span,
    /// What it adds to the log density that is sampled.
    pub sampled: Expr,
    /// The constant that sampling leaves out.
    pub dropped: f64,
}

impl Factor {
    /// Its value with all constants.
    pub fn value(&self) -> Expr {
        self.sampled + self.dropped
    }
}

/// Why a model has no pointwise likelihood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotPointwise {
    /// Every factor is a prior or a Jacobian.
    #[error("the model has no observations")]
    NoObservations,
    /// The term at this place is likelihood, but of no single observation.
    #[error("this part of the likelihood belongs to no single observation")]
    Unassigned(Span),
}

/// A model as factors, whose inputs are its coordinates.
pub struct Factors {
    graph: Graph,
    dim: usize,
    factors: Vec<Factor>,
    observations: usize,
    /// What the model demands of a point apart from its observations, and what they demand.
    demands: [Demands; 2],
}

impl Factors {
    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The factors, in the order in which the program adds them.
    pub fn list(&self) -> &[Factor] {
        &self.factors
    }

    /// The number of observations.
    pub fn observations(&self) -> usize {
        self.observations
    }

    /// What must be added to the sampled log density to give the one with all constants.
    pub fn dropped(&self) -> f64 {
        self.factors.iter().map(|factor| factor.dropped).sum()
    }

    /// Compiles expressions that `make` builds from the factors, in their graph.
    pub fn compile(&mut self, make: impl FnOnce(&[Factor]) -> Vec<Expr>) -> Compiled {
        self.graph.record(|| Compiled::new(self.dim, &make(&self.factors)))
    }

    /// The sum of the factors with these roles, constants included. It is not finite at a point
    /// that they reject. The prior alone, as a density of the coordinates, has the roles
    /// [`Role::Prior`] and [`Role::Jacobian`].
    pub fn log_density(&mut self, roles: &[Role]) -> Compiled {
        self.with_sum(roles, |sum, point| Compiled::new(point.len(), &[sum]))
    }

    /// [`Factors::log_density`], and then its gradient.
    pub fn gradient(&mut self, roles: &[Role]) -> Compiled {
        self.with_sum(roles, |sum, point| {
            Compiled::new(point.len(), &[vec![sum], gradient(sum, point)].concat())
        })
    }

    /// The second derivatives of [`Factors::log_density`] that may differ from zero.
    pub fn hessian(&mut self, roles: &[Role]) -> Result<SparseHessian, HessianError> {
        self.with_sum(roles, |sum, point| SparseHessian::compile(sum, point, point.len()))
    }

    /// From a point followed by a direction, to the Hessian at that point times the direction.
    pub fn hessian_product(&mut self, roles: &[Role]) -> Result<Compiled, HessianError> {
        self.with_sum(roles, |sum, point| {
            let direction: Vec<Expr> = (point.len()..2 * point.len()).map(Expr::input).collect();
            let [_, product] = hessian_product(sum, point, &direction)?;
            Ok(Compiled::new(2 * point.len(), &product))
        })
    }

    /// The log likelihood of each observation, constants included. All are NaN at a point that
    /// fails a condition of the model.
    pub fn pointwise(&mut self) -> Result<Compiled, NotPointwise> {
        self.graph.record(|| {
            let (values, walls) = observations::by_observation(&self.factors, self.observations)?;
            let conditions = self.demands.iter().flat_map(|demands| demands.conditions(&values));
            let is_valid = conditions.chain(walls).fold(Expr::ONE, Expr::and);
            let values: Vec<Expr> = values.iter().map(|&x| is_valid.select(x, Expr::NAN)).collect();
            Ok(Compiled::new(self.dim, &values))
        })
    }

    /// Calls `make` with the optimised sum of some factors, and with the coordinates.
    fn with_sum<T>(&mut self, roles: &[Role], make: impl FnOnce(Expr, &[Expr]) -> T) -> T {
        self.graph.record(|| {
            let chosen = || self.factors.iter().filter(|factor| roles.contains(&factor.role));
            let dropped: f64 = chosen().map(|factor| factor.dropped).sum();
            let sum = Expr::sum(chosen().map(|factor| factor.sampled)) + dropped;
            let demands = &self.demands[..1 + usize::from(roles.contains(&Role::Likelihood))];
            let conditions: Vec<_> =
                demands.iter().flat_map(|one| one.conditions(&[sum])).collect();
            make(optimise(sum, &conditions), &(0..self.dim).map(Expr::input).collect::<Vec<_>>())
        })
    }
}
