//! Checks the calls whose first argument is a function: `reduce_sum`, `map_rect` and ODE solvers.
//!
//! Threads serve chains here, so the first two become small functions that run in sequence.

use super::functions::Prototype;
use super::names::{self, Role};
use super::{Checked, Checker};
use crate::ir::{
    Expression, ExpressionKind, Ode, Printable, Statement, StatementKind, UserCall, UserFunction,
};
use crate::source::{Problem, Span};
use crate::syntax::ast::{self, Call, Name};
use crate::types::Type;

/// The levels between a call and the function that it is given, as when `map_rect` halves its jobs.
const CALLBACK_DEPTH: usize = 60;

/// How a solver's arguments are laid out after the times.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Plain,
    Tolerances,
    Adjoint,
    /// Parameters, real data, integer data, and perhaps tolerances.
    Integrate,
}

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
        let layout = match call.name.text {
            "reduce_sum" | "reduce_sum_static" => return self.reduce_sum(call, span).map(Some),
            "map_rect" => return self.map_rect(call, span).map(Some),
            "ode_rk45" | "ode_ckrk" | "ode_adams" | "ode_bdf" => Layout::Plain,
            "ode_rk45_tol" | "ode_ckrk_tol" | "ode_adams_tol" | "ode_bdf_tol" => Layout::Tolerances,
            "ode_adjoint_tol_ctl" => Layout::Adjoint,
            "integrate_ode"
            | "integrate_ode_rk45"
            | "integrate_ode_adams"
            | "integrate_ode_bdf" => Layout::Integrate,
            _ => return Ok(None),
        };
        self.ode(call, layout, span).map(Some)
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

    fn ode(&mut self, call: &Call<'a>, layout: Layout, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let reals = Type::Real.array(1);
        let array_states = layout == Layout::Integrate;
        let state = if array_states { reals.clone() } else { Type::Vector };
        let initial_state = given.take(&state, "the initial state")?;
        let initial_time = given.take(&Type::Real, "the initial time")?;
        let times = given.take(&reals, "the times")?;
        let mut arguments = Vec::new();
        if array_states {
            arguments.push(given.take(&reals, "the parameters")?);
            arguments.push(given.take(&reals, "the real data")?);
            arguments.push(given.take(&Type::Int.array(1), "the integer data")?);
        }
        let controls = self
            .controls(layout, &mut given)?
            .unwrap_or_else(|| default_controls(call.name.text, span));
        if array_states {
            given.finish()?;
        }
        arguments.extend(given.rest);
        let system = self.callback(function, &[&Type::Real, &state], &arguments, &state)?;
        let ode = Ode {
            stiff: layout == Layout::Adjoint || call.name.text.contains("_bdf"),
            function: system.index,
            initial_state,
            initial_time,
            times,
            controls,
            arguments: self.pass(&system, 2, arguments)?,
        };
        Ok(Expression { kind: ExpressionKind::Ode(Box::new(ode)), ty: state.array(1), span })
    }

    fn controls(
        &mut self,
        layout: Layout,
        given: &mut Arguments,
    ) -> Checked<Option<[Expression; 3]>> {
        if layout == Layout::Plain || layout == Layout::Integrate && given.rest.len() == 0 {
            return Ok(None);
        }
        let relative = given.take(&Type::Real, "the relative tolerance")?;
        let absolute = if layout == Layout::Adjoint {
            let each = given.take(&Type::Vector, "the absolute tolerances")?;
            // No backward problem is solved, so its settings are only checked.
            for ty in [Type::Real, Type::Vector, Type::Real, Type::Real] {
                given.take(&ty, "a tolerance of the backward problem")?;
            }
            self.library_call("min", vec![each], relative.span)?
        } else {
            given.take(&Type::Real, "the absolute tolerance")?
        };
        let steps = given.take(&Type::Real, "the limit on steps")?;
        for _ in 0..if layout == Layout::Adjoint { 4 } else { 0 } {
            given.take(&Type::Int, "a setting of the adjoint solver")?;
        }
        let controls = [relative, absolute, steps];
        controls.iter().try_for_each(|control| self.require_data(control))?;
        Ok(Some(controls))
    }

    /// `size(x) ? f(x, 1, size(x), shared...) : 0`
    fn reduce_sum(&mut self, call: &Call<'a>, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let terms = given.next("the array to sum over")?;
        if !matches!(terms.ty, Type::Array(_)) {
            return Err(Problem::new(
                terms.span,
                format!("this must be an array, not `{}`", terms.ty),
            ));
        }
        let grain = given.take(&Type::Int, "the grain size")?;
        let shared: Vec<Expression> = given.rest.collect();
        let partial =
            self.callback(function, &[&terms.ty, &Type::Int, &Type::Int], &shared, &Type::Real)?;
        let mut arguments = vec![terms, grain];
        arguments.extend(self.pass(&partial, 3, shared)?);

        let inside = parameters(&arguments, span);
        let (one, size) = (Expression::int(1, span), self.size_of(&inside[0])?);
        let too_fine =
            self.library_call("logical_lt", vec![inside[1].clone(), one.clone()], span)?;
        let passed = [&[inside[0].clone(), one, size.clone()], &inside[2..]].concat();
        let unnormalised = Role::of(function.text) != Role::Density;
        let whole = UserCall { function: partial.index, arguments: passed, unnormalised };
        let whole = Expression { kind: ExpressionKind::Call(whole), ty: Type::Real, span };
        let sum = size.choose(whole, Expression::real(0.0, span), span)?;
        let checks = vec![fail_if(too_fine, "the grain size of `reduce_sum` must be positive")];
        Ok(self.define(call.name, arguments, checks, sum))
    }

    /// Joins the results of the jobs by halves, so that no result is copied more than log n times.
    fn map_rect(&mut self, call: &Call<'a>, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let [reals, ints] = [Type::Real, Type::Int].map(|scalar| scalar.array(1));
        let arguments = vec![
            given.take(&Type::Vector, "the shared parameters")?,
            given.take(&Type::Vector.array(1), "the parameters of each job")?,
            given.take(&reals.clone().array(1), "the real data of each job")?,
            given.take(&ints.clone().array(1), "the integer data of each job")?,
        ];
        given.finish()?;
        let job = self.callback(
            function,
            &[&Type::Vector, &Type::Vector, &reals, &ints],
            &[],
            &Type::Vector,
        )?;

        let int = |value| Expression::int(value, span);
        let inside = parameters(&arguments, span);
        let [first, last] = [4, 5].map(|slot| Expression::variable(slot, Type::Int, span));
        let jobs = self.functions.len();
        let range = |first: &Expression, last: &Expression| {
            vector_call(jobs, [&inside[..], &[first.clone(), last.clone()]].concat(), span)
        };
        let mut library = |name, arguments| self.library_call(name, arguments, span);
        let total = library("add", vec![first.clone(), last.clone()])?;
        let middle = library("int_divide", vec![total, int(2)])?;
        let next = library("add", vec![middle.clone(), int(1)])?;
        let halves = library("append_row", vec![range(&first, &middle), range(&next, &last)])?;
        let single = [
            inside[0].clone(),
            inside[1].at(&first)?,
            inside[2].at(&first)?,
            inside[3].at(&first)?,
        ];
        let is_single = library("logical_eq", vec![first, last])?;
        let joined = is_single.choose(vector_call(job.index, single.into(), span), halves, span)?;
        let body = vec![StatementKind::Return(Some(joined)).at(span)];
        self.functions.push(UserFunction { name: call.name.text.to_owned(), slots: 6, body });

        let count = self.size_of(&inside[1])?;
        let mut checks = Vec::new();
        for data in &inside[2..] {
            let sizes = vec![count.clone(), self.size_of(data)?];
            let differ = self.library_call("logical_neq", sizes, span)?;
            checks.push(fail_if(
                differ,
                "the arrays of `map_rect` must have one element for each job",
            ));
        }
        let empty = self.library_call("rep_vector", vec![int(0), int(0)], span)?;
        let all = range(&int(1), &count);
        Ok(self.define(call.name, arguments, checks, count.choose(all, empty, span)?))
    }

    /// A call of a new function that runs `body` and returns `result`.
    fn define(
        &mut self,
        name: Name,
        arguments: Vec<Expression>,
        mut body: Vec<Statement>,
        result: Expression,
    ) -> Expression {
        let (function, ty, span) = (self.functions.len(), result.ty.clone(), result.span);
        body.push(StatementKind::Return(Some(result)).at(span));
        self.functions.push(UserFunction {
            name: name.text.to_owned(),
            slots: arguments.len(),
            body,
        });
        let call = UserCall { function, arguments, unnormalised: true };
        Expression { kind: ExpressionKind::Call(call), ty, span }
    }
}

/// The variables under which a function sees these arguments.
fn parameters(arguments: &[Expression], span: Span) -> Vec<Expression> {
    let variable =
        |(slot, one): (usize, &Expression)| Expression::variable(slot, one.ty.clone(), span);
    arguments.iter().enumerate().map(variable).collect()
}

fn vector_call(function: usize, arguments: Vec<Expression>, span: Span) -> Expression {
    let call = UserCall { function, arguments, unnormalised: true };
    Expression { kind: ExpressionKind::Call(call), ty: Type::Vector, span }
}

fn fail_if(condition: Expression, message: &str) -> Statement {
    let span = condition.span;
    let fail = StatementKind::FatalError(vec![Printable::Text(message.to_owned())]).at(span);
    StatementKind::If(condition, vec![fail], Vec::new()).at(span)
}

/// Stan's tolerances and limit on steps, which are tighter for its multistep solvers.
fn default_controls(solver: &str, span: Span) -> [Expression; 3] {
    let is_multistep = solver.ends_with("_bdf") || solver.ends_with("_adams");
    let controls = if is_multistep { [1e-10, 1e-10, 1e8] } else { [1e-6, 1e-6, 1e6] };
    controls.map(|x| Expression { kind: ExpressionKind::Real(x), ty: Type::Real, span })
}
