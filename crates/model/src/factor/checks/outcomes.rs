//! Replicates of the data, drawn from the distributions of the likelihood.

use mcmc_graph::Expr;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draw::{draw, draw_within};
use crate::constraint::holds_ints;
use crate::factor::roles::is_wall;
use crate::factor::{Compiled, Distribution, Factor, Form, Role};
use crate::span::Span;
use crate::value::Value;

/// Of an outcome with more numbers, evenly spaced observations are taken. More would not show.
const MOST_NUMBERS: usize = 4000;
/// The places beyond these are not looked at.
const MOST_OUTCOMES: usize = 24;

/// The observations that one place in the source gives a distribution.
pub struct Outcome {
    /// That place.
    pub span: Span,
    /// How to replicate them.
    pub replicator: Result<Replicator, NoReplicates>,
}

/// Some or all of an outcome's data, and their distribution.
pub struct Replicator {
    /// How many numbers the outcome has in all.
    pub total: usize,
    /// Those that are replicated.
    pub observed: Vec<f64>,
    /// Whether they are integers by their type.
    pub is_integer: bool,
    /// Draws them anew at a point. A draw that misses its truncation is NaN.
    pub replicates: Compiled,
}

/// Why an outcome cannot be drawn anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoReplicates {
    /// It names no single distribution.
    #[error("it is a formula or a mixture, and no single distribution")]
    Formula,
    /// The library has no sampler for it.
    #[error("there is no sampler for this distribution")]
    NoSampler,
    /// Its outcome is computed from parameters, or stands in the program.
    #[error("its outcome is not plain data")]
    NotData,
    /// Its observations have further terms.
    #[error("other terms, such as a truncation on both sides, change its distribution")]
    Adjusted,
    /// The values that were seen are a chosen part of the outcome.
    #[error("some of its values are censored, so the rest are no fair sample")]
    Censored,
}

fn density(factor: &Factor) -> Option<&Distribution> {
    factor.distribution.as_ref().filter(|one| one.form == Form::Density && factor.weight > 0.0)
}

pub fn gather(factors: &[Factor], observations: usize, dim: usize) -> Vec<Outcome> {
    let is_felt = |one: &&Factor| {
        let is_flat = one.sampled.is_constant() || is_wall(one.sampled);
        one.role == Role::Likelihood && (one.distribution.is_some() || !is_flat)
    };
    let mut terms = vec![Vec::new(); observations];
    for factor in factors.iter().filter(is_felt) {
        factor.observation.into_iter().for_each(|at| terms[at].push(factor));
    }
    let terms_of = |factor: &Factor| factor.observation.map_or(&[][..], |at| &terms[at][..]);
    let (mut places, mut groups) = (FxHashMap::default(), Vec::<Vec<&Factor>>::new());
    let mut censored = FxHashSet::default();
    for factor in factors.iter().filter(is_felt) {
        let tail = factor.distribution.as_ref().filter(|one| one.form != Form::Density);
        censored.extend(tail.filter(|_| factor.weight > 0.0).map(|tail| &tail.family));
        // An observation is listed by its first term.
        if tail.is_none() && terms_of(factor).first().is_none_or(|&one| std::ptr::eq(one, factor)) {
            let place = *places.entry(factor.span).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(factor);
        }
    }
    let replicator = |group: &[&Factor]| {
        let first = density(group[0]).ok_or(NoReplicates::Formula)?;
        if censored.contains(&first.family) {
            return Err(NoReplicates::Censored);
        }
        let total = group.len() * first.outcome.count();
        let (mut observed, mut draws) = (Vec::new(), Vec::new());
        for &factor in group.iter().step_by(total.div_ceil(MOST_NUMBERS).max(1)) {
            let own = density(factor).ok_or(NoReplicates::Formula)?;
            let numbers = own.outcome.scalars().into_iter().map(Expr::as_constant);
            let numbers = numbers.collect::<Option<Vec<_>>>().filter(|_| !factor.role_is_guessed);
            observed.extend(numbers.ok_or(NoReplicates::NotData)?);
            draws.extend(replicate(own, terms_of(factor).get(1..).unwrap_or_default())?);
        }
        let is_integer = holds_ints(&first.outcome);
        Ok(Replicator { total, observed, is_integer, replicates: Compiled::new(dim, &draws) })
    };
    let outcome =
        |group: &Vec<&Factor>| Outcome { span: group[0].span, replicator: replicator(group) };
    groups.iter().take(MOST_OUTCOMES).map(outcome).collect()
}

/// A draw of one observation, whose `others` terms may truncate it on one side.
fn replicate(density: &Distribution, others: &[&Factor]) -> Result<Vec<Expr>, NoReplicates> {
    let drawn = match others {
        [] => draw(density),
        [other] if other.weight < 0.0 && density.outcome.as_scalar().is_some() => {
            let tail = other.distribution.as_ref().ok_or(NoReplicates::Adjusted)?;
            let end = tail.outcome.as_scalar().ok_or(NoReplicates::Adjusted)?;
            let limits = match (tail.form, &density.outcome) {
                (Form::UpperTail, Value::Int(_)) => (end.floor() + 1.0, Expr::INFINITY),
                (Form::UpperTail, _) => (end, Expr::INFINITY),
                (Form::LowerTail, _) => (Expr::NEG_INFINITY, end),
                (Form::Density, _) => return Err(NoReplicates::Adjusted),
            };
            draw_within(density, limits).map(|x| vec![x])
        }
        _ => return Err(NoReplicates::Adjusted),
    };
    drawn.ok_or(NoReplicates::NoSampler)
}
