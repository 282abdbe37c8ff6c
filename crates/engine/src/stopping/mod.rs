//! Running until converged.
//!
//! Checks come at fixed, geometrically spaced numbers of draws ([`calendar`]). Each first asks the
//! running statistics ([`screen`]), which can only say "not yet". Then it computes the exact
//! diagnostics ([`exact`]), the likeliest failures first ([`survey`]), until one fails.

mod calendar;
mod ending;
mod exact;
mod screen;
mod survey;

pub(crate) use ending::Ending;
use mcmc_core::work::Interrupt;
use mcmc_diag::{Column, Criteria, Role, Shortfall, StickyValue};
use ndarray::Array3;
use screen::Estimate;
pub(crate) use screen::Monitor;
use serde::{Deserialize, Serialize};
pub(crate) use survey::Survey;

use crate::schedule::Workers;
use crate::{Error, Plan, Ranks, Status};

/// The screen follows this many columns, spread evenly, so its cost does not grow with the model.
const WATCHED: usize = 32;

/// A survey takes 150 bytes for each column and chain, and a process keeps none above this many.
const MOST_SURVEYED: usize = 1 << 21;

/// How many columns the survey puts first.
const MOST_GUESSES: usize = 200;

/// The screen's ESS is an estimate of an estimate, so it objects only below this share of the target.
const SCREEN_MARGIN: f64 = 0.9;

/// With more values than this an exact check takes seconds, and a near miss costs more than the
/// draws that would have avoided it. The screen then asks for a surplus.
const COSTLY_CHECK: u64 = 1 << 24;
const SCREEN_SURPLUS: f64 = 1.05;

/// The screen's limit for split R-hat in superchains, which are judged by nested R-hat.
const SPLIT_RHAT_IN_SUPERCHAINS: f64 = 1.2;

/// What earlier checks have found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// The next check is the first at or after this iteration.
    resume_at: u64,
    /// The columns that have failed an exact check, the latest first.
    pub suspects: Vec<usize>,
}

impl History {
    pub fn from_iteration(iteration: u64) -> Self {
        Self { resume_at: iteration, suspects: Vec::new() }
    }
}

/// What the latest check or look saw and expects, for progress reports only.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outlook {
    pub iterations: Option<u64>,
    pub worst_rhat: Option<f64>,
    pub lowest_ess: Option<f64>,
}

impl Outlook {
    /// `seen` holds an R-hat and an ESS for some columns.
    fn new(iterations: Option<u64>, seen: impl Iterator<Item = (f64, f64)>) -> Self {
        let (rhats, sizes): (Vec<_>, Vec<_>) = seen.unzip();
        let defined = |values: Vec<f64>| values.into_iter().filter(|value| !value.is_nan());
        Self {
            iterations,
            worst_rhat: defined(rhats).reduce(f64::max),
            lowest_ess: defined(sizes).reduce(f64::min),
        }
    }
}

/// Reads columns of this rank's draws from the sink.
type Reader<'a> = &'a dyn Fn(&[usize]) -> Result<Array3<f64>, Error>;

/// The draws so far, with every chain at the same iteration.
pub(crate) struct Evidence<'a> {
    pub iterations: u64,
    pub sticky_values: Vec<StickyValue>,
    /// Each local group's running statistics, unless its checkpoint had none.
    pub monitors: Option<Vec<&'a Monitor>>,
    pub surveys: Vec<&'a Survey<'a>>,
    pub read: Reader<'a>,
    pub workers: &'a Workers,
    pub interrupt: &'a Interrupt,
    pub ranks: &'a dyn Ranks,
}

pub(crate) struct Rule<'a> {
    plan: &'a Plan,
    criteria: Criteria,
    columns: Vec<Column>,
    /// The stored parameters, or all stored variables if there are none.
    judged: Vec<usize>,
    /// Whether each column is of an integer variable.
    integer: Vec<bool>,
}

impl<'a> Rule<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let columns = plan.columns();
        let mut judged: Vec<_> = (plan.statistics.len()..columns.len()).collect();
        if judged.iter().any(|&column| columns[column].role == Role::Parameter) {
            judged.retain(|&column| columns[column].role == Role::Parameter);
        }
        let mut integer = vec![false; plan.statistics.len()];
        for variable in &plan.variables {
            integer.resize(integer.len() + variable.len(), variable.integer);
        }
        Self { plan, criteria: Criteria::new(plan.settings.target_ess), columns, judged, integer }
    }

    pub fn monitor(&self, chains: usize) -> Monitor {
        Monitor::new(&self.watched(), chains)
    }

    pub fn survey(&self, chains: usize) -> Option<Survey<'_>> {
        let local = &self.plan.local_chains;
        let fits = self.judged.len() * (local.end - local.start) as usize <= MOST_SURVEYED;
        let is_of_use = self.plan.settings.draws.is_none() && self.is_wide();
        (is_of_use && fits).then(|| Survey::new(&self.judged, chains))
    }

    fn is_wide(&self) -> bool {
        self.judged.len() > WATCHED
    }

    fn watched(&self) -> Vec<usize> {
        let count = self.judged.len().min(WATCHED);
        (0..count).map(|index| self.judged[index * self.judged.len() / count]).collect()
    }

    /// What the running statistics say, which decides nothing.
    pub fn look(&self, evidence: &Evidence<'_>) -> Result<Outlook, Error> {
        let estimates = self.screen(evidence)?;
        let seen = estimates.iter().map(|(_, estimate)| (estimate.rhat, estimate.ess));
        let growth = estimates.first().map(|(growth, _)| growth.max(1.25));
        let expected = growth.map(|growth| self.grown(evidence.iterations, growth));
        Ok(Outlook::new(self.plan.settings.draws.or(expected), seen))
    }

    fn grown(&self, iterations: u64, growth: f64) -> u64 {
        ((iterations as f64 * growth) as u64).min(self.plan.max_iterations)
    }

    /// Ends the run, or notes in `history` when to look again.
    pub fn check(
        &self,
        history: &mut History,
        evidence: &Evidence<'_>,
    ) -> Result<(Outlook, Option<Ending>), Error> {
        let (iterations, cap) = (evidence.iterations, self.plan.max_iterations);
        let _span = tracing::debug_span!("check", iterations).entered();
        let expected = |growth: f64| Some(self.grown(iterations, growth));

        let mut order = history.suspects.clone();
        if iterations < cap {
            let estimates = self.screen(evidence)?;
            let sticky = evidence.sticky_values.iter().map(|value| value.growth(&self.criteria));
            let growth = sticky.chain(estimates.first().map(|worst| worst.0)).fold(1.0, f64::max);
            if growth > 1.0 {
                tracing::debug!(growth, "the running statistics fall short");
                history.resume_at = iterations + 1;
                let seen = estimates.iter().map(|(_, estimate)| (estimate.rhat, estimate.ess));
                return Ok((Outlook::new(expected(growth.max(1.25)), seen), None));
            }
            let surveyed = self.surveyed(evidence)?;
            // Beyond the first guesses, columns are read faster in their own order.
            let surveyed = &surveyed[..surveyed.len().min(MOST_GUESSES)];
            let mut guesses = surveyed.iter().chain(&estimates).map(|(_, guess)| guess.column);
            // The latest failure is the likeliest. The older ones have had time to recover.
            let after_latest = order.len().min(1);
            order.splice(after_latest..after_latest, guesses.by_ref().take(surveyed.len().min(9)));
            order.extend(guesses);
        }
        order.extend(&self.judged);
        let mut is_new = vec![true; self.columns.len()];
        order.retain(|&column| std::mem::take(&mut is_new[column]));

        let Some((findings, summaries)) = self.examine(&order, evidence, iterations < cap)? else {
            return Ok((Outlook::default(), Some(Status::Stopped.into())));
        };
        let seen = findings.iter().map(|finding| (finding.rhat, finding.ess));
        let mut failed: Vec<_> =
            findings.iter().filter_map(|found| Some((found.column, found.shortfall?))).collect();
        failed.sort_by(|left, right| left.1.gravest_first(&right.1).then(left.0.cmp(&right.0)));
        if failed.is_empty() || iterations >= cap {
            let ending = self.end(&findings, &failed, &evidence.sticky_values, summaries);
            return Ok((Outlook::new(expected(1.0), seen), Some(ending)));
        }

        let growth =
            failed.iter().map(|(_, shortfall)| self.growth(*shortfall)).fold(1.0, f64::max);
        tracing::debug!(
            growth,
            column = self.columns[failed[0].0].name,
            "the diagnostics fall short"
        );
        // The estimate is noisy, so skip less far than it says, and never beyond twice the length.
        // In a wide model it follows from the survey, which must not decide the run's length.
        let skip = if self.is_wide() { 1.0 } else { (0.8 * growth).min(2.0) };
        let skip_to = iterations as f64 * skip;
        history.resume_at = (skip_to as u64).max(iterations + 1);
        history.suspects.retain(|suspect| failed.iter().all(|(column, _)| column != suspect));
        history.suspects.splice(0..0, failed.iter().map(|(column, _)| *column));
        history.suspects.truncate(WATCHED);
        Ok((Outlook::new(expected(growth.max(1.25)), seen), None))
    }

    fn screen(&self, evidence: &Evidence<'_>) -> Result<Vec<(f64, Estimate)>, Error> {
        Ok(self.worst_first(screen::estimates(&self.watched(), evidence)?, evidence))
    }

    fn surveyed(&self, evidence: &Evidence<'_>) -> Result<Vec<(f64, Estimate)>, Error> {
        if !self.is_wide() {
            return Ok(Vec::new());
        }
        Ok(self.worst_first(survey::estimates(&self.judged, evidence)?, evidence))
    }

    /// Pairs each estimate with the factor by which the run must grow, and sorts them by that.
    fn worst_first(
        &self,
        mut estimates: Vec<Estimate>,
        evidence: &Evidence<'_>,
    ) -> Vec<(f64, Estimate)> {
        let max_rhat =
            self.plan.superchains.map_or(self.criteria.max_rhat, |_| SPLIT_RHAT_IN_SUPERCHAINS);
        let draws = self.plan.recording.kept(evidence.iterations) * self.plan.settings.chains;
        let is_costly = draws.saturating_mul(self.judged.len() as u64) > COSTLY_CHECK;
        let margin = if is_costly { SCREEN_SURPLUS } else { SCREEN_MARGIN };
        let growth = |estimate: &Estimate| {
            let for_ess = margin * self.criteria.min_ess_bulk / estimate.ess;
            for_ess.max(growth_for_rhat(estimate.rhat, max_rhat))
        };
        // A label that seldom moves is judged by its absolute error instead.
        estimates.retain(|estimate| !(self.integer[estimate.column] && estimate.sd < 0.5));
        let mut ranked: Vec<_> =
            estimates.into_iter().map(|found| (growth(&found), found)).collect();
        ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
        ranked
    }

    /// The factor by which the run must grow to make up a shortfall.
    fn growth(&self, shortfall: Shortfall) -> f64 {
        match shortfall {
            Shortfall::Rhat(rhat) => growth_for_rhat(rhat, self.criteria.max_rhat),
            Shortfall::BulkEss(ess) => self.criteria.min_ess_bulk / ess,
            Shortfall::TailEss(ess) => self.criteria.min_ess_tail / ess,
            _ => f64::INFINITY,
        }
    }
}

/// In chains that mix, the excess of R-hat's square over 1 falls as one over their length.
fn growth_for_rhat(rhat: f64, limit: f64) -> f64 {
    (rhat * rhat - 1.0) / (limit * limit - 1.0)
}
