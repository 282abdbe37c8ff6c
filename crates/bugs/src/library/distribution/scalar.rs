//! A distribution of one number: a family in JAGS's parameters, and what BUGS needs besides.

use mcmc_graph::{DrawFunction, Expr, Special};
use mcmc_model::context::{Context, Outcome};
use mcmc_model::library::branch;
use mcmc_model::library::parts::{Domain, Family, Side, Terms};
use mcmc_numerics::random::Stream;

use crate::library::forms::is_between;

/// The least and the greatest value.
pub type Bounds = (Expr, Expr);

pub const LINE: Bounds = (Expr::NEG_INFINITY, Expr::INFINITY);
pub const HALF_LINE: Bounds = (Expr::ZERO, Expr::INFINITY);
pub const UNIT: Bounds = (Expr::ZERO, Expr::ONE);

type Conversion<const P: usize> = fn([Expr; P]) -> [Expr; P];
type Inverse<const P: usize> = fn(Expr, [Expr; P], Side) -> Expr;

/// A definition with `P` parameters.
pub struct Definition<const P: usize> {
    /// Its formulas need hold only within the bounds.
    pub family: Family<P>,
    pub bounds: fn([Expr; P]) -> Bounds,
    /// The mean, or something as central.
    pub typical: fn([Expr; P]) -> Expr,
    /// The point with this logarithm of a tail, where there is a formula.
    pub inverse: Option<Inverse<P>>,
    /// The same distribution in the library of `mcmc-model`, whose names factors go by.
    pub factor: Option<(&'static str, Conversion<P>)>,
    pub is_proper: bool,
}

impl<const P: usize> Definition<P> {
    /// The base for a definition.
    pub const BLANK: Self = Definition {
        family: Family::BLANK,
        bounds: |_| LINE,
        typical: |_| Expr::ZERO,
        inverse: None,
        factor: None,
        is_proper: true,
    };
}

/// A [`Definition`] of any number of parameters, which callers have counted.
pub trait Scalar: Sync {
    fn parameters(&self) -> &[(&'static str, Domain)];
    fn is_discrete(&self) -> bool;
    fn is_proper(&self) -> bool;
    /// Rejects where the parameters are not valid.
    fn check(&self, context: &mut Context, x: &[Expr]) -> Outcome<()>;
    fn bounds(&self, x: &[Expr]) -> Bounds;
    fn typical(&self, x: &[Expr]) -> Expr;
    /// The log density within the bounds.
    fn terms(&self, context: &mut Context, y: Expr, x: &[Expr]) -> Terms;
    /// The logarithm of a tail, at any point.
    fn tail(&self, y: Expr, x: &[Expr], side: Side) -> Expr;
    fn inverse(&self, log_tail: Expr, x: &[Expr], side: Side) -> Option<Expr>;
    fn factor(&self, x: &[Expr]) -> Option<(&'static str, Vec<Expr>)>;
    fn draw(&self, stream: &mut Stream, x: &[f64]) -> f64;
}

fn fixed<T: Copy, const P: usize>(x: &[T]) -> [T; P] {
    std::array::from_fn(|place| x[place])
}

impl<const P: usize> Scalar for Definition<P> {
    fn parameters(&self) -> &[(&'static str, Domain)] {
        &self.family.parameters
    }

    fn is_discrete(&self) -> bool {
        self.family.variate.is_discrete()
    }

    fn is_proper(&self) -> bool {
        self.is_proper
    }

    fn check(&self, context: &mut Context, x: &[Expr]) -> Outcome<()> {
        for (&(name, domain), &x) in self.parameters().iter().zip(x) {
            check(context, name, domain, x)?;
        }
        let Some((rule, holds)) = self.family.relation else { return Ok(()) };
        context.require(holds(fixed(x)), || format!("{rule}{}", describe(self, x)))
    }

    fn bounds(&self, x: &[Expr]) -> Bounds {
        (self.bounds)(fixed(x))
    }

    fn typical(&self, x: &[Expr]) -> Expr {
        (self.typical)(fixed(x))
    }

    fn terms(&self, context: &mut Context, y: Expr, x: &[Expr]) -> Terms {
        self.family.terms(context, y, fixed(x))
    }

    fn tail(&self, y: Expr, x: &[Expr], side: Side) -> Expr {
        let (y, (lower, upper)) = (if self.is_discrete() { y.floor() } else { y }, self.bounds(x));
        // An infinite end is worth a test only against a constant.
        let past = |end: Expr, test: fn(Expr, Expr) -> Expr| {
            if end.is_finite().is(0.0) && !y.is_constant() { Expr::ZERO } else { test(y, end) }
        };
        let is_below = past(lower, if self.is_discrete() { Expr::lt } else { Expr::le });
        let inside = || (self.family.tail)(y, fixed(x), side);
        let not_below = || branch(past(upper, Expr::ge), || side.above_support(), inside);
        branch(is_below, || side.below_support(), not_below)
    }

    fn inverse(&self, log_tail: Expr, x: &[Expr], side: Side) -> Option<Expr> {
        self.inverse.map(|inverse| inverse(log_tail, fixed(x), side))
    }

    fn factor(&self, x: &[Expr]) -> Option<(&'static str, Vec<Expr>)> {
        self.factor.map(|(name, convert)| (name, convert(fixed(x)).into()))
    }

    fn draw(&self, stream: &mut Stream, x: &[f64]) -> f64 {
        (self.family.draw)(stream, fixed(x))
    }
}

/// Rejects where the argument `name` is outside its domain.
pub fn check(context: &mut Context, name: &str, domain: Domain, x: Expr) -> Outcome<()> {
    let bounds = match domain {
        _ if x.is_constant() => {
            domain.check(context, name, &x.into())?;
            return if domain.is_discrete() { require_whole(context, name, x) } else { Ok(()) };
        }
        Domain::Unit => UNIT,
        Domain::NonNegative | Domain::Count => HALF_LINE,
        _ => return domain.check(context, name, &x.into()),
    };
    let holds = is_between(context, x, bounds);
    context.require(holds, || format!("{name} is outside its domain"))
}

/// Rejects a constant that is not a whole number. Unknowns are so by their type.
pub fn require_whole(context: &mut Context, name: &str, x: Expr) -> Outcome<()> {
    let holds = x.as_constant().is_none_or(|x| x.fract() == 0.0);
    context.require(holds.into(), || format!("{name} is {x}, but must be a whole number"))
}

/// The parameters that are known, for the end of a message.
pub fn describe(scalar: &dyn Scalar, x: &[Expr]) -> String {
    let known = scalar.parameters().iter().zip(x).filter(|(_, x)| x.is_constant());
    let known: Vec<String> = known.map(|((name, _), x)| format!("{name} is {x}")).collect();
    if known.is_empty() { String::new() } else { format!("; {}", known.join(", ")) }
}

/// A definition, with its functions of plain numbers in the forms that a graph can call.
pub struct Univariate {
    pub scalar: &'static dyn Scalar,
    pub sampler: DrawFunction,
    /// Takes the limits before the parameters.
    pub limited_sampler: DrawFunction,
    /// Takes a probability and the limits before the parameters. It has no slope.
    pub quantile: Special,
}

/// A table of the library. Each line is `name aliases = DEFINITION;`.
macro_rules! univariate {
    ($($($name:literal)+ = $definition:ident;)*) => {
        &[$(super::Entry {
            names: &[$($name),+],
            kind: super::Kind::Univariate(super::Univariate {
                scalar: &$definition,
                sampler: |stream, x| super::scalar::Scalar::draw(&$definition, stream, x),
                limited_sampler: |stream, x| super::quantile::draw(&$definition, stream, x),
                quantile: mcmc_graph::Special {
                    value: |x| super::quantile::within(&$definition, x[0], &x[1..]),
                    partial: |_, _, _| Expr::ZERO,
                },
            }),
        }),*]
    };
}

/// A family of `mcmc-model`, whose parameters `convert` makes from JAGS's.
macro_rules! converted {
    ($family:ident, $convert:expr) => {
        Family {
            variate: $family.variate,
            density: |y, x| ($family.density)(y, $convert(x)),
            tail: |y, x, side| ($family.tail)(y, $convert(x), side),
            draw: |stream, x| {
                ($family.draw)(stream, $convert(x.map(Expr::constant)).map(super::quantile::number))
            },
            ..Family::BLANK
        }
    };
}

pub(super) use {converted, univariate};
