//! Makes the states that the search for a start tries.
//!
//! With a thousand integers that each have a constraint, no random state would do. So only the
//! integers in a failing term are drawn again, as in Moser and Tardos (2010).

use mcmc_core::internal::{Finding, Judge, Trial};
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_core::target::{Evaluator, Fault};
use mcmc_core::work::metered;
use mcmc_graph::{Expr, Machine, Tape};

use crate::joint::{Domain, Joint};
use crate::structure::{Intervals, Rewrite};

const REPAIRS: u32 = 40;
/// In so many attempts a wide range is searched only as far as so many repairs reach. Counts that limit
/// each other would be driven ever higher, where the target's own repair goes no further than it must.
const NEAR_ATTEMPTS: usize = 4;
const NEAR_REPAIRS: u32 = 3;
/// An integer with more values starts near a bound or near zero, rather than anywhere.
const WIDE: f64 = 1e4;

pub struct Start {
    coordinates: usize,
    /// The state, from the numbers that are given (NaN if not) and random coordinates after them.
    fill: Tape,
    /// The log density, then the sum of each integer's own terms.
    terms: Tape,
    integers: Vec<Integer>,
    /// The places of the real numbers that are in no simplex.
    pub reals: Vec<usize>,
}

pub struct Integer {
    pub place: usize,
    pub lowest: f64,
    pub highest: f64,
}

impl Integer {
    /// A wide range is searched further from its anchor with each repair.
    fn random(&self, repairs: u32, stream: &mut Stream) -> f64 {
        let count = self.highest - self.lowest + 1.0;
        if count <= WIDE {
            return self.lowest + (stream.uniform() * count).floor();
        }
        let reach = libm::exp2(1.0 + 0.75 * f64::from(repairs));
        let anchor = 0f64.clamp(self.lowest, self.highest);
        let (low, high) = ((anchor - reach).max(self.lowest), (anchor + reach).min(self.highest));
        (low + stream.uniform() * (high - low)).round()
    }

    /// Constraints between neighbours, such as an order, often hold when all are at one end.
    fn first_try(&self, attempt: usize, stream: &mut Stream) -> f64 {
        match attempt {
            1 | 2 if self.highest - self.lowest < WIDE => [self.lowest, self.highest][attempt - 1],
            _ => self.random(0, stream),
        }
    }
}

impl Start {
    pub fn new(
        joint: &Joint,
        log_density: Expr,
        own_terms: Vec<Expr>,
        intervals: &mut Intervals,
    ) -> Self {
        let (mut state, mut integers, mut barriers) = (Vec::new(), Vec::new(), vec![log_density]);
        let (mut filled, mut next_input) = (Rewrite::default(), joint.dim());
        for unknown in &joint.unknowns {
            let given = unknown.values();
            barriers.push(unknown.domain.barrier(&given));
            if unknown.is_integer() {
                let range = intervals.of(given[0]);
                integers.push(Integer {
                    place: unknown.places.start,
                    lowest: range.low,
                    highest: range.high,
                });
                state.extend(given);
                continue;
            }
            let count = given.len() - usize::from(unknown.domain == Domain::Simplex);
            let coordinates: Vec<Expr> =
                (next_input..next_input + count).map(Expr::input).collect();
            next_input += count;
            let domain = unknown.domain.map(|bound| filled.apply(bound, intervals, |_| true));
            for (given, random) in given.into_iter().zip(domain.point(&coordinates).values) {
                state.push(given.is_nan().select(random, given));
                filled.replace(given, state[state.len() - 1]);
            }
        }
        Self {
            coordinates: next_input - joint.dim(),
            fill: Tape::compile(&state),
            terms: Tape::compile(&[vec![Expr::sum(barriers)], own_terms].concat()),
            integers,
            reals: (joint.unknowns.iter())
                .filter(|one| matches!(one.domain, Domain::Real(..)))
                .map(|one| one.places.start)
                .collect(),
        }
    }

    pub fn integers(&self) -> &[Integer] {
        &self.integers
    }

    /// The log density of a state, then the sum of each integer's own terms.
    pub fn densities(&self) -> &Tape {
        &self.terms
    }

    /// Replaces the NaNs among a state's real numbers by the values at random coordinates.
    pub fn fill(&self, simd: SimdLevel, state: &mut [f64], coordinate: impl FnMut() -> f64) {
        let coordinates = std::iter::repeat_with(coordinate).take(self.coordinates);
        let inputs: Vec<_> = state.iter().copied().chain(coordinates).map(Lanes::splat).collect();
        let mut filled = vec![Lanes::ZERO; state.len()];
        self.fill.machine(simd).run(&inputs, &mut filled, Mask::lane(0));
        state.iter_mut().zip(filled).for_each(|(x, value)| *x = value[0]);
    }

    /// Whether real numbers are given, but no integers to go with them.
    pub fn lacks_only_integers(&self, given: &[f64]) -> bool {
        given.iter().any(|x| !x.is_nan())
            && self.integers.iter().all(|one| given[one.place].is_nan())
    }

    /// The judge of a group's starts. The target's gradient must be finite at `slopes`.
    pub fn judge<'a>(
        &'a self,
        simd: SimdLevel,
        slopes: Option<(Box<dyn Evaluator + 'a>, Vec<usize>)>,
    ) -> impl Judge + 'a {
        Repairer {
            start: self,
            fill: self.fill.machine(simd),
            terms: self.terms.machine(simd),
            slopes,
        }
    }
}

struct Repairer<'a> {
    start: &'a Start,
    fill: Machine<'a>,
    terms: Machine<'a>,
    slopes: Option<(Box<dyn Evaluator + 'a>, Vec<usize>)>,
}

impl Judge for Repairer<'_> {
    fn coordinates(&self) -> usize {
        self.start.coordinates
    }

    fn draws(&self) -> bool {
        !self.start.integers.is_empty()
    }

    fn judge(&mut self, trial: &mut Trial, lanes: Mask) -> Result<Finding, Fault> {
        let Trial { given, coordinates, streams, attempt, limit } = trial;
        let open = |lane: usize| {
            let (integers, given) = (self.start.integers.iter().zip(1..), &*given);
            integers.filter(move |(integer, _)| given[integer.place][lane].is_nan())
        };
        let mut inputs = [&given[..], coordinates].concat();
        for lane in lanes.iter() {
            for (one, _) in open(lane) {
                inputs[one.place][lane] = one.first_try(*attempt, &mut streams[lane]);
            }
        }
        let mut finding = Finding { state: given.clone(), ..Finding::default() };
        let mut changed = lanes;
        let farthest = if *attempt < NEAR_ATTEMPTS { NEAR_REPAIRS } else { REPAIRS };
        for repair in 1..=REPAIRS {
            self.fill.run(&inputs, &mut finding.state, lanes);
            let ((), work) = metered(*limit, || self.terms.run(&finding.state, &mut [], changed));
            for lane in std::mem::replace(&mut changed, Mask::NONE).iter() {
                (finding.density[lane], finding.work[lane]) =
                    (self.terms.output(0)[lane], work[lane]);
                if finding.density[lane].is_finite()
                    || work[lane] > limit[lane]
                    || repair == REPAIRS
                {
                    continue;
                }
                for (one, _) in
                    open(lane).filter(|&(_, own)| !self.terms.output(own)[lane].is_finite())
                {
                    inputs[one.place][lane] = one.random(repair.min(farthest), &mut streams[lane]);
                    changed.set(lane, true);
                }
            }
            if changed.is_empty() {
                break;
            }
        }
        let is_sound =
            |lane| finding.density[lane].is_finite() && finding.work[lane] <= limit[lane];
        let sound = lanes & Mask::from_fn(is_sound);
        if let Some((evaluator, places)) = self.slopes.as_mut().filter(|_| sound.any()) {
            let mut gradient = vec![Lanes::ZERO; given.len()];
            evaluator.gradient(&finding.state, sound, &mut gradient)?;
            finding.check_slopes(&gradient, places.iter().copied());
        }
        Ok(finding)
    }
}
