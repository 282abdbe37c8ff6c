//! The draws of one window that a group keeps for the next meeting.

use std::ops::Range;

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use crate::kernel::chains::lane_of;
use crate::lanes::{LANES, Lanes};

/// Evenly spaced draws that end with the window's last, so that memory stays bounded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct History {
    width: usize,
    kept: u64,
    spacing: u64,
    /// The iterations that each chain has yet to make in this window.
    remaining: [u64; LANES],
    values: Vec<Lanes>,
}

impl History {
    /// Room for `width` numbers of each chain's last draws, up to `most`, `spacing` apart.
    pub fn new(width: usize, window: u64, most: u64, spacing: u64) -> Self {
        let kept = window.div_ceil(spacing).min(most);
        let values = vec![Lanes::ZERO; width * kept as usize];
        Self { width, kept, spacing, remaining: [window; LANES], values }
    }

    /// WindowRecord a chain's next draw.
    pub fn push(&mut self, lane: usize, draw: &[Lanes]) {
        let Some(remaining) = self.remaining[lane].checked_sub(1) else { return };
        self.remaining[lane] = remaining;
        if remaining.is_multiple_of(self.spacing) && remaining / self.spacing < self.kept {
            let row = (self.kept - 1 - remaining / self.spacing) as usize;
            let slots = self.values[row * self.width..].iter_mut();
            slots.zip(draw).for_each(|(slot, value)| slot[lane] = value[lane]);
        }
    }

    /// Some columns of one chain's draws, oldest first.
    pub fn chain(&self, lane: usize, columns: Range<usize>) -> Matrix {
        let rows = self.values.chunks_exact(self.width.max(1));
        Matrix::from_rows(columns.len(), rows.map(|row| lane_of(&row[columns.clone()], lane)))
    }
}
