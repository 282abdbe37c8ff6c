//! Finding a point with a finite density for each chain.

use std::ops::Range;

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

    /// A position for each of `chains` where the density, and if asked its gradient, is finite.
    pub fn find(
        &self,
        target: &dyn LaneTarget,
        evaluator: &mut dyn Evaluator,
        setup: &Setup,
        chains: Range<u64>,
        with_gradient: bool,
    ) -> Result<Vec<Lanes>, AlgorithmError> {
        let dim = target.dim();
        self.check(dim)?;
        let number = |lane: usize| setup.start_number(chains.start.saturating_add(lane as u64));
        let given = |lane: usize, i: usize| {
            number(lane).checked_rem(self.0.len() as u64).and_then(|at| self.0[at as usize][i])
        };
        let mut streams: [_; LANES] =
            std::array::from_fn(|lane| Stream::new(setup.seed, number(lane), Purpose::Start));
        let (mut position, mut gradient) = (vec![Lanes::ZERO; dim], vec![Lanes::ZERO; dim]);
        let mut searching = Mask::first((chains.end - chains.start) as usize);
        let mut attempts = 0;
        while searching.any() {
            attempts += 1;
            for lane in searching.iter() {
                for (i, value) in position.iter_mut().enumerate() {
                    let drawn = RADIUS * (2.0 * streams[lane].uniform() - 1.0);
                    value[lane] = given(lane, i).unwrap_or(drawn);
                }
            }
            let density = if with_gradient {
                evaluator.gradient(&position, searching, &mut gradient)
            } else {
                evaluator.log_density(&position, searching)
            };
            let density =
                density.map_err(|fault| AlgorithmError::from_fault(chains.start, fault))?;
            searching &= Mask::from_fn(|lane| {
                !density[lane].is_finite() || gradient.iter().any(|slope| !slope[lane].is_finite())
            });
            let is_fixed = |lane| (0..dim).all(|i| given(lane, i).is_some());
            if let Some(lane) =
                searching.iter().find(|&lane| attempts == ATTEMPTS || is_fixed(lane))
            {
                let point: Vec<f64> = position.iter().map(|value| value[lane]).collect();
                let cause =
                    target.explain_rejection(&point).unwrap_or_else(|| match density[lane] {
                        density if density.is_finite() => "the gradient is not finite".into(),
                        density => format!("the log density is {density}"),
                    });
                let reason = if is_fixed(lane) {
                    format!("the given values were rejected: {cause}")
                } else {
                    format!("{ATTEMPTS} random points were rejected, the last because {cause}")
                };
                return Err(AlgorithmError::NoStart { chain: chains.start + lane as u64, reason });
            }
        }
        Ok(position)
    }
}
