//! Runs a checked program over [`Value`]s.
//!
//! On constants this computes; on the inputs of a graph it records the computation, with the data
//! folded in and the loops unrolled. A branch on a parameter runs both ways, each under a mask.

mod blocks;
mod control;
mod expressions;
mod fixed;
mod indexing;
mod lane_loop;
mod pace;
mod running;
mod solvers;
mod statements;

use mcmc_compile::language::{Journal, Manner};
use mcmc_core::lanes::Lanes;
use mcmc_core::work;
use mcmc_graph::{Expr, Graph};
use mcmc_model::context::{Context, Halt};
use mcmc_model::factor::Origin;
use mcmc_model::linear::DataMatrices;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;
use rustc_hash::FxHashMap;

use self::lane_loop::MAX_NESTING;
use crate::ir::{Expression, Program, Slot};
use crate::origins::{Origins, origins};

/// The most steps in one run of a program. A statement is one, and so is a turn of a loop.
const MAX_WORK: u64 = 400_000_000;
/// Work on containers counts too, by their elements.
const ELEMENTS_IN_A_STEP: usize = 8;
/// Limits are looked at once in this many steps.
const STEPS_BETWEEN_CHECKS: u64 = 1024;
/// The most scalars in the variables and operands that one run holds at once.
const MAX_HELD: usize = 400_000_000;

#[derive(Clone)]
struct Local {
    value: Value,
    /// The lanes that ran its declaration. No others can read it, so they need no masking.
    scope: Expr,
    /// What its declaration added to the frame's `held`.
    room: usize,
    /// Whether it counts the turns of a loop whose bounds no parameter can change.
    is_fixed: bool,
}

impl Local {
    fn new(value: Value, scope: Expr) -> Local {
        Local { value, scope, room: 0, is_fixed: false }
    }
}

/// One run of a program.
pub struct Interpreter<'a> {
    pub program: &'a Program,
    pub context: Context,
    pub journal: Journal,
    /// The frames of the program and of the calls in progress, end to end.
    locals: Vec<Local>,
    frame: control::Frame,
    arguments: Vec<Value>,
    selectors: Vec<indexing::Selector>,
    running_sums: FxHashMap<Span, running::RunningSum>,
    work: u64,
    /// How many more loops that parameters end may be recorded, one inside another.
    lane_loops: usize,
    /// What becomes of the running function's result.
    result_use: expressions::Use,
    /// For the context's ledger, if it has one.
    origins: Origins,
}

impl<'a> Interpreter<'a> {
    /// A run whose first variables hold `globals`.
    pub fn new(program: &'a Program, globals: &[Value]) -> Self {
        Self::with(program, globals, Context::default(), Manner::default())
    }

    /// The same, for a purpose.
    pub fn with(
        program: &'a Program,
        globals: &[Value],
        mut context: Context,
        manner: Manner,
    ) -> Self {
        let values = globals.iter().cloned().chain(std::iter::repeat(Value::int(0)));
        let local = |value| Local::new(value, Expr::ONE);
        context.matrices = DataMatrices::among(globals);
        Interpreter {
            program,
            origins: if context.ledger.is_some() { origins(program) } else { Origins::default() },
            context,
            journal: Journal::new(manner),
            locals: values.take(program.slots).map(local).collect(),
            frame: control::Frame::outermost(),
            arguments: Vec::new(),
            selectors: Vec::new(),
            running_sums: FxHashMap::default(),
            work: 0,
            lane_loops: if manner.records_loops { MAX_NESTING } else { 0 },
            result_use: expressions::Use::Value,
        }
    }

    /// A run that starts with this one's variables, and none of its terms or conditions.
    pub fn next_block(&self) -> Self {
        let mut next = Interpreter::new(self.program, &[]);
        next.locals.clone_from_slice(&self.locals[..self.program.slots]);
        (next.frame.held, next.lane_loops) = (self.frame.held, self.lane_loops);
        next.context.matrices = self.context.matrices.for_next_block();
        next.context.intervals.clone_from(&self.context.intervals);
        next
    }

    /// The variables of the program's frame.
    pub fn into_globals(self) -> Vec<Value> {
        self.locals.into_iter().map(|local| local.value).collect()
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Value {
        &self.locals[self.frame.base + slot].value
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.locals[self.frame.base + slot] = Local::new(value, self.context.running);
    }

    fn origin(&self, expression: Option<&Expression>) -> Origin {
        expression.and_then(|one| self.origins.get(&one.span)).copied().unwrap_or_default()
    }

    #[inline]
    fn count_work(&mut self, amount: usize, span: Span) -> Located<()> {
        let before = self.work;
        self.work += amount as u64;
        match self.work / STEPS_BETWEEN_CHECKS - before / STEPS_BETWEEN_CHECKS {
            0 => Ok(()),
            checks => self.account(checks * STEPS_BETWEEN_CHECKS, span),
        }
    }

    /// A run is metered only when it serves one point, so all lanes of the meter are alike.
    #[cold]
    fn account(&self, steps: u64, span: Span) -> Located<()> {
        work::poll();
        work::spend(Lanes::splat(steps as f64));
        if work::allowance()[0] < 0.0 {
            return Err(Halt::Reject("this takes too many steps".into()).at(span));
        }
        self.check_limits(span)
    }

    #[inline]
    fn hold(&mut self, scalars: usize, span: Span) -> Located<()> {
        self.frame.held += scalars;
        if self.frame.held <= MAX_HELD {
            return Ok(());
        }
        let message = format!("all variables together may hold at most {MAX_HELD} numbers");
        Err(Halt::Limit(message).at(span))
    }

    pub fn check_limits(&self, span: Span) -> Located<()> {
        let message = if self.work > MAX_WORK {
            format!("the model takes over {MAX_WORK} steps; does this loop end?")
        } else if Graph::is_full() {
            format!("unrolled, the model has over {} operands", Graph::MAX_OPERANDS)
        } else {
            return Ok(());
        };
        Err(Halt::Limit(message).at(span))
    }
}
