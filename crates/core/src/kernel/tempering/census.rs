//! Divides draws into modes by the valleys between them, which needs no gradient.

use std::collections::BTreeMap;

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use super::policy;
use crate::kernel::chains::Chains;
use crate::lanes::{Lanes, Mask};
use crate::target::Evaluator;

/// A draw on the target's rung.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Visit {
    pub position: Vec<f64>,
    pub log_density: f64,
}

pub(super) fn positions<'v>(dim: usize, visits: impl IntoIterator<Item = &'v Visit>) -> Matrix {
    Matrix::from_rows(dim, visits.into_iter().map(|visit| visit.position.iter().copied()))
}

/// Some draws, and the density between them.
pub(super) struct Census<'a> {
    pub chains: Chains<'a>,
    pub visits: Vec<&'a Visit>,
    /// Each coordinate's sum of squares.
    spreads: Vec<f64>,
}

impl<'a> Census<'a> {
    pub fn new(chains: Chains<'a>, dim: usize, visits: Vec<&'a Visit>) -> Self {
        let spreads = positions(dim, visits.iter().copied()).centred().column_squares();
        Self { chains, visits, spreads }
    }

    fn distance(&self, a: &Visit, b: &Visit) -> f64 {
        let steps = a.position.iter().zip(&b.position).zip(&self.spreads);
        steps.map(|((a, b), spread)| (a - b) * (a - b) / spread.max(f64::MIN_POSITIVE)).sum()
    }

    /// Whether the line between two points crosses no valley. No chain may ever go there, so a
    /// fault counts as one.
    fn joins(&mut self, a: &Visit, b: &Visit) -> bool {
        let floor = a.log_density.min(b.log_density) - policy::VALLEY;
        policy::STATIONS.iter().all(|share| {
            let ends = a.position.iter().zip(&b.position);
            let point = Vec::from_iter(ends.map(|(a, b)| Lanes::splat(a + share * (b - a))));
            self.chains.log_density(&point, Mask::first(1)).is_ok_and(|found| found[0] > floor)
        })
    }

    /// Whether some draw lies in the mode of `place`. It must be about as high, since no valley
    /// surrounds a spike.
    pub fn reaches(&mut self, place: &Visit) -> bool {
        let least = place.log_density - policy::VALLEY - (place.position.len() as f64).sqrt();
        let mut near = self.visits.clone();
        near.retain(|visit| visit.log_density > least);
        near.sort_by(|a, b| self.distance(a, place).total_cmp(&self.distance(b, place)));
        near.iter().take(policy::CROSSINGS as usize).any(|visit| self.joins(visit, place))
    }

    /// The draws of each mode, joined from the shortest line to the longest.
    pub fn groups(&mut self) -> Vec<Vec<&'a Visit>> {
        let (visits, count) = (self.visits.clone(), self.visits.len());
        let pairs = (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
        let mut lines =
            Vec::from_iter(pairs.map(|(a, b)| (self.distance(visits[a], visits[b]), a, b)));
        lines.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut labels, mut crossings) = (Vec::from_iter(0..count), BTreeMap::new());
        for (_, a, b) in lines {
            let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
            if low == high {
                continue;
            }
            let crossed: &mut u32 = crossings.entry((low, high)).or_default();
            if *crossed < policy::CROSSINGS && self.joins(visits[a], visits[b]) {
                labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
            } else {
                *crossed += 1;
            }
        }
        let mut groups = vec![Vec::new(); count];
        labels.into_iter().zip(visits).for_each(|(label, visit)| groups[label].push(visit));
        groups.retain(|group| group.len() >= policy::FEWEST_IN_A_MODE);
        groups
    }
}
