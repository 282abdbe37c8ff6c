//! A compiled sampler: the steps of one iteration, and what kind each of them is.

use std::fmt;

use mcmc_core::internal::Watched;
use mcmc_core::target::Variable;
use mcmc_graph::Tape;

use crate::start::Start;
use crate::steps::Step;

/// Which updates a [`Sweep`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Exact draws where the full conditional has a known form, and slice steps elsewhere.
    Gibbs,
    /// As [`Method::Gibbs`], but one NUTS block for the real parameters with no known form.
    GibbsAndNuts,
    /// A random-walk Metropolis step for each number.
    Metropolis,
    /// A slice step for each number, to check the exact draws against.
    Slice,
}

/// How an unknown is updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// An exact draw of an integer, from the density at each of its values.
    Enumeration,
    /// An exact draw of a block of this many jointly normal numbers.
    Normal(usize),
    /// An exact draw of a gamma variable, such as a precision or a rate.
    Gamma,
    /// An exact draw of an inverse-gamma variable, such as a variance.
    InverseGamma,
    /// An exact draw of another power of a gamma variable, such as a standard deviation.
    GammaPower,
    /// An exact draw of a probability.
    Beta,
    /// An exact draw of a simplex.
    Dirichlet,
    /// A slice step on an integer.
    DiscreteSlice,
    /// A slice step on a real number.
    Slice,
    /// A random-walk Metropolis step.
    Metropolis,
    /// A NUTS transition of all the unknowns with this update.
    Nuts,
}

impl fmt::Display for Update {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Update::Enumeration => "exact enumeration",
            Update::Normal(1) => "exact normal",
            Update::Normal(size) => return write!(formatter, "exact normal, block of {size}"),
            Update::Gamma => "exact gamma",
            Update::InverseGamma => "exact inverse gamma",
            Update::GammaPower => "exact power of a gamma",
            Update::Beta => "exact beta",
            Update::Dirichlet => "exact Dirichlet",
            Update::DiscreteSlice => "discrete slice",
            Update::Slice => "slice",
            Update::Metropolis => "Metropolis",
            Update::Nuts => "NUTS",
        })
    }
}

/// The unknowns depend on too much of the model to be updated one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the model is too large to update one parameter at a time: its full conditionals come to more \
     than {} million operations; use NUTS, after summing out any integer parameters",
    crate::structure::MAX_WORK / 1_000_000
)]
pub struct TooLarge;

/// One iteration of a Gibbs sampler. It does not need the graph that it came from.
pub struct Sweep {
    pub(crate) method: Method,
    pub(crate) dim: usize,
    pub(crate) parameters: Vec<(Variable, Vec<Update>)>,
    /// The real unknowns' steps, then those of the integers.
    pub(crate) steps: Vec<Box<dyn Step>>,
    pub(crate) first_integer_step: usize,
    pub(crate) start: Start,
    pub(crate) watched: Vec<Watched>,
    /// The log density, but for the terms that a closing enumeration has just added up.
    pub(crate) other_terms: Tape,
}

impl Sweep {
    /// Each parameter's name, and the distinct updates that its elements get.
    pub fn updates(&self) -> impl Iterator<Item = (&str, &[Update])> {
        self.parameters.iter().map(|(variable, updates)| (&variable.name[..], &updates[..]))
    }

    /// Roughly how many vector operations an iteration takes, if each step evaluates once.
    pub fn cost(&self) -> usize {
        self.steps.iter().map(|step| step.cost()).sum::<usize>() + self.other_terms.cost()
    }

    /// The parameter that has this place in the state, and the place's offset in it.
    pub(crate) fn parameter_at(&self, mut place: usize) -> (&Variable, usize) {
        for (variable, _) in &self.parameters {
            if place < variable.len() {
                return (variable, place);
            }
            place -= variable.len();
        }
        unreachable!("the parameters fill the state")
    }

    pub(crate) fn variables(&self) -> Vec<Variable> {
        self.parameters.iter().map(|(variable, _)| variable.clone()).collect()
    }

    pub(crate) fn uses(&self, update: Update) -> bool {
        self.updates().any(|(_, updates)| updates.contains(&update))
    }
}
