//! The memory in which a tape runs.

use std::ops::Range;

use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::random::Stream;
use mcmc_numerics::simd::dispatch;

use super::code::Call;
use super::compiled::Tape;
use crate::Runner;

/// The slots of a tape, each holding `ROWS` values for every lane.
pub(crate) struct Registers<'a, const ROWS: usize> {
    pub(super) tape: &'a Tape,
    pub slots: Box<[[Lanes; ROWS]]>,
    pub(super) workspace: Workspace<'a>,
}

/// What the instructions that leave the vector registers need.
pub(super) struct Workspace<'a> {
    runners: Vec<Runner<'a>>,
    call_inputs: Vec<Lanes>,
    call_outputs: Vec<Lanes>,
    pub arguments: Vec<f64>,
}

impl Workspace<'_> {
    /// Inlined so that the copies use the caller's widest registers.
    #[inline(always)]
    pub fn call(&mut self, calls: &[Call], number: usize, slots: &mut [Lanes], active: Mask) {
        mcmc_numerics::work::poll();
        let call = &calls[number];
        if let Some(blocks) = call.blocks {
            let [first, first_output] = blocks.map(|slot| slot as usize);
            for (place, &slot) in (first..).zip(&call.inputs) {
                if slot as usize != place {
                    slots[place] = slots[slot as usize];
                }
            }
            let ranges = [
                first..first + call.inputs.len(),
                first_output..first_output + call.outputs_needed(),
            ];
            let [inputs, outputs] = slots.get_disjoint_mut(ranges).expect("each block is its own");
            return self.runners[number](inputs, outputs, active);
        }
        let inputs = &mut self.call_inputs[..call.inputs.len()];
        for (input, &slot) in inputs.iter_mut().zip(&call.inputs) {
            *input = slots[slot as usize];
        }
        self.runners[number](inputs, &mut self.call_outputs[..call.outputs_needed()], active);
        for &(number, slot) in &call.outputs {
            slots[slot as usize] = self.call_outputs[number as usize];
        }
    }
}

impl<'a, const ROWS: usize> Registers<'a, ROWS> {
    pub fn new(tape: &'a Tape, simd: SimdLevel) -> Self {
        let code = tape.code();
        assert!(ROWS == 1 || code.calls.is_empty(), "a loop's body has no calls");
        let mut slots = vec![[Lanes::ZERO; ROWS]; code.slots as usize].into_boxed_slice();
        for &(value, slot) in &code.fixed {
            slots[slot as usize] = [Lanes::splat(value); ROWS];
        }
        let room = |size: fn(&Call) -> usize| {
            vec![
                Lanes::ZERO;
                code.calls.iter().filter(|call| call.blocks.is_none()).map(size).max().unwrap_or(0)
            ]
        };
        let workspace = Workspace {
            runners: code.calls.iter().map(|call| call.routine.runner(simd)).collect(),
            call_inputs: room(|call| call.inputs.len()),
            call_outputs: room(Call::outputs_needed),
            arguments: Vec::new(),
        };
        Registers { tape, slots, workspace }
    }
}

/// Runs a [`Tape`] for one group of chains. After the first run it allocates nothing.
pub struct Machine<'a> {
    registers: Registers<'a, 1>,
    simd: SimdLevel,
}

impl Tape {
    /// A workspace in which to run the tape.
    pub fn machine(&self, simd: SimdLevel) -> Machine<'_> {
        Machine { registers: Registers::new(self, simd), simd }
    }
}

impl Machine<'_> {
    /// Computes the tape's outputs, in the `active` lanes at least. Random draws are NaN.
    pub fn run(&mut self, inputs: &[Lanes], outputs: &mut [Lanes], active: Mask) {
        self.run_with(inputs, outputs, active, None);
    }

    /// As [`Machine::run`], with each active lane drawing from its own stream.
    pub fn run_drawing(
        &mut self,
        inputs: &[Lanes],
        outputs: &mut [Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
    ) {
        self.run_with(inputs, outputs, active, Some(streams));
    }

    /// An output of the last run, which may be one that `outputs` had no room for.
    #[inline(always)]
    pub fn output(&self, number: usize) -> Lanes {
        self.registers.slots[self.registers.tape.output_slot(number)][0]
    }

    /// Sets the inputs from the number `first` on. They keep their values over any number of runs.
    pub fn load(&mut self, first: usize, values: &[Lanes]) {
        let (tape, slots) = (self.registers.tape.code(), &mut self.registers.slots);
        let from = |number| tape.inputs.partition_point(|input| (input.0 as usize) < number);
        let inputs = &tape.inputs[from(first)..from(first + values.len())];
        dispatch!(self.simd.level(), _ => for &(number, slot) in inputs {
            slots[slot as usize] = [values[number as usize - first]];
        });
    }

    /// Copies the outputs from the number `first` on, as far as there are any.
    pub fn read(&self, first: usize, values: &mut [Lanes]) {
        let (tape, slots) = (self.registers.tape.code(), &self.registers.slots);
        dispatch!(self.simd.level(), _ => {
            for (value, &slot) in values.iter_mut().zip(&tape.outputs[first..]) {
                *value = slots[slot as usize][0];
            }
        });
    }

    /// Computes the early outputs of a tape [in two stages](Tape::in_two_stages).
    pub fn run_early(&mut self) {
        self.execute(0..self.registers.tape.code().early, Mask::ALL, None);
    }

    /// Computes the late outputs, once after each run of the early stage.
    pub fn run_late(&mut self) {
        self.execute(self.registers.tape.code().early..usize::MAX, Mask::ALL, None);
    }

    fn run_with(
        &mut self,
        inputs: &[Lanes],
        outputs: &mut [Lanes],
        active: Mask,
        streams: Option<&mut [Stream; LANES]>,
    ) {
        let last = self.registers.tape.code().inputs.last();
        assert!(last.is_none_or(|last| (last.0 as usize) < inputs.len()), "an input is missing");
        self.load(0, inputs);
        self.execute(0..usize::MAX, active, streams);
        self.read(0, outputs);
    }

    fn execute(&mut self, part: Range<usize>, active: Mask, streams: Option<&mut [Stream; LANES]>) {
        let registers = &mut self.registers;
        dispatch!(self.simd.level(), simd => registers.execute(simd, part, active, streams));
    }
}
