//! A distribution with its arguments and limits: the right-hand side of `~`.

use std::mem::replace;

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::library::branch;

use super::observable::Observable;
use super::scalar::{Bounds, LINE};
use super::{Distribution, Kind, interval_of};
use crate::library::{Array, demand};

/// What `T(,)`, `I(,)` or `C(,)` says of the outcome. The limits themselves are included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The least value.
    pub lower: Option<Expr>,
    /// The greatest value.
    pub upper: Option<Expr>,
    /// Whether the density is divided by the mass between them, as for `T(,)`.
    pub renormalises: bool,
}

/// The values that an outcome may take.
#[derive(Clone, Debug, PartialEq)]
pub enum Support {
    /// Each element is from the first to the second, which may be infinite.
    Between(Expr, Expr),
    /// Shares that sum to 1. One whose concentration is the constant 0 is 0.
    Simplex,
    /// A symmetric, positive definite matrix.
    PositiveDefinite,
    /// Numbers that sum to 0.
    SumToZero,
    /// Whole numbers with a given sum.
    Counts {
        /// The greatest of each. The least is 0.
        most: Expr,
        /// Their sum.
        total: Expr,
    },
    /// This function of the arguments.
    Determined(Array),
}

/// A distribution with its arguments and limits.
#[derive(Clone, Copy, Debug)]
pub struct Law<'a> {
    /// Its family.
    pub distribution: Distribution,
    /// In JAGS's order.
    pub arguments: &'a [Array],
    /// The default is none.
    pub limits: Limits,
}

impl Limits {
    pub(super) fn are_absent(self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }

    fn narrow(self, (least, most): Bounds, is_discrete: bool) -> Bounds {
        let whole = |x: Expr, round: fn(Expr) -> Expr| if is_discrete { round(x) } else { x };
        let lower = self.lower.map_or(least, |lower| least.max(whole(lower, Expr::ceil)));
        let upper = self.upper.map(|upper| whole(upper, Expr::floor));
        (
            lower,
            upper
                .map_or(most, |upper| if most.is(f64::INFINITY) { upper } else { most.min(upper) }),
        )
    }
}

impl Law<'_> {
    pub(super) fn kind(&self) -> &'static Kind {
        &self.distribution.0.kind
    }

    pub(super) fn numbers(&self) -> Vec<Expr> {
        self.arguments.iter().map(Array::first).collect()
    }

    /// The sizes of the outcome, if the arguments have the right number and sizes.
    pub fn dims(&self) -> Outcome<Vec<usize>> {
        let Law { distribution, arguments, limits } = *self;
        distribution.check_arity(arguments.len()).map_err(Halt::Invalid)?;
        let is_truncated = limits.renormalises && !limits.are_absent();
        demand(distribution.can_be_truncated() || !is_truncated, || {
            format!("`{}` cannot be truncated", distribution.name())
        })?;
        match self.kind() {
            Kind::Univariate(one) => {
                for ((name, _), x) in one.scalar.parameters().iter().zip(arguments) {
                    x.expect(x.elements.len() == 1, name, "a scalar")?;
                }
                Ok(Vec::new())
            }
            Kind::General(general) => general.dims(arguments),
            Kind::Observable(observable) => observable.function().dims(arguments),
        }
    }

    /// The values that the outcome may take, within the limits.
    pub fn support(&self) -> Outcome<Support> {
        self.dims()?;
        let whole = match self.kind() {
            Kind::Univariate(one) => {
                let (lower, upper) = one.scalar.bounds(&self.numbers());
                Support::Between(lower, upper)
            }
            Kind::General(general) => (general.support)(self.arguments),
            Kind::Observable(observable) => Support::Determined(
                observable.function().call(&mut Context::default(), self.arguments)?,
            ),
        };
        let Support::Between(least, most) = whole else {
            let name = self.distribution.name();
            return demand(self.limits.are_absent(), || format!("`{name}` cannot have limits"))
                .map(|()| whole);
        };
        let (lower, upper) = self.limits.narrow((least, most), self.distribution.is_discrete());
        Ok(Support::Between(lower, upper))
    }

    /// The bounds that an observed `dinterval` or `dround` puts on its first argument.
    pub fn bounds_of_first(&self, outcome: f64) -> Option<(Expr, Expr)> {
        match (self.kind(), self.arguments) {
            (Kind::Observable(Observable::Interval), [_, cutpoints]) => {
                Some(interval_of(outcome, cutpoints))
            }
            (Kind::Observable(Observable::Round), [_, digits]) => {
                let half = 0.5 * Expr::constant(10.0).pow(-digits.as_scalar()?);
                Some((outcome - half, outcome + half))
            }
            _ => None,
        }
    }

    /// An exact draw within the limits.
    pub fn draw(&self, context: &mut Context) -> Outcome<Array> {
        let (dims, name) = (self.dims()?, self.distribution.name());
        let improper =
            || Halt::Invalid(format!("`{name}` is improper, so it cannot be drawn from"));
        context.conditions_before_call = context.conditions.len();
        let was_term = replace(&mut context.is_term, false);
        let elements = match self.kind() {
            Kind::Univariate(one) if one.scalar.is_proper() => {
                let x = self.numbers();
                one.scalar.check(context, &x).map(|()| {
                    let ends =
                        [self.limits.lower.unwrap_or(LINE.0), self.limits.upper.unwrap_or(LINE.1)];
                    vec![match self.limits.are_absent() {
                        true => context.random(one.sampler, &x),
                        false => context.random(one.limited_sampler, &[&ends, &x[..]].concat()),
                    }]
                })
            }
            Kind::Univariate(_) => Err(improper()),
            _ if !self.limits.are_absent() => {
                Err(Halt::Invalid(format!("`{name}` cannot be drawn within limits")))
            }
            Kind::General(general) => {
                general.draw.ok_or_else(improper).and_then(|draw| draw(context, self.arguments))
            }
            Kind::Observable(observable) => {
                observable.function().call(context, self.arguments).map(|x| x.elements)
            }
        };
        context.is_term = was_term;
        Ok(Array::new(dims, elements?))
    }

    /// A central value within the limits, for a start.
    pub fn typical(&self) -> Outcome<Array> {
        let (dims, support) = (self.dims()?, self.support()?);
        let mut elements = match self.kind() {
            Kind::Univariate(one) => vec![one.scalar.typical(&self.numbers())],
            Kind::General(general) => (general.typical)(&mut Context::default(), self.arguments)?,
            Kind::Observable(_) => Vec::new(),
        };
        match support {
            Support::Determined(value) => return Ok(value),
            Support::Between(lower, upper) if !self.limits.are_absent() => {
                elements.iter_mut().for_each(|x| *x = self.moved_within(*x, (lower, upper)));
            }
            _ => {}
        }
        Ok(Array::new(dims, elements))
    }

    fn moved_within(&self, x: Expr, (lower, upper): Bounds) -> Expr {
        if self.distribution.is_discrete() {
            return x.max(lower).min(upper);
        }
        let one_sided = || match self.distribution.univariate().filter(|one| one.scalar.is_proper())
        {
            Some(one) => Expr::special(
                &one.quantile,
                &[&[0.5.into(), lower, upper], &self.numbers()[..]].concat(),
            ),
            None => lower.is_finite().select(lower + 1.0, upper - 1.0),
        };
        let moved = || branch((upper - lower).is_finite(), || 0.5 * (lower + upper), one_sided);
        branch(x.gt(lower).and(x.lt(upper)), || x, moved)
    }
}
