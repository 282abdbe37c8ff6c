//! A compiled sampler: the steps of one iteration, and what kind each of them is.

use mcmc_core::internal::Watched;
use mcmc_core::target::Variable;
use mcmc_graph::Tape;

use crate::start::Start;
use crate::steps::{NutsStep, Step};
use crate::update::{Method, Update};

/// One iteration of a Gibbs sampler. It does not need the graph that it came from.
pub struct Sweep {
    pub(crate) method: Method,
    pub(crate) dim: usize,
    pub(crate) parameters: Vec<(Variable, Vec<Update>)>,
    /// The real unknowns' steps, then those of the integers.
    pub(crate) steps: Vec<Box<dyn Step>>,
    pub(crate) first_integer_step: usize,
    /// Whether the last step enumerates integers, which are then not watched.
    pub(crate) ends_in_enumeration: bool,
    /// Whether some exact draw has a shape that NUTS could not follow.
    pub(crate) has_tiny_shape: bool,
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

    /// Whether every update is an exact draw, so that there is nothing to tune.
    pub fn is_exact(&self) -> bool {
        let tuned = [Update::Nuts, Update::Slice, Update::DiscreteSlice, Update::Metropolis];
        !tuned.into_iter().any(|update| self.uses(update))
    }

    /// The latent normal block that warm-up may whiten, in a line, if there is one.
    pub fn latent_block(&self) -> Option<String> {
        self.nuts()?.latent_block()
    }

    pub(crate) fn nuts(&self) -> Option<&NutsStep> {
        self.steps.iter().find_map(|step| step.as_nuts())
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
