//! Functions whose value may be observed. Their likelihood is 1 where it is the observed one.

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Outcome};

use super::{Entry, Kind};
use crate::library::{Array, Function, function};

/// How far a sum or a rounded value may be from the observed one, for each unit of its size.
const TOLERANCE: f64 = 1.5e-8;

#[derive(Clone, Copy)]
pub enum Observable {
    Interval,
    Round,
    ElementwiseSum,
    Sum,
}

pub static TABLE: &[Entry] = &[
    Entry { names: &["dinterval"], kind: Kind::Observable(Observable::Interval) },
    Entry { names: &["dround"], kind: Kind::Observable(Observable::Round) },
    Entry { names: &["dsum"], kind: Kind::Observable(Observable::ElementwiseSum) },
    Entry { names: &["sum"], kind: Kind::Observable(Observable::Sum) },
];

/// The bounds that an observed `dinterval` puts on its first argument. The lower one is excluded.
/// They are NaN for an outcome that it cannot have.
pub fn interval_of(outcome: f64, cutpoints: &Array) -> (Expr, Expr) {
    let ends = [&[Expr::NEG_INFINITY], &cutpoints.elements[..], &[Expr::INFINITY]].concat();
    match (0..=cutpoints.elements.len()).find(|&place| place as f64 == outcome) {
        Some(place) => (ends[place], ends[place + 1]),
        None => (Expr::NAN, Expr::NAN),
    }
}

impl Observable {
    pub fn function(self) -> Function {
        let name = ["dinterval", "dround", "dsum", "sum"][self as usize];
        function(name).expect("a test calls them all")
    }

    /// Rejects where the function does not have this value.
    pub fn require(self, context: &mut Context, outcome: &Array, x: &[Array]) -> Outcome<()> {
        if let (Observable::Interval, Some(y)) = (self, outcome.first().as_constant()) {
            let (t, (lower, upper)) = (x[0].first(), interval_of(y, &x[1]));
            context.require((lower != Expr::NAN).into(), || {
                format!(
                    "the outcome is {y}, but must be a whole number from 0 to {}",
                    x[1].elements.len()
                )
            })?;
            let is_above = if lower.is(f64::NEG_INFINITY) { Expr::ONE } else { t.gt(lower) };
            let is_below = if upper.is(f64::INFINITY) { Expr::ONE } else { t.le(upper) };
            return context.require(is_above.and(is_below), || {
                format!(
                    "the outcome is {y}, so t must be above {lower} and at most {upper}, but is {t}"
                )
            });
        }
        let values = self.function().call(context, x)?;
        outcome.elements.iter().zip(values.elements).try_for_each(|(&y, value)| {
            let holds = (value - y).abs().le(TOLERANCE * y.abs().max(1.0));
            context.require(holds, || format!("the outcome is {y}, but the arguments give {value}"))
        })
    }
}
