//! Runs a loop. Long ones are cut into chunks, which idle threads of the caller's pool may take.

use std::ops::Range;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{Simd, dispatch};
use mcmc_numerics::work;
use rayon::prelude::*;

use super::body::Pass;
use super::layout::{TILE, TiledLeaves};
use super::reduction::{Partial, Reduction, Tile};
use crate::Machine;
use crate::tape::Registers;

/// A chunk takes at least this many vector operations, far more than handing it over does.
const MIN_CHUNK_COST: usize = 500_000;
const MAX_CHUNKS: usize = 64;

/// The count must not depend on the threads, since it fixes the order of the sums.
pub(super) fn chunk_count(layout: &TiledLeaves, pass: &Pass) -> usize {
    (pass.cost(layout) / MIN_CHUNK_COST.max(200 * layout.inputs)).clamp(1, MAX_CHUNKS)
}

pub(super) struct Workspace<'a> {
    layout: &'a TiledLeaves,
    simd: SimdLevel,
    prologue: Machine<'a>,
    epilogue: Machine<'a>,
    hoisted: Vec<Lanes>,
    epilogue_inputs: Vec<Lanes>,
    chunks: Vec<Chunk<'a>>,
}

struct Chunk<'a> {
    layout: &'a TiledLeaves,
    pass: &'a Pass,
    tiles: Range<usize>,
    registers: Registers<'a, TILE>,
    partials: Vec<Partial>,
    sums: Vec<Lanes>,
    /// By each input. Empty in a pass without derivatives, and where the outputs take them.
    derivatives: Vec<Lanes>,
    /// Room for what the last tile reduces and scatters, without the rows that pad it.
    copies: [Tile; 2],
}

impl<'a> Workspace<'a> {
    /// Every run must ask for `outputs` outputs.
    pub fn new(layout: &'a TiledLeaves, pass: &'a Pass, simd: SimdLevel, outputs: usize) -> Self {
        let count = chunk_count(layout, pass);
        let derivatives = if pass.adjoints.is_empty() { 0 } else { layout.inputs };
        let chunk = |number: usize| Chunk {
            layout,
            pass,
            tiles: layout.tiles * number / count..layout.tiles * (number + 1) / count,
            registers: Registers::new(&pass.body, simd),
            partials: vec![Partial::default(); pass.reductions.len()],
            sums: vec![Lanes::ZERO; pass.reductions.len()],
            derivatives: vec![
                Lanes::ZERO;
                if number == 0 && outputs > layout.inputs { 0 } else { derivatives }
            ],
            copies: [[Lanes::ZERO; TILE]; 2],
        };
        Workspace {
            layout,
            simd,
            prologue: pass.prologue.machine(simd),
            epilogue: pass.epilogue.machine(simd),
            hoisted: vec![Lanes::ZERO; pass.hoisted],
            epilogue_inputs: vec![Lanes::ZERO; layout.uniform + pass.reductions.len()],
            chunks: (0..count).map(chunk).collect(),
        }
    }

    pub fn run(&mut self, inputs: &[Lanes], outputs: &mut [Lanes], active: Mask) {
        let (simd, uniform) = (self.simd, self.layout.uniform);
        if !self.hoisted.is_empty() {
            self.prologue.run(inputs, &mut self.hoisted, active);
        }
        let (first, rest) = self.chunks.split_first_mut().expect("there is a chunk");
        let mut own = std::mem::take(&mut first.derivatives);
        let derivatives = if own.is_empty() { &mut outputs[1..] } else { &mut own[..] };
        let run = |chunk: &mut Chunk<'_>, derivatives: &mut [Lanes]| {
            dispatch!(simd.level(), simd => chunk.run(simd, inputs, &self.hoisted, active, derivatives));
        };
        let run_apart = |chunk: &mut Chunk<'_>| {
            let mut derivatives = std::mem::take(&mut chunk.derivatives);
            run(chunk, &mut derivatives);
            chunk.derivatives = derivatives;
        };
        // Outside a pool, a parallel iterator would start the global one.
        if !rest.is_empty() && rayon::current_thread_index().is_some() {
            // While it waits, this thread may run another group, whose work is not this one's.
            let others = || rest.par_iter_mut().with_max_len(1).for_each(run_apart);
            work::metered(work::UNLIMITED, || rayon::join(|| run(first, derivatives), others));
        } else {
            run(first, derivatives);
            rest.iter_mut().for_each(run_apart);
        }

        for chunk in rest {
            add(simd, &mut first.sums, &chunk.sums);
            add(simd, derivatives, &chunk.derivatives);
        }
        self.epilogue_inputs[..uniform].copy_from_slice(&inputs[..uniform]);
        self.epilogue_inputs[uniform..].copy_from_slice(&first.sums);
        let (by_epilogue, by_leaves) = outputs.split_at_mut(outputs.len().min(1 + uniform));
        self.epilogue.run(&self.epilogue_inputs, by_epilogue, active);
        if !own.is_empty() {
            by_leaves.copy_from_slice(&own[uniform..][..by_leaves.len()]);
        }
        first.derivatives = own;
    }
}

fn add(simd: SimdLevel, totals: &mut [Lanes], more: &[Lanes]) {
    dispatch!(simd.level(), simd => for (total, more) in totals.iter_mut().zip(more) {
        *total = (total.load(simd) + more.load(simd)).into();
    });
}

impl Chunk<'_> {
    #[inline(always)]
    fn run<S: Simd>(
        &mut self,
        simd: S,
        inputs: &[Lanes],
        hoisted: &[Lanes],
        active: Mask,
        derivatives: &mut [Lanes],
    ) {
        let (layout, pass) = (self.layout, self.pass);
        let varying = layout.leaves.len();
        for (number, slot) in pass.body.inputs().filter(|input| input.0 >= varying) {
            self.registers.slots[slot] = [hoisted[number - varying]; TILE];
        }
        for (partial, reduction) in self.partials.iter_mut().zip(&pass.reductions) {
            *partial = reduction.start();
        }
        derivatives.fill(Lanes::ZERO);

        for tile in self.tiles.clone() {
            for (leaf, slot) in pass.body.inputs().take_while(|input| input.0 < varying) {
                layout.block(tile, leaf).gather(simd, inputs, &mut self.registers.slots[slot]);
            }
            self.registers.execute(simd, 0..usize::MAX, active, None);
            let (slots, rows) = (&self.registers.slots[..], layout.rows - tile * TILE);
            for (partial, reduction) in self.partials.iter_mut().zip(&pass.reductions) {
                let (reduction, slots) = match rows {
                    TILE.. => (*reduction, slots),
                    _ => (reduction.cut(slots, rows, &mut self.copies), &self.copies[..]),
                };
                reduction.add_tile(simd, slots, partial);
            }
            for &(leaf, slot) in &pass.adjoints {
                let mut adjoints = &slots[slot];
                if rows < TILE {
                    Reduction::Sum(slot).cut(slots, rows, &mut self.copies);
                    adjoints = &self.copies[0];
                }
                layout.block(tile, leaf).scatter(simd, adjoints, derivatives);
            }
        }
        for (place, reduction) in pass.reductions.iter().enumerate() {
            self.sums[place] = reduction.finish(simd, &self.partials[place]).into();
        }
    }
}
