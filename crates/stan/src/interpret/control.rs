//! Branches, loops and calls, for lanes that may part ways.
//!
//! `context.running` says which lanes run the current statement. `break`, `continue` and `return`
//! empty it, and note the lanes so that the loop or call can take them up again.

use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::indexing::blend;
use super::lane_loop::{Head, Rest};
use super::pace::Pace;
use super::{Interpreter, Local, MAX_WORK};
use crate::ir::{Expression, Slot, Statement, StatementKind};

/// A call takes about as long as this many statements.
const STEPS_IN_A_CALL: usize = 4;
const MAX_CALL_DEPTH: usize = 5_000;
/// How much stack the calls in progress may take, leaving room for the deepest expression.
const MAX_CALL_STACK_BYTES: usize = mcmc_model::stack::STACK_BYTES / 2;
/// Recursion or a `while` that only a parameter can end is not unrolled past these.
const MAX_MASKED_CALL_DEPTH: usize = 100;
const MAX_MASKED_ITERATIONS: usize = 1_000;
/// With more turns left after some lanes may have broken out, a `for` is a `while` in disguise.
const MAX_TURNS_AFTER_BREAK: f64 = 50_000.0;
/// After so many turns that some lanes may have left, the rest of a loop is repeated on lanes if it
/// can be. A `for` must have more than `FEW_TURNS` left, for that to save work.
const MASKED_TURNS_UNROLLED: usize = 4;
const FEW_TURNS: f64 = 64.0;

/// Far below the limit on all steps, so that the usual endless loop is refused in seconds.
pub(super) const MAX_WHILE_TURNS: usize = 20_000_000;
/// A turn that is recorded takes memory, and many times as long as one on plain numbers.
const TURNS_BEFORE_REHEARSAL: usize = 100_000;

/// The state of the function that is running.
pub(super) struct Frame {
    /// Where its variables begin.
    pub base: usize,
    /// The scalars in the variables and pending operands of it and its callers.
    pub held: usize,
    depth: usize,
    stack_start: usize,
    /// How many of the context's conditions are older than the call.
    pub first_condition: usize,
    pub result: Option<Value>,
    pub returned: Expr,
    broken: Expr,
    pub continued: Expr,
}

impl Frame {
    pub fn outermost() -> Frame {
        let [returned, broken, continued] = [Expr::ZERO; 3];
        let stack_start = stack_position();
        let [base, held, depth, first_condition] = [0; 4];
        let result = None;
        Frame {
            base,
            held,
            depth,
            stack_start,
            first_condition,
            result,
            returned,
            broken,
            continued,
        }
    }

    /// For a run of its own, as deep in calls as this one.
    pub fn restarted(&self) -> Frame {
        let Frame { held, depth, stack_start, .. } = *self;
        Frame { held, depth, stack_start, ..Frame::outermost() }
    }

    fn exits(&self) -> [Expr; 3] {
        [self.returned, self.broken, self.continued]
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

impl Interpreter<'_> {
    /// 1 or 0, and a constant whenever that can be known.
    pub(super) fn truth(&mut self, condition: &Expression) -> Located<Expr> {
        let value = self.evaluate(condition)?.scalar();
        Ok(self.context.known(value).map_or_else(|_| as_truth(value), |x| (x != 0.0).into()))
    }

    /// Runs `work` in the running lanes for which `condition` holds. If it fails there, those lanes
    /// alone are rejected and there is no result.
    pub(super) fn masked<T>(
        &mut self,
        condition: Expr,
        work: impl FnOnce(&mut Self) -> Located<T>,
    ) -> Located<Option<T>> {
        let outer = self.context.running;
        self.context.running = outer.and(condition);
        let result = self.confine_failure(work);
        self.context.running = outer;
        result
    }

    #[inline]
    pub(super) fn confine_failure<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Located<T>,
    ) -> Located<Option<T>> {
        let lanes = self.context.running;
        let scratch = (self.arguments.len(), self.selectors.len());
        let stop = match work(self) {
            Ok(result) => return Ok(Some(result)),
            Err(stop) => stop,
        };
        match stop.halt {
            Halt::Reject(_) if !lanes.is_constant() => {
                self.context.conditions.push(lanes.is_zero())
            }
            // These lanes keep a density, or a sampler that weighs its options would never go there.
            Halt::Invalid(_) if !lanes.is_constant() => {
                self.journal.fatal = self.journal.fatal.or(lanes)
            }
            _ => return Err(stop),
        }
        self.context.running = Expr::ZERO;
        self.arguments.truncate(scratch.0);
        self.selectors.truncate(scratch.1);
        Ok(None)
    }

    pub(super) fn branch(
        &mut self,
        test: Expr,
        yes: &[Statement],
        no: &[Statement],
    ) -> Located<()> {
        if test.is_constant() {
            return self.run(if test.is(0.0) { no } else { yes });
        }
        let exits = self.frame.exits();
        let mut still_running = Expr::ZERO;
        for (condition, body) in [(test, yes), (test.is_zero(), no)] {
            let lanes =
                self.masked(condition, |this| this.run(body).map(|()| this.context.running));
            still_running = still_running.or(lanes?.unwrap_or(Expr::ZERO));
        }
        if self.frame.exits() != exits {
            self.context.running = still_running;
        }
        Ok(())
    }

    pub(super) fn for_loop(
        &mut self,
        slot: Slot,
        bounds: [&Expression; 2],
        body: &[Statement],
    ) -> Located<()> {
        let (lower, upper) =
            (self.evaluate(bounds[0])?.scalar(), self.evaluate(bounds[1])?.scalar());
        let rest = |next: Expr, may_unroll| {
            let head = Head::For { slot, next, upper };
            Rest { head, body, test: next.le(upper), may_unroll, span: bounds[1].span }
        };
        let (mut next, last) = match [lower, upper].map(|bound| self.context.range(bound)) {
            [Ok((first, _)), Ok((_, last))] => (first, last),
            _ if self.loop_on_lanes(rest(lower, false))? => return Ok(()),
            [lower, _] => return Err(Halt::NeedsValues.at(bounds[usize::from(lower.is_ok())].span)),
        };
        let exact = self.context.known(lower).is_ok() && self.context.known(upper).is_ok();
        if last - next > MAX_WORK as f64 && exact && !may_leave(body) {
            let message = format!("this loop has more turns than the limit of {MAX_WORK} steps");
            return Err(Halt::Limit(message).at(bounds[1].span));
        }
        let is_slow_path = self.context.point.is_some() || self.context.indices_vary;
        let is_fixed = is_slow_path && bounds.iter().all(|bound| self.is_fixed(bound));
        let (entered, mut pace, mut masked_turns) = (self.context.running, Pace::default(), 0);
        self.repeat(|this| {
            if next > last {
                return Ok(false);
            }
            if let Some(message) = pace.foresee(this.work, last - next)
                && !may_leave(body)
            {
                return Err(Halt::Limit(message).at(bounds[1].span));
            }
            masked_turns += usize::from(this.context.running != entered);
            let must = !this.frame.broken.is(0.0) && last - next > MAX_TURNS_AFTER_BREAK;
            let may = masked_turns == MASKED_TURNS_UNROLLED && last - next > FEW_TURNS;
            if (must || may) && this.loop_on_lanes(rest(lower.max(next), !must))? {
                return Ok(false);
            }
            if must {
                return Err(Halt::NeedsValues.at(bounds[1].span));
            }
            let index = Expr::constant(next);
            next += 1.0;
            this.count_work(1, bounds[1].span)?;
            this.set(slot, Value::Int(index));
            this.locals[this.frame.base + slot].is_fixed = is_fixed;
            let within = if exact { Expr::ONE } else { lower.le(index).and(upper.ge(index)) };
            this.branch(within, body, &[]).map(|()| true)
        })
    }

    pub(super) fn while_loop(&mut self, condition: &Expression, body: &[Statement]) -> Located<()> {
        let (entered, mut turns, mut masked_iterations) = (self.context.running, 0, 0);
        self.repeat(|this| {
            this.count_work(1, condition.span)?;
            turns += 1;
            if turns > MAX_WHILE_TURNS {
                let message = format!("this loop has not ended in {MAX_WHILE_TURNS} turns");
                return Err(Halt::Limit(message).at(condition.span));
            }
            if turns == TURNS_BEFORE_REHEARSAL {
                this.rehearse(condition, body)?;
            }
            let test = this.truth(condition)?;
            masked_iterations += usize::from(this.context.running != entered);
            let must = !test.is_constant() || masked_iterations > MAX_MASKED_ITERATIONS;
            let may = masked_iterations == MASKED_TURNS_UNROLLED && !test.is(0.0);
            let (head, span) = (Head::While(condition), condition.span);
            let rest = Rest { head, body, test, may_unroll: !must, span };
            if (must || may) && this.loop_on_lanes(rest)? {
                return Ok(false);
            }
            if must {
                return Err(Halt::NeedsValues.at(condition.span));
            }
            if test.is(0.0) { Ok(false) } else { this.run(body).map(|()| true) }
        })
    }

    /// On the slow path, runs the rest of a loop on plain numbers, to see whether it passes a limit.
    #[cold]
    fn rehearse(&mut self, condition: &Expression, body: &[Statement]) -> Located<()> {
        let Some(point) = &mut self.context.point else { return Ok(()) };
        let mut number = |x: Expr| point.apply(&[x])[0];
        let plain =
            |local: &Local| Local::new(local.value.map_keeping_type(&mut number), Expr::ONE);
        let mut run = Interpreter::new(self.program, &[]);
        run.locals = self.locals[self.frame.base..].iter().map(plain).collect();
        match run.while_loop(condition, body) {
            Err(stop) if matches!(stop.halt, Halt::Limit(_)) => Err(stop),
            _ => Ok(()),
        }
    }

    /// Calls `iteration` until it returns false or no lane is left in the loop.
    #[inline]
    fn repeat(&mut self, mut iteration: impl FnMut(&mut Self) -> Located<bool>) -> Located<()> {
        let (entered, [returned, broken, continued]) = (self.context.running, self.frame.exits());
        (self.frame.broken, self.frame.continued) = (Expr::ZERO, Expr::ZERO);
        let outcome = loop {
            let before = (self.context.running, self.frame.returned, self.frame.broken);
            match iteration(self) {
                Ok(true) => {}
                finished => break finished.map(drop),
            }
            let waiting = std::mem::take(&mut self.frame.continued);
            if !waiting.is(0.0) {
                let none_left = (self.frame.returned, self.frame.broken) == (before.1, before.2);
                let running = &mut self.context.running;
                *running = if none_left { before.0 } else { running.or(waiting) };
            }
            if self.context.running.is(0.0) {
                break Ok(());
            }
        };
        let after = self.context.running.or(self.frame.broken);
        self.context.running = if self.frame.returned == returned { entered } else { after };
        (self.frame.broken, self.frame.continued) = (broken, continued);
        outcome
    }

    pub(super) fn break_loop(&mut self) {
        self.frame.broken = self.frame.broken.or(std::mem::take(&mut self.context.running));
    }

    pub(super) fn continue_loop(&mut self) {
        self.frame.continued = self.frame.continued.or(std::mem::take(&mut self.context.running));
    }

    pub(super) fn return_from_call(&mut self, value: Option<Value>, span: Span) -> Located<()> {
        let lanes = std::mem::take(&mut self.context.running);
        self.frame.returned = self.frame.returned.or(lanes);
        self.frame.result = match (value, &self.frame.result) {
            (Some(value), Some(earlier)) if !value.same_sizes(earlier) => {
                return Err(Halt::NeedsValues.at(span));
            }
            (Some(value), Some(earlier)) => Some(blend(lanes, value, earlier)),
            (value, _) => value,
        };
        Ok(())
    }

    /// Runs a user's function. There is no result if it is `void`, or rejects on every path.
    pub fn call(
        &mut self,
        function: usize,
        arguments: impl IntoIterator<Item = Value>,
        span: Span,
    ) -> Located<Option<Value>> {
        let (function, running) = (&self.program.functions[function], self.context.running);
        let Frame { depth, stack_start, .. } = self.frame;
        if depth >= MAX_MASKED_CALL_DEPTH && !running.is_constant() {
            return Err(Halt::NeedsValues.at(span));
        }
        if depth >= MAX_CALL_DEPTH || stack_start.abs_diff(stack_position()) > MAX_CALL_STACK_BYTES
        {
            let message =
                format!("`{}` is called {depth} levels deep, which is the limit", function.name);
            return Err(Halt::Limit(message).at(span));
        }
        self.count_work(STEPS_IN_A_CALL, span)?;

        let base = self.locals.len();
        let values = arguments.into_iter().chain(std::iter::repeat(Value::int(0)));
        self.locals.extend(values.take(function.slots).map(|value| Local::new(value, running)));
        let first_condition = self.context.conditions.len();
        let callee = Frame { base, depth: depth + 1, first_condition, ..self.frame.restarted() };
        let caller = std::mem::replace(&mut self.frame, callee);
        let outcome = self.run(&function.body);
        let callee = std::mem::replace(&mut self.frame, caller);
        self.locals.truncate(base);
        self.context.running = running;
        outcome.map(|()| callee.result)
    }
}

/// Whether a loop with this body can end early.
fn may_leave(body: &[Statement]) -> bool {
    body.iter().any(|statement| match &statement.kind {
        StatementKind::Break | StatementKind::Return(_) => true,
        StatementKind::If(_, yes, no) => may_leave(yes) || may_leave(no),
        StatementKind::Block(body)
        | StatementKind::While(_, body)
        | StatementKind::For { body, .. } => may_leave(body),
        _ => false,
    })
}

fn as_truth(value: Expr) -> Expr {
    use mcmc_graph::Op::{Equal, Less, LessOrEqual};
    match value.op() {
        Some(Equal | Less | LessOrEqual) => value,
        _ => value.select(1.0, 0.0),
    }
}
