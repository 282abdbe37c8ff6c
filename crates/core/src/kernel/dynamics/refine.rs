//! Smaller steps where the curvature asks for them, after WALNUTS (Bou-Rabee, Carpenter, Kleppe and
//! Liu 2025).
//!
//! A *course* is a step of NUTS, or a whole trajectory of HMC. It is tried with its step size, then
//! with half of it, and so on, until no step is [strained](strain). That holds in both directions
//! or in neither, so the way back would choose the same size unless a larger one served it. The
//! larger ones are therefore tried from the far end, and if one serves, the course is not taken.
//! A course that needs no halving needs no such check.

use super::{Particle, Point, System, copy_lanes};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::refinement as policy;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::simd::{dispatch, f64x8};
use crate::target::Fault;

/// A reversible step, of one stage or two.
pub(super) trait Integrator {
    /// Moves `lanes` and returns their energy. Between two stages, `midway` sees the point.
    fn step(
        &mut self,
        system: &mut System<'_>,
        tip: &mut Particle,
        lanes: Mask,
        size: &Lanes,
        midway: impl FnOnce(&Point),
    ) -> Result<Lanes, Fault>;
}

/// What a lane is asked to cover.
#[derive(Clone, Copy, Default)]
pub(super) struct Course {
    /// Negative to go back in time.
    pub step_size: f64,
    pub steps: u64,
    /// What halving may raise `steps` to.
    pub most_steps: u64,
    /// At the start.
    pub energy: f64,
}

/// One lane's pass over its course with one step size.
#[derive(Clone, Copy, Default)]
struct Attempt {
    halvings: u32,
    /// On the way back, the halvings that the way out took.
    checks: Option<u32>,
    steps: u64,
    lowest: f64,
    highest: f64,
    is_strained: bool,
}

enum Outcome {
    Underway,
    Arrived,
    TooCoarse,
    /// It met a point at which the target has no density or no gradient.
    Blocked,
}

/// The courses that a step has ended.
pub(super) struct Arrivals {
    pub lanes: Mask,
    /// Those of them that the way back would not retrace.
    pub one_way: Mask,
    /// Infinite where a course broke off.
    pub energy: Lanes,
}

/// Takes each lane through its attempts, one step at a time, so that no lane waits for another.
pub(super) struct Refiner {
    /// The range of energy within which a course keeps its step size, however strained.
    slack: f64,
    #[cfg(test)]
    pub skips_checks: bool,
    courses: [Course; LANES],
    attempts: [Attempt; LANES],
    /// The lanes with a course that has not ended.
    pub underway: Mask,
    /// Where attempts start: the course's start, and for the way back its end.
    origin: Point,
    origin_momentum: Vec<Lanes>,
    last_force: Vec<Lanes>,
    midway_force: Vec<Lanes>,
}

impl Refiner {
    pub fn new(slack: f64) -> Self {
        Self {
            slack,
            #[cfg(test)]
            skips_checks: false,
            courses: Default::default(),
            attempts: Default::default(),
            underway: Mask::NONE,
            origin: Point::zeros(Shape::lanes(0)),
            origin_momentum: Vec::new(),
            last_force: Vec::new(),
            midway_force: Vec::new(),
        }
    }

    /// How often the step size of the last course in `lane` was halved.
    pub fn halvings(&self, lane: usize) -> u32 {
        self.attempts[lane].checks.unwrap_or(self.attempts[lane].halvings)
    }

    /// Begins a course from `tip` in `lanes`.
    pub fn set_out(
        &mut self,
        simd: SimdLevel,
        lanes: Mask,
        tip: &mut Particle,
        course: impl Fn(usize) -> Course,
    ) {
        self.mark_origin(simd, lanes, tip);
        self.underway |= lanes;
        for lane in lanes.iter() {
            self.courses[lane] = course(lane);
            self.attempt(lane, 0, None, tip);
        }
    }

    /// One step in each lane that is underway.
    pub fn step(
        &mut self,
        system: &mut System<'_>,
        tip: &mut Particle,
        integrator: &mut impl Integrator,
    ) -> Result<Arrivals, Fault> {
        let (simd, shape, lanes) = (system.simd, tip.point.shape, self.underway);
        let size = Lanes::from_fn(|lane| {
            let Attempt { halvings, checks, .. } = self.attempts[lane];
            let size = self.courses[lane].step_size / (1_u64 << halvings) as f64;
            if checks.is_some() { -size } else { size }
        });
        let before = if lanes.iter().all(|lane| self.attempts[lane].steps == 0) {
            self.origin.force()
        } else {
            self.last_force.clear();
            self.last_force.extend_from_slice(tip.point.force());
            &self.last_force
        };
        let mut first_stage = None;
        let energy = integrator.step(system, tip, lanes, &size, |midway| {
            first_stage = Some(strain(simd, shape, &size, before, midway.force()));
            self.midway_force.clear();
            self.midway_force.extend_from_slice(midway.force());
        })?;
        let before = if first_stage.is_some() { &self.midway_force } else { before };
        let stages = [
            first_stage.unwrap_or(Lanes::ZERO),
            strain(simd, shape, &size, before, tip.point.force()),
        ];

        let mut arrivals = Arrivals { lanes: Mask::NONE, one_way: Mask::NONE, energy };
        let (mut turning, mut returning) = (Mask::NONE, Mask::NONE);
        for lane in lanes.iter() {
            let outcome = self.judge(lane, energy[lane], stages[0][lane].max(stages[1][lane]), tip);
            let (Attempt { halvings, checks, .. }, course) =
                (self.attempts[lane], &mut self.courses[lane]);
            match (outcome, checks) {
                (Outcome::Underway, _) => {}
                (Outcome::Arrived, None) if halvings == 0 => arrivals.lanes.set(lane, true),
                #[cfg(test)]
                (Outcome::Arrived, None) if self.skips_checks => arrivals.lanes.set(lane, true),
                (Outcome::Arrived, None) => {
                    course.energy = energy[lane];
                    turning.set(lane, true);
                    self.attempt(lane, halvings - 1, Some(halvings), tip);
                }
                (Outcome::TooCoarse, None) if course.steps << halvings < course.most_steps => {
                    returning.set(lane, true);
                    self.attempt(lane, halvings + 1, None, tip);
                }
                (Outcome::TooCoarse | Outcome::Blocked, None) => {
                    arrivals.energy[lane] = f64::INFINITY;
                    arrivals.lanes.set(lane, true);
                }
                (Outcome::TooCoarse, Some(_)) if halvings > 0 => {
                    returning.set(lane, true);
                    self.attempt(lane, halvings - 1, checks, tip);
                }
                (outcome, Some(_)) => {
                    returning.set(lane, true);
                    tip.walled.set(lane, false);
                    arrivals.energy[lane] = course.energy;
                    arrivals.lanes.set(lane, true);
                    arrivals.one_way.set(lane, !matches!(outcome, Outcome::TooCoarse));
                }
            }
        }
        self.mark_origin(simd, turning, tip);
        tip.point.take(simd, returning, &self.origin);
        copy_lanes(simd, shape.mask(returning), &mut tip.momentum, &self.origin_momentum);
        self.underway &= !arrivals.lanes;
        Ok(arrivals)
    }

    fn mark_origin(&mut self, simd: SimdLevel, lanes: Mask, tip: &Particle) {
        if (self.underway & !lanes).is_empty() && lanes.any() {
            self.origin.values.clone_from(&tip.point.values);
            (self.origin.log_density, self.origin.shape) = (tip.point.log_density, tip.point.shape);
            self.origin_momentum.clone_from(&tip.momentum);
        } else {
            self.origin.take(simd, lanes, &tip.point);
            copy_lanes(simd, tip.point.shape.mask(lanes), &mut self.origin_momentum, &tip.momentum);
        }
    }

    fn attempt(&mut self, lane: usize, halvings: u32, checks: Option<u32>, tip: &mut Particle) {
        let energy = self.courses[lane].energy;
        self.attempts[lane] =
            Attempt { halvings, checks, lowest: energy, highest: energy, ..Attempt::default() };
        // What counts as a wall must depend on the attempt alone, or the check would not be exact.
        tip.launch_energy[lane] = energy;
    }

    fn judge(&mut self, lane: usize, energy: f64, strain: f64, tip: &Particle) -> Outcome {
        let attempt = &mut self.attempts[lane];
        attempt.steps += 1;
        if !energy.is_finite() {
            let lacks_gradient = energy.is_nan()
                && tip.point.log_density[lane].is_finite()
                && attempt.halvings >= policy::HALVINGS_FOR_OVERFLOW
                && attempt.steps > 1;
            let is_blocked = tip.walled.contains(lane) || lacks_gradient;
            return if is_blocked { Outcome::Blocked } else { Outcome::TooCoarse };
        }
        attempt.lowest = attempt.lowest.min(energy);
        attempt.highest = attempt.highest.max(energy);
        attempt.is_strained |= strain > policy::STRAIN;
        let is_excused = attempt.halvings == 0 && attempt.highest - attempt.lowest <= self.slack;
        if attempt.is_strained && !is_excused {
            Outcome::TooCoarse
        } else if attempt.steps == self.courses[lane].steps << attempt.halvings {
            Outcome::Arrived
        } else {
            Outcome::Underway
        }
    }
}

/// `size² |Δforce|² / 8`, which is about the error in energy that curvature can cause in a step.
/// That error itself would be a noisier guide, and would halve in vain at a jump of the density.
fn strain(
    level: SimdLevel,
    shape: Shape,
    size: &Lanes,
    before: &[Lanes],
    after: &[Lanes],
) -> Lanes {
    dispatch!(level.level(), simd => {
        let mut squares = f64x8::splat(simd, 0.0);
        for (before, after) in before.iter().zip(after) {
            let change = after.load(simd) - before.load(simd);
            squares += change * change;
        }
        (shape.total(squares) * size.load(simd) * size.load(simd) * 0.125).into()
    })
}
