//! The labels behind an index.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Declared;
use crate::hints::{quoted, shortened};

/// The labels that the values 1, 2, … of some indices stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coding {
    /// The variables that were given as labels.
    pub indices: Vec<String>,
    /// The variable that is their upper bound.
    pub size: Option<String>,
    /// The labels, in the order of their codes.
    pub labels: Vec<String>,
    /// For each variable that has an element for each label, those dimensions, counted from 1.
    pub dimensions: BTreeMap<String, Vec<usize>>,
}

impl Coding {
    /// Adds the [`dimensions`](Self::dimensions) of these variables.
    #[must_use]
    pub fn applied_to(mut self, variables: &[Declared]) -> Self {
        for Declared { name, sizes, .. } in variables {
            for (size, dimension) in sizes.iter().zip(1..) {
                if size.is_some() && *size == self.size.as_deref() {
                    self.dimensions.entry((*name).to_owned()).or_default().push(dimension);
                }
            }
        }
        self
    }

    /// The first few codes with their labels, in words.
    pub fn legend(&self) -> String {
        legend(&self.labels.iter().map(|label| &**label).collect::<Vec<_>>())
    }
}

pub(crate) fn legend(levels: &[&str]) -> String {
    shortened(
        levels
            .iter()
            .zip(1..)
            .map(|(level, code): (_, usize)| format!("{code} = {}", quoted(level))),
    )
}
