//! Computes the entries, and the adjoints of their inputs.

use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{dispatch, f64x8};

use super::{Entrywise, Formula, Leaf};
use crate::Tape;
use crate::tape::Registers;
use crate::tiled::TILE;

/// The memory in which an [`Entrywise`] runs.
pub struct EntrywiseMachine<'a> {
    entrywise: &'a Entrywise,
    simd: SimdLevel,
    /// For each formula, those of its value and of its adjoints.
    registers: Vec<[Registers<'a, TILE>; 2]>,
}

impl Entrywise {
    /// A workspace in which to run it.
    pub fn machine(&self, simd: SimdLevel) -> EntrywiseMachine<'_> {
        let tapes = self.formulas.iter().map(|formula| [&formula.value, &formula.adjoints]);
        let registers = tapes.map(|both| both.map(|tape| Registers::new(tape, simd))).collect();
        EntrywiseMachine { entrywise: self, simd, registers }
    }
}

impl EntrywiseMachine<'_> {
    /// Writes the entries into their places among `vectors`.
    pub fn fill(&mut self, inputs: &[f64], vectors: &mut [Lanes]) {
        let (entrywise, level) = (self.entrywise, self.simd);
        for (formula, [registers, _]) in entrywise.formulas.iter().zip(&mut self.registers) {
            for (tile, places) in formula.places.chunks(TILE).enumerate() {
                formula.run(level, (&formula.value, registers), tile, inputs, &[]);
                let entries = &registers.slots[formula.value.output_slot(0)];
                dispatch!(level.level(), simd => for (&(at, lanes), new) in places.iter().zip(entries) {
                    let old = &mut vectors[at as usize];
                    *old = lanes.load(simd).select(new.load(simd), old.load(simd)).into();
                });
            }
        }
        let copies = entrywise.copies.iter().map(|&(at, number)| (at, inputs[number as usize]));
        let others = copies.chain(entrywise.constants.iter().copied());
        others.for_each(|(at, x)| vectors[at as usize / LANES][at as usize % LANES] = x);
    }

    /// Writes the `adjoints` of the inputs, given those of the entries in their places.
    pub fn pull_back(&mut self, inputs: &[f64], seeds: &[Lanes], adjoints: &mut [f64]) {
        let (entrywise, level) = (self.entrywise, self.simd);
        adjoints.fill(0.0);
        for (formula, [_, registers]) in entrywise.formulas.iter().zip(&mut self.registers) {
            for tile in 0..formula.places.len() / TILE {
                formula.run(level, (&formula.adjoints, registers), tile, inputs, seeds);
                let varying = formula.leaves.iter().filter(|leaf| !matches!(leaf, Leaf::Data(_)));
                for (number, leaf) in varying.enumerate() {
                    let parts = &registers.slots[formula.adjoints.output_slot(number)];
                    leaf.add_adjoints(level, tile, parts, adjoints);
                }
            }
        }
        for &(at, number) in &entrywise.copies {
            adjoints[number as usize] += seeds[at as usize / LANES][at as usize % LANES];
        }
    }
}

impl Formula {
    /// Runs one of its tapes on a tile.
    #[inline(never)]
    fn run(
        &self,
        level: SimdLevel,
        (tape, registers): (&Tape, &mut Registers<'_, TILE>),
        tile: usize,
        inputs: &[f64],
        seeds: &[Lanes],
    ) {
        let first = tile * TILE;
        dispatch!(level.level(), simd => {
            for (number, slot) in tape.inputs() {
                let slot = &mut registers.slots[slot];
                match self.leaves.get(number) {
                    Some(Leaf::Common(_)) if tile > 0 => {}
                    Some(&Leaf::Common(at)) => *slot = [Lanes::splat(inputs[at as usize]); TILE],
                    Some(Leaf::Data(data)) => slot.copy_from_slice(&data[first..][..TILE]),
                    Some(Leaf::Gathered(numbers)) => {
                        for (vector, numbers) in slot.iter_mut().zip(&numbers[first..]) {
                            *vector = Lanes::from_fn(|lane| inputs[numbers[lane] as usize]);
                        }
                    }
                    None => {
                        for (vector, &(at, lanes)) in slot.iter_mut().zip(&self.places[first..]) {
                            let seed = seeds[at as usize].load(simd);
                            *vector = lanes.load(simd).select(seed, f64x8::splat(simd, 0.0)).into();
                        }
                    }
                }
            }
            registers.execute(simd, 0..usize::MAX, Mask::ALL, None);
        });
    }
}

impl Leaf {
    fn add_adjoints(&self, level: SimdLevel, tile: usize, parts: &[Lanes], adjoints: &mut [f64]) {
        match self {
            Leaf::Data(_) => {}
            Leaf::Common(at) => {
                let sum: Lanes = dispatch!(level.level(), simd => {
                    let mut sum = f64x8::splat(simd, 0.0);
                    for part in parts {
                        sum += part.load(simd);
                    }
                    sum.into()
                });
                adjoints[*at as usize] += sum.0.iter().sum::<f64>();
            }
            Leaf::Gathered(numbers) => {
                for (numbers, part) in numbers[tile * TILE..].iter().zip(parts) {
                    numbers.iter().zip(part.0).for_each(|(&at, x)| adjoints[at as usize] += x);
                }
            }
        }
    }
}
