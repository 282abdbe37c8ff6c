//! Sums over slices that grow or shrink at one end, like the risk sets of a Cox likelihood.
//!
//! Each such sum is one step from its neighbour, so all of them take linear time and memory.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Weak};

use mcmc_graph::Expr;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::Interpreter;
use crate::ir::{Access, Expression, ExpressionKind, Index, Slot};

/// A shorter slice is summed on its own, so that it can stay in its row of a loop.
const MIN_LENGTH: usize = 32;

/// What one call in the program has summed so far.
pub(super) struct RunningSum {
    /// The container. Writing to it moves it, so while this points to it nothing has changed.
    source: Weak<dyn Any + Send + Sync>,
    last: Range<usize>,
    /// The end that stays, and the sums of the 1, 2, … elements next to it.
    totals: Option<(Anchor, Vec<Expr>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    Start(usize),
    End(usize),
}

impl RunningSum {
    /// The total over `range`, if that shares one end with the slices before it.
    fn total(
        &mut self,
        range: Range<usize>,
        element: impl Fn(usize) -> Expr,
        join: fn(Expr, Expr) -> Expr,
    ) -> Option<Expr> {
        let last = std::mem::replace(&mut self.last, range.clone());
        let ends = [Anchor::Start(range.start), Anchor::End(range.end)];
        if !self.totals.as_ref().is_some_and(|(anchor, _)| ends.contains(anchor)) {
            self.totals = match (last.start == range.start, last.end == range.end) {
                (true, false) => Some((ends[0], Vec::new())),
                (false, true) => Some((ends[1], Vec::new())),
                _ => return None,
            };
        }
        let (anchor, totals) = self.totals.as_mut()?;
        for count in totals.len()..range.len() {
            let next = element(match *anchor {
                Anchor::Start(start) => start + count,
                Anchor::End(end) => end - 1 - count,
            });
            totals.push(totals.last().map_or(next, |&total| join(total, next)));
        }
        Some(totals[range.len() - 1])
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
        let join = match name {
            "sum" => |a: Expr, b: Expr| a + b,
            "log_sum_exp" => Expr::log_add_exp as fn(Expr, Expr) -> Expr,
            _ => return Ok(None),
        };
        let (slice, is_exp) = match called(argument) {
            Some(("exp", [slice])) => (slice, true),
            _ => (argument, false),
        };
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
        Ok(match self.running_sums.get_mut(&span) {
            Some(known) if known.source.ptr_eq(&source) => {
                known.total(range, element, join).map(Value::Real)
            }
            _ => {
                self.running_sums.insert(span, RunningSum { source, last: range, totals: None });
                None
            }
        })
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
