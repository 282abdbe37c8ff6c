//! One check of convergence, from the cheap statistics to the exact ones.

use std::time::Duration;

use mcmc_diag::Shortfall;

use super::calendar::{History, first_even_split, half_a_step_after, is_halfway};
use super::ending::Ending;
use super::evidence::Evidence;
use super::exact::GUESSES;
use super::rule::{Rule, WATCHED};
use super::screen::{self, Estimate, MIN_DRAWS};
use super::survey;
use crate::{Error, Status};

/// The screen's ESS is an estimate of an estimate, so it objects only below this share of the target.
const SCREEN_MARGIN: f64 = 0.9;

/// With more values than this an exact check takes seconds, and a near miss costs more than the
/// draws that would have avoided it. The screen then asks for a surplus.
const COSTLY_CHECK: u64 = 1 << 27;
const SCREEN_SURPLUS: f64 = 1.05;

/// The screen's limit for split R-hat in superchains, which are judged by nested R-hat.
const SPLIT_RHAT_IN_SUPERCHAINS: f64 = 1.2;

/// About what one thread takes to read and summarise a value, for the time left.
const SECONDS_PER_VALUE: f64 = 15e-9;

/// What the latest check or look saw and expects, for progress reports only.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outlook {
    pub iterations: Option<u64>,
    /// What the last check will take.
    pub check: Duration,
    pub worst_rhat: Option<f64>,
    pub lowest_ess: Option<f64>,
}

impl Outlook {
    /// `seen` holds an R-hat and an ESS for some columns.
    fn new(expected: Self, seen: impl Iterator<Item = (f64, f64)>) -> Self {
        let (rhats, sizes): (Vec<_>, Vec<_>) = seen.unzip();
        let defined = |values: Vec<f64>| values.into_iter().filter(|value| !value.is_nan());
        Self {
            worst_rhat: defined(rhats).reduce(f64::max),
            lowest_ess: defined(sizes).reduce(f64::min),
            ..expected
        }
    }
}

impl Rule<'_> {
    /// What the running statistics say, which decides nothing.
    pub fn look(&self, evidence: &Evidence<'_>) -> Result<Outlook, Error> {
        let estimates = self.screen(evidence)?;
        let seen = estimates.iter().map(|(_, estimate)| (estimate.rhat, estimate.ess));
        let growth = estimates.first().map(|(growth, _)| growth.max(1.25));
        let expected = match (self.plan.settings.draws, growth) {
            (None, Some(growth)) => self.grown(evidence, growth),
            (iterations, _) => Outlook { iterations, ..Outlook::default() },
        };
        Ok(Outlook::new(expected, seen))
    }

    /// What to expect of a run that must grow by this factor.
    fn grown(&self, evidence: &Evidence<'_>, growth: f64) -> Outlook {
        let (plan, thin) = (self.plan, evidence.thin);
        let mut iterations = (evidence.iterations as f64 * growth) as u64;
        if growth > 1.0 {
            iterations = first_even_split(iterations, MIN_DRAWS, thin).min(plan.max_iterations);
        }
        let values =
            (iterations / thin) as f64 * plan.settings.chains as f64 * self.judged.len() as f64;
        let seconds = values * SECONDS_PER_VALUE / (plan.threads * plan.ranks) as f64;
        let check = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        Outlook { iterations: Some(iterations), check, ..Outlook::default() }
    }

    /// Ends the run, or notes in `history` when to look again.
    pub fn check(
        &self,
        history: &mut History,
        evidence: &Evidence<'_>,
    ) -> Result<(Outlook, Option<Ending>), Error> {
        let (iterations, cap) = (evidence.iterations, self.plan.max_iterations);
        let _span = tracing::debug_span!("check", iterations).entered();
        let expected = |growth: f64| self.grown(evidence, growth);

        let mut order = history.suspects.clone();
        if iterations < cap {
            let is_screened = !is_halfway(iterations, evidence.thin);
            let estimates = if is_screened { self.screen(evidence)? } else { Vec::new() };
            let sticky = evidence.sticky_values.iter().map(|value| value.growth(&self.criteria));
            let growth = sticky.chain(estimates.first().map(|worst| worst.0)).fold(1.0, f64::max);
            if growth > 1.0 {
                tracing::debug!(growth, "the running statistics fall short");
                history.resume_at = first_even_split(iterations + 1, MIN_DRAWS, evidence.thin);
                let seen = estimates.iter().map(|(_, estimate)| (estimate.rhat, estimate.ess));
                return Ok((Outlook::new(expected(growth.max(1.25)), seen), None));
            }
            let surveyed = self.surveyed(evidence)?;
            let mut guesses = surveyed.iter().chain(&estimates).map(|(_, guess)| guess.column);
            // The latest failure is the likeliest. The older ones have had time to recover.
            let after_latest = order.len().min(1);
            order.splice(after_latest..after_latest, guesses.by_ref().take(surveyed.len().min(9)));
            order.extend(guesses.take(WATCHED));
        }
        order.extend(&self.judged);
        let mut is_new = vec![true; self.columns.len()];
        order.retain(|&column| std::mem::take(&mut is_new[column]));
        if self.is_wide() {
            order[1 + GUESSES..].sort_unstable();
        }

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
        // In a wide model it follows from the survey, which must not decide the run's length. But
        // there a miss costs one column's check, and so the next comes sooner.
        history.resume_at = if self.is_wide() {
            half_a_step_after(iterations, evidence.thin)
        } else {
            let skip_to = (iterations as f64 * (0.8 * growth).min(2.0)) as u64;
            first_even_split(skip_to.max(iterations + 1), MIN_DRAWS, evidence.thin)
        };
        history.suspects.retain(|suspect| failed.iter().all(|(column, _)| column != suspect));
        history.suspects.splice(0..0, failed.iter().map(|(column, _)| *column));
        history.suspects.truncate(WATCHED);
        Ok((Outlook::new(expected(growth.max(1.25)), seen), None))
    }

    fn screen(&self, evidence: &Evidence<'_>) -> Result<Vec<(f64, Estimate)>, Error> {
        let monitors = evidence.monitors.as_deref();
        Ok(self.worst_first(screen::estimates(monitors, evidence.ranks)?, evidence))
    }

    fn surveyed(&self, evidence: &Evidence<'_>) -> Result<Vec<(f64, Estimate)>, Error> {
        if !self.is_wide() {
            return Ok(Vec::new());
        }
        let Evidence { surveys, workers, ranks, .. } = evidence;
        Ok(self.worst_first(survey::estimates(&self.judged, surveys, workers, *ranks)?, evidence))
    }

    /// Pairs each estimate with the factor by which the run must grow, and sorts them by that.
    fn worst_first(
        &self,
        mut estimates: Vec<Estimate>,
        evidence: &Evidence<'_>,
    ) -> Vec<(f64, Estimate)> {
        let max_rhat =
            self.plan.superchains.map_or(self.criteria.max_rhat, |_| SPLIT_RHAT_IN_SUPERCHAINS);
        let draws = evidence.draws() * self.plan.settings.chains;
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
