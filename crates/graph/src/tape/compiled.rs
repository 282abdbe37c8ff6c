//! A tape: code that has been verified, and cannot be changed.

use super::code::{Code, Instruction, Step};
use super::compile::{Order, compile};
use super::lower::lower;
use super::verify::verify;
use crate::{Expr, Op};

/// Compiled expressions. A tape does not need the graph that it came from.
#[derive(Default)]
pub struct Tape(Code);

impl Tape {
    /// The only way to a tape that has instructions: the executor's soundness rests on it.
    fn new(code: Code) -> Tape {
        match verify(&code) {
            Ok(()) => Tape(code),
            Err(flaw) => panic!("the compiler wrote a faulty tape: {flaw:?}"),
        }
    }

    #[inline(always)]
    pub(super) fn code(&self) -> &Code {
        &self.0
    }

    /// Compiles `outputs` as functions of the current graph's inputs.
    pub fn compile(outputs: &[Expr]) -> Tape {
        Tape::between(&[], outputs)
    }

    /// Compiles `outputs` as functions of `leaves`, which may be any nodes and are numbered by
    /// their places. An input that is not among them keeps its own number.
    pub fn between(leaves: &[Expr], outputs: &[Expr]) -> Tape {
        Tape::new(compile(leaves, &lower(leaves, outputs), Order::Recorded))
    }

    /// As [`Tape::compile`], but computes each value just before its first use and not in the
    /// order of recording. That takes less memory when a pass has built on old nodes.
    pub fn in_order_of_use(outputs: &[Expr]) -> Tape {
        Tape::new(compile(&[], &lower(&[], outputs), Order::ByUse))
    }

    /// A tape that can pause after its `early` outputs, while the inputs that only the `late` ones
    /// need are found. Both stages share their intermediate values.
    pub fn in_two_stages(early: &[Expr], late: &[Expr]) -> Tape {
        Tape::new(compile(&[], &lower(&[], &[early, late].concat()), Order::Staged(early.len())))
    }

    /// Roughly how many vector operations one run takes.
    pub fn cost(&self) -> usize {
        let cost = |instruction: &Instruction| match instruction.step {
            Step::Unary(Op::Lgamma | Op::Digamma | Op::LogPhi | Op::LogPhiSlope, _)
            | Step::Binary(Op::Pow, ..) => 60,
            Step::Unary(Op::Exp | Op::Expm1 | Op::ExpNegAbs | Op::Log | Op::Log1p, _) => 24,
            Step::Unary(Op::Tanh | Op::Sqrt | Op::Recip, _) | Step::Binary(Op::Div, ..) => 16,
            Step::Logistic { .. } => 32,
            Step::Combine { scaled, products, .. } => (4 + scaled + products) as usize,
            Step::LaneByLane { op: Op::Pick, .. } => 16,
            Step::LaneByLane { .. } => 400,
            Step::Call(call) => self.0.calls[call as usize].routine.cost(),
            _ => 3,
        };
        self.0.instructions.iter().map(cost).sum::<usize>()
            + self.0.inputs.len()
            + self.0.outputs.len()
    }

    /// How many threads of the current rayon pool one run can keep busy.
    pub fn threads(&self) -> usize {
        self.0.calls.iter().map(|call| call.routine.threads()).max().unwrap_or(1)
    }

    /// The number and the slot of each input that is used.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.inputs.iter().map(|&(number, slot)| (number as usize, slot as usize))
    }

    #[inline]
    pub(crate) fn output_slot(&self, number: usize) -> usize {
        self.0.outputs[number] as usize
    }
}
