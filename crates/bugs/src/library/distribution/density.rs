//! What a node adds to the log density, and what the factors are told of it.

use std::mem::replace;

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::factor::{self, Form, Origin};
use mcmc_model::library::branch;
use mcmc_model::library::parts::{LEAST_UPPER_TAIL, Side, Terms, log_diff_exp};
use mcmc_model::span::Span;
use mcmc_model::value::Value;

use super::scalar::{HALF_LINE, LINE, Scalar, describe, require_whole};
use super::{Kind, Law, Limits, Support};
use crate::library::forms::is_between;
use crate::library::{Array, array, demand};

/// What one node adds to the log density.
#[derive(Clone, Copy, Debug)]
pub struct LogDensity {
    /// That of the whole distribution.
    pub density: Expr,
    /// Minus the logarithm of its mass between the limits, if it is truncated.
    pub truncation: Option<Expr>,
}

impl Law<'_> {
    /// The log density at `outcome`, which `origin` describes. Rejects where that is impossible.
    pub fn log_density(
        &self,
        context: &mut Context,
        outcome: &Array,
        origin: Origin,
        span: Span,
    ) -> Outcome<LogDensity> {
        context.conditions_before_call = context.conditions.len();
        let before = context.ledger.is_some().then(|| context.bookmark());
        let manner =
            (replace(&mut context.is_term, true), replace(&mut context.unnormalised, false));
        let terms = self.terms(context, outcome);
        (context.is_term, context.unnormalised) = manner;
        let terms = terms?;
        if !terms.constant.is_finite() {
            return Err(Halt::Reject(self.impossible(outcome, terms.constant)));
        }
        let mut density = terms.total(context.unnormalised);
        // Without the density of a partly observed node, its missing elements would have none. So it
        // is no observation that can be left out.
        let is_whole = !origin.data || outcome.elements.iter().all(|y| y.is_constant());
        if let Some(before) = before.filter(|_| self.is_density() && is_whole) {
            let dropped = if context.unnormalised { terms.constant } else { 0.0 };
            let factor = self.factor(Form::Density, outcome)?;
            density = context.note_distribution(before, factor, (density, dropped), origin, span);
        }
        let Kind::Univariate(one) = self.kind() else {
            return Ok(LogDensity { density, truncation: None });
        };
        if !(outcome.first().is_constant() || one.scalar.is_discrete()) && one.scalar.is_proper() {
            let all = [outcome].into_iter().chain(self.arguments).map(|x| Value::Real(x.first()));
            context.priors.note(one.sampler, &Vec::from_iter(all));
        }
        let renormalises = self.limits.renormalises && one.scalar.is_proper();
        let mass =
            renormalises.then(|| self.within_limits(context, one.scalar, Origin::default(), span));
        Ok(LogDensity { density, truncation: mass.transpose()?.flatten().map(|mass| -mass) })
    }

    /// The logarithm of the mass between the limits, which is the likelihood of a censored outcome.
    pub fn log_mass(&self, context: &mut Context, origin: Origin, span: Span) -> Outcome<Expr> {
        self.dims()?;
        let Kind::Univariate(one) = self.kind() else {
            return Err(Halt::Invalid(format!("`{}` has no tails", self.distribution.name())));
        };
        one.scalar.check(context, &self.numbers())?;
        Ok(self.within_limits(context, one.scalar, origin, span)?.unwrap_or(Expr::ZERO))
    }

    /// Whether it is more to the factors than a formula or a wall.
    fn is_density(&self) -> bool {
        match self.kind() {
            Kind::Univariate(one) => !one.scalar.parameters().is_empty(),
            Kind::General(_) => true,
            Kind::Observable(_) => false,
        }
    }

    /// Checks the parameters and the outcome, and gives the log density before any truncation.
    pub(in crate::library) fn terms(
        &self,
        context: &mut Context,
        outcome: &Array,
    ) -> Outcome<Terms> {
        let dims = self.dims()?;
        if outcome.long_dims() != dims {
            outcome.expect(false, "the outcome", &array::describe(&dims))?;
        }
        match self.kind() {
            Kind::Univariate(one) => {
                let x = self.numbers();
                one.scalar.check(context, &x)?;
                self.require_support(context, outcome)?;
                Ok(one.scalar.terms(context, outcome.first(), &x))
            }
            Kind::General(general) => {
                self.require_support(context, outcome)?;
                (general.density)(context, outcome, self.arguments)
            }
            Kind::Observable(observable) => {
                demand(self.limits.are_absent(), || {
                    "an observed function cannot have limits".into()
                })?;
                observable.require(context, outcome, self.arguments).map(|()| Terms::default())
            }
        }
    }

    fn require_support(&self, context: &mut Context, outcome: &Array) -> Outcome<()> {
        let (lower, upper) = match self.support()? {
            Support::Between(lower, upper) => (lower, upper),
            Support::Counts { most, total } if most != total => (Expr::ZERO, most),
            Support::Counts { .. } => HALF_LINE,
            _ => LINE,
        };
        for (&y, place) in outcome.elements.iter().zip(1..) {
            let holds = if y.as_constant().is_none_or(f64::is_finite) {
                is_between(context, y, (lower, upper))
            } else {
                Expr::ZERO
            };
            let is_whole = !self.distribution.is_discrete()
                || y.as_constant().is_none_or(|y| y.fract() == 0.0);
            if holds.is(0.0) || !is_whole {
                let name = if outcome.elements.len() == 1 {
                    "the outcome".into()
                } else {
                    format!("element {place}")
                };
                context.require(holds, || {
                    format!("{name} is {y}, but must be {}", range(lower, upper))
                })?;
                require_whole(context, &name, y)?;
            }
            context.require(holds, String::new)?;
        }
        Ok(())
    }

    fn impossible(&self, outcome: &Array, log_density: f64) -> String {
        let known = self.distribution.univariate().map(|one| describe(one.scalar, &self.numbers()));
        let value = outcome.as_scalar().map_or(String::new(), |y| format!(", {y},"));
        let fault = match log_density {
            f64::NEG_INFINITY => "is impossible",
            f64::INFINITY => "has an infinite density",
            _ => "has no defined density",
        };
        format!("the outcome{value} {fault}{}", known.unwrap_or_default())
    }

    fn factor(&self, form: Form, outcome: &Array) -> Outcome<factor::Distribution> {
        let (outcome, known) = match self.kind() {
            Kind::Univariate(one) => {
                let scalar = if one.scalar.is_discrete() { Value::Int } else { Value::Real };
                let values =
                    |(name, x): (_, Vec<Expr>)| (name, x.into_iter().map(Value::Real).collect());
                (scalar(outcome.first()), one.scalar.factor(&self.numbers()).map(values))
            }
            Kind::General(general) => {
                let convert = general.factor.map(|(name, convert)| {
                    convert(&mut Context::default(), self.arguments).map(|x| (name, x))
                });
                (general.value(outcome), convert.transpose()?)
            }
            Kind::Observable(_) => (outcome.to_vector(), None),
        };
        let own =
            || (self.distribution.name(), self.arguments.iter().map(Array::to_vector).collect());
        let (family, arguments) = known.unwrap_or_else(own);
        Ok(factor::Distribution { family: family.into(), form, outcome, arguments })
    }

    /// The logarithm of the mass between the limits, if there are any.
    fn within_limits(
        &self,
        context: &mut Context,
        scalar: &dyn Scalar,
        origin: Origin,
        span: Span,
    ) -> Outcome<Option<Expr>> {
        let Limits { lower, upper, .. } = self.limits;
        let before =
            lower.map(|lower| if scalar.is_discrete() { lower.ceil() - 1.0 } else { lower });
        let Some(end) = before.or(upper) else {
            return Ok(None);
        };
        let (x, side) = (self.numbers(), if before.is_some() { Side::Upper } else { Side::Lower });
        let tail = |y: Expr, side: Side| scalar.tail(y, &x, side);
        let log_mass = match before.zip(upper) {
            None => tail(end, side),
            Some((before, upper)) => {
                let is_near = tail(before, Side::Lower).lt(-LEAST_UPPER_TAIL);
                let near = || log_diff_exp(tail(upper, Side::Lower), tail(before, Side::Lower));
                let far = || log_diff_exp(tail(before, Side::Upper), tail(upper, Side::Upper));
                if context.may_assume(|| is_near) { near() } else { branch(is_near, near, far) }
            }
        };
        if log_mass.is_constant() {
            context
                .require(log_mass.is_finite(), || "there is no mass between the limits".into())?;
        } else if context.ledger.is_some() {
            // The factors know a truncation by one tail. What the other limit cuts off follows it.
            let (one, bookmark) = (tail(end, side), context.bookmark());
            let factor =
                self.factor(side.choose(Form::LowerTail, Form::UpperTail), &Array::scalar(end))?;
            let marked = context.note_distribution(bookmark, factor, (one, 0.0), origin, span);
            return Ok(Some(if one == log_mass { marked } else { marked + (log_mass - one) }));
        }
        Ok(Some(log_mass))
    }
}

/// Bounds in words, as far as they are known.
fn range(lower: Expr, upper: Expr) -> String {
    match [lower, upper].map(|end| end.as_constant().is_some_and(f64::is_finite)) {
        [true, true] => format!("from {lower} to {upper}"),
        [true, false] => format!("finite and at least {lower}"),
        [false, true] => format!("finite and at most {upper}"),
        [false, false] => "finite".into(),
    }
}
