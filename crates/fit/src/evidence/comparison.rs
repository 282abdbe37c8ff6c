//! Bayes factors and the probabilities of models.

use std::fmt;
use std::hash::{Hash, Hasher};

use mcmc_store::{Input, InputKind};
use serde::Serialize;
use twox_hash::XxHash64;

use super::Evidence;
use crate::Warning;
use crate::sources::Sources;

/// Hashes of what an evidence is the probability of.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    files: u64,
    outcomes: Option<u64>,
}

impl Observed {
    pub fn new(sources: &Sources<'_>, set: &[String], outcomes: Option<&[f64]>) -> Self {
        let texts = Vec::from_iter(sources.of_kind(InputKind::Data).map(Input::contents));
        let bits = |all: &[f64]| all.iter().map(|x| (x + 0.0).to_bits()).collect::<Vec<_>>();
        Self { files: hash((texts, set)), outcomes: outcomes.map(bits).map(hash) }
    }

    /// Models of the same observations often need other predictors, and so other files.
    fn is_same(self, other: Self) -> bool {
        self.outcomes.zip(other.outcomes).map_or(self.files == other.files, |(a, b)| a == b)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = XxHash64::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// One model among others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// What it is called.
    pub name: String,
    /// Its own evidence.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The logarithm of its Bayes factor against the best model, so 0 at most.
    pub log_bayes_factor: f64,
    /// The Monte Carlo standard error of that.
    pub mcse_log_bayes_factor: f64,
    /// Its probability, if all the models were equally likely before the data.
    pub probability: f64,
}

/// Several models of the same data. It displays as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The models, in the order in which they were given.
    pub models: Vec<Compared>,
    /// Each model's warnings under its name, and those on the comparison.
    pub warnings: Vec<Warning>,
}

impl Comparison {
    /// Compares evidences, each with a name.
    pub fn new(named: impl IntoIterator<Item = (impl Into<String>, Evidence)>) -> Self {
        let named: Vec<(String, Evidence)> =
            named.into_iter().map(|(name, evidence)| (name.into(), evidence)).collect();
        let height = |at: &usize| named[*at].1.log_evidence;
        let Some(best) = (0..named.len()).max_by(|a, b| height(a).total_cmp(&height(b))) else {
            return Self { models: Vec::new(), warnings: Vec::new() };
        };
        let (leader, top) = named[best].clone();
        let total: f64 = (0..named.len()).map(|at| libm::exp(height(&at) - top.log_evidence)).sum();
        let (mut models, mut warnings) = (Vec::new(), Vec::new());
        for (at, (name, evidence)) in named.into_iter().enumerate() {
            let own = |one: &Warning| Warning::new(&one.code, format!("{name}: {one}"));
            warnings.extend(evidence.warnings.iter().map(own));
            if !evidence.observed.is_same(top.observed) {
                let message = format!(
                    "The data of {name} and {leader} differ. A Bayes factor compares models only \
                     if they are of the same observations, on the same scale."
                );
                warnings.push(Warning::new("different_data", message));
            }
            let log_bayes_factor = evidence.log_evidence - top.log_evidence;
            let error = if at == best { 0.0 } else { libm::hypot(evidence.mcse, top.mcse) };
            models.push(Compared {
                name,
                evidence,
                log_bayes_factor,
                mcse_log_bayes_factor: error,
                probability: libm::exp(log_bayes_factor) / total,
            });
        }
        Self { models, warnings }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.models.iter().map(|one| one.name.chars().count()).fold(3, usize::max);
        let heads = "log evidence    mcse  log Bayes factor    mcse  probability";
        write!(formatter, "{:width$}  {heads}", "run")?;
        self.models.iter().try_for_each(|one| {
            write!(
                formatter,
                "\n{:width$}  {:12.3}  {:6.3}  {:16.3}  {:6.3}  {:11.4}",
                one.name,
                one.evidence.log_evidence,
                one.evidence.mcse,
                one.log_bayes_factor,
                one.mcse_log_bayes_factor,
                one.probability
            )
        })
    }
}
