//! Hamiltonian Monte Carlo with a trajectory whose length is set in advance (Neal 2011).
//!
//! A stride is one step of the two-stage integrator of Blanes, Casas and Sanz-Serna (2014). It
//! costs two gradients, as two leapfrog steps do, and keeps the energy far better.

use super::{Particle, Point, System, Transition, Wall, weigh};
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::Fault;

/// The share of each stage's kick that falls at the ends of a stride of two such steps.
///
/// The polynomial follows the value at which a standard normal keeps its energy exactly.
/// Where steps are small, something stiffer than that limits them, so
/// it stays near the value that is best over all frequencies.
fn outer_share(step_size: f64) -> f64 {
    let square = 4.0 * step_size * step_size * 1.1;
    (0.382 + square * (0.0094 + square * 0.00068)).clamp(0.41, 0.5)
}

/// The trajectories of a group. It holds nothing of worth between transitions.
pub(in crate::kernel) struct FixedTrajectory {
    /// The caller sets `step_size`, which is half a stride; the rest is the result.
    pub transition: Transition,
    tip: Particle,
}

impl FixedTrajectory {
    pub fn new(shape: Shape) -> Self {
        Self { transition: Transition::default(), tip: Particle::new(shape) }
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
        let Self { transition, tip } = self;
        let mut flying = Mask::from_fn(|lane| strides[lane] > 0);
        let mut initial = Lanes::ZERO;
        tip.launch(system.simd, flying, point, streams, &mut initial);
        let outer = transition.step_size.map(outer_share);
        let inner = outer.map(|share| 1.0 - share);
        let mut stride = 0;
        transition.least_weight = Lanes::splat(1.0);
        while flying.any() {
            stride += 1;
            let halfway = tip.step(system, flying, &transition.step_size, &outer)?;
            // A lane that has left the support must not ask the target about what lies beyond.
            let inside = flying & Mask::from_fn(|lane| halfway[lane].is_finite());
            let mut energy = tip.step(system, inside, &transition.step_size, &inner)?;
            (flying & !inside).iter().for_each(|lane| energy[lane] = f64::INFINITY);
            let (weight, divergent) = weigh(system.simd, &initial, &energy);
            for lane in flying.iter() {
                transition.least_weight[lane] = transition.least_weight[lane].min(weight[lane]);
            }
            watch(stride, flying & !divergent, &tip.point, &weight);

            let landed = flying & (divergent | Mask::from_fn(|lane| strides[lane] == stride));
            let mut accepted = Mask::NONE;
            for lane in landed.iter() {
                let accept = streams[lane].uniform() < weight[lane];
                accepted.set(lane, accept);
                transition.accept[lane] = weight[lane].min(1.0);
                transition.steps[lane] = f64::from(2 * stride - u32::from(!inside.contains(lane)));
                transition.divergent[lane] = divergent.contains(lane).into();
                transition.energy[lane] = if accept { energy[lane] } else { initial[lane] };
            }
            point.take(system.simd, accepted, &tip.point);
            flying &= !landed;
        }
        transition.log_density = point.log_density;
        transition.walled = tip.walled;
        Ok(())
    }
}
