//! Finds a state with a finite density for each chain.
//!
//! With a thousand integers that each have a constraint, no random state would do. So only the
//! integers in a failing term are drawn again, as in Moser and Tardos (2010).

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::random::Stream;
use mcmc_graph::{Expr, Tape};

use crate::joint::{Domain, Joint};
use crate::structure::{Intervals, Rewrite};

const ATTEMPTS: usize = 100;
const REPAIRS: u32 = 40;
/// Real coordinates start within this distance of zero, as in Stan.
const RADIUS: f64 = 2.0;
/// An integer with more values starts near a bound or near zero, rather than anywhere.
const WIDE: f64 = 1e4;

pub struct Start {
    dim: usize,
    coordinates: usize,
    /// The state, from the numbers that are given (NaN if not) and random coordinates after them.
    fill: Tape,
    /// The log density, then the sum of each integer's own terms.
    judge: Tape,
    integers: Vec<Integer>,
}

struct Integer {
    place: usize,
    lowest: f64,
    highest: f64,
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
            dim: joint.dim(),
            coordinates: next_input - joint.dim(),
            fill: Tape::compile(&state),
            judge: Tape::compile(&[vec![Expr::sum(barriers)], own_terms].concat()),
            integers,
        }
    }

    /// Whether real numbers are given, but no integers to go with them.
    pub fn lacks_only_integers(&self, given: &[f64]) -> bool {
        given.iter().any(|x| !x.is_nan())
            && self.integers.iter().all(|one| given[one.place].is_nan())
    }

    /// A state for each of the `active` lanes that keeps its `given` numbers, which are NaN where
    /// there are none, and the lanes for which the last state tried had no finite density.
    pub fn find(
        &self,
        given: &[Lanes],
        active: Mask,
        streams: &mut [Stream],
        simd: SimdLevel,
    ) -> (Vec<Lanes>, Mask) {
        let (mut fill, mut judge) = (self.fill.machine(simd), self.judge.machine(simd));
        let mut inputs = [given, &vec![Lanes::ZERO; self.coordinates]].concat();
        let (mut state, mut searching) = (vec![Lanes::ZERO; self.dim], active);
        let open = |lane: usize| {
            let integers = self.integers.iter().zip(1..);
            integers.filter(move |(integer, _)| given[integer.place][lane].is_nan())
        };
        for attempt in 0..ATTEMPTS {
            for lane in searching.iter() {
                let stream = &mut streams[lane];
                inputs[self.dim..]
                    .iter_mut()
                    .for_each(|u| u[lane] = RADIUS * (2.0 * stream.uniform() - 1.0));
                open(lane)
                    .for_each(|(one, _)| inputs[one.place][lane] = one.first_try(attempt, stream));
            }
            for repair in 1..=REPAIRS {
                fill.run(&inputs, &mut state, active);
                judge.run(&state, &mut [], searching);
                searching &= Mask::from_fn(|lane| !judge.output(0)[lane].is_finite());
                let mut is_repairable = false;
                for lane in searching.iter() {
                    for (one, _) in
                        open(lane).filter(|&(_, own)| !judge.output(own)[lane].is_finite())
                    {
                        inputs[one.place][lane] = one.random(repair, &mut streams[lane]);
                        is_repairable = true;
                    }
                }
                if !is_repairable {
                    break;
                }
            }
            if searching.is_empty() {
                break;
            }
        }
        (state, searching)
    }
}
