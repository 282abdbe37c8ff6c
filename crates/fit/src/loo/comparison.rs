//! Several models, by how well they predict the same observations.

use std::fmt;

use serde::Serialize;

use super::result::{Loo, total};
use super::stacking;
use crate::{Error, Result, Warning};

/// One model among others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LooCompared {
    /// What it is called.
    pub name: String,
    /// Its `elpd_loo` less that of the best model, so 0 at most.
    pub elpd_diff: f64,
    /// The standard error of that, from the differences at each observation.
    pub se_diff: f64,
    /// Its share in the mixture of the models that predicts best.
    pub stacking_weight: f64,
    /// Its own cross-validation.
    #[serde(flatten)]
    pub loo: Loo,
}

/// Several models of the same observations. It displays as a table, with the best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LooComparison {
    /// The models, in the order in which they were given.
    pub models: Vec<LooCompared>,
    /// Each model's warnings under its name, and those on the comparison.
    pub warnings: Vec<Warning>,
}

impl LooComparison {
    /// Compares cross-validations, each with a name. They must have equally many observations.
    pub fn new(named: impl IntoIterator<Item = (impl Into<String>, Loo)>) -> Result<Self> {
        let named: Vec<(String, Loo)> =
            named.into_iter().map(|(name, loo)| (name.into(), loo)).collect();
        let best = named.iter().min_by(|a, b| b.1.elpd_loo.total_cmp(&a.1.elpd_loo));
        let (leader, top) = best.ok_or_else(|| Error::bad_input("there is no model to compare"))?;
        let mut warnings = Vec::new();
        for (name, loo) in &named {
            let [own, other] = [loo, top].map(|one| one.pareto_k.len());
            if own != other {
                return Err(Error::bad_input(format!(
                    "{name} has {own} observations and {leader} has {other}, so they cannot be compared"
                )));
            }
            warnings.extend(
                loo.warnings.iter().map(|one| Warning::new(&one.code, format!("{name}: {one}"))),
            );
            if loo.outcomes.as_ref().zip(top.outcomes.as_ref()).is_some_and(|(a, b)| a != b) {
                let message = format!(
                    "The outcomes of {name} and {leader} differ. Models can be compared only on \
                     the same observations, in the same order and on the same scale."
                );
                warnings.push(Warning::new("different_data", message));
            }
        }
        let each = Vec::from_iter(named.iter().map(|(_, loo)| &loo.pointwise.elpd_loo[..]));
        let compare = |((name, loo), stacking_weight): (&(String, Loo), f64)| {
            let pairs = loo.pointwise.elpd_loo.iter().zip(&top.pointwise.elpd_loo);
            let (elpd_diff, se_diff) = total(&Vec::from_iter(pairs.map(|(own, top)| own - top)));
            LooCompared {
                name: name.clone(),
                elpd_diff,
                se_diff,
                stacking_weight,
                loo: loo.clone(),
            }
        };
        let models = named.iter().zip(stacking::weights(&each)).map(compare).collect();
        Ok(Self { models, warnings })
    }
}

impl fmt::Display for LooComparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.models.iter().map(|one| one.name.chars().count()).fold(3, usize::max);
        let heads = "  elpd_loo       se    p_loo  elpd_diff  se_diff  weight  high k";
        write!(formatter, "{:width$}  {heads}", "run")?;
        let mut models = Vec::from_iter(&self.models);
        models.sort_by(|a, b| b.elpd_diff.total_cmp(&a.elpd_diff));
        models.iter().try_for_each(
            |LooCompared { name, elpd_diff, se_diff, stacking_weight, loo }| {
                let Loo { elpd_loo, se, p_loo, unreliable, .. } = loo;
                write!(formatter, "\n{name:width$}  {elpd_loo:10.2}  {se:7.2}  {p_loo:7.2}")?;
                write!(
                    formatter,
                    "  {elpd_diff:9.2}  {se_diff:7.2}  {stacking_weight:6.3}  {:6}",
                    unreliable.len()
                )
            },
        )
    }
}
