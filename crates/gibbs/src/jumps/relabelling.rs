//! Permutes the labels of a mixture whose components nothing tells apart.

use std::collections::BTreeSet;

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_graph::Machine;
use serde::{Deserialize, Serialize};

use super::settle;
use crate::Sweep;
use crate::steps::Chains;

/// Beyond this, an integer's values are more likely counts or times than labels.
const MOST_LABELS: usize = 64;
/// The ways of indexing the parameters by label that are tried, at two evaluations each at most.
const MOST_TRIALS: usize = 256;
/// The relative change of a log density that another order of its sums may cause.
const ROUNDING: f64 = 1e-11;

/// Which indices of a real parameter are labels.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Indexing {
    Outer,
    Inner,
    /// As in a matrix of transitions.
    Both,
    Neither,
}

/// A real parameter that may have an element for each label.
#[derive(Clone, Serialize, Deserialize)]
struct Components {
    first: usize,
    len: usize,
    indexing: Indexing,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Relabelling {
    lowest: f64,
    count: usize,
    /// The places of the integers that hold a label.
    labels: Vec<usize>,
    parameters: Vec<Components>,
}

impl Relabelling {
    /// One that leaves the density at the `states` as it is.
    pub fn find(sweep: &Sweep, states: &[&[f64]], simd: SimdLevel) -> Option<Self> {
        let integers = sweep.start.integers();
        let ranges: BTreeSet<_> =
            integers.iter().map(|one| (one.lowest as i64, one.highest as i64)).collect();
        let mut ranges = ranges
            .into_iter()
            .filter(|(lowest, highest)| (1..MOST_LABELS as i64).contains(&(highest - lowest)))
            .peekable();
        ranges.peek().and(states.first())?;
        let state: Vec<Lanes> = (0..sweep.dim)
            .map(|place| Lanes::from_fn(|lane| states[lane % states.len()][place]))
            .collect();
        let mut densities = sweep.start.densities().machine(simd);
        let before = log_density(&mut densities, &state, Mask::ALL);
        let mut candidates =
            ranges.flat_map(|range| Self::candidates(sweep, range)).take(MOST_TRIALS);
        candidates.find(|candidate| {
            // A rotation and one swap generate all permutations.
            let mut orders = [(); 2].map(|()| Vec::from_iter(0..candidate.count));
            orders[0].rotate_left(1);
            orders[1].swap(0, 1);
            orders.iter().all(|order| {
                let mut permuted = state.clone();
                (0..LANES).for_each(|lane| candidate.permute(order, &state, &mut permuted, lane));
                let after = log_density(&mut densities, &permuted, Mask::ALL);
                (0..LANES)
                    .all(|at| (after[at] - before[at]).abs() < ROUNDING * (1.0 + before[at].abs()))
            })
        })
    }

    /// For the integers of this range, each way in which some real parameters may follow them.
    fn candidates(sweep: &Sweep, (lowest, highest): (i64, i64)) -> Vec<Self> {
        use Indexing::{Both, Inner, Neither, Outer};
        let count = (highest - lowest + 1) as usize;
        let integers = sweep.start.integers().iter();
        let labels =
            integers.filter(|one| (one.lowest as i64, one.highest as i64) == (lowest, highest));
        let labels: Vec<usize> = labels.map(|one| one.place).collect();
        let (mut ways, mut first) = (vec![Vec::new()], 0);
        for (variable, _) in &sweep.parameters {
            let len = variable.len();
            let choices: &[_] = match len {
                _ if variable.integer || len == 0 || len % count != 0 => &[],
                _ if len == count => &[Outer, Neither],
                _ if len == count * count => &[Both, Outer, Inner, Neither],
                _ => &[Outer, Inner, Neither],
            };
            if !choices.is_empty() {
                let extended = ways.iter().flat_map(|way: &Vec<_>| {
                    let last = move |&indexing| vec![Components { first, len, indexing }];
                    choices.iter().map(move |choice| [way.clone(), last(choice)].concat())
                });
                ways = extended.take(MOST_TRIALS).collect();
            }
            first += len;
        }
        ways.iter_mut().for_each(|way| way.retain(|one| one.indexing != Neither));
        let candidate =
            |parameters| Self { lowest: lowest as f64, count, labels: labels.clone(), parameters };
        ways.into_iter().filter(|way| !way.is_empty()).map(candidate).collect()
    }

    /// Gives the label `order[k]` to all that has the label `k` in one lane.
    fn permute(&self, order: &[usize], from: &[Lanes], to: &mut [Lanes], lane: usize) {
        for &place in &self.labels {
            to[place][lane] =
                self.lowest + order[(from[place][lane] - self.lowest) as usize] as f64;
        }
        for &Components { first, len, indexing } in &self.parameters {
            let (count, size) = (self.count, len / self.count);
            for at in 0..len {
                let goal = match indexing {
                    Indexing::Outer => order[at / size] * size + at % size,
                    Indexing::Inner => at / count * count + order[at % count],
                    Indexing::Both => order[at / count] * count + order[at % count],
                    Indexing::Neither => at,
                };
                to[first + goal][lane] = from[first + at][lane];
            }
        }
    }

    /// Proposes a random permutation. The symmetry was seen at a few states only, so the Metropolis
    /// rule still decides.
    pub fn step(&self, chains: &mut Chains<'_>, densities: &mut Machine<'_>) {
        let (before, mut order) = (chains.state.clone(), vec![0; self.count]);
        for lane in chains.active.iter() {
            for last in 0..self.count {
                order[last] = last;
                order.swap(last, chains.streams[lane].below(last + 1));
            }
            self.permute(&order, &before, &mut chains.state, lane);
        }
        let [old, new] =
            [&before, &chains.state].map(|state| log_density(densities, state, chains.active));
        settle(chains, &before, Lanes::from_fn(|lane| new[lane] - old[lane]));
    }

    pub fn describe(&self, sweep: &Sweep) -> String {
        let name = |place: usize| &sweep.parameter_at(place).0.name[..];
        let names: Vec<_> = self.parameters.iter().map(|one| name(one.first)).collect();
        format!(
            "the {} labels of {} can be swapped, so the posterior has equal modes, and the chains \
            jump between them. A summary of one component of {} mixes them all. An ordering \
            constraint would tell the components apart",
            self.count,
            name(self.labels[0]),
            names.join(", ")
        )
    }
}

fn log_density(densities: &mut Machine<'_>, state: &[Lanes], lanes: Mask) -> Lanes {
    densities.run(state, &mut [], lanes);
    densities.output(0)
}
