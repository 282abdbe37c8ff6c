//! Proposes a fresh value for one scale of a whitened block, before each trajectory.
//!
//! Whitening leaves a scale nearly independent of the block, but its logarithm often has a long
//! tail, where the data cannot tell the scale from zero. Trajectories cross that so slowly that a
//! short run misjudges its own error. An independent proposal with heavy tails gets there at once.

use serde::{Deserialize, Serialize};

use super::report::{Report, stacks};
use crate::kernel::acceptance::acceptance;
use crate::kernel::dynamics::{Point, System};
use crate::kernel::warmup::policy::redraws as policy;
use crate::kernel::warmup::policy::whitening::MOST_SCALES;
use crate::lanes::{LANES, Mask};
use crate::random::Stream;
use crate::target::Fault;

/// Student's t with two degrees of freedom, for one coordinate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Redraw {
    coordinate: usize,
    centre: f64,
    spread: f64,
}

/// The proposals that the chains take in turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Redraws(Vec<Redraw>);

impl Redraws {
    /// For the wide coordinates outside the `latent` block, unless there are many.
    pub fn choose(reports: &[&Report], latent: Option<&[usize]>) -> Self {
        let draws = stacks(reports).0;
        let Some(latent) = latent.filter(|latent| draws.width() <= latent.len() + MOST_SCALES)
        else {
            return Self::default();
        };
        let (centres, count) = (draws.means(), draws.height() as f64);
        let squares = draws.squares_about(&centres);
        let redraw = |coordinate: usize| Redraw {
            coordinate,
            centre: centres[coordinate],
            spread: (squares[coordinate] / count).sqrt(),
        };
        let outside = (0..draws.width()).filter(|at| latent.binary_search(at).is_err());
        Self(outside.map(redraw).filter(|one| one.spread > policy::WIDE_SCALE).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The Metropolis-Hastings step of `point` before the trajectory with this number, if any.
    pub fn make(
        &self,
        trajectory: u64,
        system: &mut System<'_>,
        (point, proposal): (&mut Point, &mut Option<Point>),
        lanes: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<(), Fault> {
        let Some(turn) = trajectory.checked_rem(self.0.len() as u64) else { return Ok(()) };
        let proposal = proposal.get_or_insert_with(|| point.clone());
        self.0[turn as usize].step(system, [proposal, point], lanes, streams)
    }
}

impl Redraw {
    fn step(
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
            lanes.set(lane, from.abs().max(to.abs()) < policy::FURTHEST);
        }
        lanes = system.evaluate_proposal(proposal, lanes)?;
        let is_accepted = |lane: usize| {
            let rise = proposal.log_density[lane] - point.log_density[lane];
            rise.is_finite()
                && luck[lane] < acceptance(rise + log_ratio[lane])
                && proposal.shape.coordinate(proposal.force(), self.coordinate, lane).is_finite()
        };
        point.take(system.simd, lanes & Mask::from_fn(is_accepted), proposal);
        Ok(())
    }
}
