//! Holds the draws of chains that run ahead, so that outputs are computed for all lanes at once.

use crate::algorithm::Stretch;
use crate::kernel::chains::{Chains, Streams};
use crate::lanes::{LANES, Lanes};
use crate::target::Fault;

/// A ring of positions, by row of the stretch.
pub(super) struct Backlog {
    dim: usize,
    capacity: usize,
    positions: Vec<Lanes>,
    /// The rows that each chain has filled.
    filled: [usize; LANES],
    recorded: usize,
}

impl Backlog {
    pub fn new(dim: usize) -> Self {
        let capacity = ((1 << 14) / dim.max(1)).clamp(8, 64);
        Self { dim, capacity, positions: Vec::new(), filled: [0; LANES], recorded: 0 }
    }

    /// Readies the ring for a new stretch.
    pub fn clear(&mut self) {
        (self.filled, self.recorded) = ([0; LANES], 0);
    }

    /// Whether this chain may make another draw before the slowest has caught up.
    pub fn has_room(&self, lane: usize) -> bool {
        self.filled[lane] - self.recorded < self.capacity
    }

    /// Keeps a chain's position for its next row.
    pub fn push(&mut self, lane: usize, position: &[Lanes]) {
        self.positions.resize(self.capacity * self.dim, Lanes::ZERO);
        let slots = &mut self.positions[self.filled[lane] % self.capacity * self.dim..];
        slots.iter_mut().zip(position).for_each(|(slot, value)| slot[lane] = value[lane]);
        self.filled[lane] += 1;
    }

    /// Records the next row if every chain has filled it.
    pub fn drain(
        &mut self,
        chains: &mut Chains<'_>,
        stretch: &mut Stretch<'_>,
        streams: &mut Streams,
    ) -> Result<(), Fault> {
        if chains.active.iter().all(|lane| self.filled[lane] > self.recorded) {
            let position = &self.positions[self.recorded % self.capacity * self.dim..][..self.dim];
            chains.record(stretch, self.recorded, position, streams)?;
            self.recorded += 1;
        }
        Ok(())
    }
}
