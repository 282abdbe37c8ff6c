//! Trying one point in each lane.

use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// A candidate for a start in each lane.
pub struct Trial {
    /// The numbers of the state that the user gave, and NaN for the rest.
    pub given: Vec<Lanes>,
    /// Random unconstrained coordinates, from which the rest is made.
    pub coordinates: Vec<Lanes>,
    /// For whatever else must be drawn.
    pub streams: [Stream; LANES],
    /// How many candidates came before.
    pub attempt: usize,
    /// The most steps that a lane may take.
    pub limit: Lanes,
}

/// What came of a [`Trial`].
#[derive(Default)]
pub struct Finding {
    /// The candidates.
    pub state: Vec<Lanes>,
    /// Their log densities.
    pub density: Lanes,
    /// The steps that each took.
    pub work: Lanes,
    /// A place in the state at which the kernel needs a derivative, and has none that is finite.
    pub bad_slope: [Option<usize>; LANES],
}

impl Finding {
    /// Notes the first of `places` at which each lane's `gradient` is not finite.
    pub fn check_slopes(
        &mut self,
        gradient: &[Lanes],
        places: impl Iterator<Item = usize> + Clone,
    ) {
        self.bad_slope = std::array::from_fn(|lane| {
            places.clone().find(|&place| !gradient[place][lane].is_finite())
        });
    }
}

/// Makes a kernel's states from random coordinates, and evaluates them.
pub trait Judge {
    /// The number of random coordinates.
    fn coordinates(&self) -> usize;

    /// Whether it draws numbers of its own, so that equal coordinates may give different states.
    fn draws(&self) -> bool {
        false
    }

    /// Tries the candidates in `lanes`. Only those lanes' streams may advance.
    fn judge(&mut self, trial: &mut Trial, lanes: Mask) -> Result<Finding, Fault>;
}

/// The judge for kernels whose state is the target's unconstrained coordinates.
pub(super) struct Unconstrained<'a> {
    pub evaluator: &'a mut dyn Evaluator,
    pub dim: usize,
    pub with_gradient: bool,
}

impl Judge for Unconstrained<'_> {
    fn coordinates(&self) -> usize {
        self.dim
    }

    fn judge(&mut self, trial: &mut Trial, lanes: Mask) -> Result<Finding, Fault> {
        let fill = |(given, drawn): (&Lanes, &Lanes)| {
            Lanes::from_fn(|lane| if given[lane].is_nan() { drawn[lane] } else { given[lane] })
        };
        let state = trial.given.iter().zip(&trial.coordinates).map(fill).collect();
        let mut finding = Finding { state, ..Finding::default() };
        self.evaluator.limit_work(Some(trial.limit));
        if self.with_gradient {
            let mut gradient = vec![Lanes::ZERO; self.dim];
            finding.density = self.evaluator.gradient(&finding.state, lanes, &mut gradient)?;
            finding.check_slopes(&gradient, 0..self.dim);
        } else {
            finding.density = self.evaluator.log_density(&finding.state, lanes)?;
        }
        finding.work = self.evaluator.work();
        self.evaluator.limit_work(None);
        Ok(finding)
    }
}
