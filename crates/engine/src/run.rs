//! A finished run in memory.

use std::fmt;
use std::sync::OnceLock;

use mcmc_diag::{
    Column, Criteria, Ebfmi, ReadError, Role, Source, Steps, StickyValue, Summary,
    divergence_advice, energy_advice, slowest_to_mix,
};
use ndarray::{Array3, ArrayView2, ArrayView3, Axis, s};

use crate::{Memory, Outcome, Phase, Plan, Status};

/// A run's draws and its outcome. It displays as a summary with a verdict.
///
/// The chains of a run that was stopped are cut to the shortest.
#[derive(Clone, Debug)]
pub struct Run {
    outcome: Outcome,
    columns: Vec<Column>,
    statistics: usize,
    chain_ids: Vec<usize>,
    superchains: Option<usize>,
    criteria: Criteria,
    warmup: Array3<f64>,
    values: Array3<f64>,
    summary: OnceLock<Vec<Summary>>,
}

impl Run {
    /// Puts together what [`Sampler::run_into`](crate::Sampler::run_into) left in `memory`.
    pub fn new(plan: &Plan, outcome: Outcome, memory: &Memory) -> Self {
        Self {
            outcome,
            columns: plan.columns(),
            statistics: plan.statistics.len(),
            chain_ids: plan.local_chains.clone().map(|chain| chain as usize + 1).collect(),
            superchains: plan.superchains.filter(|_| plan.ranks == 1),
            criteria: Criteria::new(plan.settings.target_ess),
            warmup: memory.values(Phase::Warmup),
            values: memory.values(Phase::Sampling),
            summary: OnceLock::new(),
        }
    }

    /// The status, times, evaluation counts and tuning.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The names of the variables' scalars, such as `beta[1]`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns[self.statistics..].iter().map(|column| column.name.as_str())
    }

    /// The draws after warm-up, as chains by draws by [`names`](Self::names).
    pub fn draws(&self) -> ArrayView3<'_, f64> {
        self.values.slice(s![self.statistics.., .., ..]).permuted_axes([1, 2, 0])
    }

    /// The same for warm-up, if it was saved.
    pub fn warmup_draws(&self) -> ArrayView3<'_, f64> {
        self.warmup.slice(s![self.statistics.., .., ..]).permuted_axes([1, 2, 0])
    }

    /// One scalar, or one statistic such as `lp__`, as chains by draws.
    pub fn column(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        let index = self.columns.iter().position(|column| column.name == name)?;
        Some(self.values.index_axis(Axis(0), index))
    }

    /// The estimates and diagnostics of each of [`names`](Self::names).
    pub fn summary(&self) -> &[Summary] {
        self.summary.get_or_init(|| self.summarize())
    }

    fn summarize(&self) -> Vec<Summary> {
        let mut known = self.outcome.summaries.iter().peekable();
        let summarize = |(column, draws): (&Column, ArrayView2<'_, f64>)| {
            let checked = known.next_if(|summary| summary.name == column.name).cloned();
            let mut summary =
                checked.unwrap_or_else(|| Summary::new(&column.name, draws, self.superchains));
            StickyValue::widen(&self.outcome.sticky_values, &mut summary);
            summary
        };
        self.columns
            .iter()
            .zip(self.values.outer_iter())
            .skip(self.statistics)
            .map(summarize)
            .collect()
    }

    /// Every reason to distrust the draws, in words.
    pub fn warnings(&self) -> Vec<String> {
        let outcome = &self.outcome;
        let mut warnings = Vec::new();
        match outcome.status {
            Status::Done => {}
            Status::NotConverged => warnings.push("the run did not converge".into()),
            Status::Running | Status::Stopped => warnings.push("the run was stopped early".into()),
        }
        let parameters = self.summary().iter().zip(&self.columns[self.statistics..]);
        let parameters = parameters.filter(|(_, column)| column.role == Role::Parameter);
        let mut shortfalls: Vec<_> = parameters
            .clone()
            .filter_map(|(row, _)| Some((row.name.clone(), Criteria::default().shortfall(row)?)))
            .collect();
        shortfalls.sort_by(|left, right| left.1.gravest_first(&right.1));
        if let Some((name, shortfall)) = outcome.shortfalls.first().or(shortfalls.first()) {
            warnings.push(format!(
                "the worst parameter is {name}, with {shortfall}: draw more, or reparameterise it"
            ));
        }
        warnings.extend(StickyValue::warning(&outcome.sticky_values, &self.criteria));
        if outcome.divergences() > 0 {
            let count = outcome.divergences();
            let acceptance = outcome.total("accept_stat__").map_or(f64::NAN, |tally| tally.mean());
            let advice = divergence_advice(self, Steps::Tuned(acceptance)).unwrap_or_default();
            warnings.push(format!(
                "divergent transitions ({count}) may have biased the draws. {advice}"
            ));
        }
        let full_trees = outcome.total("max_depth_reached__").map_or(0.0, |tally| tally.sum);
        if full_trees > 0.0 {
            let slowest = slowest_to_mix(parameters.map(|(row, _)| row));
            warnings.push(format!(
                "transitions at the greatest tree depth ({full_trees}) cost time.{slowest} Allow \
                 deeper trees, or reparameterise."
            ));
        }
        let slow = self.column("energy__").map_or(0, |x| Ebfmi::new(x).low_chains().len());
        if slow > 0 {
            let advice = energy_advice(self).unwrap_or_default();
            warnings.push(format!(
                "chains with a low E-BFMI ({slow}) may have missed the tails. {advice}"
            ));
        }
        let notices = outcome.notices.iter().filter(|notice| !notice.is_note);
        warnings.extend(notices.map(|notice| notice.message.clone()));
        warnings
    }

    /// What happened without casting doubt on the draws, in words.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.outcome.notices.iter().filter(|notice| notice.is_note);
        notes.map(|notice| notice.message.clone()).collect()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.names().map(|name| name.chars().count()).max().unwrap_or(0);
        write!(formatter, "{:width$}", "")?;
        for title in ["mean", "mcse", "sd", "5%", "95%", "ess_bulk", "ess_tail", "rhat"] {
            write!(formatter, " {title:>10}")?;
        }
        for row in self.summary() {
            write!(formatter, "\n{:width$}", row.name)?;
            for value in [row.mean, row.mcse_mean, row.sd, row.q5, row.q95] {
                if value == 0.0 || (1e-3..1e5).contains(&value.abs()) {
                    write!(formatter, " {value:>10.4}")?;
                } else {
                    write!(formatter, " {value:>10.3e}")?;
                }
            }
            let (bulk, tail, rhat) = (row.ess_bulk, row.ess_tail, row.judged_rhat());
            write!(formatter, " {bulk:>10.0} {tail:>10.0} {rhat:>10.3}")?;
        }
        let (_, chains, draws) = self.values.dim();
        write!(formatter, "\nchains: {chains}, draws in each: {draws}")?;
        self.notes().iter().try_for_each(|note| write!(formatter, "\nnote: {note}"))?;
        self.warnings().iter().try_for_each(|warning| write!(formatter, "\nwarning: {warning}"))
    }
}

impl Source for Run {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn chain_ids(&self) -> &[usize] {
        &self.chain_ids
    }

    fn draws(&self) -> usize {
        self.values.dim().2
    }

    fn read(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.values.select(Axis(0), columns))
    }

    fn read_warmup(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.warmup.select(Axis(0), columns))
    }
}
