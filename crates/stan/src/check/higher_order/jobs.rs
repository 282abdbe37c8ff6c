//! Spells out `reduce_sum` and `map_rect` as small functions. They run in sequence, because threads
//! serve chains.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use crate::check::names::Role;
use crate::check::{Checked, Checker};
use crate::ir::{
    Expression, ExpressionKind, Printable, Statement, StatementKind, UserCall, UserFunction,
};
use crate::syntax::ast::{Call, Name};

impl<'a> Checker<'a> {
    /// `size(x) ? f(x, 1, size(x), shared...) : 0`
    pub(super) fn reduce_sum(&mut self, call: &Call<'a>, span: Span) -> Checked {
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
    pub(super) fn map_rect(&mut self, call: &Call<'a>, span: Span) -> Checked {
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
