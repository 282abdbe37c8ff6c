//! Checks the compiler's work in one pass, before the executor trusts it with unchecked slots.

use super::code::{Code, Instruction, Slot, Step};
use crate::Op;

/// Why some code must not run.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    /// The slot is beyond the machine's memory.
    NoSuchSlot(Slot),
    /// The slot is read before anything has written it.
    Unwritten(Slot),
    /// The slot is written although it holds an input or a constant.
    Overwritten(Slot),
    /// An instruction refers beyond the constants, the list, the attachments or the calls.
    NoSuchEntry,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Nothing,
    Result,
    /// An input or a constant, which a loop loads once for all its tiles.
    Given,
}

pub(super) fn verify(code: &Code) -> Result<(), Flaw> {
    let mut slots = Slots(vec![Content::Nothing; code.slots as usize]);
    let inputs = code.inputs.iter().map(|input| input.1);
    for slot in inputs.chain(code.fixed.iter().map(|constant| constant.1)) {
        slots.write(slot, Content::Given)?;
    }
    code.instructions.iter().try_for_each(|instruction| slots.follow(instruction, code))?;
    slots.read(&code.outputs)
}

fn entries<T>(table: &[T], start: u32, count: usize) -> Result<&[T], Flaw> {
    table.get(start as usize..).and_then(|rest| rest.get(..count)).ok_or(Flaw::NoSuchEntry)
}

/// What each slot holds at some point of a run.
struct Slots(Vec<Content>);

impl Slots {
    fn read(&self, slots: &[Slot]) -> Result<(), Flaw> {
        slots.iter().try_for_each(|&slot| match self.0.get(slot as usize) {
            None => Err(Flaw::NoSuchSlot(slot)),
            Some(Content::Nothing) => Err(Flaw::Unwritten(slot)),
            Some(_) => Ok(()),
        })
    }

    fn write(&mut self, slot: Slot, content: Content) -> Result<(), Flaw> {
        let held = self.0.get_mut(slot as usize).ok_or(Flaw::NoSuchSlot(slot))?;
        match std::mem::replace(held, content) {
            Content::Given => Err(Flaw::Overwritten(slot)),
            Content::Nothing | Content::Result => Ok(()),
        }
    }

    fn follow(
        &mut self,
        &Instruction { step, out }: &Instruction,
        code: &Code,
    ) -> Result<(), Flaw> {
        let constants = |start, count| entries(&code.constants, start, count);
        match step {
            Step::Unary(_, a) => self.read(&[a]),
            Step::Binary(_, a, b) | Step::Add(a, b) | Step::Sub(a, b) | Step::Mul(a, b) => {
                self.read(&[a, b])
            }
            Step::Select(a, b, c)
            | Step::ScaleIfNegative(a, b, c)
            | Step::ScaleIfPositive(a, b, c)
            | Step::MulAdd(a, b, c)
            | Step::MulSub(a, b, c) => self.read(&[a, b, c]),
            Step::Dot2(a, b, c, d) => self.read(&[a, b, c, d]),
            Step::Affine { a, k } => constants(k, 2).and(self.read(&[a])),
            Step::Affine2 { a, b, k } => constants(k, 3).and(self.read(&[a, b])),
            Step::ScaleAdd { a, b, k } => constants(k, 1).and(self.read(&[a, b])),
            Step::Logistic { a, reciprocal } => {
                self.read(&[a]).and(self.write(reciprocal, Content::Result))
            }
            Step::Combine { list, k, scaled, products } => {
                constants(k, 1 + scaled as usize)?;
                self.read(entries(&code.list, list, scaled as usize + 2 * products as usize)?)
            }
            Step::LaneByLane { op, list, count, attachment } => {
                entries(&code.attachments, attachment, usize::from(op != Op::Pick))?;
                self.read(entries(&code.list, list, count as usize)?)
            }
            Step::Call(number) => {
                let call = code.calls.get(number as usize).ok_or(Flaw::NoSuchEntry)?;
                self.read(&call.inputs)?;
                if let Some([first_input, first_output]) = call.blocks {
                    let copies = (first_input..).zip(&call.inputs).filter(|(to, from)| to != *from);
                    let outputs = (first_output..).take(call.outputs_needed());
                    let mut written = copies.map(|copy| copy.0).chain(outputs);
                    written.try_for_each(|slot| self.write(slot, Content::Result))?;
                }
                // A call has its own outputs in place of `out`.
                let mut outputs = call.outputs.iter();
                return outputs.try_for_each(|&(_, slot)| self.write(slot, Content::Result));
            }
        }?;
        self.write(out, Content::Result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One step, with an input in slot 0, a constant in slot 1, and slots 2 and 3 free.
    fn verdict(step: Step, out: Slot) -> Result<(), Flaw> {
        verify(&Code {
            instructions: vec![Instruction { step, out }],
            constants: vec![1.0, 2.0, 3.0],
            list: vec![0, 1, 4],
            inputs: vec![(0, 0)],
            fixed: vec![(0.5, 1)],
            outputs: vec![2],
            slots: 4,
            ..Code::default()
        })
    }

    #[test]
    fn every_operand_must_be_a_slot_that_has_been_written() {
        type Build = fn([Slot; 4]) -> Step;
        let steps: [(usize, Build); 15] = [
            (1, |[a, ..]| Step::Unary(Op::Exp, a)),
            (1, |[a, ..]| Step::Affine { a, k: 0 }),
            (1, |[a, ..]| Step::Logistic { a, reciprocal: 3 }),
            (2, |[a, b, ..]| Step::Binary(Op::Div, a, b)),
            (2, |[a, b, ..]| Step::Add(a, b)),
            (2, |[a, b, ..]| Step::Sub(a, b)),
            (2, |[a, b, ..]| Step::Mul(a, b)),
            (2, |[a, b, ..]| Step::ScaleAdd { a, b, k: 1 }),
            (2, |[a, b, ..]| Step::Affine2 { a, b, k: 0 }),
            (3, |[a, b, c, _]| Step::Select(a, b, c)),
            (3, |[a, b, c, _]| Step::ScaleIfNegative(a, b, c)),
            (3, |[a, b, c, _]| Step::ScaleIfPositive(a, b, c)),
            (3, |[a, b, c, _]| Step::MulAdd(a, b, c)),
            (3, |[a, b, c, _]| Step::MulSub(a, b, c)),
            (4, |[a, b, c, d]| Step::Dot2(a, b, c, d)),
        ];
        for (operands, step) in steps {
            assert_eq!(verdict(step([0, 1, 0, 1]), 2), Ok(()));
            for place in 0..operands {
                let with =
                    |slot| step(std::array::from_fn(|at| if at == place { slot } else { 0 }));
                assert_eq!(verdict(with(4), 2), Err(Flaw::NoSuchSlot(4)));
                assert_eq!(verdict(with(3), 2), Err(Flaw::Unwritten(3)));
            }
        }
    }

    #[test]
    fn results_and_tables_are_checked_too() {
        let combine = |list, k, scaled, products| Step::Combine { list, k, scaled, products };
        let by_lane = |op, count| Step::LaneByLane { op, list: 0, count, attachment: 0 };
        for (step, out, expected) in [
            (Step::Add(0, 1), 4, Err(Flaw::NoSuchSlot(4))),
            (Step::Add(0, 1), 0, Err(Flaw::Overwritten(0))),
            (Step::Add(0, 1), 1, Err(Flaw::Overwritten(1))),
            (Step::Add(0, 1), 3, Err(Flaw::Unwritten(2))),
            (Step::Logistic { a: 0, reciprocal: 4 }, 2, Err(Flaw::NoSuchSlot(4))),
            (Step::Affine { a: 0, k: 2 }, 2, Err(Flaw::NoSuchEntry)),
            (combine(0, 0, 2, 0), 2, Ok(())),
            (combine(0, 0, 1, 1), 2, Err(Flaw::NoSuchSlot(4))),
            (combine(0, 1, 2, 0), 2, Err(Flaw::NoSuchEntry)),
            (combine(2, 0, 0, 1), 2, Err(Flaw::NoSuchEntry)),
            (by_lane(Op::Pick, 2), 2, Ok(())),
            (by_lane(Op::Pick, 3), 2, Err(Flaw::NoSuchSlot(4))),
            (by_lane(Op::Special, 2), 2, Err(Flaw::NoSuchEntry)),
            (Step::Call(0), 2, Err(Flaw::NoSuchEntry)),
        ] {
            assert_eq!(verdict(step, out), expected, "{step:?} into {out}");
        }
    }
}
