//! How one chain tunes the size of its proposals in warm-up.

use serde::{Deserialize, Serialize};

use crate::kernel::acceptance::ScaleTuner;

/// How much of a kernel may still change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Most of warm-up: the relative scales of the coordinates are learnt, and the overall one.
    Shaping,
    /// The last quarter of warm-up: the overall scale settles.
    Settling,
    /// Nothing changes.
    Sampling,
}

impl Phase {
    /// The phase of an iteration, counted from the start of a warm-up of this length.
    pub fn of(iteration: u64, warmup: u64) -> Self {
        if iteration < warmup - warmup / 4 {
            Self::Shaping
        } else if iteration < warmup {
            Self::Settling
        } else {
            Self::Sampling
        }
    }
}

/// The step lengths of a block: an overall scale times each coordinate's standard deviation, which
/// is estimated in windows of doubling length.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scales {
    pub overall: ScaleTuner,
    pub coordinates: Vec<Coordinate>,
    seen: u32,
    window: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Coordinate {
    pub spread: ScaleTuner,
    mean: f64,
    squares: f64,
}

impl Scales {
    pub fn new(scale: f64) -> Self {
        Self { overall: ScaleTuner::new(scale), coordinates: Vec::new(), seen: 0, window: 24 }
    }

    /// Makes room for a block of this length.
    pub fn fit(&mut self, length: usize) {
        let unit = Coordinate { spread: ScaleTuner::new(1.0), mean: 0.0, squares: 0.0 };
        self.coordinates.resize(length, unit);
    }

    pub fn spreads(&self) -> impl Iterator<Item = f64> {
        self.coordinates.iter().map(|coordinate| coordinate.spread.scale())
    }

    pub fn steps(&self) -> impl Iterator<Item = f64> {
        self.spreads().map(|spread| spread * self.overall.scale())
    }

    /// Learns from one move of the whole block, which ended at `position`.
    pub fn observe(
        &mut self,
        phase: Phase,
        position: impl Iterator<Item = f64>,
        acceptance: f64,
        target: f64,
    ) {
        if phase != Phase::Sampling {
            self.overall.observe(acceptance, target);
        }
        if phase == Phase::Shaping {
            self.seen += 1;
            for (coordinate, value) in self.coordinates.iter_mut().zip(position) {
                let deviation = value - coordinate.mean;
                coordinate.mean += deviation / f64::from(self.seen);
                coordinate.squares += deviation * (value - coordinate.mean);
            }
            if self.seen == self.window {
                self.close_window();
            }
        }
    }

    fn close_window(&mut self) {
        let mut log_growth = 0.0;
        for coordinate in &mut self.coordinates {
            let spread = (coordinate.squares / f64::from(self.seen)).sqrt();
            if spread.is_normal() {
                log_growth += libm::log(spread / coordinate.spread.scale());
                coordinate.spread = ScaleTuner::new(spread);
            }
            (coordinate.mean, coordinate.squares) = (0.0, 0.0);
        }
        // The typical step keeps its length; only the proportions change.
        let growth = libm::exp(log_growth / self.coordinates.len().max(1) as f64);
        self.overall = ScaleTuner::new(self.overall.scale() / growth);
        (self.seen, self.window) = (0, self.window.saturating_mul(2));
    }
}
