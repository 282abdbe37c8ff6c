//! What an assessment needs to know beyond the draws.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcmc_diag::{Column, Criteria, StickyValue};

use crate::sampler::Total;
use crate::selection::select;
use crate::{Error, Warning};

/// How to judge a run, and what its sampler recorded apart from the draws.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) criteria: Criteria,
    pub(crate) superchains: Option<usize>,
    pub(crate) max_depth: Option<u32>,
    pub(crate) has_given_step_size: bool,
    pub(crate) variables: Vec<String>,
    /// For each variable, the labels along some of its dimensions.
    labels: BTreeMap<String, BTreeMap<usize, Arc<[String]>>>,
    pub(crate) totals: BTreeMap<String, Vec<Total>>,
    pub(crate) sticky_values: Vec<StickyValue>,
    pub(crate) notices: Vec<Warning>,
    pub(crate) notes: Vec<Warning>,
}

impl Settings {
    /// What each parameter must reach.
    pub fn criteria(self, criteria: Criteria) -> Self {
        Self { criteria, ..self }
    }

    /// Judges by nested R-hat, over this many groups of consecutive chains.
    pub fn superchains(self, superchains: Option<usize>) -> Self {
        Self { superchains, ..self }
    }

    /// The limit on `treedepth__`. Stan's default of 10 is assumed unless a tree was deeper.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth: Some(max_depth), ..self }
    }

    /// Whether the user fixed the step size, so that no target acceptance can change it.
    pub fn given_step_size(self, has_given_step_size: bool) -> Self {
        Self { has_given_step_size, ..self }
    }

    /// Shows only these variables: `beta` for all its elements, `beta[2]` for one, or `beta*` for
    /// every name that begins so. The verdict still covers them all.
    pub fn variables(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { variables: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Shows `labels` beside the elements of a variable along these dimensions, counted from 1.
    pub fn labels(mut self, variable: &str, dimensions: &[usize], labels: &Arc<[String]>) -> Self {
        let along = dimensions.iter().map(|&dimension| (dimension, Arc::clone(labels)));
        self.labels.entry(variable.into()).or_default().extend(along);
        self
    }

    /// The labels of an element such as `alpha[2,1]`.
    pub(crate) fn label_of(&self, element: &str) -> Option<String> {
        let (variable, indices) = element.strip_suffix(']')?.split_once('[')?;
        let label = |(dimension, labels): (&usize, &Arc<[String]>)| {
            let index: usize = indices.split(',').nth(dimension.checked_sub(1)?)?.parse().ok()?;
            labels.get(index.checked_sub(1)?).cloned()
        };
        Some(self.labels.get(variable)?.iter().map(label).collect::<Option<Vec<_>>>()?.join(", "))
    }

    /// Checks that every name of [`variables`](Self::variables) is among `columns`, as can be done
    /// before there are any draws.
    pub fn check(&self, columns: &[Column]) -> Result<(), Error> {
        self.variables.iter().try_for_each(|pattern| select(columns, pattern).map(drop))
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
