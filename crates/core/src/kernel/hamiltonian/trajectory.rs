//! The length of HMC's trajectories, and whether they should replace NUTS.

use serde::{Deserialize, Serialize};

use super::Settings;
use super::mixing::Mixing;
use super::pool::{Pool, step_factor};
use super::report::{Report, rate};
use super::survey::{Chart, Survey};

/// Each step size of HMC is drawn within this fraction of the tuned one.
pub(super) const JITTER: f64 = 0.15;
/// The fraction by which the number of strides varies, where it does.
const VARIATION: f64 = 0.5;

/// How the chains move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Motion {
    Trees,
    Survey(Survey),
    Fixed { duration: f64, strides: f64, varied: bool },
}

impl Motion {
    /// The strides of the flight with this number, which are the same for all chains of a pool.
    pub fn strides(&self, flight: u64) -> u32 {
        match *self {
            Self::Trees => 0,
            Self::Survey(ref survey) => survey.strides(),
            Self::Fixed { strides, varied: false, .. } => strides as u32,
            Self::Fixed { strides, varied: true, .. } => {
                // Multiples of the golden ratio cover the range evenly, and never fall into a cycle.
                let fraction =
                    (flight.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as f64 / 4_294_967_296.0;
                ((strides * (1.0 + VARIATION * (2.0 * fraction - 1.0)) + 0.5) as u32).max(1)
            }
        }
    }
}

/// A trajectory that the survey has measured.
struct Candidate {
    duration: f64,
    varied: bool,
    mixing: Mixing,
    cost: f64,
}

impl Pool {
    /// Whether NUTS found the posterior so uneven that no single trajectory is to be trusted.
    pub fn is_rough(&self) -> bool {
        self.trees.divergent > 0.05 || self.trees.misfit > 2.0
    }

    pub fn return_to_trees(&mut self) {
        (self.motion, self.step_size) = (Motion::Trees, self.trees.step_size);
        self.safe_step = None;
    }

    pub fn begin_survey(&mut self, settings: &Settings<'_>) {
        const FEWEST_STRIDES: f64 = 4.0;
        /// Nearly half a period of a standard normal.
        const SHORTEST_HORIZON: f64 = 2.8;
        // Where NUTS diffuses, its U-turns come from fast coordinates, and slow ones need longer.
        let reach = 0.8 * self.trees.mixing.memory().sqrt().clamp(1.0, 4.0);
        let horizon = (reach * self.trees.duration).max(SHORTEST_HORIZON);

        self.set_step(settings, self.step_size.min(horizon / (2.0 * FEWEST_STRIDES)));
        let strides = ((horizon / (2.0 * self.step_size)).round() as u32)
            .min(1 << (settings.limits.max_depth - 1));
        self.motion = Motion::Survey(Survey::new(self.trees.watched.clone(), strides));
    }

    /// Picks the best trajectory that the survey shows, or if allowed NUTS where that does better.
    pub fn end_survey(&mut self, settings: &Settings<'_>, reports: &[&Report], may_decline: bool) {
        let Motion::Survey(survey) = &self.motion else { return };
        let paths: Vec<&[f64]> = reports.iter().map(|report| &report.paths[..]).collect();
        let chart = survey.chart(&paths, self.step_size);
        let widest = match rate(reports, |sum| sum.accept) {
            0.95.. => self.step_size.max(1.2 * self.trees.step_size),
            accept => self.step_size * step_factor(accept, 0.9),
        };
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
        self.target_accept = settings
            .limits
            .target_accept
            .unwrap_or((0.85 + 0.12 * overhead + 0.1 * roughness).min(0.97));
        self.fix_trajectory(settings, duration, varied, widest);
    }

    fn best_candidate(
        &self,
        settings: &Settings<'_>,
        chart: &Chart,
        widest: f64,
    ) -> Option<Candidate> {
        const LENGTHS: u32 = 32;
        let candidate = |length: u32, varied: bool| {
            let variation = if varied { VARIATION } else { JITTER };
            let duration =
                chart.horizon() * f64::from(length) / f64::from(LENGTHS) / (1.0 + variation / 2.0);
            let strides = (duration / (2.0 * widest)).max(1.0);
            // A long trajectory of one length could resonate with a direction that is not watched.
            let allowed =
                if varied { strides > 1.5 } else { strides <= 4.0 && settings.step_size.is_none() };
            let cost = self.iteration_cost(settings, 2.0 * strides);
            allowed.then(|| Candidate {
                duration,
                varied,
                mixing: chart.mixing(duration, variation),
                cost,
            })
        };
        let candidates =
            (4..=LENGTHS).flat_map(|length| [candidate(length, false), candidate(length, true)]);
        let worth = |candidate: &Candidate| candidate.mixing.worth() / candidate.cost;
        candidates.flatten().max_by(|a, b| worth(a).total_cmp(&worth(b)))
    }

    /// Each side is measured on a hundred draws or so, hence the wide margins.
    fn beats_trees(&self, settings: &Settings<'_>, candidate: &Candidate, chart: &Chart) -> bool {
        /// The autocorrelation above which a kernel is said to diffuse.
        const SLOW: f64 = 0.5;
        // In a funnel no length mixes well, and NUTS at least fits each trajectory to its place.
        let longest = chart.mixing(chart.horizon() / (1.0 + VARIATION), VARIATION);
        let saving = self.tree_cost(settings) / candidate.cost;
        let (trees, fixed) = (self.trees.mixing, candidate.mixing);
        let pays = saving * fixed.worth() > 0.8 * trees.worth();
        // Where NUTS diffuses, one lag flatters it, and a trajectory that mixes is the safer choice.
        longest.location.min(fixed.location) < SLOW && (pays || trees.location > SLOW)
    }

    /// Covers `duration` with steps no larger than `widest`.
    pub fn fix_trajectory(
        &mut self,
        settings: &Settings<'_>,
        duration: f64,
        varied: bool,
        widest: f64,
    ) {
        // At a hard boundary no step size raises the acceptance, so the search needs a floor.
        let floor =
            self.trees.step_size / if settings.limits.target_accept.is_some() { 8.0 } else { 3.0 };
        let strides = duration / (2.0 * settings.step_size.unwrap_or(widest.max(floor)));
        let varied = varied || strides > 6.0;
        let strides = if varied { strides.max(1.0) } else { strides.ceil() };
        // A long stride turns a normal target's phase by a little more than its duration.
        let step_size = duration / (2.0 * strides);
        self.set_step(settings, step_size / (1.0 + 0.04 * (step_size * step_size).min(2.0)));
        self.motion = Motion::Fixed { duration, strides, varied };
    }
}
