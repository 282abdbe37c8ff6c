//! Computes costly outputs for several draws at once, on threads that have no chains to run.

use rand::Rng;

use crate::algorithm::{Setup, Stretch};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, Fault, LaneTarget};
use crate::work::{self, WORTH_A_THREAD};

/// Outputs that take fewer operations for each scalar wait for their storage anyway.
const LEAST_COST_OF_A_SCALAR: usize = 100;

/// Each draw of a batch has a workspace of its own, so memory sets a limit.
const MOST_DRAWS: usize = 16;

/// A group's draws that wait for their outputs. Each has random streams of its own, so the number
/// in a batch changes no bit.
pub(super) struct Batch<'a> {
    target: &'a dyn LaneTarget,
    simd: SimdLevel,
    cost: usize,
    scalars: usize,
    size: usize,
    waiting: usize,
    draws: Vec<Draw<'a>>,
}

struct Draw<'a> {
    evaluator: Box<dyn Evaluator + 'a>,
    row: usize,
    position: Vec<Lanes>,
    streams: [Stream; LANES],
    outputs: Vec<Lanes>,
}

impl<'a> Batch<'a> {
    /// Nothing, unless the target's `scalars` are worth the trouble.
    pub fn new(target: &'a dyn LaneTarget, setup: &Setup, scalars: usize) -> Option<Self> {
        let least = WORTH_A_THREAD.max(LEAST_COST_OF_A_SCALAR * scalars);
        let cost = target.output_cost().filter(|&cost| cost >= least)?;
        let groups = (setup.chains.end - setup.chains.start).div_ceil(LANES as u64);
        let size = (work::threads() / groups.max(1) as usize).clamp(1, MOST_DRAWS);
        Some(Self { target, simd: setup.simd, cost, scalars, size, waiting: 0, draws: Vec::new() })
    }

    /// Adds the draw for `row`, and says whether the batch is now full.
    pub fn push(&mut self, row: usize, position: &[Lanes], streams: &mut [Stream; LANES]) -> bool {
        let streams = streams.each_mut().map(|own| Stream::new(own.next_u64(), 0, Purpose::Output));
        match self.draws.get_mut(self.waiting) {
            Some(draw) => {
                (draw.row, draw.streams) = (row, streams);
                draw.position.copy_from_slice(position);
            }
            None => self.draws.push(Draw {
                evaluator: self.target.evaluator(self.simd),
                row,
                position: position.to_vec(),
                streams,
                outputs: vec![Lanes::ZERO; self.scalars],
            }),
        }
        self.waiting += 1;
        self.waiting == self.size
    }

    /// Fills the rows of the draws that wait.
    pub fn flush(&mut self, stretch: &mut Stretch<'_>, active: Mask) -> Result<(), Fault> {
        let draws = &mut self.draws[..std::mem::take(&mut self.waiting)];
        let results = work::share(&mut *draws, self.cost, |draw| {
            draw.evaluator.outputs(&draw.position, active, &mut draw.streams, &mut draw.outputs)
        });
        results.into_iter().collect::<Result<(), _>>()?;
        draws.iter().for_each(|draw| stretch.set_outputs(draw.row, &draw.outputs));
        Ok(())
    }
}
