//! Which values the chains come to by themselves, and so which are worth a trial.

use mcmc_core::lanes::{Lanes, Mask};
use mcmc_core::random::Stream;
use serde::{Deserialize, Serialize};

use super::trial::Trial;
use crate::Sweep;
use crate::start::Integer;

/// Values are counted modulo this. An integer with more is tried only beside where it is.
const BINS: usize = 16;

/// A value with so many visits in the census is left to the draws.
const OFTEN: u8 = 3;

/// A round tries one parameter in each chain. There are this many such tries, or a few for each
/// parameter, within a limit.
const TRIES: std::ops::RangeInclusive<usize> = 32..=128;
const TRIES_OF_EACH: usize = 4;

/// A try moves one in so many of a parameter's elements at most, lest it become another mode.
const SPARSENESS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Census {
    /// Each integer's last values, and the visits to each of its bins.
    integers: Vec<(Lanes, [u8; BINS])>,
}

fn bin(value: f64) -> usize {
    (value as i64).rem_euclid(BINS as i64) as usize
}

impl Census {
    pub fn observe(&mut self, integers: &[Integer], state: &[Lanes], active: Mask) {
        if self.integers.is_empty() {
            self.integers.extend(integers.iter().map(|one| (state[one.place], [0; BINS])));
        }
        for (one, (last, visits)) in integers.iter().zip(&mut self.integers) {
            let now = state[one.place];
            for lane in active.iter().filter(|&lane| now[lane] != last[lane]) {
                visits[bin(now[lane])] = visits[bin(now[lane])].saturating_add(1);
            }
            *last = now;
        }
    }

    /// The values of an integer that the chains neither come to nor mostly have.
    fn unvisited(&self, number: usize, one: &Integer, active: Mask) -> impl Iterator<Item = i32> {
        let (now, visits) = self.integers[number];
        let reach = if one.highest - one.lowest < BINS as f64 { BINS as f64 } else { 1.0 };
        let (low, high) = (one.lowest.max(now[0] - reach), one.highest.min(now[0] + reach));
        (low as i32..=high as i32).filter(move |&value| {
            let there = active.iter().filter(|&lane| now[lane] == f64::from(value)).count();
            visits[bin(value.into())] < OFTEN && 2 * there <= active.count()
        })
    }

    /// The trials of the screening, round by round.
    pub fn rounds(&self, sweep: &Sweep, active: Mask, stream: &mut Stream) -> Vec<Vec<Trial>> {
        let numbered: Vec<_> = sweep.start.integers().iter().enumerate().collect();
        let is_same_parameter = |a: &(usize, &Integer), b: &(usize, &Integer)| {
            sweep.parameter_at(b.1.place).1 >= b.1.place - a.1.place
        };
        let mut parameters = Vec::new();
        for members in numbered.chunk_by(is_same_parameter) {
            let of_one = |&(number, one): &(usize, &Integer)| {
                Vec::from_iter(self.unvisited(number, one, active).map(|value| (number, value)))
            };
            let mut candidates: Vec<_> = members.iter().flat_map(of_one).collect();
            for last in 1..candidates.len() {
                candidates.swap(last, stream.below(last + 1));
            }
            if !candidates.is_empty() {
                parameters.push((candidates, members.len().div_ceil(SPARSENESS)));
            }
        }
        if parameters.is_empty() {
            return Vec::new();
        }
        let tries = (TRIES_OF_EACH * parameters.len()).clamp(*TRIES.start(), *TRIES.end());
        let mut rounds = vec![Vec::new(); tries.div_ceil(active.count())];
        for (number, lane) in (0..tries).zip(Vec::from_iter(active.iter()).into_iter().cycle()) {
            let (candidates, most) = &parameters[number % parameters.len()];
            let size = (candidates.len() * parameters.len()).div_ceil(tries).min(*most);
            let first = number / parameters.len() * size;
            let mut batch: Vec<_> =
                (first..first + size).map(|at| candidates[at % candidates.len()]).collect();
            batch.sort_by_key(|&(integer, _)| integer);
            batch.dedup_by_key(|&mut (integer, _)| integer);
            let trials = batch.into_iter().map(|(integer, value)| Trial::new(lane, integer, value));
            rounds[number / active.count()].extend(trials);
        }
        rounds
    }
}
