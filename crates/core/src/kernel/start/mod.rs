//! Finding a point with a finite density for each chain.
//!
//! A chain tries random points within a radius that shrinks, under a cap on work that grows
//! ([`course`]), and the target may mend one. If none will do, it repeats the searches of other chains,
//! and starts near the first that succeeds.
//!
//! Chains never talk, so threads, groups and ranks change nothing.

mod course;
pub(crate) mod gradient;
mod hunt;
mod trial;

use std::ops::Range;

use rand::Rng;

use course::{CAPS, ROUNDS};
use hunt::{Ground, Hunter, Site, hunt};
use trial::Unconstrained;
pub use trial::{Finding, Judge, Trial};

use super::chains::{lane_of, set_lane};
use crate::algorithm::{Adapt, AlgorithmError, Setup};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, Fault, LaneTarget};

/// As in Stan.
pub(super) const RADIUS: f64 = 2.0;
/// How many other searches a chain without a start repeats: those of a default run's chains.
const LENDERS: usize = 16;
/// How much more work than at its start a chain may take on its way to the bulk.
const WORK_MARGIN: f64 = 10.0;

/// Where chains, or superchains, start.
#[derive(Clone, Debug)]
pub struct Starts {
    /// The states that they cycle through. What is missing is drawn, and all without any.
    pub points: Vec<Vec<Option<f64>>>,
    /// The furthest from zero that an unconstrained coordinate is drawn.
    pub radius: f64,
}

impl Default for Starts {
    fn default() -> Self {
        Self { points: Vec::new(), radius: RADIUS }
    }
}

impl Starts {
    /// Refuses points of the wrong length, and values that are not finite.
    pub fn check(&self, dim: usize) -> Result<(), AlgorithmError> {
        if !(self.radius >= 0.0 && self.radius.is_finite()) {
            return Err(AlgorithmError::Settings(format!(
                "the radius of the starts must be finite and not negative, but is {}",
                self.radius
            )));
        }
        for (number, point) in (1..).zip(&self.points) {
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
        &self,
        target: &'a dyn LaneTarget,
        setup: &Setup,
        chains: &Range<u64>,
    ) -> Search<'a> {
        self.search_states(target.dim(), Some(target), setup, chains)
    }

    /// The same for states of `dim` numbers. The target, if any, explains a failure.
    pub fn search_states<'a>(
        &self,
        dim: usize,
        target: Option<&'a dyn LaneTarget>,
        setup: &Setup,
        chains: &Range<u64>,
    ) -> Search<'a> {
        let numbers: [u64; LANES] = std::array::from_fn(|lane| {
            setup.start_number((chains.end - 1).min(chains.start.saturating_add(lane as u64)))
        });
        let given = |number: u64, place: usize| {
            let point = number.checked_rem(self.points.len() as u64);
            point.and_then(|point| self.points[point as usize][place]).unwrap_or(f64::NAN)
        };
        let may_borrow = setup.adapt == Adapt::Pooled && setup.superchains.is_none();
        Search {
            target,
            simd: setup.simd,
            seed: setup.seed,
            first_chain: chains.start,
            first_lender: may_borrow.then_some(setup.chains.start),
            checks_gradient: chains.start == setup.chains.start,
            radius: self.radius,
            trial: Trial {
                given: (0..dim).map(|place| Lanes(numbers.map(|n| given(n, place)))).collect(),
                coordinates: Vec::new(),
                streams: numbers.map(|number| Stream::new(setup.seed, number, Purpose::Start)),
                attempt: 0,
                limit: Lanes::ZERO,
            },
            work: Lanes::ZERO,
        }
    }
}

/// Draws starting points for one group.
pub struct Search<'a> {
    target: Option<&'a dyn LaneTarget>,
    simd: SimdLevel,
    seed: u64,
    first_chain: u64,
    /// The run's first chain, unless chains must stay independent of each other.
    first_lender: Option<u64>,
    /// Only the run's first chain does, and only once.
    checks_gradient: bool,
    radius: f64,
    /// The lanes' given values and streams, as the latest search left them.
    pub trial: Trial,
    /// The steps that an evaluation takes at the latest starts.
    work: Lanes,
}

impl Search<'_> {
    /// The lanes in which some coordinate is drawn at random.
    pub fn random_lanes(&self) -> Mask {
        if self.radius > 0.0 { self.open_lanes() } else { Mask::NONE }
    }

    fn open_lanes(&self) -> Mask {
        Mask::from_fn(|lane| self.trial.given.iter().any(|given| given[lane].is_nan()))
    }

    /// A cap for [`Evaluator::limit_work`] while chains explore from the latest starts.
    pub fn budget(&self) -> Lanes {
        self.work.map(|work| (WORK_MARGIN * work).max(CAPS[0]))
    }

    /// A new position in each of `lanes` where the density, and if asked its gradient, is finite.
    /// It leaves the evaluator's work without a cap.
    pub fn find(
        &mut self,
        evaluator: &mut dyn Evaluator,
        lanes: Mask,
        with_gradient: bool,
    ) -> Result<Vec<Lanes>, AlgorithmError> {
        let dim = self.trial.given.len();
        let state = self.find_by(&mut Unconstrained { evaluator, dim, with_gradient }, lanes)?;
        if with_gradient && lanes.contains(0) && std::mem::take(&mut self.checks_gradient) {
            self.check_gradient(evaluator, &state)?;
        }
        Ok(state)
    }

    /// Refuses a hand-written gradient that is wrong in the first lane of `state`.
    fn check_gradient(
        &self,
        evaluator: &mut dyn Evaluator,
        state: &[Lanes],
    ) -> Result<(), AlgorithmError> {
        let Some(target) = self.target.filter(|target| !target.has_automatic_gradient()) else {
            return Ok(());
        };
        let (mut position, mut slopes) = (state.to_vec(), state.to_vec());
        let function = &mut |point: &[f64], gradient: &mut [f64]| {
            set_lane(&mut position, 0, point);
            let density = evaluator.gradient(&position, Mask::lane(0), &mut slopes);
            gradient.iter_mut().zip(&slopes).for_each(|(slope, lanes)| *slope = lanes[0]);
            density.map_or(f64::NAN, |density| density[0])
        };
        let name = |coordinate| {
            let variables = target.variables();
            let name = variables.iter().flat_map(|one| one.element_names()).nth(coordinate);
            name.unwrap_or_else(|| format!("coordinate {}", coordinate + 1))
        };
        let message = gradient::wrong_gradient(function, &Vec::from_iter(lane_of(state, 0)), name);
        message.map_or(Ok(()), |message| Err(AlgorithmError::Settings(message)))
    }

    /// A new state in each of `lanes` that `judge` accepts.
    pub fn find_by(
        &mut self,
        judge: &mut dyn Judge,
        lanes: Mask,
    ) -> Result<Vec<Lanes>, AlgorithmError> {
        let first_chain = self.first_chain;
        let fixed = !if judge.draws() { self.open_lanes() } else { self.random_lanes() };
        let (radius, target, simd) = (self.radius, self.target, self.simd);
        let ground = Ground { centre: &[], radius, rounds: ROUNDS, fixed, target, simd };
        self.trial.coordinates.resize(judge.coordinates(), Lanes::ZERO);
        let mut hunters = hunt(judge, &mut self.trial, &ground, lanes)
            .map_err(|fault| AlgorithmError::from_fault(first_chain, fault))?;

        let mut state = vec![Lanes::ZERO; self.trial.given.len()];
        for lane in lanes.iter() {
            let hunter = &mut hunters[lane];
            if hunter.found.is_none() && !fixed.contains(lane) {
                hunter.found = self.borrow(judge, &ground, lane).map_err(|fault| {
                    AlgorithmError::from_fault(first_chain, Fault { lane, ..fault })
                })?;
            }
            let site = hunter.found.as_ref().ok_or_else(|| self.refusal(lane, hunter))?;
            set_lane(&mut state, lane, &site.state);
            self.work[lane] = site.work;
        }
        Ok(state)
    }

    /// A point near the start of the first lender that has one, with this lane's given values.
    fn borrow(
        &mut self,
        judge: &mut dyn Judge,
        ground: &Ground<'_>,
        lane: usize,
    ) -> Result<Option<Site>, Fault> {
        // A chain that must stay independent has lenders of its own, which nobody else knows.
        let own = &mut self.trial.streams[lane];
        let (seed, first) =
            self.first_lender.map_or_else(|| (own.next_u64(), 0), |first| (self.seed, first));
        let mut trial = Trial {
            given: self.trial.given.iter().map(|given| Lanes::splat(given[lane])).collect(),
            coordinates: self.trial.coordinates.clone(),
            streams: self.trial.streams.clone(),
            ..self.trial
        };
        let width = self.target.map_or(LANES, LaneTarget::lanes_per_group);
        let ground = Ground { fixed: Mask::NONE, ..*ground };
        for batch in (0..LENDERS).step_by(width) {
            trial.streams = Stream::group(seed, first.saturating_add(batch as u64), Purpose::Start);
            let lenders =
                hunt(judge, &mut trial, &ground, Mask::first(width.min(LENDERS - batch)))?;
            if let Some(lent) = lenders.into_iter().find_map(|lender| lender.found) {
                // Chains that start apart make R-hat tell more.
                let near = Ground { centre: &lent.coordinates, rounds: 1, ..ground };
                let mut own = hunt(judge, &mut self.trial, &near, Mask::lane(lane))?;
                return Ok(own[lane].found.take().or(Some(lent)));
            }
        }
        Ok(None)
    }

    fn refusal(&self, lane: usize, hunter: &Hunter) -> AlgorithmError {
        let chain = self.first_chain + lane as u64;
        let site = hunter.witness.as_ref().expect("the last points are tried without a cap");
        if let Some(place) = site.bad_slope {
            let reason = self.target.and_then(|target| target.explain_gradient(&site.state, place));
            let reason = reason.unwrap_or_else(|| {
                format!("the gradient is not finite in coordinate {}", place + 1)
            });
            return AlgorithmError::NoGradient { chain, reason };
        }
        let cause = self.target.and_then(|target| target.explain_rejection(&site.state));
        let cause = cause.unwrap_or_else(|| format!("the log density is {}", site.density));
        let reason = match hunter.tries {
            1 if self.trial.given.iter().all(|given| given[lane].is_nan()) => {
                format!("the origin was rejected: {cause}")
            }
            1 => format!("the given values were rejected: {cause}"),
            tries => format!("{tries} random points were rejected, one of them because {cause}"),
        };
        AlgorithmError::NoStart { chain, reason }
    }
}
