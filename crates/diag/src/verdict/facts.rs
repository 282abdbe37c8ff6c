//! What a diagnosis needs to know beyond the draws.

use std::collections::BTreeMap;

use super::total::Total;
use crate::{Criteria, StickyValue, Summary, Warning};

/// How to judge a run, and what its sampler recorded apart from the draws.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RunFacts {
    pub(super) criteria: Criteria,
    pub(super) superchains: Option<usize>,
    pub(super) max_depth: Option<u32>,
    pub(super) has_given_step_size: bool,
    pub(super) summaries: Vec<Summary>,
    pub(super) totals: BTreeMap<String, Vec<Total>>,
    pub(super) sticky_values: Vec<StickyValue>,
    pub(super) notices: Vec<Warning>,
    pub(super) notes: Vec<Warning>,
}

impl RunFacts {
    /// What each parameter must reach.
    pub fn criteria(self, criteria: Criteria) -> Self {
        Self { criteria, ..self }
    }

    /// Asks for the ESS that the run aimed at, if it sampled until converged.
    pub fn target_ess(self, target: Option<f64>) -> Self {
        self.criteria(target.map_or_else(Criteria::default, Criteria::new))
    }

    /// Judges by nested R-hat, over this many groups of consecutive chains.
    pub fn superchains(self, superchains: Option<usize>) -> Self {
        Self { superchains, ..self }
    }

    /// The number of superchains, if the chains form any.
    pub fn superchain_count(&self) -> Option<usize> {
        self.superchains
    }

    /// The limit on `treedepth__`. Stan's default of 10 is assumed unless a tree was deeper.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth: Some(max_depth), ..self }
    }

    /// Whether the user fixed the step size, so that no target acceptance can change it.
    pub fn given_step_size(self, has_given_step_size: bool) -> Self {
        Self { has_given_step_size, ..self }
    }

    /// Gives each chain's count and sum of a statistic over every transition after warm-up, in the
    /// order of the source's chains. They replace the statistic's column, which thinning shortens.
    pub fn totals(
        mut self,
        statistic: impl Into<String>,
        chains: impl IntoIterator<Item = (u64, f64)>,
    ) -> Self {
        let totals = chains.into_iter().map(|(count, sum)| Total { count, sum });
        self.totals.insert(statistic.into(), totals.collect());
        self
    }

    /// Gives summaries of the same draws that are known already, in the order of their columns.
    pub fn summaries(self, summaries: &[Summary]) -> Self {
        Self { summaries: summaries.to_vec(), ..self }
    }

    /// Adds values at which the sampler found integers to stay long, stored or not.
    pub fn sticky_values(mut self, values: &[StickyValue]) -> Self {
        self.sticky_values.extend_from_slice(values);
        self
    }

    /// Adds a warning that the sampler gave, such as one about a short warm-up.
    pub fn notice(mut self, code: impl Into<String>, message: impl Into<String>) -> Self {
        self.notices.push(Warning::new(code, message));
        self
    }

    /// Adds a note that the sampler gave, which casts no doubt on the run.
    pub fn note(mut self, code: impl Into<String>, message: impl Into<String>) -> Self {
        self.notes.push(Warning::new(code, message));
        self
    }
}
