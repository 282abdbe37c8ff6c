//! Checks the calls whose first argument is a function: `reduce_sum`, `map_rect` and the solvers.

mod equations;
mod jobs;
mod ode;

use mcmc_compile::source::Problem;
use mcmc_model::quadrature::Rule;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::functions::Prototype;
use super::names::{self, Role};
use super::{Checked, Checker};
use crate::ir::Expression;
use crate::syntax::ast::{self, Call, Name};
use ode::Convention;

/// The levels between a call and the function that it is given, as when `map_rect` halves its jobs.
const CALLBACK_DEPTH: usize = 60;

/// The arguments of a call that have not been taken yet.
struct Arguments<'a> {
    rest: std::vec::IntoIter<Expression>,
    callee: Name<'a>,
}

impl Arguments<'_> {
    fn next(&mut self, what: &str) -> Checked {
        let Name { text, span } = self.callee;
        self.rest
            .next()
            .ok_or_else(|| Problem::new(span, format!("this call of `{text}` lacks {what}")))
    }

    fn take(&mut self, ty: &Type, what: &str) -> Checked {
        self.next(what)?.converted(ty, what)
    }

    /// The parameters, real data and integer data that the old solvers pass on.
    fn take_packed(&mut self, parameters: &Type) -> Checked<Vec<Expression>> {
        Ok(vec![
            self.take(parameters, "the parameters")?,
            self.take(&Type::Real.array(1), "the real data")?,
            self.take(&Type::Int.array(1), "the integer data")?,
        ])
    }

    /// Whether tolerances come next. An old solver may end with them.
    fn has_controls(&self, is_old: bool) -> bool {
        self.callee.text.ends_with("_tol") || is_old && self.rest.len() > 0
    }

    /// The rest, of which an old solver has none.
    fn further(mut self, is_old: bool) -> Checked<Vec<Expression>> {
        if is_old {
            self.finish()?;
        }
        Ok(self.rest.collect())
    }

    fn finish(&mut self) -> Checked<()> {
        let Some(extra) = self.rest.next() else { return Ok(()) };
        Err(Problem::new(extra.span, format!("too many arguments for `{}`", self.callee.text)))
    }
}

impl<'a> Checker<'a> {
    /// `None` if `call` is of none of these functions.
    pub(super) fn higher_order(
        &mut self,
        call: &Call<'a>,
        span: Span,
    ) -> Checked<Option<Expression>> {
        match call.name.text {
            "reduce_sum" | "reduce_sum_static" => self.reduce_sum(call, span).map(Some),
            "map_rect" => self.map_rect(call, span).map(Some),
            "solve_newton"
            | "solve_newton_tol"
            | "solve_powell"
            | "solve_powell_tol"
            | "algebra_solver"
            | "algebra_solver_newton" => self.root(call, span).map(Some),
            "dae" | "dae_tol" => self.dae(call, span).map(Some),
            "integrate_1d"
            | "integrate_1d_double_exponential"
            | "integrate_1d_double_exponential_tol" => {
                self.integral(call, Rule::DoubleExponential, span).map(Some)
            }
            "integrate_1d_gauss_kronrod" | "integrate_1d_gauss_kronrod_tol" => {
                self.integral(call, Rule::GaussKronrod, span).map(Some)
            }
            name => {
                Convention::of(name).map(|convention| self.ode(call, convention, span)).transpose()
            }
        }
    }

    /// The name of the function that is passed, and the other arguments.
    fn split(&mut self, call: &Call<'a>) -> Checked<(Name<'a>, Arguments<'a>)> {
        let callee = call.name;
        let first = call.arguments.first();
        let span = first.map_or(callee.span, |first| first.span);
        let message =
            format!("the first argument of `{}` must name one of your functions", callee.text);
        let Some(&ast::ExpressionKind::Variable(text)) = first.map(|first| &*first.kind) else {
            return Err(Problem::new(span, message));
        };
        if !self.prototypes.contains_key(names::definition(text).as_str()) {
            return Err(names::suggest(
                Problem::new(span, message),
                text,
                self.prototypes.keys().copied(),
            ));
        }
        if matches!(Role::of(text), Role::Rng | Role::Lp) {
            let message = format!("`{}` cannot take an `_rng` or `_lp` function", callee.text);
            return Err(Problem::new(span, message));
        }
        self.check_place(Name { text, span })?;
        let rest = self.expressions(&call.arguments[1..])?.into_iter();
        Ok((Name { text, span }, Arguments { rest, callee }))
    }

    /// The index of a solver's [callback](Self::callback), and `further` as it takes them.
    fn bind(
        &mut self,
        function: Name,
        leading: &[&Type],
        further: Vec<Expression>,
        result: &Type,
    ) -> Checked<(usize, Vec<Expression>)> {
        let found = self.callback(function, leading, &further, result)?;
        Ok((found.index, self.pass(&found, leading.len(), further)?))
    }

    /// The overload of `function` that takes `leading` and then `further`, and returns `result`.
    fn callback(
        &mut self,
        function: Name,
        leading: &[&Type],
        further: &[Expression],
        result: &Type,
    ) -> Checked<Prototype> {
        let types: Vec<&Type> =
            leading.iter().copied().chain(further.iter().map(|one| &one.ty)).collect();
        if let Some((found, _)) =
            self.user_overload(&names::definition(function.text), &types, function.span)?
            && found.result.as_ref() == Some(result)
            && found.parameters.iter().zip(leading).all(|((ty, _), &wanted)| ty == wanted)
        {
            self.reach(self.depth_of(&found).saturating_add(CALLBACK_DEPTH));
            return Ok(found);
        }
        let types: Vec<String> = types.iter().map(ToString::to_string).collect();
        let message =
            format!("`{}` must take ({}) and return `{result}`", function.text, types.join(", "));
        Err(Problem::new(function.span, message))
    }
}

fn constants<const N: usize>(values: [f64; N], span: Span) -> [Expression; N] {
    values.map(|x| Expression::real(x, span))
}
