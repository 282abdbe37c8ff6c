//! Hamiltonian Monte Carlo with a trajectory whose length is set in advance (Neal 2011).
//!
//! A stride is one step of the two-stage integrator of Blanes, Casas and Sanz-Serna (2014). It
//! costs two gradients, as two leapfrog steps do, and keeps the energy far better.

use super::refine::{Course, Integrator, Refiner};
use super::{Particle, Point, System, Transition, Wall, weigh};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::policy::refinement as policy;
use crate::kernel::warmup::policy::step_size::STIFF_STEP;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::Fault;

/// The share of each stage's kick that falls at the ends of a stride of two such steps.
///
/// The polynomial follows the value at which a standard normal keeps its energy exactly.
/// Where steps are smaller than the dimension explains, something stiffer than that limits them, so
/// it stays near the value that is best over all frequencies.
fn outer_share(step_size: f64, dim: usize) -> f64 {
    let is_stiff = step_size.abs() * (dim as f64).sqrt().sqrt() < STIFF_STEP;
    let least = if is_stiff { 0.41 } else { 0.39 };
    let square = 4.0 * step_size * step_size * 1.1;
    (0.382 + square * (0.0094 + square * 0.00068)).clamp(least, 0.5)
}

/// The two-stage integrator, with the gradients that it has evaluated.
struct Strides<'a>(&'a mut Lanes);

impl Integrator for Strides<'_> {
    fn step(
        &mut self,
        system: &mut System<'_>,
        tip: &mut Particle,
        lanes: Mask,
        size: &Lanes,
        midway: impl FnOnce(&Point),
    ) -> Result<Lanes, Fault> {
        let outer = size.map(|size| outer_share(size, tip.point.shape.dim));
        let halfway = tip.step(system, lanes, size, &outer)?;
        midway(&tip.point);
        // A lane that has left the support must not ask the target about what lies beyond.
        let inside = lanes & Mask::from_fn(|lane| halfway[lane].is_finite());
        let log_density = tip.point.log_density;
        let mut energy = tip.step(system, inside, size, &outer.map(|share| 1.0 - share))?;
        for lane in (lanes & !inside).iter() {
            (energy[lane], tip.point.log_density[lane]) = (halfway[lane], log_density[lane]);
        }
        lanes.iter().for_each(|lane| self.0[lane] += if inside.contains(lane) { 2.0 } else { 1.0 });
        Ok(energy)
    }
}

/// The trajectories of a group. It holds nothing of worth between transitions.
pub(in crate::kernel) struct FixedTrajectory {
    /// The caller sets `step_size`, which is half a stride; the rest is the result.
    pub transition: Transition,
    /// If set, a trajectory that goes astray is flown again in smaller steps, up to so many.
    pub most_steps: Option<u64>,
    pub(super) refiner: Refiner,
    tip: Particle,
    initial_energy: Lanes,
}

impl FixedTrajectory {
    pub fn new(shape: Shape) -> Self {
        Self {
            transition: Transition::default(),
            most_steps: None,
            refiner: Refiner::new(policy::SLACK),
            tip: Particle::new(shape),
            initial_energy: Lanes::ZERO,
        }
    }

    /// The wall that ended the last transition in `lane`, if one did.
    pub fn wall(&self, lane: usize) -> Option<&Wall> {
        self.tip.wall(lane)
    }

    /// One transition in each lane whose number of `strides` is not zero. After each stride,
    /// `watch` sees its number, the point and the weights that acceptance would go by.
    pub fn fly(
        &mut self,
        system: &mut System<'_>,
        strides: [u32; LANES],
        point: &mut Point,
        streams: &mut [Stream; LANES],
        watch: &mut impl FnMut(u32, Mask, &Point, &Lanes),
    ) -> Result<(), Fault> {
        let (mut flying, mut astray) = (Mask::from_fn(|lane| strides[lane] > 0), Mask::NONE);
        let mut at_launch = streams.clone();
        self.tip.launch(system.simd, flying, point, streams, &mut self.initial_energy);
        let (mut lowest, mut highest) = (self.initial_energy, self.initial_energy);
        self.transition.steps = Lanes::ZERO;
        let mut number = 0;
        while flying.any() {
            number += 1;
            let Transition { step_size, steps, .. } = &mut self.transition;
            let energy = Strides(steps).step(system, &mut self.tip, flying, step_size, |_| {})?;
            let (weight, divergent) = weigh(system.simd, &self.initial_energy, &energy);
            for lane in flying.iter() {
                lowest[lane] = lowest[lane].min(energy[lane]);
                highest[lane] = highest[lane].max(energy[lane]);
            }
            watch(number, flying & !divergent, &self.tip.point, &weight);
            if self.most_steps.is_some() {
                let wide = |lane: usize| highest[lane] - lowest[lane] > policy::SLACK;
                astray |= flying & (divergent | Mask::from_fn(wide)) & !self.tip.walled;
                flying &= !astray;
            }
            let landed = flying & (divergent | Mask::from_fn(|lane| strides[lane] == number));
            self.land(system.simd, landed, [&energy, &weight], divergent, point, streams);
            flying &= !landed;
        }
        if astray.any() {
            // The same momentum again. Saving each start would slow the trajectories that go well.
            self.tip.launch(system.simd, astray, point, &mut at_launch, &mut self.initial_energy);
            self.fly_again(system, astray, strides, point, streams)?;
        }
        self.transition.log_density = point.log_density;
        self.transition.walled = self.tip.walled;
        Ok(())
    }

    /// Follows the trajectories in `lanes` with steps as small as they need.
    fn fly_again(
        &mut self,
        system: &mut System<'_>,
        lanes: Mask,
        strides: [u32; LANES],
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) -> Result<(), Fault> {
        self.refiner.set_out(system.simd, lanes, &mut self.tip, |lane| Course {
            step_size: self.transition.step_size[lane],
            steps: strides[lane].into(),
            most_steps: self.most_steps.unwrap_or(0) / 2,
            energy: self.initial_energy[lane],
        });
        while self.refiner.underway.any() {
            let strides = &mut Strides(&mut self.transition.steps);
            let arrivals = self.refiner.step(system, &mut self.tip, strides)?;
            let (mut weight, unsound) = weigh(system.simd, &self.initial_energy, &arrivals.energy);
            arrivals.one_way.iter().for_each(|lane| weight[lane] = 0.0);
            let (energy, divergent) = (&arrivals.energy, unsound & !arrivals.one_way);
            self.land(system.simd, arrivals.lanes, [energy, &weight], divergent, point, streams);
        }
        for lane in lanes.iter().filter(|&lane| self.refiner.halvings(lane) > 0) {
            self.transition.plain_accept[lane] = 0.0;
        }
        Ok(())
    }

    /// Accepts or rejects the tip in `lanes`.
    fn land(
        &mut self,
        simd: SimdLevel,
        lanes: Mask,
        [energy, weight]: [&Lanes; 2],
        divergent: Mask,
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) {
        let (transition, mut accepted) = (&mut self.transition, Mask::NONE);
        for lane in lanes.iter() {
            let accept = streams[lane].uniform() < weight[lane];
            accepted.set(lane, accept);
            transition.accept[lane] = weight[lane].min(1.0);
            transition.plain_accept[lane] = transition.accept[lane];
            transition.divergent[lane] = divergent.contains(lane).into();
            transition.energy[lane] = if accept { energy[lane] } else { self.initial_energy[lane] };
        }
        point.take(simd, accepted, &self.tip.point);
    }
}
