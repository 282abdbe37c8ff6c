//! Expressions.

use mcmc_graph::Expr;
use mcmc_model::context::{Halt, check_size};
use mcmc_model::library::Function;
use mcmc_model::span::{Located, Span};
use mcmc_model::types::Type;
use mcmc_model::value::{Matrix, Value};

use super::indexing::{self, Selector, blend};
use super::{ELEMENTS_IN_A_STEP, Interpreter};
use crate::ir::{Access, Expression, ExpressionKind, Index, UserCall};

/// Operands with fewer scalars cannot fill memory, however deep they nest.
const LARGE: usize = 1000;

/// What becomes of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Value,
    /// It goes straight into the log density.
    Term,
    /// The same, and it may be off by a constant.
    LooseTerm,
}

/// The functions whose work does not grow with their arguments.
const ONLY_LOOK_UP: [&str; 14] = [
    "size",
    "rows",
    "cols",
    "num_elements",
    "dims",
    "segment",
    "head",
    "tail",
    "row",
    "col",
    "block",
    "sub_row",
    "sub_col",
    "diagonal",
];

/// The functions through which a constant in an argument is only a constant in the result.
const ADDITIVE: [&str; 4] = ["add", "subtract", "minus", "plus"];

impl Interpreter<'_> {
    /// The commonest expressions should not pay for the large frame of the others.
    #[inline]
    pub fn evaluate(&mut self, expression: &Expression) -> Located {
        match &expression.kind {
            ExpressionKind::Variable(slot) => Ok(self.get(*slot).clone()),
            ExpressionKind::Part(whole, access) => self.part(whole, access, expression.span),
            ExpressionKind::Library { function, arguments, .. } => {
                self.library_call(*function, arguments, Use::Value, expression)
            }
            _ => self.evaluate_any(expression),
        }
    }

    /// As [`Self::evaluate`]. Only a term of the log density may lose its constants: in a mixture,
    /// say, they weigh one component against another.
    pub(super) fn evaluate_as(&mut self, expression: &Expression, purpose: Use) -> Located {
        let span = expression.span;
        match &expression.kind {
            _ if purpose == Use::Value => self.evaluate(expression),
            ExpressionKind::Library { function, arguments, .. } => {
                self.library_call(*function, arguments, purpose, expression)
            }
            ExpressionKind::Call(call) => {
                self.user_call(call, purpose, span)?.ok_or_else(|| rejected(span))
            }
            ExpressionKind::Conditional(parts) => self.conditional(parts, purpose, span),
            _ => self.evaluate(expression),
        }
    }

    #[inline(never)]
    fn evaluate_any(&mut self, expression: &Expression) -> Located {
        let span = expression.span;
        Ok(match &expression.kind {
            ExpressionKind::Int(value) => Value::Int(f64::from(*value).into()),
            ExpressionKind::Real(value) => Value::Real((*value).into()),
            ExpressionKind::Variable(_)
            | ExpressionKind::Part(..)
            | ExpressionKind::Library { .. } => self.evaluate(expression)?,
            ExpressionKind::Promote(inner) => promote(&self.evaluate(inner)?, &expression.ty),
            ExpressionKind::Call(call) => {
                self.user_call(call, Use::Value, span)?.ok_or_else(|| rejected(span))?
            }
            ExpressionKind::And(sides) => self.short_circuit(sides, false)?,
            ExpressionKind::Or(sides) => self.short_circuit(sides, true)?,
            ExpressionKind::Conditional(parts) => self.conditional(parts, Use::Value, span)?,
            ExpressionKind::Array(items) => Value::array(self.items_of_one_size(items, span)?),
            ExpressionKind::Row(items) => {
                row(&self.items_of_one_size(items, span)?, &expression.ty)
            }
            ExpressionKind::Tuple(members) => {
                let tuple = Value::tuple(self.evaluate_all(members)?);
                check_size(&[tuple.count()]).map_err(|halt| halt.at(span))?;
                tuple
            }
            ExpressionKind::Target => {
                let total = Expr::sum(self.context.terms.drain(..));
                self.context.terms.push(total);
                Value::Real(total)
            }
            ExpressionKind::Solve(solve) => self.solve(solve, span)?,
        })
    }

    pub fn evaluate_all(&mut self, expressions: &[Expression]) -> Located<Vec<Value>> {
        let held = self.frame.held;
        let evaluate = |expression: &Expression| {
            let value = self.evaluate(expression)?;
            self.hold(value.unshared_count(), expression.span).map(|()| value)
        };
        let values = expressions.iter().map(evaluate).collect();
        self.frame.held = held;
        values
    }

    fn items_of_one_size(&mut self, items: &[Expression], span: Span) -> Located<Vec<Value>> {
        let items = self.evaluate_all(items)?;
        let each = items.first().map_or(0, Value::count);
        check_size(&[items.len(), each]).map_err(|halt| halt.at(span))?;
        if !items.iter().all(|item| item.same_sizes(&items[0])) {
            return Err(Halt::Invalid("the elements differ in size".into()).at(span));
        }
        Ok(items)
    }

    fn library_call(
        &mut self,
        function: Function,
        arguments: &[Expression],
        purpose: Use,
        call: &Expression,
    ) -> Located {
        if let [argument] = arguments
            && let Some(total) = self.running_sum(function.name(), argument, call.span)?
        {
            return Ok(total);
        }
        let (start, held, mut work) = (self.arguments.len(), self.frame.held, 0);
        let passes_on = purpose != Use::Value && ADDITIVE.contains(&function.name());
        for argument in arguments {
            let value = match passes_on {
                true => self.evaluate_as(argument, purpose)?,
                false => self.evaluate(argument)?,
            };
            work += value.count();
            if work >= LARGE {
                self.hold(value.unshared_count(), argument.span)?;
            }
            self.arguments.push(value);
        }
        self.frame.held = held;
        let origin = self.context.ledger.is_some().then(|| self.origin(arguments.first()));
        let context = &mut self.context;
        context.result_type.clone_from(&call.ty);
        // Under a mask, a constant is still a difference between the lanes that add it and the rest.
        context.unnormalised = purpose == Use::LooseTerm
            && matches!(call.kind, ExpressionKind::Library { unnormalised: true, .. })
            && context.running.is(1.0);
        context.is_term = purpose != Use::Value;
        context.conditions_before_call = context.conditions.len();
        let result = match origin {
            None => function.call(context, &self.arguments[start..]),
            Some(origin) => {
                context.call_noted(function, &self.arguments[start..], origin, call.span)
            }
        };
        context.is_term = false;
        self.arguments.truncate(start);
        let result = result.map_err(|halt| halt.concerning(function.name()).at(call.span))?;
        if work >= ELEMENTS_IN_A_STEP && !ONLY_LOOK_UP.contains(&function.name()) {
            self.count_work(work / ELEMENTS_IN_A_STEP, call.span)?;
        }
        self.count_elements(&result, call.span)?;
        Ok(result)
    }

    #[inline]
    pub(super) fn count_elements(&mut self, value: &Value, span: Span) -> Located<()> {
        self.count_work(value.count() / ELEMENTS_IN_A_STEP, span)
    }

    pub(super) fn user_call(
        &mut self,
        call: &UserCall,
        purpose: Use,
        span: Span,
    ) -> Located<Option<Value>> {
        let arguments = self.evaluate_all(&call.arguments)?;
        let (held, outer) = (self.frame.held, self.result_use);
        self.hold(arguments.iter().map(Value::unshared_count).sum(), span)?;
        self.result_use = if call.unnormalised { purpose } else { purpose.min(Use::Term) };
        let result = match self.context.ledger {
            None => self.call(call.function, arguments, span),
            Some(_) => self.noted_call(call, arguments, span),
        };
        (self.frame.held, self.result_use) = (held, outer);
        result
    }

    #[cold]
    fn noted_call(
        &mut self,
        call: &UserCall,
        arguments: Vec<Value>,
        span: Span,
    ) -> Located<Option<Value>> {
        let (before, origin) = (self.context.bookmark(), self.origin(call.arguments.first()));
        let result = self.call(call.function, arguments.iter().cloned(), span)?;
        let called = (&*self.program.functions[call.function].name, arguments);
        Ok(result.map(|result| self.context.note_user_call(before, called, result, origin, span)))
    }

    /// `||` if a true left side settles it, otherwise `&&`.
    fn short_circuit(&mut self, [left, right]: &[Expression; 2], settled_by: bool) -> Located {
        let left = self.truth(left)?;
        let open = if settled_by { left.is_zero() } else { left };
        if open.is(0.0) {
            return Ok(Value::Int(left));
        }
        let right = self.masked(open, |this| this.truth(right))?.unwrap_or(Expr::ZERO);
        Ok(Value::Int(if settled_by { left.or(right) } else { left.and(right) }))
    }

    fn conditional(
        &mut self,
        [condition, yes, no]: &[Expression; 3],
        purpose: Use,
        span: Span,
    ) -> Located {
        let test = self.truth(condition)?;
        if test.is_constant() {
            return self.evaluate_as(if test.is(0.0) { no } else { yes }, purpose);
        }
        let yes = self.masked(test, |this| this.evaluate_as(yes, purpose))?;
        match (yes, self.masked(test.is_zero(), |this| this.evaluate_as(no, purpose))?) {
            (Some(yes), Some(no)) if yes.same_sizes(&no) => Ok(blend(test, yes, &no)),
            (Some(_), Some(_)) => Err(Halt::NeedsValues.at(span)),
            (yes, no) => yes.or(no).ok_or_else(|| rejected(span)),
        }
    }

    fn part(&mut self, whole: &Expression, access: &Access, span: Span) -> Located {
        if let Some(element) = self.plain_element(whole, access) {
            return Ok(element);
        }
        let start = self.selectors.len();
        let computed;
        let value = if let ExpressionKind::Variable(slot) = whole.kind {
            self.push_selectors(access)?;
            &self.locals[self.frame.base + slot].value
        } else {
            computed = self.evaluate(whole)?;
            self.push_selectors(access)?;
            &computed
        };
        let part = indexing::read(&mut self.context, value, &self.selectors[start..]);
        let is_copy = !self.selectors[start..].iter().all(Selector::is_single);
        self.selectors.truncate(start);
        let path = std::slice::from_ref(access);
        let part = part.map_err(|halt| self.judge_indices(halt, path).at(span))?;
        if is_copy {
            self.count_elements(&part, span)?;
        }
        Ok(part)
    }

    /// The likes of `y[n]` and `a[group[n]]`, of which loops over data mostly consist, if the
    /// indices are constant and in range.
    fn plain_element(&mut self, whole: &Expression, access: &Access) -> Option<Value> {
        let (ExpressionKind::Variable(slot), Access::Index(indices)) = (&whole.kind, access) else {
            return None;
        };
        let [Index::Single(index)] = &indices[..] else { return None };
        let index = match &index.kind {
            ExpressionKind::Variable(slot) => self.get(*slot).scalar(),
            ExpressionKind::Part(whole, access) => self.plain_element(whole, access)?.scalar(),
            _ => return None,
        };
        let place = (index.as_constant()? as usize).checked_sub(1)?;
        match &self.locals[self.frame.base + slot].value {
            Value::Array(items) => items.get(place).cloned(),
            Value::Vector(elements) => elements.get(place).copied().map(Value::Real),
            Value::Matrix(matrix) if place < matrix.rows => {
                self.context.matrices.note_read(matrix, place);
                Some(Value::row_vector(matrix.row(place)))
            }
            _ => None,
        }
    }

    pub(super) fn push_selectors(&mut self, access: &Access) -> Located<()> {
        let indices = match access {
            Access::Index(indices) => indices,
            Access::Member(member) => {
                self.selectors.push(Selector::Single(Expr::constant(*member as f64 + 1.0)));
                return Ok(());
            }
        };
        for index in indices {
            let selector = match index {
                Index::Single(index) => {
                    let index = self.evaluate(index)?.scalar();
                    Selector::Single(self.context.known(index).map_or(index, Expr::constant))
                }
                Index::Multiple(indices) => Selector::Multiple(self.evaluate(indices)?.scalars()),
                Index::Range(lower, upper) => {
                    Selector::Range(self.range_end(lower)?, self.range_end(upper)?)
                }
            };
            self.selectors.push(selector);
        }
        Ok(())
    }

    fn range_end(&mut self, end: &Option<Expression>) -> Located<Option<f64>> {
        let Some(end) = end else { return Ok(None) };
        let value = self.evaluate(end)?.scalar();
        self.context.known(value).map(Some).map_err(|halt| halt.at(end.span))
    }
}

pub(super) fn rejected(span: Span) -> Box<mcmc_model::span::Stop> {
    Halt::Reject("every path through this expression rejects".into()).at(span)
}

fn promote(value: &Value, to: &Type) -> Value {
    match (value, to) {
        (Value::Int(x), Type::Real) => Value::Real(*x),
        (_, Type::Complex(_)) => Value::complex(value.real_part(), value.imaginary_part()),
        (Value::Array(items), Type::Array(element)) => {
            Value::array(items.iter().map(|item| promote(item, element)))
        }
        (Value::Tuple(members), Type::Tuple(types)) => {
            Value::tuple(members.iter().zip(types.iter()).map(|(member, ty)| promote(member, ty)))
        }
        _ => value.clone(),
    }
}

fn row(items: &[Value], ty: &Type) -> Value {
    if let Type::Complex(ty) = ty {
        let row_of = |part: fn(&Value) -> Value| row(&Vec::from_iter(items.iter().map(part)), ty);
        return Value::complex(row_of(Value::real_part), row_of(Value::imaginary_part));
    }
    if *ty != Type::Matrix {
        return Value::row_vector(items.iter().map(Value::scalar));
    }
    let columns = items.first().map_or(0, Value::count);
    Matrix::from_fn(items.len(), columns, |row, column| items[row].elements()[column]).into()
}
