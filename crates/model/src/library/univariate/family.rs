//! A family of distributions, stated for scalars, and the vectorised functions that follow from it.

use mcmc_graph::{DrawFunction, Expr};
use mcmc_numerics::random::Stream;

use super::domain::Domain;
use super::rows::{self, at, length, shared_length};
use super::side::Side;
use super::terms::{Terms, terms};
use crate::context::{Context, Outcome};
use crate::library::scalar::formulas::branch;
use crate::library::scalar::require_int;
use crate::value::Value;

pub const VARIATE: &str = "the outcome";

/// A condition between arguments, with what to say when it fails.
type Rule<F> = Option<(&'static str, F)>;

pub struct Concentrated<const P: usize> {
    /// Whether a Gibbs sampler can find exact draws from the plain formula.
    pub is_conjugate: bool,
    pub shape: fn([Expr; P]) -> Expr,
    pub density: fn(Expr, [Expr; P]) -> Expr,
}

/// A family with `P` parameters.
pub struct Family<const P: usize> {
    /// The values of the outcome.
    pub variate: Domain,
    /// The name and the values of each parameter.
    pub parameters: [(&'static str, Domain); P],
    /// What must hold among the parameters.
    pub relation: Rule<fn([Expr; P]) -> Expr>,
    /// What the density demands of the variate, given the parameters.
    pub support: Rule<fn(Expr, [Expr; P]) -> Expr>,
    /// The log density or mass.
    pub density: fn(Expr, [Expr; P]) -> Terms,
    /// What replaces it at a large shape, if it then cancels.
    pub concentrated: Option<Concentrated<P>>,
    /// The logarithm of a tail probability.
    pub tail: fn(Expr, [Expr; P], Side) -> Expr,
    /// A draw. It must return for any parameters, valid or not.
    pub draw: fn(&mut Stream, [f64; P]) -> f64,
}

impl<const P: usize> Family<P> {
    /// No rules, and no forms: the base for a definition.
    pub const BLANK: Self = Family {
        variate: Domain::Real,
        parameters: [("", Domain::Real); P],
        relation: None,
        support: None,
        density: |_, _| terms(Expr::NAN),
        concentrated: None,
        tail: |_, _, _| Expr::NAN,
        draw: |_, _| f64::NAN,
    };

    /// `_lpdf` or `_lpmf`.
    pub fn log_density(&self, context: &mut Context, arguments: &[Value]) -> Outcome {
        let (variate, parameters) = (&arguments[0], &arguments[1..]);
        let rows = self.rows(length(variate), parameters)?;
        self.variate.check(context, VARIATE, variate)?;
        self.check(context, parameters, |domain| domain)?;
        let sum = rows::sum(rows, |row| {
            let (y, parameters) = (at(variate, row), self.row(context, parameters, row)?);
            if let Some((rule, holds)) = self.support {
                context.require(holds(y, parameters), || {
                    format!("{VARIATE} is {y}, but {rule}; {}", self.describe(parameters))
                })?;
            }
            let term = self.terms(context, y, parameters);
            self.note(context, term, y, parameters);
            Ok(term)
        })?;
        // Stan skips a statement on data alone, also if the data are impossible under it.
        let is_data = |x: &Value| x.scalars().iter().all(|x| x.is_constant());
        if context.unnormalised && sum.varying.is_constant() && arguments.iter().all(is_data) {
            return Ok(Expr::ZERO.into());
        }
        Ok(sum.total(context.unnormalised).into())
    }

    /// The log density at arguments that have been checked, by the formula that suits them.
    #[inline]
    pub fn terms(&self, context: &mut Context, y: Expr, parameters: [Expr; P]) -> Terms {
        let plain = (self.density)(y, parameters);
        let whole = self.concentrated.as_ref().and_then(|large| {
            let careful = || (large.density)(y, parameters);
            let shape = (large.shape)(parameters);
            context.at_any_shape(shape, large.is_conjugate, || plain.total(false), careful)
        });
        whole.map_or(plain, terms)
    }

    /// `_lcdf` or `_lccdf`.
    pub fn log_tail(&self, context: &mut Context, arguments: &[Value], side: Side) -> Outcome {
        let (variate, parameters) = (&arguments[0], &arguments[1..]);
        let rows = self.rows(length(variate), parameters)?;
        self.variate.of_tails().check(context, VARIATE, variate)?;
        self.check(context, parameters, Domain::explicit)?;
        let sum = rows::sum(rows, |row| {
            let (y, parameters) = (at(variate, row), self.row(context, parameters, row)?);
            // The ends of the support are common as bounds, and the formulas have no slope there.
            let term = terms(if y.is(f64::INFINITY) {
                side.above_support()
            } else {
                let inside = || (self.tail)(y, parameters, side);
                branch(self.variate.starts_above(y), || side.below_support(), inside)
            });
            self.note(context, term, y, parameters);
            Ok(term)
        })?;
        Ok(sum.total(false).into())
    }

    /// `_rng`, where `sampler` calls [`Family::draw`].
    pub fn random(
        &self,
        context: &mut Context,
        parameters: &[Value],
        sampler: DrawFunction,
    ) -> Outcome {
        let rows = self.rows(None, parameters)?;
        self.check(context, parameters, Domain::explicit)?;
        let draw = |row| {
            let parameters = self.row(context, parameters, row)?;
            Ok(context.random(sampler, &parameters))
        };
        let draws: Vec<Expr> = (0..rows.unwrap_or(1)).map(draw).collect::<Outcome<_>>()?;
        if matches!(self.variate, Domain::Count | Domain::Rank) {
            draws.iter().try_for_each(|&count| require_int(context, count))?;
        }
        let scalar = if self.variate.is_discrete() { Value::Int } else { Value::Real };
        Ok(if rows.is_some() {
            Value::array(draws.into_iter().map(scalar))
        } else {
            scalar(draws[0])
        })
    }

    fn rows(&self, variates: Option<usize>, parameters: &[Value]) -> Outcome<Option<usize>> {
        let named = self.parameters.iter().zip(parameters).map(|(&(name, _), x)| (name, length(x)));
        shared_length([(VARIATE, variates)].into_iter().chain(named))
    }

    fn check(
        &self,
        context: &mut Context,
        parameters: &[Value],
        adjust: impl Fn(Domain) -> Domain,
    ) -> Outcome<()> {
        let mut pairs = self.parameters.iter().zip(parameters);
        pairs.try_for_each(|(&(name, domain), value)| adjust(domain).check(context, name, value))
    }

    #[inline]
    fn row(&self, context: &mut Context, parameters: &[Value], row: usize) -> Outcome<[Expr; P]> {
        let parameters = std::array::from_fn(|place| at(&parameters[place], row));
        if let Some((rule, holds)) = self.relation {
            context
                .require(holds(parameters), || format!("{rule}; {}", self.describe(parameters)))?;
        }
        Ok(parameters)
    }

    #[inline]
    fn note(&self, context: &mut Context, term: Terms, y: Expr, parameters: [Expr; P]) {
        context.note_row((term.varying, term.constant), || {
            let outcome = if self.variate.is_discrete() { Value::Int(y) } else { Value::Real(y) };
            [outcome].into_iter().chain(parameters.map(Value::Real)).collect()
        });
    }

    fn describe(&self, parameters: [Expr; P]) -> String {
        let known = self.parameters.iter().zip(parameters).filter(|(_, x)| x.is_constant());
        known.map(|((name, _), x)| format!("{name} is {x}")).collect::<Vec<_>>().join(", ")
    }
}

/// A table of the library. Each line is `name(variate | parameters) = FAMILY: forms;`.
macro_rules! families {
    ($($name:ident $types:tt = $family:ident: $($form:ident)+;)*) => {
        &[$($(families!(@entry $name $types $family $form),)+)*]
    };
    (@entry $name:ident ($variate:ident $(| $($types:tt)*)?) $family:ident rng) => {
        $crate::library::builtin(
            concat!(stringify!($name), "_rng"),
            concat!("(", $(stringify!($($types)*),)? ") -> draws ", families!(@scalar $variate)),
            |context, parameters| $family.random(context, parameters, families!(@sampler $family)),
        )
    };
    (@entry $name:ident ($variate:ident $(| $($types:tt)*)?) $family:ident $form:ident) => {
        $crate::library::builtin(
            concat!(stringify!($name), "_", stringify!($form)),
            concat!("(", stringify!($variate), $(", ", stringify!($($types)*),)? ") -> real"),
            families!(@body $family $form),
        )
    };
    (@sampler $family:ident) => {
        |stream, parameters| ($family.draw)(stream, std::array::from_fn(|place| parameters[place]))
    };
    (@body $family:ident lpdf) => {
        |context, x| {
            let log_density = $family.log_density(context, x)?;
            context.priors.note(families!(@sampler $family), x);
            Ok(log_density)
        }
    };
    (@body $family:ident lpmf) => { |context, x| $family.log_density(context, x) };
    (@body $family:ident lcdf) => { |context, x| $family.log_tail(context, x, Side::Lower) };
    (@body $family:ident lccdf) => { |context, x| $family.log_tail(context, x, Side::Upper) };
    (@body $family:ident cdf) => {
        |context, x| Ok($family.log_tail(context, x, Side::Lower)?.scalar().exp().into())
    };
    (@scalar reals) => { "real" };
    (@scalar ints) => { "int" };
}

pub(super) use families;
