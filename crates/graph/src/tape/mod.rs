//! Expressions as straight-line code for lanes, and the machine that runs it.

mod compile;
mod execute;
mod lane_by_lane;
mod lower;
mod machine;
mod order;

use std::sync::Arc;

pub(crate) use lower::lower;
pub use machine::Machine;
pub(crate) use machine::Registers;
use mcmc_numerics::lanes::SimdLevel;

use crate::graph::Attachment;
use crate::{Expr, Op, Routine};

/// A place in a machine's memory. It holds one value after another.
type Slot = u32;

/// What an instruction does. `k` stands for successive constants of the tape.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
enum Step {
    Unary(Op, Slot),
    Binary(Op, Slot, Slot),
    Add(Slot, Slot),
    Sub(Slot, Slot),
    Mul(Slot, Slot),
    Select(Slot, Slot, Slot),
    ScaleIfNegative(Slot, Slot, Slot),
    ScaleIfPositive(Slot, Slot, Slot),
    /// `k₀ + k₁ a`
    Affine {
        a: Slot,
        k: u32,
    },
    /// `k₀ + k₁ a + k₂ b`
    Affine2 {
        a: Slot,
        b: Slot,
        k: u32,
    },
    /// `k₀ a + b`
    ScaleAdd {
        a: Slot,
        b: Slot,
        k: u32,
    },
    /// `e = exp(-|a|)`, and `1 / (1 + e)` in a second slot. The division overlaps the next row's `exp`.
    Logistic {
        a: Slot,
        reciprocal: Slot,
    },
    /// `c + a b`
    MulAdd(Slot, Slot, Slot),
    /// `c - a b`
    MulSub(Slot, Slot, Slot),
    /// `a b + c d`
    Dot2(Slot, Slot, Slot, Slot),
    /// `k₀ + k₁ x₁ + … + a₁ b₁ + …`, with its slots in the tape's list.
    Combine {
        list: u32,
        k: u32,
        scaled: u32,
        products: u32,
    },
    /// A pick, a special function or a random draw.
    LaneByLane {
        op: Op,
        list: u32,
        count: u32,
        attachment: u32,
    },
    /// The call at this place among the tape's calls.
    Call(u32),
}

#[derive(Clone, Copy, Debug)]
struct Instruction {
    step: Step,
    out: Slot,
}

struct Call {
    routine: Arc<dyn Routine>,
    inputs: Vec<Slot>,
    /// The numbers of the outputs that are used, and where each goes.
    outputs: Vec<(u32, Slot)>,
}

impl Call {
    #[inline]
    fn outputs_needed(&self) -> usize {
        self.outputs.last().map_or(0, |&(number, _)| number as usize + 1)
    }
}

/// Compiled expressions. A tape does not need the graph that it came from.
#[derive(Default)]
pub struct Tape {
    instructions: Vec<Instruction>,
    constants: Vec<f64>,
    list: Vec<Slot>,
    attachments: Vec<Attachment>,
    calls: Vec<Call>,
    /// The numbers of the inputs that are used, and their slots, which no instruction writes.
    inputs: Vec<(u32, Slot)>,
    /// Slots that hold one constant for good.
    fixed: Vec<(f64, Slot)>,
    outputs: Vec<Slot>,
    slots: u32,
}

impl Tape {
    /// Compiles `outputs` as functions of the current graph's inputs.
    pub fn compile(outputs: &[Expr]) -> Tape {
        Tape::between(&[], outputs)
    }

    /// Compiles `outputs` as functions of `leaves`, which may be any nodes and are numbered by
    /// their places. An input that is not among them keeps its own number.
    pub fn between(leaves: &[Expr], outputs: &[Expr]) -> Tape {
        compile::compile(leaves, &lower(leaves, outputs), false)
    }

    /// As [`Tape::compile`], but computes each value just before its first use and not in the
    /// order of recording. That takes less memory when a pass has built on old nodes.
    pub fn in_order_of_use(outputs: &[Expr]) -> Tape {
        compile::compile(&[], &lower(&[], outputs), true)
    }

    /// A workspace in which to run the tape.
    pub fn machine(&self, simd: SimdLevel) -> Machine<'_> {
        Machine::new(self, simd)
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
            Step::Call(call) => self.calls[call as usize].routine.cost(),
            _ => 3,
        };
        self.instructions.iter().map(cost).sum::<usize>() + self.inputs.len() + self.outputs.len()
    }

    /// How many threads of the current rayon pool one run can keep busy.
    pub fn threads(&self) -> usize {
        self.calls.iter().map(|call| call.routine.threads()).max().unwrap_or(1)
    }

    /// The number and the slot of each input that is used.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.inputs.iter().map(|&(number, slot)| (number as usize, slot as usize))
    }

    pub(crate) fn output_slot(&self, number: usize) -> usize {
        self.outputs[number] as usize
    }
}
