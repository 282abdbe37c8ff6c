//! Which columns a run is judged by, and which of them have running statistics.

use std::collections::BTreeSet;

use mcmc_diag::{Column, Criteria, Role};

use super::screen::Monitor;
use super::survey::Survey;
use crate::Plan;

/// The screen follows this many columns, so its cost does not grow with the model.
pub(super) const WATCHED: usize = 32;

/// A survey takes 150 bytes for each column and chain, and a process keeps none above this many.
const MOST_SURVEYED: usize = 1 << 21;

pub(crate) struct Rule<'a> {
    pub(super) plan: &'a Plan,
    pub(super) criteria: Criteria,
    pub(super) columns: Vec<Column>,
    /// The stored parameters, or all stored variables if there are none.
    pub(super) judged: Vec<usize>,
    /// Whether each column is of an integer variable.
    pub(super) integer: Vec<bool>,
}

impl<'a> Rule<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let columns = plan.columns();
        let mut judged: Vec<_> = (plan.statistics.len()..columns.len()).collect();
        if judged.iter().any(|&column| columns[column].role == Role::Parameter) {
            judged.retain(|&column| columns[column].role == Role::Parameter);
        }
        let mut integer = vec![false; plan.statistics.len()];
        for variable in &plan.variables {
            integer.resize(integer.len() + variable.len(), variable.integer);
        }
        Self { plan, criteria: Criteria::new(plan.settings.target_ess), columns, judged, integer }
    }

    pub fn monitor(&self, chains: usize) -> Monitor {
        Monitor::new(&self.watched(), chains)
    }

    pub fn survey(&self, chains: usize) -> Option<Survey<'_>> {
        let local = &self.plan.local_chains;
        let fits = self.judged.len() * (local.end - local.start) as usize <= MOST_SURVEYED;
        let is_of_use = self.plan.settings.draws.is_none() && self.is_wide();
        (is_of_use && fits).then(|| Survey::new(&self.judged, chains))
    }

    pub(super) fn is_wide(&self) -> bool {
        self.judged.len() > WATCHED
    }

    /// Up to half are the first of their variables, since the few scales of a wide model tend to be
    /// its slowest parameters. The rest are spread evenly.
    pub(super) fn watched(&self) -> Vec<usize> {
        let lengths = self.plan.variables.iter().map(|variable| variable.len());
        let starts = lengths.scan(self.plan.statistics.len(), |next, length| {
            Some(std::mem::replace(next, *next + length))
        });
        let firsts = starts.filter(|start| self.judged.binary_search(start).is_ok());
        let mut watched = BTreeSet::from_iter(firsts.take(WATCHED / 2));
        let others = Vec::from_iter(self.judged.iter().filter(|column| !watched.contains(column)));
        let count = others.len().min(WATCHED - watched.len());
        watched.extend((0..count).map(|index| others[index * others.len() / count]));
        Vec::from_iter(watched)
    }
}
