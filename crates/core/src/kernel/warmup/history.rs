//! The draws of one window that a group keeps for the next meeting.

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes};

/// Evenly spaced draws that end with the window's last, so that memory stays bounded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct History {
    width: usize,
    kept: u64,
    spacing: u64,
    /// The iterations that each chain has yet to make in this window.
    remaining: [u64; LANES],
    chains: [Vec<f64>; LANES],
}

impl History {
    /// For `width` numbers of each chain's last draws, up to `most`, `spacing` apart.
    pub fn new(width: usize, window: u64, most: u64, spacing: u64) -> Self {
        let kept = window.div_ceil(spacing).min(most);
        Self { width, kept, spacing, remaining: [window; LANES], chains: Default::default() }
    }

    /// Takes in a chain's next draw.
    pub fn push(&mut self, lane: usize, shape: Shape, draw: &[Lanes]) {
        let Some(remaining) = self.remaining[lane].checked_sub(1) else { return };
        self.remaining[lane] = remaining;
        if remaining.is_multiple_of(self.spacing) && remaining / self.spacing < self.kept {
            let values = &mut self.chains[lane];
            values.reserve_exact(self.width * self.kept as usize - values.len());
            shape.append(draw, lane, values);
        }
    }

    /// One chain's draws, oldest first.
    pub fn chain(&self, lane: usize) -> Matrix {
        Matrix::from_rows(self.width, [self.chains[lane].iter().copied()])
    }
}
