//! One check of convergence, from the cheap statistics to the exact ones.

use mcmc_diag::Shortfall;

use super::calendar::History;
use super::ending::Ending;
use super::evidence::Evidence;
use super::exact::GUESSES;
use super::rule::{Rule, WATCHED};
use super::screen::{self, Estimate};
use super::survey;
use crate::{Error, Status};

/// The screen's ESS is an estimate of an estimate, so it objects only below this share of the target.
const SCREEN_MARGIN: f64 = 0.9;

/// With more values than this an exact check takes seconds, and a near miss costs more than the
/// draws that would have avoided it. The screen then asks for a surplus.
const COSTLY_CHECK: u64 = 1 << 24;
const SCREEN_SURPLUS: f64 = 1.05;

/// The screen's limit for split R-hat in superchains, which are judged by nested R-hat.
const SPLIT_RHAT_IN_SUPERCHAINS: f64 = 1.2;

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

impl Rule<'_> {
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
        let monitors = evidence.monitors.as_deref();
        Ok(self
            .worst_first(screen::estimates(&self.watched(), monitors, evidence.ranks)?, evidence))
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
