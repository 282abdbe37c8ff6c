//! Proposes a fresh value for one scale of a whitened block, before each trajectory of HMC.
//!
//! Whitening leaves a scale nearly independent of the block, but its logarithm often has a long
//! tail, where the data cannot tell the scale from zero. Trajectories cross that so slowly that a
//! short run misjudges its own error. An independent proposal with heavy tails gets there at once.

use serde::{Deserialize, Serialize};

use super::report::{Report, stacks};
use crate::kernel::acceptance::acceptance;
use crate::kernel::dynamics::{Point, System};
use crate::kernel::warmup::policy::whitening as policy;
use crate::lanes::{LANES, Mask};
use crate::random::Stream;
use crate::target::Fault;

/// Student's t with two degrees of freedom, for one coordinate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Redraw {
    coordinate: usize,
    centre: f64,
    spread: f64,
}

impl Redraw {
    /// For the widest coordinates outside the `latent` block, unless there are many.
    pub fn choose(reports: &[&Report], latent: &[usize]) -> Vec<Self> {
        let draws = stacks(reports).0;
        if draws.width() > latent.len() + policy::MOST_SCALES {
            return Vec::new();
        }
        let (centres, count) = (draws.means(), draws.height() as f64);
        let squares = draws.squares_about(&centres);
        let redraw = |coordinate: usize| Self {
            coordinate,
            centre: centres[coordinate],
            spread: (squares[coordinate] / count).sqrt(),
        };
        let outside = (0..draws.width()).filter(|at| latent.binary_search(at).is_err());
        outside.map(redraw).filter(|one| one.spread > policy::WIDE_SCALE).collect()
    }

    /// One Metropolis-Hastings step of `point`, which has a lane for each chain.
    pub fn step(
        &self,
        system: &mut System<'_>,
        [proposal, point]: [&mut Point; 2],
        mut lanes: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<(), Fault> {
        proposal.parts().0.copy_from_slice(point.position());
        let (mut log_ratio, mut luck) = ([0.0; LANES], [0.0; LANES]);
        for lane in lanes.iter() {
            let from = (point.coordinate(self.coordinate, lane) - self.centre) / self.spread;
            let rank = streams[lane].uniform();
            let to = (2.0 * rank - 1.0) / (2.0 * rank * (1.0 - rank)).sqrt();
            log_ratio[lane] = 1.5 * libm::log((2.0 + to * to) / (2.0 + from * from));
            luck[lane] = streams[lane].uniform();
            proposal.parts().0[self.coordinate][lane] = self.centre + self.spread * to;
            lanes.set(lane, from.abs().max(to.abs()) < policy::FURTHEST_REDRAW);
        }
        // No chain could stand where the target fails, so that only rejects.
        while let Err(fault) = system.evaluate(proposal, lanes) {
            if !lanes.contains(fault.lane) {
                return Err(fault);
            }
            lanes.set(fault.lane, false);
        }
        let is_accepted = |lane: usize| {
            let rise = proposal.log_density[lane] - point.log_density[lane];
            rise.is_finite()
                && luck[lane] < acceptance(rise + log_ratio[lane])
                && proposal.force()[self.coordinate][lane].is_finite()
        };
        point.take(system.simd, lanes & Mask::from_fn(is_accepted), proposal);
        Ok(())
    }
}
