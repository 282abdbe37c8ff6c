//! Loops that parameters end. One turn is recorded, and each lane repeats it as often as it needs.

use std::collections::BTreeSet;

use mcmc_graph::{Carried, Expr, Op, Pace, Turn};
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::control::MAX_WHILE_TURNS;
use super::{Interpreter, Local};
use crate::ir::{Expression, Slot, Statement, StatementKind};

/// How deep such loops may nest. A recursion could otherwise be recorded without end.
pub const MAX_NESTING: usize = 3;
/// Each turn copies all that is carried, so a loop that fills a larger container is interpreted.
const MAX_CARRIED: usize = 2_000;
/// A lane that has failed one of the last few conditions stays out, since those may guard the loop.
const GUARDS: usize = 8;

/// The turns of a loop that are still to come.
#[derive(Clone, Copy)]
pub(super) struct Rest<'a> {
    pub head: Head<'a>,
    pub body: &'a [Statement],
    /// Whether there is a next one.
    pub test: Expr,
    /// Whether they could be unrolled instead.
    pub may_unroll: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Head<'a> {
    While(&'a Expression),
    For { slot: Slot, next: Expr, upper: Expr },
}

/// The numbers that a loop carries.
#[derive(Default)]
struct State(Vec<Carried>);

impl State {
    /// The place of a new one.
    fn carry(&mut self, initial: Expr, is_smooth: bool, after: impl FnOnce(Expr) -> Expr) -> usize {
        let before = Expr::placeholder();
        self.0.push(Carried { initial, before, after: after(before), is_smooth });
        self.0.len() - 1
    }

    /// The place of what is set in the last turn, unless it never changes.
    fn last(&mut self, initial: Expr, after: Expr) -> Option<usize> {
        (after != initial).then(|| self.carry(initial, false, |_| after))
    }

    /// A value of stand-ins, whose scalars are carried.
    fn stand_in(&mut self, value: &Value) -> Value {
        value.map_keeping_type(&mut |initial| {
            let at = self.carry(initial, !matches!(value, Value::Int(_)), |same| same);
            self.0[at].before
        })
    }
}

impl Interpreter<'_> {
    /// Runs the rest of a loop on lanes. If it cannot, it changes nothing and returns false.
    pub(super) fn loop_on_lanes(&mut self, rest: Rest<'_>) -> Located<bool> {
        let slots = self.carried_slots(rest.body);
        let count: usize = slots.iter().map(|&slot| self.get(slot).count()).sum();
        if self.lane_loops == 0 || count > MAX_CARRIED {
            return Ok(false);
        }
        let (earlier_terms, mut state) = (Expr::placeholder(), State::default());
        let mut run = self.for_one_turn(earlier_terms);
        let mut variables = Vec::new();
        for slot in slots {
            variables.push((slot, state.0.len()));
            run.set(slot, state.stand_in(self.get(slot)));
        }
        let goes_on = run.one_turn(rest, &mut state);
        self.count_work(run.work as usize, rest.span)?;
        let Ok(goes_on) = goes_on else { return Ok(false) };
        for &(slot, start) in &variables {
            let (before, after) = (self.get(slot), run.get(slot));
            if after.same_sizes(before) {
                state.0[start..].iter_mut().zip(after.scalars()).for_each(|(x, y)| x.after = y);
            } else if before.as_scalar().is_none() {
                return Ok(false);
            }
        }

        run.context.settle_numbers(&[]);
        let terms = Expr::sum(run.context.terms.iter().copied().filter(|&x| x != earlier_terms));
        let terms = (!terms.is(0.0)).then(|| state.carry(Expr::ZERO, true, |sum| sum + terms));
        let printing = (!run.journal.printing.is(0.0))
            .then(|| state.carry(Expr::ZERO, false, |so_far| so_far.or(run.journal.printing)));
        let is_valid = run.context.conditions.iter().fold(Expr::ONE, |all, &one| all.and(one));
        let valid = state.last(Expr::ONE, is_valid);
        let fatal = state.last(Expr::ZERO, run.journal.fatal);
        let returned = state.last(Expr::ZERO, run.frame.returned);
        let result = state.0.len();
        for scalar in run.frame.result.iter().flat_map(Value::scalars) {
            state.carry(Expr::ZERO, true, |_| scalar);
        }

        let turn = Turn::new(
            earlier_terms,
            state.0,
            goes_on.and(is_valid).and(run.journal.fatal.is_zero()),
        );
        // An index that unrolling would make a constant costs far less that way.
        let is_worse = rest.may_unroll && turn.does(Op::Pick);
        if is_worse || turn.does(Op::Random) || turn.does(Op::DataRow) || turn.reads(earlier_terms)
        {
            return Ok(false);
        }
        let lanes = self.context.running.and(rest.test);
        let guards = self.context.conditions[self.frame.first_condition..].iter().rev();
        let entered = guards.take(GUARDS).fold(lanes, |all, &guard| all.and(guard));
        let pace = Pace { steps: run.work as f64, most_turns: MAX_WHILE_TURNS };
        let (finals, given_up) = turn.repeat(entered, pace);

        let filled = |value: &Value, start: usize| {
            let mut finals = finals[start..].iter();
            value.map_keeping_type(&mut |_| *finals.next().expect("each scalar was carried"))
        };
        for (slot, start) in variables {
            let value = &mut self.locals[self.frame.base + slot].value;
            *value = filled(value, start);
        }
        self.context.terms.extend(terms.map(|at| finals[at]));
        self.context.conditions.extend(valid.map(|at| finals[at]));
        self.journal.printing =
            self.journal.printing.or(printing.map_or(Expr::ZERO, |at| finals[at]));
        // The interpreter replays such a lane, and says what is wrong.
        self.journal.fatal =
            self.journal.fatal.or(given_up).or(fatal.map_or(Expr::ZERO, |at| finals[at]));
        if let Some(returned) = returned.map(|at| finals[at]) {
            let others = self.context.running.and(returned.is_zero());
            self.context.running = returned;
            self.return_from_call(run.frame.result.map(|x| filled(&x, result)), rest.span)?;
            self.context.running = others;
        }
        Ok(true)
    }

    /// A run in this frame's variables, in which every lane runs and no constant is dropped.
    fn for_one_turn(&self, earlier_terms: Expr) -> Self {
        let mut run = Interpreter::new(self.program, &[]);
        let unmasked = |local: &Local| Local::new(local.value.clone(), Expr::ONE);
        run.locals = self.locals[self.frame.base..].iter().map(unmasked).collect();
        run.frame = self.frame.restarted();
        run.lane_loops = self.lane_loops - 1;
        run.journal.manner.omits_jacobian = self.journal.manner.omits_jacobian;
        run.context.terms.push(earlier_terms);
        run.context.intervals.clone_from(&self.context.intervals);
        run
    }

    /// Runs the body and then the test, and returns the lanes that take another turn.
    fn one_turn(
        &mut self,
        Rest { head, body, span, .. }: Rest,
        state: &mut State,
    ) -> Located<Expr> {
        self.count_work(1, span)?;
        let mut test = Expr::ZERO;
        if let Head::For { slot, next, upper } = head {
            let at = state.carry(next, false, |index| index + 1.0);
            self.set(slot, Value::Int(state.0[at].before));
            test = state.0[at].after.le(upper);
        }
        self.run(body)?;
        let running = self.context.running.or(self.frame.continued);
        self.context.running = running;
        if let (Head::While(condition), false) = (head, running.is(0.0)) {
            test = self.confine_failure(|this| this.truth(condition))?.unwrap_or(Expr::ZERO);
        }
        Ok(running.and(test))
    }

    /// The variables from outside `body` that it may change.
    fn carried_slots(&self, body: &[Statement]) -> Vec<Slot> {
        let (mut changed, mut declared, mut pending) =
            (BTreeSet::new(), BTreeSet::new(), vec![body]);
        while let Some(statements) = pending.pop() {
            for statement in statements {
                match &statement.kind {
                    StatementKind::Declare(declaration) => declared.extend([declaration.slot]),
                    StatementKind::Assign { slot, .. } => changed.extend([*slot]),
                    // Of the checker's own variables, only a loop's counter outlives a statement.
                    StatementKind::Let(slot, _) if matches!(self.get(*slot), Value::Int(_)) => {
                        changed.insert(*slot);
                    }
                    StatementKind::If(_, yes, no) => pending.extend([&yes[..], no]),
                    StatementKind::Block(body)
                    | StatementKind::While(_, body)
                    | StatementKind::For { body, .. } => pending.push(body),
                    _ => {}
                }
            }
        }
        changed.difference(&declared).copied().collect()
    }
}
