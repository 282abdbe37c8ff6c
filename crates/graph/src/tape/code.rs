//! The instructions of a tape, and the tables that they refer to.

use std::sync::Arc;

use crate::graph::Attachment;
use crate::{Op, Routine};

/// A place in a machine's memory. It holds one value after another.
pub(super) type Slot = u32;

/// What an instruction does. `k` stands for successive constants of the tape.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(super) enum Step {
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
pub(super) struct Instruction {
    pub step: Step,
    pub out: Slot,
}

pub(super) struct Call {
    pub routine: Arc<dyn Routine>,
    pub inputs: Vec<Slot>,
    /// The numbers of the outputs that are used, and where each goes.
    pub outputs: Vec<(u32, Slot)>,
    /// For a routine that runs in place, the first slot for its inputs and for its outputs.
    /// Inputs that are elsewhere are copied there, and all outputs up to the last are written.
    pub blocks: Option<[Slot; 2]>,
}

impl Call {
    #[inline]
    pub fn outputs_needed(&self) -> usize {
        self.outputs.last().map_or(0, |&(number, _)| number as usize + 1)
    }
}

/// What the compiler writes. Only a [`Tape`](super::Tape), which has verified it, can run it.
#[derive(Default)]
pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    /// How many of them make up the first of two stages.
    pub early: usize,
    pub constants: Vec<f64>,
    pub list: Vec<Slot>,
    pub attachments: Vec<Attachment>,
    pub calls: Vec<Call>,
    /// The numbers of the inputs that are used, and their slots, which no instruction writes.
    pub inputs: Vec<(u32, Slot)>,
    /// Slots that hold one constant for good.
    pub fixed: Vec<(f64, Slot)>,
    pub outputs: Vec<Slot>,
    pub slots: u32,
}
