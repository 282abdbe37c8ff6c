//! A linear map that restores the ties that were cut, as they are at typical θ.
//!
//! With `B` the factor of the cut precision and `W` that of the whole one, the map is `B⁻¹ W`. The
//! transport applies `B(θ)` after it, so the two together are exact at typical θ, and follow the
//! scales elsewhere. That takes solves at each gradient, and no factorisation.

use mcmc_numerics::lanes::{LANES, Lanes, SimdLevel};
use mcmc_numerics::linear::{Matrix, dot};
use mcmc_numerics::random::{Purpose, Stream};
use mcmc_numerics::simd::dispatch;
use serde::{Deserialize, Serialize};

use crate::policy;
use crate::sparse::{Factor, Pattern};

#[derive(Serialize, Deserialize)]
pub struct Factors {
    pub cut: Factor<f64>,
    pub whole: Factor<f64>,
}

/// What to apply.
#[derive(Clone, Copy)]
pub enum Direction {
    Forward,
    Transposed,
    Inverse,
}

pub struct Fixed<'a> {
    pub factors: Factors,
    cut: &'a Pattern,
    whole: &'a Pattern,
    /// The coordinate of each state.
    coordinates: &'a [usize],
    simd: SimdLevel,
    buffers: [Vec<Lanes>; 2],
}

impl<'a> Fixed<'a> {
    pub fn new(
        factors: Factors,
        [cut, whole]: [&'a Pattern; 2],
        coordinates: &'a [usize],
        simd: SimdLevel,
    ) -> Self {
        let buffer = vec![Lanes::ZERO; coordinates.len()];
        Self { factors, cut, whole, coordinates, simd, buffers: [buffer.clone(), buffer] }
    }

    /// The vector operations that it adds to a gradient.
    pub fn cost(&self) -> usize {
        policy::FIXED_COST * (self.whole.entries() + self.cut.entries() + 8 * self.whole.size())
    }

    /// That of the forward map.
    pub fn log_determinant(&self) -> f64 {
        self.factors.whole.log_determinant() - self.factors.cut.log_determinant()
    }

    /// Changes the latent coordinates of `point`.
    pub fn apply(&mut self, direction: Direction, point: &mut [Lanes]) {
        let Self { factors, cut, whole, coordinates, buffers: [first, second], .. } = self;
        let (from, to) = match direction {
            Direction::Forward => (*whole, *cut),
            Direction::Transposed | Direction::Inverse => (*cut, *whole),
        };
        dispatch!(self.simd.level(), _ => {
            for (state, &coordinate) in (0..).zip(*coordinates) {
                first[from.turn(state)] = point[coordinate];
            }
            match direction {
                Direction::Forward => factors.whole.apply(from, first),
                Direction::Transposed => factors.cut.undo_transposed(from, first),
                Direction::Inverse => factors.cut.apply(from, first),
            }
            for state in 0..coordinates.len() as u32 {
                second[to.turn(state)] = first[from.turn(state)];
            }
            match direction {
                Direction::Forward => factors.cut.undo(to, second),
                Direction::Transposed => factors.whole.apply_transposed(to, second),
                Direction::Inverse => factors.whole.undo(to, second),
            }
            for (state, &coordinate) in (0..).zip(*coordinates) {
                point[coordinate] = second[to.turn(state)];
            }
        });
    }

    /// How many times longer trajectories would have to be without the map: its stretch along the
    /// widest direction that the metric would not mend, by subspace iteration.
    pub fn gain(&mut self, dim: usize) -> f64 {
        let (mut stream, coordinates) = (Stream::new(0, 0, Purpose::Probe), self.coordinates);
        let mut images = Matrix::zeros(LANES, coordinates.len());
        images.rows_mut().for_each(|row| stream.fill_normal(row));
        let mut point = vec![Lanes::ZERO; dim];
        for _ in 0..policy::POWER_ITERATIONS {
            point.fill(Lanes::ZERO);
            for (lane, unit) in images.orthonormal().rows().enumerate() {
                coordinates.iter().zip(unit).for_each(|(&at, &value)| point[at][lane] = value);
            }
            self.apply(Direction::Forward, &mut point);
            self.apply(Direction::Transposed, &mut point);
            for (lane, row) in images.rows_mut().enumerate() {
                row.iter_mut().zip(coordinates).for_each(|(value, &at)| *value = point[at][lane]);
            }
        }
        let row = images.row(policy::MENDED_DIRECTIONS);
        dot(row, row).sqrt().sqrt()
    }
}
