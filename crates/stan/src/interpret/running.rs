//! Sums over slices that grow or shrink at one end, like the risk sets of a Cox likelihood.
//!
//! Each such sum is one step from its neighbour, so all of them take linear time and memory.

use std::any::Any;
use std::ops::{Add, Range};
use std::sync::{Arc, Weak};

use mcmc_graph::Expr;
use mcmc_model::context::Context;
use mcmc_model::formulas::Formulas;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::Interpreter;
use crate::ir::{Access, Expression, ExpressionKind, Index, Slot};

/// A shorter slice is summed on its own, so that it can stay in its row of a loop.
const MIN_LENGTH: usize = 32;
/// A sum of exponentials whose logarithm is within this of zero is far from overflow and underflow.
const MAX_EXCESS: f64 = 300.0;

/// What one call in the program has summed so far.
pub(super) struct RunningSum {
    /// The container. Writing to it moves it, so while this points to it nothing has changed.
    source: Weak<dyn Any + Send + Sync>,
    last: Range<usize>,
    totals: Option<Totals>,
}

/// The sums of the 1, 2, … elements next to the end that stays.
struct Totals {
    anchor: Anchor,
    sums: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    Start(usize),
    End(usize),
}

impl RunningSum {
    /// The totals that `range` continues, if it shares one end with the slices before it.
    fn follow(&mut self, range: Range<usize>) -> Option<&mut Totals> {
        let last = std::mem::replace(&mut self.last, range.clone());
        let ends = [Anchor::Start(range.start), Anchor::End(range.end)];
        if !self.totals.as_ref().is_some_and(|totals| ends.contains(&totals.anchor)) {
            let anchor = match (last.start == range.start, last.end == range.end) {
                (true, false) => ends[0],
                (false, true) => ends[1],
                _ => return None,
            };
            self.totals = Some(Totals { anchor, sums: Vec::new() });
        }
        self.totals.as_mut()
    }
}

impl Totals {
    /// The place of the element at `distance` from the anchor.
    fn place(&self, distance: usize) -> usize {
        match self.anchor {
            Anchor::Start(start) => start + distance,
            Anchor::End(end) => end - 1 - distance,
        }
    }

    fn of(
        &mut self,
        count: usize,
        element: impl Fn(usize) -> Expr,
        join: fn(Expr, Expr) -> Expr,
    ) -> Expr {
        for distance in self.sums.len()..count {
            let next = element(self.place(distance));
            self.sums.push(self.sums.last().map_or(next, |&sum| join(sum, next)));
        }
        self.sums[count - 1]
    }

    /// In the careful formula each exponential and logarithm waits for the one before. The quick
    /// one adds up exponentials, relative to the element that all the slices have.
    fn log_sum_exp(
        &mut self,
        context: &mut Context,
        count: usize,
        element: impl Fn(usize) -> Expr,
    ) -> Expr {
        let shift = element(self.place(0)).shift();
        if context.formulas != Formulas::Quick || shift.is_constant() {
            return self.of(count, element, Expr::log_add_exp);
        }
        let excess = self.of(count, |place| (element(place) - shift).exp(), Expr::add).log();
        context.may_assume(|| excess.abs().lt(MAX_EXCESS));
        shift + excess
    }
}

impl Interpreter<'_> {
    /// `sum` or `log_sum_exp` of a slice of a variable or of its `exp`, if that continues a running
    /// sum. Otherwise nothing has happened, and the call is left to the library.
    pub(super) fn running_sum(
        &mut self,
        name: &str,
        argument: &Expression,
        span: Span,
    ) -> Located<Option<Value>> {
        if !matches!(name, "sum" | "log_sum_exp") {
            return Ok(None);
        }
        let (slice, is_exp) = match called(argument) {
            Some(("exp", [slice])) => (slice, true),
            _ => (argument, false),
        };
        // Under a branch, an exponential that no lane needs would spoil the gradient of all the sums.
        if (is_exp || name == "log_sum_exp") && !self.context.running.is(1.0) {
            return Ok(None);
        }
        let Some((slot, range)) = self.long_slice(slice)? else { return Ok(None) };
        let value = &self.locals[self.frame.base + slot].value;
        let source: Weak<dyn Any + Send + Sync> = match value {
            Value::Vector(elements) | Value::RowVector(elements) => Arc::downgrade(elements) as _,
            Value::Array(items) if matches!(items[0], Value::Real(_)) => Arc::downgrade(items) as _,
            _ => return Ok(None),
        };
        let element = |place: usize| {
            let x = if let Value::Array(items) = value {
                items[place].scalar()
            } else {
                value.elements()[place]
            };
            if is_exp { x.exp() } else { x }
        };
        let known = self.running_sums.get_mut(&span).filter(|known| known.source.ptr_eq(&source));
        let Some(known) = known else {
            self.running_sums.insert(span, RunningSum { source, last: range, totals: None });
            return Ok(None);
        };
        let count = range.len();
        Ok(known.follow(range).map(|totals| match name {
            "sum" => totals.of(count, element, Expr::add).into(),
            _ => totals.log_sum_exp(&mut self.context, count, element).into(),
        }))
    }

    /// The variable and the places, from 0, of a slice that is long and within it.
    fn long_slice(&mut self, slice: &Expression) -> Located<Option<(Slot, Range<usize>)>> {
        let whole = match (&slice.kind, called(slice)) {
            (ExpressionKind::Part(whole, _), _) => &**whole,
            (_, Some(("head" | "tail" | "segment", [whole, ..]))) => whole,
            _ => return Ok(None),
        };
        let ExpressionKind::Variable(slot) = whole.kind else { return Ok(None) };
        let size = match self.get(slot) {
            Value::Vector(elements) | Value::RowVector(elements) => elements.len() as f64,
            Value::Array(items) => items.len() as f64,
            _ => return Ok(None),
        };
        let (first, last) = match (&slice.kind, called(slice)) {
            (ExpressionKind::Part(_, Access::Index(indices)), _) => {
                let [Index::Range(first, last)] = &indices[..] else { return Ok(None) };
                let first = first.as_ref().map_or(Ok(1.0), |first| self.peek(first))?;
                (first, last.as_ref().map_or(Ok(size), |last| self.peek(last))?)
            }
            (_, Some(("head", [_, count]))) => (1.0, self.peek(count)?),
            (_, Some(("tail", [_, count]))) => (size + 1.0 - self.peek(count)?, size),
            (_, Some((_, [_, first, count]))) => {
                let first = self.peek(first)?;
                (first, first + self.peek(count)? - 1.0)
            }
            _ => return Ok(None),
        };
        let is_long = first >= 1.0 && last <= size && last - first + 1.0 >= MIN_LENGTH as f64;
        Ok(is_long.then(|| (slot, first as usize - 1..last as usize)))
    }

    /// The value of a constant that can be evaluated twice to no effect, and otherwise NaN.
    fn peek(&mut self, expression: &Expression) -> Located<f64> {
        let value = is_pure(expression).then(|| self.evaluate(expression)).transpose()?;
        Ok(value.and_then(|value| value.scalar().as_constant()).unwrap_or(f64::NAN))
    }
}

fn called(expression: &Expression) -> Option<(&str, &[Expression])> {
    match &expression.kind {
        ExpressionKind::Library { function, arguments, .. } => Some((function.name(), arguments)),
        _ => None,
    }
}

fn is_pure(expression: &Expression) -> bool {
    match (&expression.kind, called(expression)) {
        (ExpressionKind::Int(_) | ExpressionKind::Variable(_), _) => true,
        (ExpressionKind::Part(whole, Access::Index(indices)), _) => {
            is_pure(whole)
                && indices.iter().all(|index| matches!(index, Index::Single(at) if is_pure(at)))
        }
        (_, Some(("add" | "subtract" | "size" | "rows" | "cols" | "num_elements", arguments))) => {
            arguments.iter().all(is_pure)
        }
        _ => false,
    }
}
