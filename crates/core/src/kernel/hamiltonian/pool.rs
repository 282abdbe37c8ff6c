//! What chains that learn together know, and how a window's reports change it.

use mcmc_numerics::linear::{Matrix, median};
use serde::{Deserialize, Serialize};

use super::Settings;
use super::mixing::{Mixing, watch_list};
use super::report::{Report, rate};
use super::trajectory::Motion;
use crate::kernel::MetricKind;
use crate::kernel::metric::{MIXING_COST, Metric};
use crate::kernel::warmup::{Costs, Sample};
use crate::lanes::SimdLevel;

const USUAL_ACCEPT: f64 = 0.8;
const CAUTIOUS_ACCEPT: f64 = 0.95;
/// A window with near misses shrinks the step size by this factor.
const CAUTION: f64 = 0.7;
/// In a funnel no step size is safe, so that stops at this fraction of the one that NUTS had tuned.
const MOST_CAUTION: f64 = 0.35;
/// Chains agree on where the posterior is once their lag-one autocorrelation is below this.
const AGREEMENT: f64 = 0.8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pool {
    pub metric: Metric,
    pub step_size: f64,
    pub motion: Motion,
    pub target_accept: f64,
    /// The step size that near misses have left room for, once there have been any.
    pub safe_step: Option<f64>,
    /// What the last window of NUTS showed.
    pub trees: TreeRecord,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TreeRecord {
    log_density: Option<f64>,
    pub step_size: f64,
    pub steps: f64,
    /// The mean time that a trajectory spans.
    pub duration: f64,
    pub divergent: f64,
    /// What the metric leaves unexplained: zero for a normal posterior.
    pub misfit: f64,
    pub mixing: Mixing,
    pub watched: Vec<usize>,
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

/// A chain's correction of a step size that does not suit where it is.
pub(super) fn own_step(step_size: f64, accept: f64) -> f64 {
    let factor = match accept {
        ..0.01 => 0.3,
        0.01..0.4 => 0.6,
        0.98.. => 1.3,
        _ => 1.0,
    };
    (step_size * factor).clamp(1e-100, 1e100)
}

impl Pool {
    pub fn new(settings: &Settings<'_>) -> Self {
        let dim = settings.target.dim();
        let step_size = settings.step_size.unwrap_or(guess_step(dim, 2.0));
        Self {
            metric: Metric::unit(dim),
            step_size,
            motion: Motion::Trees,
            target_accept: settings.limits.target_accept.unwrap_or(USUAL_ACCEPT),
            safe_step: None,
            trees: TreeRecord { step_size, duration: 3.0, ..TreeRecord::default() },
        }
    }

    /// The vector operations of one leapfrog step under a diagonal metric.
    pub fn step_cost(&self, settings: &Settings<'_>) -> f64 {
        let dim = self.metric.scales.len();
        (settings.target.gradient_cost().unwrap_or(1000 + 100 * dim) + 100 + 10 * dim) as f64
    }

    /// The vector operations of an iteration, with storing its draw.
    pub fn iteration_cost(&self, settings: &Settings<'_>, steps: f64) -> f64 {
        let (dim, rank) = (self.metric.scales.len() as f64, self.metric.rank() as f64);
        steps * (self.step_cost(settings) + MIXING_COST * dim * rank) + 8000.0 + 600.0 * dim
    }

    /// The same for NUTS. Its lanes wait for each other at times, and adding a point to a tree can
    /// cost more than a small model's gradient.
    pub fn tree_cost(&self, settings: &Settings<'_>) -> f64 {
        let (dim, steps) = (self.metric.scales.len() as f64, self.trees.steps);
        self.iteration_cost(settings, 1.2 * steps) + steps * (600.0 + 25.0 * dim)
    }

    pub fn set_step(&mut self, settings: &Settings<'_>, size: f64) {
        self.step_size = settings.step_size.unwrap_or(size.clamp(1e-100, 1e100));
    }

    pub fn take_guesses(&mut self, settings: &Settings<'_>, reports: &[&Report]) {
        if settings.metric != MetricKind::Unit {
            // Chains on a cliff, such as an unstable recurrence, guess scales too small to move by,
            // and they may be the majority. The highest chain says what is plausible.
            let Some(highest) = reports.iter().max_by(|a, b| a.height.total_cmp(&b.height)) else {
                return;
            };
            let scale = |i: usize| {
                let guesses = reports.iter().map(|report| report.scales[i]);
                median(guesses.filter(|&guess| guess >= 1e-3 * highest.scales[i]))
            };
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
        let draws: Vec<&Matrix> = reports.iter().map(|report| &report.draws).collect();
        let mixing = Mixing::of_draws(&draws, &watch_list(&draws, &self.metric.variances()));
        let chains: Vec<_> = if mixing.location < AGREEMENT {
            let stacked = |part: fn(&Report) -> &Matrix| {
                Matrix::stacked(reports.iter().map(|report| part(report))).column_means()
            };
            let (centre, mean_force) =
                (stacked(|report| &report.draws), stacked(|report| &report.forces));
            reports
                .iter()
                .map(|report| (report.draws.minus(&centre), report.forces.minus(&mean_force)))
                .collect()
        } else {
            // Chains that are far apart, perhaps in different modes, must not inflate the metric.
            reports.iter().map(|report| (report.draws.centred(), report.forces.centred())).collect()
        };
        let sample = Sample::new(&chains, &self.metric);
        let steps = reports.iter().map(|report| report.totals.steps).sum::<f64>() / 8.0;
        let costs = Costs { step: self.step_cost(settings), steps };
        let metric = sample.fit(settings.metric, &self.metric, costs, simd);
        let (old_misfit, misfit) = (sample.misfit(&self.metric), sample.misfit(&metric));
        let dim = metric.scales.len();
        self.metric = metric;

        let used = median(
            reports.iter().map(|report| report.totals.step_size / report.totals.transitions),
        );
        if settings.limits.target_accept.is_none() {
            // Far from normality, the curvature in some places is well above its average.
            self.target_accept = (USUAL_ACCEPT + 0.2 * misfit).min(CAUTIOUS_ACCEPT);
        }
        let corrected = used * step_factor(rate(reports, |sum| sum.accept), self.target_accept);
        let unchanged = old_misfit <= 1.5 * misfit + 0.1;
        self.set_step(settings, if unchanged { corrected } else { guess_step(dim, misfit) });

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
            misfit,
            mixing,
            watched,
        };
        unchanged
            && drift < 1.0 + (dim as f64 / 2.0).sqrt()
            && elapsed as f64 >= (6.0 * mixing.memory()).max(100.0 * misfit.min(1.0))
    }

    /// How many times the least evidence a window should gather: more where the posterior is far
    /// from normal, and once there have been near misses.
    pub fn thoroughness(&self) -> f64 {
        let wariness = if self.safe_step.is_some() { 2.0 } else { 1.0 };
        wariness * (1.0 + 3.0 * self.trees.misfit.min(1.0))
    }

    /// Makes one update of the step size, from the mean acceptance of all chains. Returns whether
    /// it was about right already.
    pub fn learn_step(&mut self, settings: &Settings<'_>, reports: &[&Report]) -> bool {
        let (accept, before) = (rate(reports, |sum| sum.accept), self.step_size);
        let may_shrink = settings.limits.target_accept.is_none() && settings.step_size.is_none();
        if may_shrink && rate(reports, |sum| sum.near_misses) > 0.0 {
            self.safe_step = Some((CAUTION * before).max(MOST_CAUTION * self.trees.step_size));
        }
        // The error in energy grows faster than its square law near the limit of stability.
        let factor = step_factor(accept, self.target_accept);
        let widest =
            before * if factor > 1.0 { factor.sqrt() } else { factor.sqrt().min(factor / 0.85) };
        let widest = widest.min(self.safe_step.unwrap_or(f64::INFINITY));
        match self.motion {
            Motion::Fixed { duration, varied, .. } => {
                self.fix_trajectory(settings, duration, varied, widest)
            }
            _ => self.set_step(settings, widest),
        }
        (0.9..1.1).contains(&(self.step_size / before))
    }
}
