//! Whether to trust a run.

use std::cmp::Ordering;

use mcmc_diag::words::{count, grouped, label};
use mcmc_diag::{Criteria, Degeneracy, Role, Shortfall, Source, StickyValue, Summary, summarize};
use serde::{Serialize, Serializer};

use crate::sampler::Sampler;
use crate::selection::select;
use crate::{Error, Settings, Warning, digits, table, warnings};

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

/// One scalar's summary and how it was judged.
#[derive(Clone, Debug)]
pub(crate) struct Judged {
    pub column: usize,
    pub is_parameter: bool,
    pub summary: Summary,
    /// The labels that its indices stand for.
    pub label: Option<String>,
    pub shortfall: Option<Shortfall>,
    /// Whether it is an integer parameter that passes only by its MCSE.
    pub is_steady: bool,
}

impl Judged {
    /// Shortfalls come first, then parameters, each from the lowest bulk ESS.
    pub fn worst_first(&self, other: &Self) -> Ordering {
        let ess = |row: &Self| row.summary.ess_bulk.min(f64::INFINITY);
        match (self.shortfall, other.shortfall) {
            (Some(left), Some(right)) => left.gravest_first(&right),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => {
                other.is_parameter.cmp(&self.is_parameter).then(ess(self).total_cmp(&ess(other)))
            }
        }
    }
}

/// A run's summaries, warnings and verdict. It serialises as the summary's JSON.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub(crate) rows: Vec<Judged>,
    /// The positions in `rows` of the variables that the user chose.
    shown: Vec<usize>,
    pub(crate) sampler: Sampler,
    pub(crate) chain_ids: Vec<usize>,
    pub(crate) draws: usize,
    pub(crate) criteria: Criteria,
    has_parameters: bool,
    /// The warning of sticky integers, which need not be among the rows.
    pub(crate) sticky: Option<String>,
    warnings: Vec<Warning>,
    notes: Vec<Warning>,
}

impl Assessment {
    /// Assesses every column, in parallel on the current rayon pool.
    pub fn new(source: &dyn Source, settings: &Settings) -> Result<Self, Error> {
        let all = source.columns();
        let mut chosen = vec![settings.variables.is_empty(); all.len()];
        let mut wanted: Vec<bool> = all.iter().map(|c| c.role != Role::Statistic).collect();
        for pattern in &settings.variables {
            for column in select(all, pattern)? {
                (chosen[column], wanted[column]) = (true, true);
            }
        }
        let columns: Vec<usize> = (0..all.len()).filter(|&column| wanted[column]).collect();
        let has_parameters = all.iter().any(|column| column.role == Role::Parameter);
        let judge = |(mut summary, &column): (Summary, &usize)| {
            // Where no parameter was stored, the stored variables stand in, as in the stopping rule.
            let role = match all[column].role {
                Role::Derived if !has_parameters && summary.name != "lp__" => Role::Parameter,
                role => role,
            };
            let shortfall = match role {
                Role::Parameter => settings.criteria.shortfall(&summary).or_else(|| {
                    let mut own =
                        settings.sticky_values.iter().filter(|one| one.name == summary.name);
                    own.find_map(|one| one.shortfall(&settings.criteria))
                }),
                Role::Derived => lenient(settings.criteria).shortfall(&summary),
                Role::Statistic => None,
            };
            StickyValue::widen(&settings.sticky_values, &mut summary);
            let is_parameter = role == Role::Parameter;
            let is_ordinary = summary.judged_rhat() <= settings.criteria.max_rhat
                && summary.ess_bulk >= settings.criteria.min_ess_bulk;
            let is_steady =
                is_parameter && shortfall.is_none() && summary.degeneracy.is_none() && !is_ordinary;
            let label = settings.label_of(&summary.name);
            Judged { column, is_parameter, summary, label, shortfall, is_steady }
        };
        let summaries = summarize(source, &columns, settings.superchains)?;
        let mut assessment = Self {
            rows: summaries.into_iter().zip(&columns).map(judge).collect(),
            shown: (0..columns.len()).filter(|&row| chosen[columns[row]]).collect(),
            sampler: Sampler::read(source, settings)?,
            chain_ids: source.chain_ids().to_vec(),
            draws: source.draws(),
            criteria: settings.criteria,
            has_parameters,
            sticky: StickyValue::warning(&settings.sticky_values, &settings.criteria),
            warnings: Vec::new(),
            notes: settings.notes.clone(),
        };
        let [warnings, notes] = warnings::collect(&assessment, source)?;
        assessment.notes.extend(notes);
        assessment.warnings = warnings;
        assessment.warnings.extend_from_slice(&settings.notices);
        Ok(assessment)
    }

    /// The summaries of the chosen variables, in the order of the columns.
    pub fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.shown.iter().map(|&row| &self.rows[row].summary)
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
        self.sampler.divergence_count()
    }

    /// The judgement of the run.
    pub fn verdict(&self) -> Verdict {
        if self.parameters().any(|row| row.shortfall.is_some())
            || self.never_moved()
            || self.sticky.is_some()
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
        let failures = self.failures(|row| row.is_parameter);
        if let Some((worst, shortfall)) = failures.first() {
            return format!(
                "Not converged: {} of {} short, worst {} ({shortfall}); {size}.",
                grouped(failures.len() as u64),
                count(self.parameters().count(), self.noun())
                    + if failures.len() == 1 { " falls" } else { " fall" },
                label(&worst.summary.name),
            );
        }
        if self.never_moved() {
            return format!("Not converged: no parameter ever moved; {size}.");
        }
        if self.sticky.is_some() {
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

    /// The summary as lines of text. Of more than `max_rows` variables it shows the worst.
    pub fn table(&self, max_rows: usize) -> String {
        table::text(&self.shown_rows(max_rows), self.shown.len())
    }

    pub(crate) fn shown_count(&self) -> usize {
        self.shown.len()
    }

    /// The chosen variables in their own order or, if there are over `most`, the worst of them.
    pub(crate) fn shown_rows(&self, most: usize) -> Vec<&Judged> {
        let mut rows: Vec<&Judged> = self.shown.iter().map(|&row| &self.rows[row]).collect();
        if rows.len() > most {
            rows.sort_by(|a, b| a.worst_first(b));
            rows.truncate(most);
        }
        rows
    }

    /// The variables that pass `filter` and fall short, the worst first.
    pub(crate) fn failures(&self, filter: impl Fn(&Judged) -> bool) -> Vec<(&Judged, Shortfall)> {
        let rows = self.rows.iter().filter(|row| filter(row));
        let mut failures: Vec<_> = rows.filter_map(|row| Some((row, row.shortfall?))).collect();
        failures.sort_by(|a, b| a.1.gravest_first(&b.1));
        failures
    }

    /// Whether the whole state is constant, as when chains share a start and reject every proposal.
    /// Integers alone may rightly be so, unless the sampler admits to having accepted nothing.
    pub(crate) fn never_moved(&self) -> bool {
        let is_constant = |row: &Judged| row.summary.degeneracy == Some(Degeneracy::Constant);
        let acceptance = &self.sampler.acceptance;
        let rejected_all = !acceptance.is_empty() && acceptance.iter().all(|t| t.mean() < 1e-6);
        self.has_parameters
            && self.parameters().all(is_constant)
            && self.parameters().any(|row| rejected_all || !row.summary.integer)
    }

    fn parameters(&self) -> impl Iterator<Item = &Judged> {
        self.rows.iter().filter(|row| row.is_parameter)
    }

    /// What the verdict rests on.
    fn noun(&self) -> &'static str {
        if self.has_parameters { "parameter" } else { "variable" }
    }

    /// The worst diagnostics of parameters that all pass, each part ending in a semicolon.
    fn grounds(&self) -> String {
        let judged = self.parameters().filter(|row| row.summary.degeneracy.is_none());
        let (labels, ordinary): (Vec<&Judged>, Vec<_>) = judged.partition(|row| row.is_steady);
        let rhat = ordinary.iter().map(|row| row.summary.judged_rhat()).reduce(f64::max);
        let ess = ordinary.iter().map(|row| row.summary.ess_bulk).reduce(f64::min);
        let kind = if table::is_nested(&ordinary) { "nested R-hat" } else { "R-hat" };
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
        format!("{} of {}", count(self.chain_ids.len(), "chain"), count(self.draws, "draw"))
    }
}

/// Sampling stops on the parameters alone, so of many derived quantities some miss the same
/// thresholds by chance. These catch the ones that are plainly unreliable.
fn lenient(mut criteria: Criteria) -> Criteria {
    criteria.max_rhat = criteria.max_rhat.max(1.05);
    criteria.min_ess_bulk = criteria.min_ess_bulk.min(100.0);
    criteria.min_ess_tail = criteria.min_ess_tail.min(100.0);
    criteria
}

impl Serialize for Assessment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            verdict: Verdict,
            chains: usize,
            draws: usize,
            variables: Vec<Row<'a>>,
            divergences: u64,
            warnings: &'a [Warning],
            notes: &'a [Warning],
        }
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            summary: &'a Summary,
            #[serde(skip_serializing_if = "Option::is_none")]
            label: Option<&'a str>,
        }
        let row = |&row: &usize| {
            let Judged { summary, label, .. } = &self.rows[row];
            Row { summary, label: label.as_deref() }
        };
        let json = Json {
            verdict: self.verdict(),
            chains: self.chain_ids.len(),
            draws: self.draws,
            variables: self.shown.iter().map(row).collect(),
            divergences: self.divergences(),
            warnings: &self.warnings,
            notes: &self.notes,
        };
        json.serialize(serializer)
    }
}
