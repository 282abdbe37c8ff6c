//! A diagnosis, with the variables that are shown of it.

use std::ops::Deref;

use mcmc_diag::{Diagnosis, Judged, Role, RunFacts, Source, Summary, Verdict, Warning};
use mcmc_diag::{map_columns, quantiles, summarize};
use ndarray::ArrayView2;
use serde::{Serialize, Serializer};

use crate::{Error, Interval, Row, View, order, table};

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

        let row = |judged: Judged| Row {
            label: view.label_of(&judged.summary.name),
            judged,
            intervals: Vec::new(),
        };
        let mut shown: Vec<Row> = variables.chain(statistics).map(row).collect();
        shown.sort_by_key(|row| row.column);
        if !view.intervals.is_empty() {
            let columns: Vec<usize> = shown.iter().map(|row| row.column).collect();
            let all = map_columns(source, &columns, |_, draws| intervals(draws, &view.intervals))?;
            shown.iter_mut().zip(all).for_each(|(row, own)| row.intervals = own);
        }
        Ok(Self { diagnosis, shown })
    }

    /// The chosen variables with their labels and intervals, in the order of the columns.
    pub fn rows(&self) -> &[Row] {
        &self.shown
    }

    /// At most `most` of them, in the order of the table: scalars and short variables first.
    pub fn leading_rows(&self, most: usize) -> Vec<&Row> {
        order::leading(&self.shown, most)
    }

    /// The summaries of the chosen variables, in the order of the columns.
    pub fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.shown.iter().map(|row| &row.summary)
    }

    /// The summary as lines of text. Scalars and short variables come first. If the rows are more
    /// than `max_rows`, each long variable is shown as its worst element and a count.
    pub fn table(&self, max_rows: usize) -> String {
        table::text(&order::digest(&self.shown, max_rows), self.shown.len())
    }
}

fn intervals(draws: ArrayView2<f64>, probabilities: &[f64]) -> Vec<Interval> {
    let ends = quantiles(draws, probabilities.iter().flat_map(|&mass| Interval::tails(mass)));
    let pairs = probabilities.iter().zip(ends.chunks(2));
    pairs
        .map(|(&probability, ends)| Interval { probability, lower: ends[0], upper: ends[1] })
        .collect()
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
            variables: &'a [Row],
            divergences: u64,
            warnings: &'a [Warning],
            notes: &'a [Warning],
        }
        let json = Json {
            verdict: self.verdict(),
            chains: self.chain_ids().len(),
            draws: self.draws(),
            variables: &self.shown,
            divergences: self.divergences(),
            warnings: self.warnings(),
            notes: self.notes(),
        };
        json.serialize(serializer)
    }
}
