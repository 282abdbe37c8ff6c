//! Whether to trust a run: the one set of rules for warnings, notes and the verdict.

mod facts;
mod findings;
mod rules;
mod statistics;
mod total;

use serde::Serialize;

pub use self::facts::RunFacts;
use self::findings::Findings;
pub use self::findings::Judged;
pub use self::statistics::ChainStatistics;
pub use self::total::Total;
use crate::words::{count, grouped, label};
use crate::{ReadError, Source, Summary, Warning, digits};

/// The judgement of a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every parameter meets the criteria, and there is no warning.
    Converged,
    /// Every parameter meets the criteria, but there are warnings.
    Doubtful,
    /// Some parameter falls short.
    NotConverged,
}

/// A run's summaries, warnings, notes and verdict.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    findings: Findings,
    warnings: Vec<Warning>,
    notes: Vec<Warning>,
}

impl Diagnosis {
    /// Judges every column, in parallel on the current rayon pool. It fails only if `source` does.
    pub fn new(source: &dyn Source, facts: &RunFacts) -> Result<Self, ReadError> {
        let findings = Findings::new(source, facts)?;
        let [mut warnings, notes] = rules::apply(&findings, source)?;
        warnings.extend(rules::adopt(&facts.notices, &warnings));
        Ok(Self { findings, warnings, notes: [facts.notes.clone(), notes].concat() })
    }

    /// Every column but the sampler's statistics, in the source's order.
    pub fn variables(&self) -> &[Judged] {
        &self.findings.rows
    }

    /// Their summaries as the draws alone give them, which [`RunFacts::summaries`] takes.
    pub fn measured(&self) -> impl Iterator<Item = Summary> {
        let rows = self.findings.rows.iter().zip(&self.findings.plain_errors);
        rows.map(|(row, &mcse_mean)| Summary { mcse_mean, ..row.summary.clone() })
    }

    /// The sampler's statistics, chain by chain.
    pub fn statistics(&self) -> &ChainStatistics {
        &self.findings.statistics
    }

    /// The number by which a user knows each chain.
    pub fn chain_ids(&self) -> &[usize] {
        &self.findings.chain_ids
    }

    /// The draws in each chain.
    pub fn draws(&self) -> usize {
        self.findings.draws
    }

    /// What went wrong and what to do about it.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// What happened without casting doubt on the run.
    pub fn notes(&self) -> &[Warning] {
        &self.notes
    }

    /// The number of divergent transitions after warm-up.
    pub fn divergences(&self) -> u64 {
        self.findings.statistics.divergence_count()
    }

    /// The judgement of the run.
    pub fn verdict(&self) -> Verdict {
        if self.findings.parameters().any(|row| row.shortfall.is_some())
            || self.findings.never_moved()
            || self.findings.sticky.is_some()
        {
            Verdict::NotConverged
        } else if self.warnings.is_empty() {
            Verdict::Converged
        } else {
            Verdict::Doubtful
        }
    }

    /// The verdict and its grounds in one line.
    pub fn verdict_line(&self) -> String {
        let size = self.size();
        let failures = self.findings.failures(|row| row.is_parameter);
        if let Some((worst, shortfall)) = failures.first() {
            return format!(
                "Not converged: {} of {} short, worst {} ({shortfall}); {size}.",
                grouped(failures.len() as u64),
                count(self.findings.parameters().count(), self.noun())
                    + if failures.len() == 1 { " falls" } else { " fall" },
                label(&worst.summary.name),
            );
        }
        if self.findings.never_moved() {
            return format!("Not converged: no parameter ever moved; {size}.");
        }
        if self.findings.sticky.is_some() {
            return format!(
                "Not converged: an integer that is not stored moves too seldom; {size}."
            );
        }
        let grounds = self.grounds();
        match self.warnings.len() {
            0 => format!("Converged: {grounds}{size}."),
            number => format!("Doubtful, with {}: {grounds}{size}.", count(number, "warning")),
        }
    }

    /// What the verdict rests on.
    fn noun(&self) -> &'static str {
        if self.findings.has_parameters { "parameter" } else { "variable" }
    }

    /// The worst diagnostics of parameters that all pass, each part ending in a semicolon.
    fn grounds(&self) -> String {
        let judged = self.findings.parameters().filter(|row| row.summary.degeneracy.is_none());
        let (labels, ordinary): (Vec<&Judged>, Vec<_>) = judged.partition(|row| row.is_steady);
        let rhat = ordinary.iter().map(|row| row.summary.judged_rhat()).reduce(f64::max);
        let ess = ordinary.iter().map(|row| row.summary.ess_bulk).reduce(f64::min);
        let kind =
            if ordinary.iter().any(|row| row.is_nested()) { "nested R-hat" } else { "R-hat" };
        let mut grounds = rhat.zip(ess).map_or(String::new(), |(rhat, ess)| {
            let (rhat, ess) = (digits::rhat(rhat), digits::ess(ess));
            format!("{}s have {kind} at most {rhat} and bulk ESS at least {ess}; ", self.noun())
        });
        if !labels.is_empty() {
            grounds += &format!("{} judged by MCSE; ", count(labels.len(), "steady integer"));
        }
        grounds
    }

    fn size(&self) -> String {
        format!(
            "{} of {}",
            count(self.findings.chain_ids.len(), "chain"),
            count(self.findings.draws, "draw")
        )
    }
}
