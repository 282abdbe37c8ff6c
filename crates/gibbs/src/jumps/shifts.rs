//! Moves a chain by the difference between the centres of two modes.
//!
//! The integers that close a sweep are summed out of the decision and drawn afresh, since they are
//! what holds a chain in its mode.

use mcmc_core::lanes::Lanes;
use mcmc_core::target::Fault;
use mcmc_graph::Machine;
use mcmc_numerics::linear::{mean, median};
use serde::{Deserialize, Serialize};

use super::settle;
use crate::Sweep;
use crate::steps::{Chains, Runner};

/// Chains whose means differ by so many of the usual standard deviations are in different modes.
const APART: f64 = 3.0;
/// A chain whose standard deviation is so many times the usual one has changed modes on the way.
const IN_TRANSIT: f64 = 1.5;
/// With fewer chains for each mode, there may well be a mode that has none. Jumps would then make
/// the chains agree on a wrong answer.
const CHAINS_PER_MODE: usize = 4;

/// The means of the watched numbers in each mode.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shifts {
    centres: Vec<Vec<f64>>,
    /// The watched number that best tells the first two apart.
    telling: usize,
}

impl Shifts {
    /// From each chain's means and standard deviations, if they fall into a few groups.
    pub fn find(chains: &[&[[f64; 2]]]) -> Option<Self> {
        let numbers = 0..chains.first()?.len();
        let usual: Vec<f64> =
            numbers.clone().map(|at| median(chains.iter().map(|chain| chain[at][1]))).collect();
        let mut groups: Vec<Vec<&[[f64; 2]]>> = Vec::new();
        for &chain in chains {
            let is_apart = |other: &[[f64; 2]]| {
                numbers.clone().any(|at| (chain[at][0] - other[at][0]).abs() > APART * usual[at])
            };
            match groups.iter_mut().find(|group| !is_apart(group[0])) {
                Some(group) => group.push(chain),
                None => groups.push(vec![chain]),
            }
        }
        let is_in_transit =
            |chain: &[[f64; 2]]| numbers.clone().any(|at| chain[at][1] > IN_TRANSIT * usual[at]);
        groups.retain(|group| group.len() > 1 || !is_in_transit(group[0]));
        // A mode that only one chain has found hints at others that none has.
        if !(2..=chains.len() / CHAINS_PER_MODE).contains(&groups.len())
            || groups.iter().any(|group| group.len() == 1)
        {
            return None;
        }
        let centre = |group: &Vec<&[[f64; 2]]>| {
            Vec::from_iter(numbers.clone().map(|at| mean(group.iter().map(|chain| chain[at][0]))))
        };
        let centres: Vec<_> = groups.iter().map(centre).collect();
        let gap = |at: usize| (centres[0][at] - centres[1][at]).abs() / usual[at].max(f64::EPSILON);
        let telling = numbers.clone().max_by(|&a, &b| gap(a).total_cmp(&gap(b)))?;
        Some(Self { centres, telling })
    }

    /// Follows a sweep. A shift and its opposite are equally likely, so the proposal is symmetric.
    pub fn step(
        &self,
        sweep: &Sweep,
        chains: &mut Chains<'_>,
        runners: &mut [Box<dyn Runner + '_>],
        [densities, other_terms]: [&mut Machine<'_>; 2],
    ) -> Result<(), Fault> {
        let mut marginal = |chains: &Chains<'_>| {
            other_terms.run(&chains.state, &mut [], chains.active);
            Lanes::from_fn(|lane| other_terms.output(0)[lane] + chains.report.summed_terms[lane])
        };
        let (before, old) = (chains.state.clone(), marginal(chains));
        let old_terms = (chains.report.enumerated_terms, chains.report.summed_terms);
        for lane in chains.active.iter() {
            let (stream, count) = (&mut chains.streams[lane], self.centres.len());
            let from = stream.below(count);
            let to = (from + 1 + stream.below(count - 1)) % count;
            for (at, &(place, is_integer)) in sweep.watched.iter().enumerate() {
                let shift = self.centres[to][at] - self.centres[from][at];
                chains.state[place][lane] += if is_integer { shift.round() } else { shift };
            }
        }
        if let Some(closing) = runners.last_mut().filter(|_| sweep.ends_in_enumeration) {
            // Many shifts leave the bounds, which says nothing about the model.
            let kept = (std::mem::take(&mut chains.rejections), chains.target.take());
            let outcome = closing.update(chains);
            (chains.rejections, chains.target) = kept;
            outcome?;
        }
        let new = marginal(chains);
        densities.run(&chains.state, &mut [], chains.active);
        let is_possible = |lane: usize| densities.output(0)[lane].is_finite();
        let rise = |lane| if is_possible(lane) { new[lane] - old[lane] } else { f64::NEG_INFINITY };
        for lane in settle(chains, &before, Lanes::from_fn(rise)).iter() {
            chains.report.enumerated_terms[lane] = old_terms.0[lane];
            chains.report.summed_terms[lane] = old_terms.1[lane];
        }
        Ok(())
    }

    pub fn describe(&self, sweep: &Sweep) -> String {
        let (variable, offset) = sweep.parameter_at(sweep.watched[self.telling].0);
        format!(
            "the chains settled in {} separate regions, such as modes, which differ in {}, and \
            now propose jumps between them. A mean over them may lie where there is little mass, \
            so look at the densities",
            self.centres.len(),
            variable.element_name(offset)
        )
    }
}
