//! Holds the draws of chains that run ahead, so that outputs are computed for all lanes at once.

use crate::algorithm::Stretch;
use crate::kernel::chains::{Chains, Streams};
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes};
use crate::target::Fault;

/// A ring of positions, by row of the stretch.
pub(super) struct Backlog {
    shape: Shape,
    capacity: usize,
    positions: Vec<Lanes>,
    /// The rows that each chain has filled.
    filled: [usize; LANES],
    recorded: usize,
}

impl Backlog {
    pub fn new(shape: Shape) -> Self {
        let capacity = ((1 << 14) / shape.len().max(1)).clamp(8, 64);
        Self { shape, capacity, positions: Vec::new(), filled: [0; LANES], recorded: 0 }
    }

    /// Readies the ring for a new stretch.
    pub fn clear(&mut self) {
        (self.filled, self.recorded) = ([0; LANES], 0);
    }

    /// Whether this chain may make another draw before the slowest has caught up.
    pub fn has_room(&self, lane: usize) -> bool {
        self.filled[lane] - self.recorded < self.capacity
    }

    /// Takes a chain's position for its next row, and records the row that this completes, if any.
    pub fn push(
        &mut self,
        lane: usize,
        position: &[Lanes],
        chains: &mut Chains<'_>,
        stretch: &mut Stretch<'_>,
        streams: &mut Streams,
    ) -> Result<(), Fault> {
        let (row, len) = (self.filled[lane], self.shape.len());
        self.filled[lane] += 1;
        let is_complete = chains.active.iter().all(|lane| self.filled[lane] > self.recorded);
        self.recorded += usize::from(is_complete);
        if chains.active.count() == 1 {
            return chains.record(stretch, row, self.shape, position, streams);
        }
        let place = row % self.capacity * len;
        self.positions.resize(self.positions.len().max(place + len), Lanes::ZERO);
        let slots = &mut self.positions[place..][..len];
        slots.iter_mut().zip(position).for_each(|(slot, value)| slot[lane] = value[lane]);
        if is_complete { chains.record(stretch, row, self.shape, slots, streams) } else { Ok(()) }
    }
}
