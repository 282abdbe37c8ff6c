//! The joint density of data and parameters, whose integral is the evidence.

use std::ops::Range;

use mcmc_graph::{Expr, Substitution, gradient, optimise, terms};

use super::elimination::{Integer, sum_out};
use super::observations::outcomes;
use super::prior_mass::{Normalisation, normalise};
use super::{Compiled, Factors};
use crate::constraint::{Structure, Transform};
use crate::span::Span;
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
                let integers = integers(declared, draws, &mut conditions);
                parts = parts.into_iter().flat_map(opened).collect();
                parts
                    .extend(conditions.drain(..).map(|holds| holds.select(0.0, f64::NEG_INFINITY)));
                let reason = "cannot be summed out: too many of the model's integers act together";
                sum = sum_out(&parts, &integers).ok_or_else(|| first.refusal(reason))?;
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

/// The values to sum over. Bounds that depend on parameters join the `conditions`.
fn integers(declared: &[Declared], draws: &[&[f64]], conditions: &mut Vec<Expr>) -> Vec<Integer> {
    let scalars = declared.iter().filter(|one| one.is_integer);
    let scalars = scalars.flat_map(|one| one.coordinates.clone().zip(one.bounds()));
    let integer = |(coordinate, (lower, upper)): (usize, (Expr, Expr))| {
        let value = Expr::input(coordinate);
        if !(lower.is_constant() && upper.is_constant()) {
            conditions.push(value.ge(lower).and(upper.ge(value)));
        }
        let mut least = lower.as_constant().unwrap_or(f64::NEG_INFINITY);
        let mut most = upper.as_constant().unwrap_or(f64::INFINITY);
        if most - least >= MOST_VALUES {
            let drawn = || draws.iter().map(|draw| draw[coordinate]);
            let (low, high) = (drawn().fold(most, f64::min), drawn().fold(least, f64::max));
            let margin = MARGIN[0] * (high - low) + MARGIN[1];
            (least, most) = (least.max(low - margin), most.min(high + margin));
        }
        Integer { coordinate, least, count: (most - least) as usize + 1 }
    };
    scalars.map(integer).collect()
}
