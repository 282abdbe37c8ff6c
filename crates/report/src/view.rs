//! Which variables an assessment shows, and under what labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mcmc_diag::Column;

use crate::Error;
use crate::selection::select;

/// Which variables to show, and under what labels. It has no bearing on the verdict.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct View {
    pub(crate) variables: Vec<String>,
    /// The masses of central intervals, in ascending order.
    pub(crate) intervals: Vec<f64>,
    /// For each variable, the labels along some of its dimensions.
    labels: BTreeMap<String, BTreeMap<usize, Arc<[String]>>>,
}

impl View {
    /// Shows only these variables: `beta` for all its elements, `beta[2]` for one, or `beta*` for
    /// every name that begins so. The verdict still covers them all.
    pub fn variables(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { variables: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Shows the central intervals with these masses, each between 0 and 1, in place of that from 5%
    /// to 95%. The draws of every row are then read again.
    pub fn intervals(self, probabilities: impl IntoIterator<Item = f64>) -> Self {
        let mut intervals: Vec<f64> = probabilities.into_iter().collect();
        intervals.sort_by(f64::total_cmp);
        intervals.dedup();
        Self { intervals, ..self }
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
        self.chosen(columns).map(drop)
    }

    /// The indices of the `columns` that [`variables`](Self::variables) names.
    pub fn chosen(&self, columns: &[Column]) -> Result<BTreeSet<usize>, Error> {
        let mut chosen = BTreeSet::new();
        for pattern in &self.variables {
            chosen.extend(select(columns, pattern)?);
        }
        Ok(chosen)
    }
}
