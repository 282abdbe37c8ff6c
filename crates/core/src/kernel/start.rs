//! Finding a point with a finite density for each chain.

use std::ops::Range;

use super::chains::lane_of;
use crate::algorithm::{AlgorithmError, Setup};
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, LaneTarget};

const ATTEMPTS: usize = 100;
const RADIUS: f64 = 2.0;

/// Unconstrained starting points that chains, or superchains, cycle through. A coordinate that is
/// not given is drawn uniformly between -2 and 2.
#[derive(Clone, Debug, Default)]
pub(super) struct Starts(Vec<Vec<Option<f64>>>);

impl Starts {
    /// Each point has an entry for every coordinate. Without points, all is drawn.
    pub fn new(points: Vec<Vec<Option<f64>>>) -> Self {
        Self(points)
    }

    /// Refuses points of the wrong length, and values that are not finite.
    pub fn check(&self, dim: usize) -> Result<(), AlgorithmError> {
        for (number, point) in (1..).zip(&self.0) {
            let problem = if point.len() != dim {
                format!("has {} coordinates, but the target has {dim}", point.len())
            } else if point.iter().flatten().any(|value| !value.is_finite()) {
                "has a value that is not finite, or that lies on the edge of its bounds".into()
            } else {
                continue;
            };
            return Err(AlgorithmError::Settings(format!("starting point {number} {problem}")));
        }
        Ok(())
    }

    /// The source of starting points for `chains`.
    pub fn search<'a>(
        &'a self,
        target: &'a dyn LaneTarget,
        setup: &Setup,
        chains: &Range<u64>,
    ) -> Search<'a> {
        let numbers: [u64; LANES] = std::array::from_fn(|lane| {
            setup.start_number(chains.start.saturating_add(lane as u64))
        });
        let given = |number: u64| match self.0.len() as u64 {
            0 => &[][..],
            count => &self.0[(number % count) as usize],
        };
        Search {
            target,
            first_chain: chains.start,
            given: numbers.map(given),
            streams: numbers.map(|number| Stream::new(setup.seed, number, Purpose::Start)),
        }
    }
}

/// Draws starting points for one group.
pub(super) struct Search<'a> {
    target: &'a dyn LaneTarget,
    first_chain: u64,
    given: [&'a [Option<f64>]; LANES],
    streams: [Stream; LANES],
}

impl Search<'_> {
    /// The lanes in which some coordinate is drawn at random.
    pub fn random_lanes(&self) -> Mask {
        let dim = self.target.dim();
        Mask::from_fn(|lane| self.given[lane].iter().flatten().count() < dim)
    }

    /// A new position in each of `lanes` where the density, and if asked its gradient, is finite.
    pub fn find(
        &mut self,
        evaluator: &mut dyn Evaluator,
        lanes: Mask,
        with_gradient: bool,
    ) -> Result<Vec<Lanes>, AlgorithmError> {
        let mut position = vec![Lanes::ZERO; self.target.dim()];
        let mut gradient = position.clone();
        let (mut searching, mut attempts) = (lanes, 0);
        while searching.any() {
            attempts += 1;
            for lane in searching.iter() {
                for (i, value) in position.iter_mut().enumerate() {
                    let drawn = RADIUS * (2.0 * self.streams[lane].uniform() - 1.0);
                    value[lane] = self.given[lane].get(i).copied().flatten().unwrap_or(drawn);
                }
            }
            let density = if with_gradient {
                evaluator.gradient(&position, searching, &mut gradient)
            } else {
                evaluator.log_density(&position, searching)
            };
            let density =
                density.map_err(|fault| AlgorithmError::from_fault(self.first_chain, fault))?;
            searching &= Mask::from_fn(|lane| {
                !density[lane].is_finite() || gradient.iter().any(|slope| !slope[lane].is_finite())
            });
            let hopeless =
                if attempts == ATTEMPTS { searching } else { searching & !self.random_lanes() };
            if let Some(lane) = hopeless.iter().next() {
                return Err(self.refusal(lane, &position, density[lane]));
            }
        }
        Ok(position)
    }

    fn refusal(&self, lane: usize, position: &[Lanes], density: f64) -> AlgorithmError {
        let point: Vec<f64> = lane_of(position, lane).collect();
        let cause = self.target.explain_rejection(&point).unwrap_or_else(|| {
            if density.is_finite() {
                "the gradient is not finite".into()
            } else {
                format!("the log density is {density}")
            }
        });
        let reason = if self.random_lanes().contains(lane) {
            format!("{ATTEMPTS} random points were rejected, the last because {cause}")
        } else {
            format!("the given values were rejected: {cause}")
        };
        AlgorithmError::NoStart { chain: self.first_chain + lane as u64, reason }
    }
}
