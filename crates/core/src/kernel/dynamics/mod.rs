//! Hamiltonian dynamics on lanes, in the standard coordinates of a [`LaneMetric`].

mod fixed;
mod nuts;
mod particle;
mod refine;
mod span;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(super) use fixed::FixedTrajectory;
pub(super) use nuts::Trees;
use particle::Particle;
pub use particle::Wall;

use super::chains::set_lane;
use super::lane_metric::LaneMetric;
use super::shape::Shape;
use crate::lanes::{Lanes, Mask, SimdLevel};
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
    /// The same with zero for what needed smaller steps. The step size is tuned by this, so that
    /// they are needed seldom.
    pub plain_accept: Lanes,
    /// The step size.
    pub step_size: Lanes,
    /// How often NUTS doubled the trajectory.
    pub depth: Lanes,
    /// The gradients evaluated.
    pub steps: Lanes,
    /// 1 if the trajectory broke off, else 0.
    pub divergent: Lanes,
    /// The lanes where it did so at a `Wall`, which the user is not told of as a divergence.
    pub walled: Mask,
    /// The Hamiltonian at the new position.
    pub energy: Lanes,
}

impl Transition {
    /// 1 if the trajectory broke off for another reason than a wall, else 0.
    #[inline]
    pub fn diverged(&self) -> Lanes {
        Lanes::from_fn(|lane| if self.walled.contains(lane) { 0.0 } else { self.divergent[lane] })
    }

    /// Stan's columns, and whether the tree reached `max_depth`.
    #[inline]
    pub(super) fn columns(&self, max_depth: u32) -> [Lanes; 8] {
        let Self { log_density, accept, step_size, depth, steps, energy, .. } = *self;
        let reached = depth.map(|depth| (depth >= max_depth.into()).into());
        [log_density, accept, step_size, depth, steps, self.diverged(), energy, reached]
    }
}

/// A position with the log density and the force there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    /// The position and then the force, so that one pass copies both.
    pub values: Vec<Lanes>,
    pub log_density: Lanes,
    pub shape: Shape,
}

impl Point {
    pub fn zeros(shape: Shape) -> Self {
        Self { values: vec![Lanes::ZERO; 2 * shape.len()], log_density: Lanes::ZERO, shape }
    }

    /// Lays the position out anew, and leaves the force to be evaluated.
    pub fn reshape(&mut self, shape: Shape) {
        if shape != self.shape {
            let old = std::mem::replace(self, Self::zeros(shape));
            for (element, values) in self.parts().0.iter_mut().enumerate() {
                *values = shape.element(element, |lane, i| old.coordinate(i, lane));
            }
        }
    }

    /// One coordinate of a chain's position.
    #[inline]
    pub fn coordinate(&self, index: usize, lane: usize) -> f64 {
        self.shape.coordinate(&self.values, index, lane)
    }

    /// A chain's whole position.
    pub fn of_chain(&self, lane: usize) -> Vec<f64> {
        let mut position = Vec::new();
        self.shape.append(self.position(), lane, &mut position);
        position
    }

    /// Moves a chain, and leaves its force to be evaluated.
    pub fn set_chain(&mut self, lane: usize, position: &[f64]) {
        match self.shape {
            shape if shape.is_packed => shape.packed_mut(self.parts().0).copy_from_slice(position),
            _ => set_lane(self.parts().0, lane, position),
        }
    }

    /// Whether a chain's log density and force are finite.
    pub fn is_sound(&self, lane: usize) -> bool {
        self.log_density[lane].is_finite()
            && (0..self.shape.dim).all(|i| self.shape.coordinate(self.force(), i, lane).is_finite())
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
    pub fn take(&mut self, level: SimdLevel, lanes: Mask, other: &Self) {
        copy_lanes(level, self.shape.mask(lanes), &mut self.values, &other.values);
        lanes.iter().for_each(|lane| self.log_density[lane] = other.log_density[lane]);
    }
}

fn copy_lanes(level: SimdLevel, lanes: Mask, to: &mut [Lanes], from: &[Lanes]) {
    if lanes.is_empty() {
        return;
    } else if lanes == Mask::ALL {
        return to.copy_from_slice(from);
    }
    dispatch!(level.level(), simd => {
        let lanes = lanes.load(simd);
        for (own, new) in to.iter_mut().zip(from) {
            *own = lanes.select(new.load(simd), own.load(simd)).into();
        }
    });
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
        point.log_density = self.gradient(point, lanes)?;
        self.metric.to_force(self.simd, point.parts().1);
        Ok(())
    }

    /// The same for a proposal, which a fault only rejects, since no chain could stand there.
    /// Returns the lanes that had none.
    pub fn evaluate_proposal(&mut self, point: &mut Point, mut lanes: Mask) -> Result<Mask, Fault> {
        while let Err(fault) = self.evaluate(point, lanes) {
            if !lanes.contains(fault.lane) {
                return Err(fault);
            }
            lanes.set(fault.lane, false);
        }
        Ok(lanes)
    }

    /// The log density at the point's position, with its gradient in place of the force.
    #[inline]
    fn gradient(&mut self, point: &mut Point, lanes: Mask) -> Result<Lanes, Fault> {
        let (shape, (position, gradient)) = (point.shape, point.parts());
        if !shape.is_packed {
            return self.evaluator.gradient(position, lanes, gradient);
        }
        if lanes.is_empty() {
            return Ok(Lanes::splat(f64::NEG_INFINITY));
        }
        let (position, gradient) = (shape.packed(position), shape.packed_mut(gradient));
        self.evaluator.gradient_of_one(position, gradient).map(Lanes::splat)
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
