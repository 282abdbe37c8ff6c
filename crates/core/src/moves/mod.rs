//! Metropolis-Hastings and Gibbs updates of any state, and their cycles and mixtures.
//!
//! A [`Move`] changes a state so that the target stays invariant. A [`MarkovChain`] adds where to
//! start and what to record, and is what an engine runs.
//!
//! ```
//! use mcmc_core::algorithm::{Setup, sample_serially};
//! use mcmc_core::moves::{MarkovChain, Move, Walk};
//!
//! // y is normal around x, and x has a Laplace distribution.
//! let log_density = |&[x, y]: &[f64; 2]| -x.abs() - 0.5 * (y - x) * (y - x);
//! let sweep = Move::cycle([
//!     Move::walk("x", |state| &mut state[..1], log_density, Walk::normal(1.0)),
//!     Move::gibbs("y", |state: &mut [f64; 2], stream| state[1] = state[0] + stream.normal()),
//! ]);
//! let chain = MarkovChain::new(|stream| [stream.normal(), 0.0], sweep).record("y", |s| s[1]);
//! let run = sample_serially(&chain, &Setup::new(1, 4), 100, None)?;
//! assert_eq!(run.column("y").unwrap().len(), 4);
//! # Ok::<(), mcmc_core::algorithm::AlgorithmError>(())
//! ```
//!
//! Each chain works on its own clone of a move's closures, so share large data by reference. What
//! a closure keeps between calls is not saved with a checkpoint, and must not affect its results.

mod chain;
mod gibbs;
mod langevin;
mod metropolis;
mod nuts;
mod posterior;
#[cfg(test)]
mod tests;
pub(crate) mod tuning;
mod update;
mod walk;

pub use chain::MarkovChain;
pub use gibbs::Scan;
pub use metropolis::Proposed;
pub use posterior::{differentiable_posterior, posterior};
pub use walk::Walk;

use crate::algorithm::Tally;
use crate::random::Stream;
use crate::target::Failure;
use update::{Context, Progress, Update};

/// A random change of a state `S` that leaves a target distribution invariant.
///
/// Every basic move has a name, under which its acceptance rate is reported. Densities are
/// logarithms and need no normalising; they may leave out terms that the move cannot change.
pub struct Move<'a, S> {
    steps: Vec<Step<'a, S>>,
    order: Order,
}

struct Step<'a, S> {
    name: String,
    update: Box<dyn Update<'a, S> + 'a>,
    /// The acceptance probabilities of the current iteration.
    acceptance: Tally,
}

/// The order in which a move visits its steps. Each part owns a run of consecutive steps.
#[derive(Clone)]
enum Order {
    Single,
    Cycle(Vec<Part>),
    Mixture(Vec<Part>, Vec<f64>),
    Repeat(usize, Box<Order>),
}

#[derive(Clone)]
struct Part {
    steps: std::ops::Range<usize>,
    order: Order,
}

impl<'a, S> Move<'a, S> {
    /// Each move in turn: a systematic scan.
    pub fn cycle(moves: impl IntoIterator<Item = Self>) -> Self {
        let (steps, parts) = concatenate(moves);
        Self { steps, order: Order::Cycle(parts) }
    }

    /// One of the moves, chosen in proportion to its weight: a random scan.
    pub fn mixture(weighted_moves: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let (weights, moves): (_, Vec<_>) = weighted_moves.into_iter().unzip();
        let (steps, parts) = concatenate(moves);
        Self { steps, order: Order::Mixture(parts, weights) }
    }

    /// This move `times` over, such as one local change for each site of a lattice.
    #[must_use]
    pub fn repeat(self, times: usize) -> Self {
        Self { steps: self.steps, order: Order::Repeat(times, Box::new(self.order)) }
    }

    /// Makes the move once, without tuning it, for callers who run their own loop.
    pub fn apply(&mut self, state: &mut S, stream: &mut Stream) -> Result<(), Failure> {
        self.check().map_err(Failure::Fatal)?;
        self.steps.iter_mut().for_each(|step| step.update.forget());
        self.run(state, &mut Context::new(stream, 0, 0, &mut Progress::default()))
    }

    fn single(name: impl Into<String>, update: impl Update<'a, S> + 'a) -> Self {
        let step =
            Step { name: name.into(), update: Box::new(update), acceptance: Tally::default() };
        Self { steps: vec![step], order: Order::Single }
    }

    fn run(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<(), Failure> {
        self.steps.iter_mut().for_each(|step| step.acceptance = Tally::default());
        self.order.run(&mut self.steps, state, context)
    }

    /// What is wrong with the settings, if anything.
    fn check(&self) -> Result<(), String> {
        for Step { name, update, .. } in &self.steps {
            update.check().map_err(|reason| format!("move `{name}`: {reason}"))?;
        }
        self.order.check()
    }
}

impl<S> Clone for Move<'_, S> {
    fn clone(&self) -> Self {
        let steps = self.steps.iter().map(|step| Step {
            name: step.name.clone(),
            update: step.update.boxed_clone(),
            acceptance: step.acceptance,
        });
        Self { steps: steps.collect(), order: self.order.clone() }
    }
}

fn concatenate<'a, S>(
    moves: impl IntoIterator<Item = Move<'a, S>>,
) -> (Vec<Step<'a, S>>, Vec<Part>) {
    let (mut all, mut parts) = (Vec::new(), Vec::new());
    for Move { steps, order } in moves {
        parts.push(Part { steps: all.len()..all.len() + steps.len(), order });
        all.extend(steps);
    }
    (all, parts)
}

impl Order {
    fn run<S>(
        &self,
        steps: &mut [Step<'_, S>],
        state: &mut S,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        match self {
            Self::Single => {
                let step = &mut steps[0];
                step.acceptance.sum += step.update.apply(state, context)?;
                step.acceptance.count += 1;
                Ok(())
            }
            Self::Cycle(parts) => parts.iter().try_for_each(|part| {
                part.order.run(&mut steps[part.steps.clone()], state, context)
            }),
            Self::Mixture(parts, weights) => {
                let part = &parts[choose(weights, context.stream)];
                part.order.run(&mut steps[part.steps.clone()], state, context)
            }
            Self::Repeat(times, order) => {
                (0..*times).try_for_each(|_| order.run(steps, state, context))
            }
        }
    }

    fn check(&self) -> Result<(), String> {
        let usable = |weights: &[f64]| {
            let total: f64 = weights.iter().sum();
            total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0)
        };
        match self {
            Self::Single => Ok(()),
            Self::Mixture(_, weights) if !usable(weights) => Err(format!(
                "a mixture's weights must be finite, not negative and not all zero, found {weights:?}"
            )),
            Self::Cycle(parts) | Self::Mixture(parts, _) => {
                parts.iter().try_for_each(|part| part.order.check())
            }
            Self::Repeat(_, order) => order.check(),
        }
    }
}

fn choose(weights: &[f64], stream: &mut Stream) -> usize {
    let threshold = stream.uniform() * weights.iter().sum::<f64>();
    let mut total = 0.0;
    let passed = weights[..weights.len() - 1].iter().take_while(|&weight| {
        total += weight;
        total < threshold
    });
    passed.count()
}
