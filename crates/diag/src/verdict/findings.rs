//! What the draws and the sampler's statistics show, before it is put into words.

use std::cmp::Ordering;

use super::facts::RunFacts;
use super::statistics::ChainStatistics;
use crate::{
    Criteria, Degeneracy, ReadError, Role, Shortfall, Source, StickyValue, Summary, is_padding,
    map_columns, summarize,
};

/// The code by which a sampler says that its parameters are constant. It knows their types, where
/// the draws cannot tell an integer from a real number that is stuck at a whole value.
pub(super) const NEVER_MOVED: &str = "never_moved";

/// One scalar's summary and how it was judged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judged {
    /// Its index among the source's columns.
    pub column: usize,
    /// Whether the verdict rests on it.
    pub is_parameter: bool,
    /// Its estimates and diagnostics.
    pub summary: Summary,
    /// How it falls short, if it does.
    pub shortfall: Option<Shortfall>,
    /// Whether it is an integer parameter that passes only by its MCSE.
    pub is_steady: bool,
}

impl Judged {
    /// A column that no criterion applies to, such as a statistic of the sampler.
    pub fn exempt(column: usize, summary: Summary) -> Self {
        Self { column, is_parameter: false, summary, shortfall: None, is_steady: false }
    }

    /// Whether it is judged by nested R-hat.
    pub fn is_nested(&self) -> bool {
        self.summary.rhat_nested.is_some_and(|x| !x.is_nan())
    }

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

#[derive(Clone, Debug)]
pub(super) struct Findings {
    pub rows: Vec<Judged>,
    /// The rows' MCSEs of the mean, before sticky values widened them.
    pub plain_errors: Vec<f64>,
    pub statistics: ChainStatistics,
    pub chain_ids: Vec<usize>,
    pub draws: usize,
    pub criteria: Criteria,
    pub has_parameters: bool,
    /// The columns that only fill gaps, in rising order. They are no parameters.
    pub padding: Vec<usize>,
    /// The warning of sticky integers, which need not be among the rows.
    pub sticky: Option<String>,
    is_said_not_to_move: bool,
}

impl Findings {
    pub fn new(source: &dyn Source, facts: &RunFacts) -> Result<Self, ReadError> {
        let all = source.columns();
        let has_parameters = all.iter().any(|column| column.role == Role::Parameter);
        let summaries = summaries(source, facts)?;
        let padding = padding(source, &summaries)?;
        let judge = |(column, summary): (usize, Summary)| {
            let is_padding = padding.binary_search(&column).is_ok();
            // Where no parameter was stored, the stored variables stand in, as in the stopping rule.
            let stands_in = !has_parameters && summary.name != "lp__";
            let is_parameter = (all[column].role == Role::Parameter || stands_in) && !is_padding;
            judge(column, summary, is_parameter, facts)
        };
        Ok(Self {
            plain_errors: summaries.iter().map(|(_, summary)| summary.mcse_mean).collect(),
            rows: summaries.into_iter().map(judge).collect(),
            padding,
            statistics: ChainStatistics::read(source, facts)?,
            chain_ids: source.chain_ids().to_vec(),
            draws: source.draws(),
            criteria: facts.criteria,
            has_parameters,
            sticky: StickyValue::warning(&facts.sticky_values, &facts.criteria),
            is_said_not_to_move: facts.notices.iter().any(|notice| notice.code == NEVER_MOVED),
        })
    }

    /// The variables that pass `filter` and fall short, the worst first.
    pub fn failures(&self, filter: impl Fn(&Judged) -> bool) -> Vec<(&Judged, Shortfall)> {
        let rows = self.rows.iter().filter(|row| filter(row));
        let mut failures: Vec<_> = rows.filter_map(|row| Some((row, row.shortfall?))).collect();
        failures.sort_by(|a, b| a.1.gravest_first(&b.1));
        failures
    }

    /// Whether the whole state is constant, as when chains share a start and reject every proposal.
    /// Integers alone may rightly be so, unless the sampler admits to having accepted nothing.
    pub fn never_moved(&self) -> bool {
        let is_constant = |row: &Judged| row.summary.degeneracy == Some(Degeneracy::Constant);
        let acceptance = &self.statistics.acceptance;
        let rejected_all = !acceptance.is_empty() && acceptance.iter().all(|t| t.mean() < 1e-6);
        self.is_said_not_to_move
            || self.has_parameters
                && self.parameters().all(is_constant)
                && self.parameters().any(|row| rejected_all || !row.summary.integer)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Judged> {
        self.rows.iter().filter(|row| row.is_parameter)
    }
}

/// Each column but the sampler's statistics, with its summary.
fn summaries(source: &dyn Source, facts: &RunFacts) -> Result<Vec<(usize, Summary)>, ReadError> {
    let mut known = facts.summaries.iter().peekable();
    let (mut rows, mut unknown) = (Vec::new(), Vec::new());
    for (index, column) in source.columns().iter().enumerate() {
        match known.next_if(|summary| summary.name == column.name) {
            _ if column.role == Role::Statistic => {}
            Some(summary) => rows.push((index, summary.clone())),
            None => unknown.push(index),
        }
    }
    rows.extend(unknown.iter().copied().zip(summarize(source, &unknown, facts.superchains)?));
    rows.sort_by_key(|&(column, _)| column);
    Ok(rows)
}

fn padding(source: &dyn Source, summaries: &[(usize, Summary)]) -> Result<Vec<usize>, ReadError> {
    let spoilt = summaries.iter().filter(|(_, one)| one.degeneracy == Some(Degeneracy::NotFinite));
    let spoilt = Vec::from_iter(spoilt.map(|&(column, _)| column));
    let answers = map_columns(source, &spoilt, is_padding)?;
    Ok(spoilt.into_iter().zip(answers).filter_map(|(column, is)| is.then_some(column)).collect())
}

fn judge(column: usize, mut summary: Summary, is_parameter: bool, facts: &RunFacts) -> Judged {
    let criteria = &facts.criteria;
    let shortfall = if is_parameter {
        criteria.shortfall(&summary).or_else(|| {
            let mut own = facts.sticky_values.iter().filter(|one| one.name == summary.name);
            own.find_map(|one| one.shortfall(criteria))
        })
    } else {
        lenient(*criteria).shortfall(&summary)
    };
    StickyValue::widen(&facts.sticky_values, &mut summary);
    let is_ordinary =
        summary.judged_rhat() <= criteria.max_rhat && summary.ess_bulk >= criteria.min_ess_bulk;
    let is_steady =
        is_parameter && shortfall.is_none() && summary.degeneracy.is_none() && !is_ordinary;
    Judged { column, is_parameter, summary, shortfall, is_steady }
}

/// Sampling stops on the parameters alone, so of many derived quantities some miss the same
/// thresholds by chance. These catch the ones that are plainly unreliable.
fn lenient(mut criteria: Criteria) -> Criteria {
    criteria.max_rhat = criteria.max_rhat.max(1.05);
    criteria.min_ess_bulk = criteria.min_ess_bulk.min(100.0);
    criteria.min_ess_tail = criteria.min_ess_tail.min(100.0);
    criteria
}
