//! The likelihood of each observation, in the form that leaving one out needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mcmc_graph::{Expr, Graph, ancestors};
use rustc_hash::FxHashMap;

use super::joint::{MOST_VALUES, opened};
use super::{Compiled, Declared, Factor, Factors, Form, NotPointwise, Role, roles};
use crate::context::Demands;
use crate::span::Span;
use crate::summation::{Integer, Ties, sum_out};

/// The log likelihood of each observation, at points that the model accepts.
///
/// An integer on which just one observation depends, such as its label in a mixture, is summed out
/// given the other parameters. Its draws would hardly ever take the values that the observation
/// rules out, and no weights can make up for that.
pub struct Observations {
    graph: Graph,
    dim: usize,
    values: Vec<Expr>,
    /// The place of each observation's first factor.
    pub spans: Vec<Span>,
    /// The observed numbers, in order, if the whole likelihood shows them.
    pub outcomes: Option<Vec<f64>>,
    /// The parameters of which some integers were summed out.
    pub summed_out: Vec<String>,
}

impl Observations {
    /// Compiles some of them, as a function of all the model's coordinates.
    pub fn compile(&mut self, observations: Range<usize>) -> Compiled {
        self.graph.record(|| Compiled::new(self.dim, &self.values[observations]))
    }
}

impl Factors {
    /// Splits the likelihood by observation.
    pub fn into_observations(self, declared: &[Declared]) -> Result<Observations, NotPointwise> {
        let Self { mut graph, dim, factors, observations, demands } = self;
        let (values, summed, outcomes) = graph.record(|| {
            let (mut values, _) = by_observation(&factors, observations)?;
            let summed = sum_out_labels(&mut values, &factors, &demands, declared);
            Ok((values, summed.unwrap_or_default(), outcomes(&factors)))
        })?;
        let mut spans = vec![Span::default(); observations];
        for factor in factors.iter().rev() {
            factor.observation.into_iter().for_each(|at| spans[at] = factor.span);
        }
        let was_summed = |one: &&Declared| one.coordinates.clone().any(|at| summed.contains(&at));
        Ok(Observations {
            summed_out: declared.iter().filter(was_summed).map(|one| one.name.clone()).collect(),
            graph,
            dim,
            values,
            spans,
            outcomes,
        })
    }
}

/// The log likelihood of each observation, and the conditions that the rest of the likelihood sets.
pub(super) fn by_observation(
    factors: &[Factor],
    observations: usize,
) -> Result<(Vec<Expr>, Vec<Expr>), NotPointwise> {
    let (mut parts, mut walls) = (vec![Vec::new(); observations], Vec::new());
    for factor in factors.iter().filter(|factor| factor.role == Role::Likelihood) {
        match factor.observation {
            Some(observation) => parts[observation].push(factor.value()),
            None if roles::is_wall(factor.value()) => walls.push(factor.value().is_zero()),
            None => return Err(NotPointwise::Unassigned(factor.span)),
        }
    }
    if parts.is_empty() {
        return Err(NotPointwise::NoObservations);
    }
    Ok((parts.into_iter().map(Expr::sum).collect(), walls))
}

/// The observed numbers, in order, if the whole likelihood shows them.
pub(super) fn outcomes(factors: &[Factor]) -> Option<Vec<f64>> {
    let observed = factors.iter().filter(|one| one.role == Role::Likelihood);
    let outcomes = observed.filter(|one| one.observation.is_some()).filter_map(|factor| {
        let Some(distribution) = &factor.distribution else {
            return (!factor.sampled.is_constant()).then_some(None);
        };
        let numbers = distribution.outcome.scalars().into_iter().map(Expr::as_constant);
        (distribution.form == Form::Density).then(|| numbers.collect::<Option<Vec<_>>>())
    });
    outcomes.collect::<Option<Vec<_>>>().map(|all| all.concat()).filter(|all| !all.is_empty())
}

/// One observation's own integers, and the terms that they are in.
#[derive(Default)]
struct Labelled {
    integers: Vec<Integer>,
    /// Those of the prior, and the conditions of the observation.
    terms: [Vec<Expr>; 2],
}

/// Sums out the integers that have few values and one observation, and returns their coordinates.
fn sum_out_labels(
    values: &mut [Expr],
    factors: &[Factor],
    demands: &[Demands; 2],
    declared: &[Declared],
) -> Option<BTreeSet<usize>> {
    let (labels, owners) = labels(values, declared)?;
    let mut all = BTreeMap::<usize, Labelled>::new();
    for (&label, &owner) in labels.iter().zip(&owners) {
        all.entry(owner).or_default().integers.push(label);
    }
    let [mut prior, observed] = demands.each_ref().map(|demands| {
        let wall = |holds: &Expr| holds.select(0.0, f64::NEG_INFINITY);
        demands.conditions.iter().map(wall).collect::<Vec<_>>()
    });
    let unobserved = factors.iter().filter(|one| one.observation.is_none());
    prior.extend(unobserved.flat_map(|one| opened(one.sampled)));
    for (kind, terms) in [prior, observed].iter().enumerate() {
        for (term, scope) in Ties::new(terms, &[], &labels).ok()?.scopes() {
            for owner in BTreeSet::from_iter(scope.iter().map(|&label| owners[label])) {
                all.entry(owner).or_default().terms[kind].push(term);
            }
        }
    }
    let mut summed = BTreeSet::new();
    for (owner, Labelled { integers, terms: [prior, observed] }) in all {
        let joint = [&prior[..], &observed, &[values[owner]]].concat();
        if let (Ok(joint), Ok(prior)) = (sum_out(&joint, &integers), sum_out(&prior, &integers)) {
            values[owner] = joint - prior;
            summed.extend(integers.iter().map(|one| one.coordinate));
        }
    }
    Some(summed)
}

/// Those integers, if there are any, and the observation of each.
fn labels(values: &[Expr], declared: &[Declared]) -> Option<(Vec<Integer>, Vec<usize>)> {
    declared.iter().find(|one| one.is_integer)?;
    // For each node, the observation that depends on it, or `None` if several do.
    let mut users = FxHashMap::<Expr, Option<usize>>::default();
    let add = |users: &mut FxHashMap<_, Option<usize>>, node, user| {
        users.entry(node).and_modify(|old| *old = old.filter(|_| *old == user)).or_insert(user);
    };
    values.iter().enumerate().for_each(|(at, &value)| add(&mut users, value, Some(at)));
    for node in ancestors(values).into_iter().rev() {
        let user = users.get(&node).copied().flatten();
        node.operands().into_iter().for_each(|operand| add(&mut users, operand, user));
    }
    let scalars = declared.iter().filter(|one| one.is_integer);
    let scalars = scalars.flat_map(|one| one.coordinates.clone().zip(one.bounds()));
    let label = |(coordinate, (lower, upper)): (usize, (Expr, Expr))| {
        let owner = (*users.get(&Expr::input(coordinate))?)?;
        let (least, most) = lower.as_constant().zip(upper.as_constant())?;
        (most - least < MOST_VALUES).then_some((Integer { coordinate, least, most }, owner))
    };
    Some(scalars.filter_map(label).unzip())
}
