//! The joint density of data and parameters, whose integral is the evidence.

use std::ops::Range;

use mcmc_graph::{Expr, Substitution, gradient, optimise, terms};

use super::observations::outcomes;
use super::prior_mass::{Normalisation, normalise};
use super::{Compiled, Factors};
use crate::constraint::{Structure, Transform};
use crate::span::Span;
use crate::summation::{Integer, sum_out};
use crate::value::Value;

/// An integer with more values than this is summed only around its draws.
pub(super) const MOST_VALUES: f64 = 2000.0;
/// The sum then goes on past the draws by this many times their range, and this many values.
const MARGIN: [f64; 2] = [2.0, 10.0];

/// A parameter, in the graph of its [`Factors`].
pub struct Declared {
    /// Its name.
    pub name: String,
    /// Its declaration.
    pub span: Span,
    /// Its value, as a function of the coordinates.
    pub value: Value,
    /// Its constraint.
    pub transform: Transform,
    /// Its coordinates.
    pub coordinates: Range<usize>,
    /// Whether it holds integers.
    pub is_integer: bool,
    /// Whether its density is known to have mass 1. Bounds that cut it then stand for data.
    pub has_whole_prior: bool,
}

impl Declared {
    /// The lower and upper bound of each scalar, which may be infinite.
    pub(super) fn bounds(&self) -> impl Iterator<Item = (Expr, Expr)> + use<> {
        let (lower, upper) = match &self.transform {
            Transform::Bounds { lower, upper } => (lower.clone(), upper.clone()),
            Transform::Structure(Structure::PositiveOrdered) => (Some(Expr::ZERO.into()), None),
            _ => (None, None),
        };
        let each = |bound: Option<Value>, open| {
            bound.map_or(vec![open], |bound| bound.scalars()).into_iter().cycle()
        };
        each(lower, Expr::NEG_INFINITY).zip(each(upper, Expr::INFINITY)).take(self.value.count())
    }

    /// Each scalar with its coordinate and its bounds, if the parameter has a coordinate for each.
    pub(super) fn numbers(&self) -> impl Iterator<Item = (Expr, usize, (Expr, Expr))> + use<> {
        let each = self.value.scalars().into_iter().zip(self.coordinates.clone());
        each.zip(self.bounds()).map(|((x, coordinate), bounds)| (x, coordinate, bounds))
    }

    /// Its integers, within those of their bounds that are constant. The others join the `conditions`.
    pub fn integers(&self, conditions: &mut Vec<Expr>) -> Vec<Integer> {
        let integer = |(value, _, (lower, upper)): (Expr, _, (Expr, Expr))| {
            if !(lower.is_constant() && upper.is_constant()) {
                conditions.push(value.ge(lower).and(upper.ge(value)));
            }
            Some(Integer {
                coordinate: value.as_input()?,
                least: lower.as_constant().unwrap_or(f64::NEG_INFINITY),
                most: upper.as_constant().unwrap_or(f64::INFINITY),
            })
        };
        self.numbers().filter(|_| self.is_integer).filter_map(integer).collect()
    }

    pub(super) fn refusal(&self, reason: &str) -> NoEvidence {
        NoEvidence { span: self.span, message: format!("`{}` {reason}", self.name) }
    }
}

/// Why a model has no evidence that can be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct NoEvidence {
    /// The declaration of the parameter at fault.
    pub span: Span,
    /// What is wrong with it.
    pub message: String,
}

/// The density of the data and the real coordinates, with all constants and a prior of mass 1.
pub struct Joint {
    /// The model's coordinates that it takes, which are all but the integers.
    pub coordinates: Vec<usize>,
    /// Its logarithm.
    pub log_density: Compiled,
    /// Its logarithm, and then the gradient of that.
    pub gradient: Compiled,
    /// What was done about the prior's mass. It is part of the density.
    pub prior: Normalisation,
    /// The observed numbers, in ascending order, if the whole likelihood shows them.
    pub outcomes: Option<Vec<f64>>,
}

impl Factors {
    /// Normalises the prior and sums out the integers. The `draws` are points of the posterior.
    pub fn joint(&mut self, declared: &[Declared], draws: &[&[f64]]) -> Result<Joint, NoEvidence> {
        let Self { graph, factors, demands, .. } = self;
        graph.record(|| {
            let prior = normalise(factors, declared, draws)?;
            let mut parts: Vec<Expr> = factors.iter().map(|factor| factor.sampled).collect();
            let constant = prior.added + factors.iter().map(|one| one.dropped).sum::<f64>();
            let mut sum = Expr::sum(parts.iter().copied());
            let mut conditions: Vec<Expr> =
                demands.iter().flat_map(|one| one.conditions(&[sum])).collect();
            let reals = declared.iter().filter(|one| !one.is_integer);
            let coordinates: Vec<usize> = reals.flat_map(|one| one.coordinates.clone()).collect();
            if let Some(first) = declared.iter().find(|one| one.is_integer) {
                let mut integers: Vec<Integer> =
                    declared.iter().flat_map(|one| one.integers(&mut conditions)).collect();
                parts
                    .extend(conditions.drain(..).map(|holds| holds.select(0.0, f64::NEG_INFINITY)));
                let exact = integers
                    .iter()
                    .all(|one| one.most - one.least < MOST_VALUES || one.most.is_infinite());
                let exact = exact.then(|| sum_out(&parts, &integers).ok()).flatten();
                integers.iter_mut().for_each(|one| *one = around_draws(*one, draws));
                let summed = exact.map_or_else(|| sum_out(&parts, &integers), Ok);
                sum =
                    summed.map_err(|why| first.refusal(&format!("cannot be summed out: {why}")))?;
                let places = coordinates.iter().enumerate();
                let places = places.map(|(new, &old)| (Expr::input(old), Expr::input(new)));
                sum = Substitution::new(places).apply(&[sum])[0];
            }
            let sum = optimise(sum, &conditions) + constant;
            let point: Vec<Expr> = (0..coordinates.len()).map(Expr::input).collect();

            let mut outcomes = outcomes(factors);
            outcomes.iter_mut().for_each(|all| all.sort_by(f64::total_cmp));
            Ok(Joint {
                log_density: Compiled::new(point.len(), &[sum]),
                gradient: Compiled::new(point.len(), &[vec![sum], gradient(sum, &point)].concat()),
                outcomes,
                coordinates,
                prior,
            })
        })
    }
}

/// The parts of a sum, each of which may depend on fewer integers than the whole.
pub(super) fn opened(sum: Expr) -> impl Iterator<Item = Expr> {
    let (constant, parts) = terms(sum);
    parts.into_iter().map(|(weight, part)| weight * part).chain([constant.into()])
}

/// The values to sum over, if an integer with too many has no exact series.
fn around_draws(integer: Integer, draws: &[&[f64]]) -> Integer {
    let Integer { coordinate, least, most } = integer;
    if most - least < MOST_VALUES {
        return integer;
    }
    let drawn = || draws.iter().map(|draw| draw[coordinate]);
    let (low, high) = (drawn().fold(most, f64::min), drawn().fold(least, f64::max));
    let margin = MARGIN[0] * (high - low) + MARGIN[1];
    Integer { coordinate, least: least.max(low - margin), most: most.min(high + margin) }
}
