//! The moving end of a trajectory, and its integrator.

use super::{Point, System};
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::simd::{dispatch, f64x8};
use crate::target::Fault;

/// A trajectory whose energy has risen this much on its way to a rejected point was blowing up, and
/// only overflowed there. Half a kick of a sound one adds a few units, even in many dimensions.
const BLOWING_UP: f64 = 50.0;

/// The rejected point at which a sound trajectory ended.
#[derive(Clone, Debug, Default)]
pub struct Wall {
    /// Its coordinates.
    pub position: Vec<f64>,
    /// What the target gave there.
    pub log_density: f64,
}

/// A point and its momentum.
pub(super) struct Particle {
    pub point: Point,
    pub momentum: Vec<Lanes>,
    velocity: Vec<Lanes>,
    pub launch_energy: Lanes,
    /// The lanes that have met their entry of `walls` since their launch.
    pub walled: Mask,
    walls: [Wall; LANES],
}

impl Particle {
    pub fn new(shape: Shape) -> Self {
        Self {
            point: Point::zeros(shape),
            momentum: shape.zeros(),
            velocity: shape.zeros(),
            launch_energy: Lanes::ZERO,
            walled: Mask::NONE,
            walls: Default::default(),
        }
    }

    /// The wall that ended the last trajectory in `lane`, if one did.
    pub fn wall(&self, lane: usize) -> Option<&Wall> {
        self.walled.contains(lane).then(|| &self.walls[lane])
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
        let shape = self.point.shape;
        if !shape.is_packed {
            // Every lane visits a piece while it is in the cache.
            for piece in self.momentum.chunks_mut(256) {
                for lane in lanes.iter() {
                    streams[lane].fill_normal(piece.iter_mut().map(|value| &mut value[lane]));
                }
            }
        } else if lanes.any() {
            // A trajectory that blew up may have left NaN after the last coordinate.
            let (coordinates, rest) = Lanes::flat_mut(&mut self.momentum).split_at_mut(shape.dim);
            streams[0].fill_normal(coordinates);
            rest.fill(0.0);
        }
        dispatch!(level.level(), simd => {
            let mut squares = f64x8::splat(simd, 0.0);
            for momentum in &self.momentum {
                squares += momentum.load(simd) * momentum.load(simd);
            }
            let total = shape.total(squares) * 0.5 - start.log_density.load(simd);
            *energy = lanes.load(simd).select(total, energy.load(simd)).into();
        });
        self.launch_energy = *energy;
        self.walled &= !lanes;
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
        let (shape, departed) = (self.point.shape, self.point.log_density);
        let (position, force) = self.point.parts();
        // Slices of one known length need no checks of their bounds.
        let (position, force) = (&mut position[..dim], &mut force[..dim]);
        let momentum = &mut self.momentum[..dim];
        dispatch!(level.level(), simd => {
            let size = shape.spread(simd, size);
            let kick = size * shape.spread(simd, share);
            metric.pipe(
                simd,
                &mut self.velocity,
                #[inline(always)] |i, _, _| {
                    let kicked = momentum[i].load(simd) + kick * force[i].load(simd);
                    momentum[i] = kicked.into();
                    kicked
                },
                #[inline(always)] |i, _, velocity, scale| {
                    let drift = size * scale * velocity;
                    position[i] = (position[i].load(simd) + drift).into();
                },
            );
        });
        let log_density = system.gradient(&mut self.point, lanes)?;
        let (position, force) = self.point.parts();
        let force = &mut force[..dim];
        for lane in (lanes & Mask::from_fn(|lane| !log_density[lane].is_finite())).iter() {
            let momenta = (0..shape.dim).map(|i| shape.coordinate(momentum, i, lane));
            let kinetic = 0.5 * momenta.map(|p| p * p).sum::<f64>();
            if kinetic - departed[lane] - self.launch_energy[lane] < BLOWING_UP {
                self.walled.set(lane, true);
                self.walls[lane].log_density = log_density[lane];
                self.walls[lane].position.clear();
                shape.append(position, lane, &mut self.walls[lane].position);
            }
        }
        let energy = dispatch!(level.level(), simd => {
            let kick = shape.spread(simd, size) * (1.0 - shape.spread(simd, share));
            let mut squares = f64x8::splat(simd, 0.0);
            metric.pipe(
                simd,
                force,
                #[inline(always)] |_, gradient, scale| gradient.load(simd) * scale,
                #[inline(always)] |i, slot, force, _| {
                    let kicked = momentum[i].load(simd) + kick * force;
                    squares += kicked * kicked;
                    (*slot, momentum[i]) = (force.into(), kicked.into());
                },
            );
            (shape.total(squares) * 0.5 - log_density.load(simd)).into()
        });
        self.point.log_density = log_density;
        Ok(energy)
    }
}
