//! A finished run in memory.

use std::fmt;
use std::sync::OnceLock;

use mcmc_diag::{
    Column, Diagnosis, ReadError, RunFacts, Setting, Source, Summary, Verdict, Warning,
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
    facts: RunFacts,
    warmup: Array3<f64>,
    values: Array3<f64>,
    diagnosis: OnceLock<Diagnosis>,
    summary: OnceLock<Vec<Summary>>,
}

impl Run {
    /// Puts together what [`Sampler::run_into`](crate::Sampler::run_into) left in `memory`.
    pub fn new(plan: &Plan, outcome: Outcome, memory: &Memory) -> Self {
        Self {
            facts: facts(plan, &outcome),
            outcome,
            columns: plan.columns(),
            statistics: plan.statistics.len(),
            chain_ids: plan.local_chains.clone().map(|chain| chain as usize + 1).collect(),
            warmup: memory.values(Phase::Warmup),
            values: memory.values(Phase::Sampling),
            diagnosis: OnceLock::new(),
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

    /// Every column after warm-up, statistics included, as columns by chains by draws.
    pub fn values(&self) -> ArrayView3<'_, f64> {
        self.values.view()
    }

    /// The same as [`draws`](Self::draws) for warm-up, if it was saved.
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
        self.summary.get_or_init(|| {
            let rows = self.diagnosis().variables().iter();
            rows.filter(|row| row.column >= self.statistics)
                .map(|row| row.summary.clone())
                .collect()
        })
    }

    /// Whether to trust the draws, by the same rules as the command's.
    pub fn verdict(&self) -> Verdict {
        self.diagnosis().verdict()
    }

    /// Every reason to distrust the draws.
    pub fn warnings(&self) -> &[Warning] {
        self.diagnosis().warnings()
    }

    /// What happened without casting doubt on the draws.
    pub fn notes(&self) -> &[Warning] {
        self.diagnosis().notes()
    }

    /// All that the verdict rests on. It is worked out once, on the current rayon pool.
    pub fn diagnosis(&self) -> &Diagnosis {
        let diagnose = || Diagnosis::new(self, &self.facts).expect("memory can always be read");
        self.diagnosis.get_or_init(diagnose)
    }

    /// What the diagnosis is told beyond the draws, as a report on this run must be too.
    pub fn facts(&self) -> &RunFacts {
        &self.facts
    }
}

fn facts(plan: &Plan, outcome: &Outcome) -> RunFacts {
    // One rank of several has only its share of the chains, and so of the ESS.
    let is_whole = plan.ranks == 1;
    let aims_at_target = is_whole && plan.settings.draws.is_none();
    let mut facts = RunFacts::default()
        .target_ess(aims_at_target.then_some(plan.settings.target_ess))
        .superchains(plan.superchains.filter(|_| is_whole))
        .given_step_size(outcome.tuning.choices.contains_key("given_step_size"))
        .sticky_values(&outcome.sticky_values)
        .summaries(&outcome.summaries);
    let local = outcome.tallies.iter().zip(plan.chains.clone());
    let local = local.filter(|(_, chain)| plan.local_chains.contains(chain));
    for (index, statistic) in outcome.statistics.iter().enumerate() {
        let tallies = local.clone().map(|(tallies, _)| (tallies[index].count, tallies[index].sum));
        facts = facts.totals(statistic.name.clone(), tallies);
    }
    for notice in &outcome.notices {
        let add = if notice.is_note { RunFacts::note } else { RunFacts::notice };
        facts = add(facts, &notice.code, &notice.message);
    }
    match (outcome.status, outcome.shortfalls.first()) {
        (Status::Running | Status::Stopped, _) => {
            facts.notice("unfinished_run", "The run was stopped early.")
        }
        (_, Some((name, shortfall))) if !is_whole => {
            facts.notice("all_ranks", format!("Over all ranks, {name} falls short: {shortfall}."))
        }
        _ => facts,
    }
}

/// The method of `Sampler` or of a kernel that sets it.
fn builder(setting: Setting) -> String {
    format!("`{}`", if setting == Setting::Init { "starts" } else { setting.name() })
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
        self.notes().iter().try_for_each(|note| write!(formatter, "\nnote: {note}"))?;
        for warning in self.warnings() {
            write!(formatter, "\nwarning: {}", warning.with_help(builder))?;
        }
        write!(formatter, "\n{}", self.diagnosis().verdict_line())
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

    fn read_within(
        &self,
        columns: &[usize],
        draws: std::ops::Range<usize>,
    ) -> Result<Array3<f64>, ReadError> {
        Ok(self.values.slice_axis(Axis(2), draws.into()).select(Axis(0), columns))
    }

    fn read_warmup(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.warmup.select(Axis(0), columns))
    }
}
