//! The final kernel: whether HMC should replace NUTS, its trajectories' length, and the step size.

use super::integration::Integration;
use super::mixing::Mixing;
use super::pool::Pool;
use super::report::{Report, rate};
use super::settings::HamiltonianSettings;
use super::step_size::{damped, step_factor};
use super::survey::{Chart, Survey};
use crate::kernel::warmup::policy::trajectory as policy;

/// A trajectory that the survey has measured.
struct Candidate {
    duration: f64,
    varied: bool,
    mixing: Mixing,
    cost: f64,
}

impl Pool {
    pub fn return_to_trees(&mut self) {
        (self.integration, self.step_size) = (Integration::Trees, self.trees.step_size);
    }

    pub fn begin_survey(&mut self, settings: &HamiltonianSettings<'_>) {
        // Where NUTS diffuses, its U-turns come from fast coordinates, and slow ones need longer.
        let reach =
            policy::REACH * self.trees.mixing.memory().sqrt().clamp(1.0, policy::MOST_DIFFUSION);
        let horizon = (reach * self.trees.duration).max(policy::SHORTEST_HORIZON);

        self.set_step(settings, self.step_size.min(horizon / (2.0 * policy::FEWEST_STRIDES)));
        let strides = ((horizon / (2.0 * self.step_size)).round() as u32)
            .min(1 << (settings.limits.max_depth - 1));
        self.integration = Integration::Survey(Survey::new(self.trees.watched.clone(), strides));
    }

    /// Picks the best trajectory that the survey shows, or if allowed NUTS where that does better.
    pub fn end_survey(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        reports: &[&Report],
        may_decline: bool,
    ) {
        let Integration::Survey(survey) = &self.integration else { return };
        let paths: Vec<&[f64]> = reports.iter().map(|report| &report.paths[..]).collect();
        let chart = survey.chart(&paths, self.step_size);
        let accept = rate(reports, |sum| sum.accept);
        let mut widest = self.step_size * step_factor(accept, policy::SURVEY_ACCEPT);
        if accept >= policy::EASY_ACCEPT {
            widest = widest.max(policy::WIDENING * self.trees.step_size);
        }
        let best = self.best_candidate(settings, &chart, widest);
        if may_decline
            && !best.as_ref().is_some_and(|best| self.beats_trees(settings, best, &chart))
        {
            return self.return_to_trees();
        }
        let (duration, varied) =
            best.map_or((chart.horizon(), true), |best| (best.duration, best.varied));
        let roughness = self.trees.misfit.min(1.0);
        // Where storing a draw costs more than making it, a rejection is the greater waste.
        let overhead =
            self.iteration_cost(settings, 0.0) / self.iteration_cost(settings, duration / widest);
        self.target_accept = settings.limits.target_accept.unwrap_or(
            (policy::ACCEPT[0]
                + policy::ACCEPT_PER_OVERHEAD * overhead
                + policy::ACCEPT_PER_MISFIT * roughness)
                .min(policy::ACCEPT[1]),
        );
        self.fix_trajectory(settings, duration, varied, widest);
    }

    fn best_candidate(
        &self,
        settings: &HamiltonianSettings<'_>,
        chart: &Chart,
        widest: f64,
    ) -> Option<Candidate> {
        let candidate = |length: u32, varied: bool| {
            let variation = if varied { policy::VARIATION } else { policy::JITTER };
            let duration = chart.horizon() * f64::from(length)
                / f64::from(policy::LENGTHS)
                / (1.0 + variation / 2.0);
            let strides = (duration / (2.0 * widest)).max(1.0);
            // A long trajectory of one length could resonate with a direction that is not watched.
            let allowed = if varied {
                strides > 1.5
            } else {
                strides <= policy::MOST_EQUAL_STRIDES && settings.step_size.is_none()
            };
            let cost = self.iteration_cost(settings, 2.0 * strides);
            allowed.then(|| Candidate {
                duration,
                varied,
                mixing: chart.mixing(duration, variation),
                cost,
            })
        };
        let candidates = (4..=policy::LENGTHS)
            .flat_map(|length| [candidate(length, false), candidate(length, true)]);
        let worth = |candidate: &Candidate| candidate.mixing.worth() / candidate.cost;
        candidates.flatten().max_by(|a, b| worth(a).total_cmp(&worth(b)))
    }

    /// Each side is measured on a hundred draws or so, hence the wide margins.
    fn beats_trees(
        &self,
        settings: &HamiltonianSettings<'_>,
        candidate: &Candidate,
        chart: &Chart,
    ) -> bool {
        // In a funnel no length mixes well, and NUTS at least fits each trajectory to its place.
        let longest = chart.mixing(chart.horizon() / (1.0 + policy::VARIATION), policy::VARIATION);
        let saving = self.tree_cost(settings) / candidate.cost;
        let (trees, fixed) = (self.trees.mixing, candidate.mixing);
        let pays = saving * fixed.worth() > policy::PARITY * trees.worth();
        // Where NUTS diffuses, one lag flatters it, and a trajectory that mixes is the safer choice.
        longest.location.min(fixed.location) < policy::DIFFUSING
            && (pays || trees.location > policy::DIFFUSING)
    }

    /// Covers `duration` with steps no larger than `widest`.
    pub fn fix_trajectory(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        duration: f64,
        varied: bool,
        widest: f64,
    ) {
        // At a hard boundary no step size raises the acceptance, so the search needs a floor.
        let floor = self.trees.step_size
            / if settings.limits.target_accept.is_some() {
                policy::FLOORS[0]
            } else {
                policy::FLOORS[1]
            };
        let strides = duration / (2.0 * settings.step_size.unwrap_or(widest.max(floor)));
        let varied = varied || strides > policy::MOST_KEPT_STRIDES;
        let strides = if varied { strides.max(1.0) } else { (strides / policy::OVERSTEP).ceil() };
        // A long stride turns a normal target's phase by a little more than its duration.
        let step_size = duration / (2.0 * strides);
        self.set_step(
            settings,
            step_size / (1.0 + policy::PHASE_ERROR * (step_size * step_size).min(2.0)),
        );
        self.integration = Integration::Fixed { duration, strides, varied };
    }

    /// Makes one update of the step size, from the mean acceptance of all chains. Returns whether
    /// it was about right already.
    pub fn learn_step(&mut self, settings: &HamiltonianSettings<'_>, reports: &[&Report]) -> bool {
        let (accept, before) = (rate(reports, |sum| sum.accept), self.step_size);
        let widest = before * damped(step_factor(accept, self.target_accept));
        match self.integration {
            Integration::Fixed { duration, varied, .. } => {
                self.fix_trajectory(settings, duration, varied, widest)
            }
            _ => self.set_step(settings, widest),
        }
        policy::SETTLED.contains(&(self.step_size / before))
    }
}
