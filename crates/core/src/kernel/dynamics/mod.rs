//! Hamiltonian dynamics on lanes, in the standard coordinates of a [`LaneMetric`].

mod fixed;
mod nuts;
mod span;

use serde::{Deserialize, Serialize};

pub(super) use fixed::Flight;
pub(super) use nuts::Trees;

use super::lane_metric::LaneMetric;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::simd::{dispatch, f64x8};
use crate::target::{Evaluator, Fault};

/// The rise in energy at which a trajectory has diverged, as in Stan.
const DIVERGENCE: f64 = 1000.0;

/// What each chain's last Hamiltonian transition did.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Transition {
    /// The log density at the new position.
    pub log_density: Lanes,
    /// The acceptance probability; for NUTS, its mean over the trajectory.
    pub accept: Lanes,
    /// The step size.
    pub step_size: Lanes,
    /// How often NUTS doubled the trajectory.
    pub depth: Lanes,
    /// The gradients evaluated.
    pub steps: Lanes,
    /// 1 if the trajectory diverged, else 0.
    pub divergent: Lanes,
    /// The Hamiltonian at the new position.
    pub energy: Lanes,
}

impl Transition {
    /// Stan's columns, and whether the tree reached `max_depth`.
    #[inline]
    pub(super) fn columns(&self, max_depth: u32) -> [Lanes; 8] {
        let Self { log_density, accept, step_size, depth, steps, divergent, energy } = *self;
        let reached = depth.map(|depth| (depth >= max_depth.into()).into());
        [log_density, accept, step_size, depth, steps, divergent, energy, reached]
    }
}

/// A position with the log density and the force there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    /// The position and then the force, so that one pass copies both.
    pub values: Vec<Lanes>,
    pub log_density: Lanes,
}

impl Point {
    pub fn zeros(dim: usize) -> Self {
        Self { values: vec![Lanes::ZERO; 2 * dim], log_density: Lanes::ZERO }
    }

    pub fn position(&self) -> &[Lanes] {
        &self.values[..self.values.len() / 2]
    }

    pub fn force(&self) -> &[Lanes] {
        &self.values[self.values.len() / 2..]
    }

    /// The position and the force.
    pub fn parts(&mut self) -> (&mut [Lanes], &mut [Lanes]) {
        let dim = self.values.len() / 2;
        self.values.split_at_mut(dim)
    }

    /// Copies `lanes` from `other`.
    fn take(&mut self, level: SimdLevel, lanes: Mask, other: &Self) {
        if lanes.is_empty() {
            return;
        }
        dispatch!(level.level(), simd => {
            let lanes = lanes.load(simd);
            for (own, new) in self.values.iter_mut().zip(&other.values) {
                *own = lanes.select(new.load(simd), own.load(simd)).into();
            }
            self.log_density =
                lanes.select(other.log_density.load(simd), self.log_density.load(simd)).into();
        });
    }
}

/// A target under a metric.
pub(super) struct System<'a> {
    pub simd: SimdLevel,
    pub evaluator: &'a mut dyn Evaluator,
    pub metric: &'a LaneMetric,
}

impl System<'_> {
    /// Computes the log density and the force at the point's position.
    pub fn evaluate(&mut self, point: &mut Point, lanes: Mask) -> Result<(), Fault> {
        let (position, force) = point.parts();
        let log_density = self.evaluator.gradient(position, lanes, force)?;
        dispatch!(self.simd.level(), simd => {
            for (force, scale) in force.iter_mut().zip(&self.metric.scales) {
                *force = (force.load(simd) * scale.load(simd)).into();
            }
        });
        if !self.metric.is_diagonal() {
            self.metric.mix(self.simd, force);
        }
        point.log_density = log_density;
        Ok(())
    }
}

/// The moving end of a trajectory.
struct Particle {
    point: Point,
    momentum: Vec<Lanes>,
    velocity: Vec<Lanes>,
}

impl Particle {
    fn new(dim: usize) -> Self {
        let zeros = vec![Lanes::ZERO; dim];
        Self { point: Point::zeros(dim), momentum: zeros.clone(), velocity: zeros }
    }

    /// Sets off from `start` with a fresh momentum in `lanes`, and writes their energy.
    fn launch(
        &mut self,
        level: SimdLevel,
        lanes: Mask,
        start: &Point,
        streams: &mut [Stream; LANES],
        energy: &mut Lanes,
    ) {
        self.point.take(level, lanes, start);
        for lane in lanes.iter() {
            streams[lane].fill_normal(self.momentum.iter_mut().map(|value| &mut value[lane]));
        }
        dispatch!(level.level(), simd => {
            let mut squares = f64x8::splat(simd, 0.0);
            for momentum in &self.momentum {
                squares += momentum.load(simd) * momentum.load(simd);
            }
            let total = squares * 0.5 - start.log_density.load(simd);
            *energy = lanes.load(simd).select(total, energy.load(simd)).into();
        });
    }

    /// A kick of `share * size`, a drift of `size` and the rest of the kick, which is a leapfrog
    /// step if `share` is a half. Returns the energy. Other lanes are left with rubbish.
    fn step(
        &mut self,
        system: &mut System<'_>,
        lanes: Mask,
        size: &Lanes,
        share: &Lanes,
    ) -> Result<Lanes, Fault> {
        let (level, metric) = (system.simd, system.metric);
        let (position, force) = self.point.parts();
        dispatch!(level.level(), simd => {
            let kick = size.load(simd) * share.load(simd);
            for ((momentum, velocity), force) in
                self.momentum.iter_mut().zip(&mut self.velocity).zip(&*force)
            {
                *momentum = (momentum.load(simd) + kick * force.load(simd)).into();
                *velocity = *momentum;
            }
        });
        if !metric.is_diagonal() {
            metric.mix(level, &mut self.velocity);
        }
        dispatch!(level.level(), simd => {
            let size = size.load(simd);
            for ((x, velocity), scale) in position.iter_mut().zip(&self.velocity).zip(&metric.scales) {
                *x = (x.load(simd) + size * scale.load(simd) * velocity.load(simd)).into();
            }
        });
        system.evaluate(&mut self.point, lanes)?;
        Ok(dispatch!(level.level(), simd => {
            let (kick, mut squares) = (size.load(simd) * (-share.load(simd) + 1.0), f64x8::splat(simd, 0.0));
            for (momentum, force) in self.momentum.iter_mut().zip(self.point.force()) {
                let kicked = momentum.load(simd) + kick * force.load(simd);
                squares += kicked * kicked;
                *momentum = kicked.into();
            }
            (squares * 0.5 - self.point.log_density.load(simd)).into()
        }))
    }
}

/// Each lane's weight `exp(initial - energy)`, and the lanes that diverged, whose weight is zero.
fn weigh(level: SimdLevel, initial: &Lanes, energy: &Lanes) -> (Lanes, Mask) {
    // Only a chain far out in a tail falls this much; the cap keeps sums of weights finite.
    const LARGEST_FALL: f64 = 600.0;
    dispatch!(level.level(), simd => {
        let fall = initial.load(simd) - energy.load(simd);
        let sound = fall.simd_gt(-DIVERGENCE) & fall.is_finite();
        let capped = fall.simd_lt(LARGEST_FALL).select(fall, f64x8::splat(simd, LARGEST_FALL));
        let weight = sound.select(crate::math::exp(capped), f64x8::splat(simd, 0.0));
        (weight.into(), !Mask::from(sound))
    })
}
