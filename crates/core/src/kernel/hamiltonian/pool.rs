//! What chains that learn together know, and how a window's reports change it.

use serde::{Deserialize, Serialize};

use super::Settings;
use super::mixing::{Mixing, Survey, watch_list};
use crate::kernel::MetricKind;
use crate::kernel::dynamics::Transition;
use crate::kernel::linear::{Matrix, mean, median};
use crate::kernel::metric::Metric;
use crate::kernel::warmup::{Costs, Region, Sample, balanced_scale};
use crate::lanes::SimdLevel;

const USUAL_ACCEPT: f64 = 0.8;
/// Each step size of HMC is drawn within this fraction of the tuned one.
pub(super) const JITTER: f64 = 0.15;
/// The fraction by which the number of strides varies, where it does.
const VARIATION: f64 = 0.5;

/// Sums over one chain's transitions in a window.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    transitions: f64,
    log_density: f64,
    accept: f64,
    step_size: f64,
    steps: f64,
    divergent: f64,
    cut_short: f64,
}

impl Totals {
    pub fn add(&mut self, transition: &Transition, lane: usize, max_depth: u32) {
        self.transitions += 1.0;
        self.log_density += transition.log_density[lane];
        self.accept += transition.accept[lane];
        self.step_size += transition.step_size[lane];
        self.steps += transition.steps[lane];
        self.divergent += transition.divergent[lane];
        self.cut_short += f64::from(transition.depth[lane] >= max_depth.into());
    }
}

/// What one chain of a gradient-based sampler brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) draws: Matrix,
    pub(super) forces: Matrix,
    pub(super) totals: Totals,
    /// The guesses of the opening climb.
    pub(super) scales: Vec<f64>,
    /// The notes of a survey.
    pub(super) paths: Vec<f64>,
}

impl Report {
    pub(super) fn region(&self, metric: &Metric) -> Region<'_> {
        let squares = |values: &Matrix| values.centred().column_squares();
        let mut standard = self.draws.centred();
        standard.rows_mut().for_each(|row| metric.standardise(row));
        let scales = standard.column_squares().into_iter().zip(squares(&self.forces));
        Region {
            log_density: self.totals.log_density / self.totals.transitions,
            log_volume: scales.map(|(x, force)| libm::log(balanced_scale(x, force, 1.0))).sum(),
            position: self.draws.rows().next_back().unwrap_or_default(),
        }
    }
}

/// The mean of a total over the chains' transitions.
fn rate(reports: &[&Report], total: fn(&Totals) -> f64) -> f64 {
    mean(reports.iter().map(|report| total(&report.totals) / report.totals.transitions))
}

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pool {
    pub metric: Metric,
    pub step_size: f64,
    pub motion: Motion,
    pub target_accept: f64,
    /// What the last window of NUTS showed.
    trees: TreeRecord,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct TreeRecord {
    log_density: Option<f64>,
    step_size: f64,
    steps: f64,
    /// The mean time that a trajectory spans.
    duration: f64,
    divergent: f64,
    mixing: Mixing,
    watched: Vec<usize>,
}

/// The step size that suits a normal target whose metric leaves this misfit.
fn guess_step(dim: usize, misfit: f64) -> f64 {
    1.3 / ((dim.max(1) as f64).sqrt() * (1.0 + 2.0 * misfit.min(10.0))).sqrt()
}

/// The factor that takes a step size from one acceptance rate to another, given that the error in
/// energy grows with its square.
pub(super) fn step_factor(accept: f64, target: f64) -> f64 {
    (libm::log(target) / libm::log(accept.clamp(1e-9, 1.0 - 1e-9))).sqrt().clamp(0.25, 1.6)
}

impl Pool {
    pub fn new(settings: &Settings<'_>) -> Self {
        let dim = settings.target.dim();
        let step_size = settings.step_size.unwrap_or(guess_step(dim, 2.0));
        Self {
            metric: Metric::unit(dim),
            step_size,
            motion: Motion::Trees,
            target_accept: settings.target_accept.unwrap_or(USUAL_ACCEPT),
            trees: TreeRecord { step_size, duration: 3.0, ..TreeRecord::default() },
        }
    }

    /// The vector operations of one leapfrog step under a diagonal metric.
    fn step_cost(&self, settings: &Settings<'_>) -> f64 {
        let dim = self.metric.scales.len();
        (settings.target.gradient_cost().unwrap_or(1000 + 100 * dim) + 100 + 10 * dim) as f64
    }

    /// The vector operations of an iteration, with storing its draw.
    fn iteration_cost(&self, settings: &Settings<'_>, steps: f64) -> f64 {
        let (dim, rank) = (self.metric.scales.len() as f64, self.metric.rank() as f64);
        steps * (self.step_cost(settings) + 4.0 * dim * rank) + 4000.0 + 200.0 * dim
    }

    fn set_step(&mut self, settings: &Settings<'_>, size: f64) {
        self.step_size = settings.step_size.unwrap_or(size.clamp(1e-100, 1e100));
    }

    pub fn take_guesses(&mut self, settings: &Settings<'_>, reports: &[&Report]) {
        if settings.metric != MetricKind::Unit {
            let scale = |i: usize| median(reports.iter().map(|report| report.scales[i]));
            self.metric = Metric::diagonal((0..self.metric.scales.len()).map(scale).collect());
        }
    }

    /// Learns from a window of NUTS, and returns whether more of them would change little.
    pub fn learn_metric(
        &mut self,
        settings: &Settings<'_>,
        reports: &[&Report],
        elapsed: u64,
        simd: SimdLevel,
    ) -> bool {
        let centred = |report: &&Report| (report.draws.centred(), report.forces.centred());
        let sample = Sample::new(&reports.iter().map(centred).collect::<Vec<_>>(), &self.metric);
        let steps = reports.iter().map(|report| report.totals.steps).sum::<f64>() / 8.0;
        let costs = Costs { step: self.step_cost(settings), steps };
        let metric = sample.fit(settings.metric, &self.metric, costs, simd);
        let (old_misfit, misfit) = (sample.misfit(&self.metric), sample.misfit(&metric));
        let dim = metric.scales.len();
        self.metric = metric;

        let used = median(
            reports.iter().map(|report| report.totals.step_size / report.totals.transitions),
        );
        let corrected = used * step_factor(rate(reports, |sum| sum.accept), self.target_accept);
        let unchanged = old_misfit <= 1.5 * misfit + 0.1;
        self.set_step(settings, if unchanged { corrected } else { guess_step(dim, misfit) });

        let draws: Vec<&Matrix> = reports.iter().map(|report| &report.draws).collect();
        let watched = watch_list(&draws, &self.metric.variances());
        let (log_density, steps) =
            (rate(reports, |sum| sum.log_density), rate(reports, |sum| sum.steps));
        let drift =
            self.trees.log_density.map_or(f64::INFINITY, |before| (log_density - before).abs());
        self.trees = TreeRecord {
            log_density: Some(log_density),
            step_size: self.step_size,
            steps,
            duration: steps * used,
            divergent: rate(reports, |sum| sum.divergent),
            mixing: Mixing::of_draws(&draws, &watched),
            watched,
        };
        unchanged
            && drift < 1.0 + (dim as f64 / 2.0).sqrt()
            && rate(reports, |sum| sum.cut_short) < 0.5
            && elapsed as f64 >= 6.0 * self.trees.mixing.memory()
    }

    /// Whether NUTS met so many divergences that no single trajectory length is to be trusted.
    pub fn is_rough(&self) -> bool {
        self.trees.divergent > 0.05
    }

    pub fn begin_survey(&mut self, settings: &Settings<'_>) {
        const FEWEST_STRIDES: f64 = 4.0;
        let horizon = (0.8 * self.trees.duration).max(2.8);
        self.set_step(settings, self.step_size.min(horizon / (2.0 * FEWEST_STRIDES)));
        let strides =
            ((horizon / (2.0 * self.step_size)).round() as u32).min(1 << (settings.max_depth - 1));
        self.motion = Motion::Survey(Survey::new(self.trees.watched.clone(), strides));
    }

    /// Picks the best trajectory that the survey shows, or if allowed NUTS where that does better.
    pub fn end_survey(&mut self, settings: &Settings<'_>, reports: &[&Report], may_decline: bool) {
        const CANDIDATES: u32 = 32;
        let Motion::Survey(survey) = &self.motion else { return };
        let paths: Vec<&[f64]> = reports.iter().map(|report| &report.paths[..]).collect();
        let chart = survey.chart(&paths, self.step_size);
        let accept = rate(reports, |sum| sum.accept);
        let widest = if accept > 0.95 {
            self.step_size.max(1.2 * self.trees.step_size)
        } else {
            self.step_size * step_factor(accept, 0.9)
        };
        let mut best = (f64::NEG_INFINITY, 0.0, 2.0, true);
        for (candidate, varied) in (4..=CANDIDATES).flat_map(|k| [(k, false), (k, true)]) {
            let variation = if varied { VARIATION } else { JITTER };
            let duration = chart.horizon() * f64::from(candidate)
                / f64::from(CANDIDATES)
                / (1.0 + variation / 2.0);
            let strides = (duration / (2.0 * widest)).max(1.0);
            // A long trajectory of one length could resonate with a direction that is not watched.
            let allowed =
                if varied { strides > 1.5 } else { strides <= 4.0 && settings.step_size.is_none() };
            let (mixing, cost) =
                (chart.mixing(duration, variation), self.iteration_cost(settings, 2.0 * strides));
            if allowed && mixing.worth() / cost > best.0 {
                best = (mixing.worth() / cost, mixing.tail_worth() / cost, duration, varied);
            }
        }
        let (worth, tail_worth, duration, varied) = best;
        let (trees, tree_cost) =
            (self.trees.mixing, self.iteration_cost(settings, 1.2 * self.trees.steps));
        if may_decline
            && !(worth * tree_cost > trees.worth()
                && tail_worth * tree_cost > 0.7 * trees.tail_worth())
        {
            (self.motion, self.step_size) = (Motion::Trees, self.trees.step_size);
            return;
        }
        // Where storing a draw costs more than making it, a rejection is the greater waste.
        let overhead =
            self.iteration_cost(settings, 0.0) / self.iteration_cost(settings, duration / widest);
        self.target_accept = settings.target_accept.unwrap_or(0.85 + 0.12 * overhead);
        self.fix_trajectory(settings, duration, varied, widest);
    }

    /// Covers `duration` with steps no larger than `widest`.
    pub fn fix_trajectory(
        &mut self,
        settings: &Settings<'_>,
        duration: f64,
        varied: bool,
        widest: f64,
    ) {
        let strides = duration / (2.0 * settings.step_size.unwrap_or(widest));
        let varied = varied || strides > 6.0;
        let strides = if varied { strides.max(1.0) } else { strides.ceil() };
        self.set_step(settings, duration / (2.0 * strides));
        self.motion = Motion::Fixed { duration, strides, varied };
    }

    /// Makes one update of the step size, from the mean acceptance of all chains. Returns whether
    /// it was about right already.
    pub fn learn_step(&mut self, settings: &Settings<'_>, reports: &[&Report]) -> bool {
        let (accept, before) = (rate(reports, |sum| sum.accept), self.step_size);
        if settings.target_accept.is_none() && rate(reports, |sum| sum.divergent) > 0.01 {
            self.target_accept = self.target_accept.max((0.5 + self.target_accept / 2.0).min(0.95));
        }
        // The error in energy grows faster than its square law near the limit of stability.
        let factor = step_factor(accept, self.target_accept);
        let widest =
            before * if factor > 1.0 { factor.sqrt() } else { factor.sqrt().min(factor / 0.85) };
        match self.motion {
            Motion::Fixed { duration, varied, .. } => {
                self.fix_trajectory(settings, duration, varied, widest)
            }
            _ => self.set_step(settings, widest),
        }
        (0.9..1.1).contains(&(self.step_size / before))
    }
}
