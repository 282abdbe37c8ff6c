//! Spells out `y ~ family(...) T[lower, upper]` as additions to the log density.

use mcmc_compile::source::Problem;
use mcmc_model::factor::Addend;
use mcmc_model::library::USUALLY;
use mcmc_model::library::parts::LEAST_UPPER_TAIL;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::names;
use super::{Checked, Checker};
use crate::ir::{Expression, ExpressionKind, Statement, StatementKind};
use crate::syntax::ast::{self, Call, Name};

/// The parts of a truncated distribution statement, each computed once.
struct Truncated<'t> {
    family: &'t str,
    outcome: &'t Expression,
    parameters: &'t [Expression],
    span: Span,
}

impl<'a> Checker<'a> {
    pub(super) fn tilde(
        &mut self,
        call: &Call<'a>,
        bounds: &[Option<ast::Expression<'a>>; 2],
        span: Span,
        statements: &mut Vec<Statement>,
    ) -> Checked<()> {
        self.require_target("~", span)?;
        let mut arguments = vec![self.expression(&call.arguments[0])?];
        let density = self.density(call.name, &arguments[0].ty)?;
        arguments.extend(self.expressions(&call.arguments[1..])?);
        if bounds.iter().all(Option::is_none) {
            statements.push(
                StatementKind::Increment(self.apply(&density, arguments, span)?, Addend::Term)
                    .at(span),
            );
            return Ok(());
        }
        arguments = arguments.into_iter().map(|one| self.frame.keep(one, statements)).collect();
        let term = self.apply(&density, arguments.clone(), span)?;
        statements.push(StatementKind::Increment(term, Addend::Term).at(span));

        let (outcome, parameters) = (&arguments[0], &arguments[1..]);
        let truncated = Truncated { family: call.name.text, outcome, parameters, span };
        let is_discrete =
            density.ends_with("_lupmf") || density.ends_with("_log") && outcome.ty.is_integral();
        let ty = if is_discrete { Type::Int } else { Type::Real };
        let mut ends = [None, None];
        let tests = [("logical_lt", "min"), ("logical_gt", "max")];
        for ((bound, end), (beyond, extreme)) in bounds.iter().zip(&mut ends).zip(tests) {
            let Some(bound) = bound else { continue };
            let bound = self.expect(bound, &ty, "a bound of this truncation")?;
            let bound = self.frame.keep(bound, statements);
            statements.push(self.exclude(&truncated, beyond, extreme, &bound)?.at(span));
            *end = Some(bound);
        }
        if is_discrete && let Some(lower) = ends[0].take() {
            // The lower bound itself keeps its mass.
            ends[0] =
                Some(self.library_call("subtract", vec![lower, Expression::int(1, span)], span)?);
        }
        statements.push(self.renormalise(&truncated, &ends)?.at(span));
        Ok(())
    }

    /// The name of the function that `~ family` calls.
    fn density(&mut self, family: Name, outcome: &Type) -> Checked<String> {
        let Name { text, span } = family;
        let suffixes = if outcome.is_integral() { ["lupmf", "lupdf"] } else { ["lupdf", "lupmf"] };
        let mut candidates = suffixes.iter().map(|suffix| format!("{text}_{suffix}"));
        if let Some(name) = candidates.find(|name| self.is_function(&names::definition(name))) {
            return Ok(name);
        }
        let old = format!("{text}_log");
        if self.prototypes.contains_key(old.as_str()) {
            self.old_syntax.record(span, "old names of functions");
            return Ok(old);
        }
        Err(names::unsupported(text, span).unwrap_or_else(|| {
            let problem = Problem::new(span, format!("there is no distribution `{text}`"));
            match family_of(&names::definition(text)) {
                Some(family) => problem.with_help(format!("after `~`, write `{family}`")),
                None => names::suggest(problem, text, self.function_names().filter_map(family_of)),
            }
        }))
    }

    /// `target += beyond(extreme(outcome), bound) ? negative_infinity() : 0`
    fn exclude(
        &mut self,
        &Truncated { outcome, span, .. }: &Truncated,
        beyond: &str,
        extreme: &str,
        bound: &Expression,
    ) -> Checked<StatementKind> {
        let outside = if outcome.ty.is_scalar() {
            self.library_call(beyond, vec![outcome.clone(), bound.clone()], span)?
        } else if outcome.ty.rank() == 1 {
            let extreme = self.library_call(extreme, vec![outcome.clone()], span)?;
            let outside = self.library_call(beyond, vec![extreme, bound.clone()], span)?;
            // An empty array of ints has no extreme.
            let kind = ExpressionKind::And(Box::new([self.size_of(outcome)?, outside]));
            Expression { kind, ty: Type::Int, span }
        } else {
            return Err(Problem::new(span, format!("`{}` cannot be truncated", outcome.ty)));
        };
        let [impossible, possible] = [f64::NEG_INFINITY, 0.0].map(|x| Expression::real(x, span));
        outside.choose(impossible, possible, span).map(truncation)
    }

    /// Divides by the mass above `ends[0]` and up to `ends[1]`, once for each observation.
    fn renormalise(
        &mut self,
        truncated: &Truncated,
        ends: &[Option<Expression>; 2],
    ) -> Checked<StatementKind> {
        let &Truncated { family, outcome, parameters, span } = truncated;
        let container = parameters.iter().find(|parameter| !parameter.ty.is_scalar());
        // The vector in a user's density of one outcome is a parameter, not many observations.
        let is_own = ["lpdf", "lpmf", "log"]
            .iter()
            .any(|suffix| self.prototypes.contains_key(format!("{family}_{suffix}").as_str()));
        let is_single = is_own && outcome.ty.is_scalar();
        if let (Some(container), [Some(_), Some(_)], false) = (container, ends, is_single) {
            // A vectorised `_lcdf` is a sum, and the difference is needed term by term.
            return self.each_index(container, |checker, index| {
                let element = |one: &Expression| {
                    if one.ty.is_scalar() { Ok(one.clone()) } else { one.at(index) }
                };
                let parameters: Vec<_> = parameters.iter().map(element).collect::<Checked<_>>()?;
                let term = checker
                    .correction(&Truncated { parameters: &parameters, ..*truncated }, ends)?;
                Ok(vec![truncation(term).at(span)])
            });
        }
        let mut term = self.correction(truncated, ends)?;
        if container.is_none() && !outcome.ty.is_scalar() {
            let count = self.size_of(outcome)?;
            term = self.library_call("multiply", vec![count, term], span)?;
        }
        Ok(truncation(term))
    }

    /// Minus the log of the mass between the ends.
    fn correction(&mut self, truncated: &Truncated, ends: &[Option<Expression>; 2]) -> Checked {
        let log_mass = match ends {
            [Some(lower), Some(upper)] => self.mass_between(truncated, lower, upper)?,
            [Some(lower), None] => self.cumulative(truncated, "ccdf", lower)?,
            [None, Some(upper)] => self.cumulative(truncated, "cdf", upper)?,
            [None, None] => unreachable!("a truncation has a bound"),
        };
        self.library_call("minus", vec![log_mass], truncated.span)
    }

    /// The log of the mass, from the lower tails unless both bounds are far out in the upper one.
    fn mass_between(
        &mut self,
        truncated: &Truncated,
        lower: &Expression,
        upper: &Expression,
    ) -> Checked {
        let span = truncated.span;
        let mut difference = |tail: &str, more: &Expression, less: &Expression| {
            let tails = [more, less].map(|end| self.cumulative(truncated, tail, end));
            self.library_call("log_diff_exp", tails.into_iter().collect::<Checked<_>>()?, span)
        };
        let usual = difference("cdf", upper, lower)?;
        let Ok(far) = difference("ccdf", lower, upper) else { return Ok(usual) };
        let compared = vec![
            self.cumulative(truncated, "cdf", lower)?,
            Expression::real(-LEAST_UPPER_TAIL, span),
        ];
        let arguments = vec![self.library_call("logical_lt", compared, span)?];
        let kind = ExpressionKind::Library { function: USUALLY, arguments, unnormalised: false };
        Expression { kind, ty: Type::Int, span }.choose(usual, far, span)
    }

    fn cumulative(&mut self, truncated: &Truncated, tail: &str, end: &Expression) -> Checked {
        let &Truncated { family, parameters, span, .. } = truncated;
        let names = [format!("{family}_l{tail}"), format!("{family}_{tail}_log")];
        let Some(name) = names.iter().find(|name| self.is_function(name)) else {
            let message = format!("this truncation needs `{}`, which does not exist", names[0]);
            return Err(Problem::new(span, message));
        };
        self.apply(name, std::iter::once(end).chain(parameters).cloned().collect(), span)
    }
}

fn truncation(term: Expression) -> StatementKind {
    StatementKind::Increment(term, Addend::Truncation)
}

fn family_of(density: &str) -> Option<&str> {
    density.strip_suffix("_lpdf").or_else(|| density.strip_suffix("_lpmf"))
}
