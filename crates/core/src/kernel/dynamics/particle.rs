//! The moving end of a trajectory, and its integrator.

use super::{Point, System};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::simd::{dispatch, f64x8};
use crate::target::Fault;

/// A point and its momentum.
pub(super) struct Particle {
    pub point: Point,
    pub momentum: Vec<Lanes>,
    velocity: Vec<Lanes>,
}

impl Particle {
    pub fn new(dim: usize) -> Self {
        let zeros = vec![Lanes::ZERO; dim];
        Self { point: Point::zeros(dim), momentum: zeros.clone(), velocity: zeros }
    }

    /// Sets off from `start` with a fresh momentum in `lanes`, and writes their energy.
    pub fn launch(
        &mut self,
        level: SimdLevel,
        lanes: Mask,
        start: &Point,
        streams: &mut [Stream; LANES],
        energy: &mut Lanes,
    ) {
        self.point.take(level, lanes, start);
        // Every lane visits a piece while it is in the cache.
        for piece in self.momentum.chunks_mut(256) {
            for lane in lanes.iter() {
                streams[lane].fill_normal(piece.iter_mut().map(|value| &mut value[lane]));
            }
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
    pub fn step(
        &mut self,
        system: &mut System<'_>,
        lanes: Mask,
        size: &Lanes,
        share: &Lanes,
    ) -> Result<Lanes, Fault> {
        let (level, metric, dim) = (system.simd, system.metric, self.velocity.len());
        let (position, force) = self.point.parts();
        // Slices of one known length need no checks of their bounds.
        let (position, force) = (&mut position[..dim], &mut force[..dim]);
        let (momentum, scales) = (&mut self.momentum[..dim], &metric.scales[..dim]);
        dispatch!(level.level(), simd => {
            let (size, kick) = (size.load(simd), size.load(simd) * share.load(simd));
            metric.pipe(
                simd,
                &mut self.velocity,
                #[inline(always)] |i, _| {
                    let kicked = momentum[i].load(simd) + kick * force[i].load(simd);
                    momentum[i] = kicked.into();
                    kicked
                },
                #[inline(always)] |i, _, velocity| {
                    let drift = size * scales[i].load(simd) * velocity;
                    position[i] = (position[i].load(simd) + drift).into();
                },
            );
        });
        let log_density = system.evaluator.gradient(position, lanes, force)?;
        let energy = dispatch!(level.level(), simd => {
            let kick = size.load(simd) * (1.0 - share.load(simd));
            let mut squares = f64x8::splat(simd, 0.0);
            metric.pipe(
                simd,
                force,
                #[inline(always)] |i, gradient| gradient.load(simd) * scales[i].load(simd),
                #[inline(always)] |i, slot, force| {
                    let kicked = momentum[i].load(simd) + kick * force;
                    squares += kicked * kicked;
                    (*slot, momentum[i]) = (force.into(), kicked.into());
                },
            );
            (squares * 0.5 - log_density.load(simd)).into()
        });
        self.point.log_density = log_density;
        Ok(energy)
    }
}
