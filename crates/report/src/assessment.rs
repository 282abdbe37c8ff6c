//! A diagnosis, with the variables that are shown of it.

use std::ops::Deref;

use mcmc_diag::{Diagnosis, Judged, Role, RunFacts, Source, Summary, Verdict, Warning, summarize};
use serde::{Serialize, Serializer};

use crate::table::{self, Row};
use crate::{Error, View};

/// A run's [`Diagnosis`], whose methods it has, ready to be shown. It serialises as the summary's
/// JSON.
#[derive(Clone, Debug)]
pub struct Assessment {
    diagnosis: Diagnosis,
    shown: Vec<Row>,
}

impl Assessment {
    /// Assesses and shows every variable, in parallel on the current rayon pool.
    pub fn new(source: &dyn Source, facts: &RunFacts) -> Result<Self, Error> {
        Self::with_view(source, facts, &View::default())
    }

    /// Assesses every variable, and shows those of `view`.
    pub fn with_view(source: &dyn Source, facts: &RunFacts, view: &View) -> Result<Self, Error> {
        let all = source.columns();
        let chosen = view.chosen(all)?;
        let diagnosis = Diagnosis::new(source, facts)?;
        let is_shown = |row: &&Judged| chosen.is_empty() || chosen.contains(&row.column);
        let variables = diagnosis.variables().iter().filter(is_shown).cloned();

        let is_statistic = |&column: &usize| all[column].role == Role::Statistic;
        let columns: Vec<usize> = chosen.iter().copied().filter(is_statistic).collect();
        let summaries = summarize(source, &columns, facts.superchain_count())?;
        let statistics = columns.into_iter().zip(summaries).map(|(at, of)| Judged::exempt(at, of));

        let row = |judged: Judged| Row { label: view.label_of(&judged.summary.name), judged };
        let mut shown: Vec<Row> = variables.chain(statistics).map(row).collect();
        shown.sort_by_key(|row| row.column);
        Ok(Self { diagnosis, shown })
    }

    /// The summaries of the chosen variables, in the order of the columns.
    pub fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.shown.iter().map(|row| &row.summary)
    }

    /// The summary as lines of text. Of more than `max_rows` variables it shows the worst.
    pub fn table(&self, max_rows: usize) -> String {
        table::text(&self.shown_rows(max_rows), self.shown.len())
    }

    pub(crate) fn shown_count(&self) -> usize {
        self.shown.len()
    }

    /// The chosen variables in their own order or, if there are over `most`, the worst of them.
    pub(crate) fn shown_rows(&self, most: usize) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.shown.iter().collect();
        if rows.len() > most {
            rows.sort_by(|a, b| a.worst_first(b));
            rows.truncate(most);
        }
        rows
    }
}

impl Deref for Assessment {
    type Target = Diagnosis;

    fn deref(&self) -> &Diagnosis {
        &self.diagnosis
    }
}

impl Serialize for Assessment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            verdict: Verdict,
            chains: usize,
            draws: usize,
            variables: Vec<Variable<'a>>,
            divergences: u64,
            warnings: &'a [Warning],
            notes: &'a [Warning],
        }
        #[derive(Serialize)]
        struct Variable<'a> {
            #[serde(flatten)]
            summary: &'a Summary,
            #[serde(skip_serializing_if = "Option::is_none")]
            label: Option<&'a str>,
        }
        let json = Json {
            verdict: self.verdict(),
            chains: self.chain_ids().len(),
            draws: self.draws(),
            variables: self
                .shown
                .iter()
                .map(|row| Variable { summary: &row.summary, label: row.label.as_deref() })
                .collect(),
            divergences: self.divergences(),
            warnings: self.warnings(),
            notes: self.notes(),
        };
        json.serialize(serializer)
    }
}
