//! What a group notes of a hierarchy while its whitening may still change.

use mcmc_core::lanes::Lanes;
use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

/// What one chain has seen in the second half of a window.
#[derive(Serialize, Deserialize)]
pub struct Sighting {
    /// Some of its inputs of the hierarchy's block, ending with the latest.
    pub points: Matrix,
    /// For each scale, the mean, the variance and the mean squared jump.
    pub scales: Vec<[f64; 3]>,
}

#[derive(Serialize, Deserialize)]
pub struct Watch {
    /// The sweeps to come, of which so many last ones are watched.
    remaining: u64,
    watched: u64,
    spacing: u64,
    points: Vec<Vec<Lanes>>,
    scales: Vec<Walk>,
}

/// Sums over the values of one coordinate, measured from the first.
#[derive(Serialize, Deserialize)]
struct Walk {
    first: Lanes,
    last: Lanes,
    sum: Lanes,
    squares: Lanes,
    jumps: Lanes,
}

impl Watch {
    /// For a window in which each chain keeps about so many `points`.
    pub fn new(window: u64, points: u64) -> Self {
        let watched = window.div_ceil(2);
        let spacing = watched.div_ceil(points);
        Self { remaining: window, watched, spacing, points: Vec::new(), scales: Vec::new() }
    }

    /// Counts a sweep, and returns whether it is to be observed.
    pub fn is_due(&mut self) -> bool {
        self.remaining = self.remaining.saturating_sub(1);
        self.remaining < self.watched
    }

    pub fn observe(&mut self, inputs: &[Lanes], scales: &[usize]) {
        if self.remaining.is_multiple_of(self.spacing) {
            self.points.push(inputs.to_vec());
        }
        if self.scales.is_empty() {
            let [last, sum, squares, jumps] = [Lanes::ZERO; 4];
            let walk = |&at: &usize| Walk { first: inputs[at], last, sum, squares, jumps };
            self.scales = scales.iter().map(walk).collect();
        }
        for (walk, &at) in self.scales.iter_mut().zip(scales) {
            for (lane, value) in inputs[at].0.into_iter().enumerate() {
                let value = value - walk.first[lane];
                let jump = value - std::mem::replace(&mut walk.last[lane], value);
                walk.sum[lane] += value;
                walk.squares[lane] += value * value;
                walk.jumps[lane] += jump * jump;
            }
        }
    }

    pub fn sighting(&self, lane: usize) -> Sighting {
        let (count, width) = (self.watched as f64, self.points.first().map_or(0, Vec::len));
        let points = self.points.iter().map(|point| point.iter().map(|x| x[lane]));
        let moments = |walk: &Walk| {
            let mean = walk.sum[lane] / count;
            let variance = walk.squares[lane] / count - mean * mean;
            [walk.first[lane] + mean, variance, walk.jumps[lane] / (count - 1.0)]
        };
        Sighting {
            points: Matrix::from_rows(width, points),
            scales: self.scales.iter().map(moments).collect(),
        }
    }
}
