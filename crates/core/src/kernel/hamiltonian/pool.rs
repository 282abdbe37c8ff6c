//! What chains that learn together know, and how a window's reports change it.

use mcmc_numerics::linear::{Matrix, median};
use serde::{Deserialize, Serialize};

use super::integration::Integration;
use super::mixing::{Mixing, watch_list};
use super::report::{Report, rate, stacks};
use super::settings::HamiltonianSettings;
use super::step_size::{guess_step, step_factor};
use crate::kernel::MetricKind;
use crate::kernel::metric::{MIXING_COST, Metric};
use crate::kernel::warmup::policy::{cost, metric as policy};
use crate::kernel::warmup::{Costs, Sample};
use crate::lanes::{LANES, SimdLevel};
use crate::work::share;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pool {
    pub metric: Metric,
    pub step_size: f64,
    pub integration: Integration,
    pub target_accept: f64,
    /// What the last window of NUTS showed.
    pub trees: TreeRecord,
    /// The vector operations that whitening adds to a gradient.
    pub transport_cost: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TreeRecord {
    log_density: Option<f64>,
    pub step_size: f64,
    pub steps: f64,
    /// The mean time that a trajectory spans.
    pub duration: f64,
    /// What the metric leaves unexplained: zero for a normal posterior.
    pub misfit: f64,
    pub mixing: Mixing,
    pub watched: Vec<usize>,
    /// The iterations that the next window needs for a dense metric, if that is worth a try.
    pub dense_window: Option<u64>,
}

impl Pool {
    pub fn new(settings: &HamiltonianSettings<'_>) -> Self {
        let dim = settings.target.dim();
        let step_size = settings.step_size.unwrap_or(guess_step(dim, 2.0));
        Self {
            metric: Metric::unit(dim),
            step_size,
            integration: Integration::Trees,
            target_accept: settings.limits.target_accept.unwrap_or(policy::USUAL_ACCEPT),
            trees: TreeRecord { step_size, duration: 3.0, ..TreeRecord::default() },
            transport_cost: 0,
        }
    }

    /// Forgets what was learnt in other coordinates.
    pub fn start_over(&mut self, settings: &HamiltonianSettings<'_>, metric: Metric) {
        *self = Self { metric, ..Self::new(settings) };
    }

    /// The vector operations of one leapfrog step under a diagonal metric.
    pub fn step_cost(&self, settings: &HamiltonianSettings<'_>) -> f64 {
        let dim = self.metric.scales.len();
        (settings.target.gradient_cost().unwrap_or(cost::UNKNOWN_GRADIENT.of(dim))
            + self.transport_cost
            + cost::LEAPFROG.of(dim)) as f64
    }

    /// The vector operations of an iteration, with storing its draw.
    pub fn iteration_cost(&self, settings: &HamiltonianSettings<'_>, steps: f64) -> f64 {
        let (dim, rank) = (self.metric.scales.len() as f64, self.metric.rank() as f64);
        steps * (self.step_cost(settings) + MIXING_COST * dim * rank)
            + cost::DRAW.of(self.metric.scales.len()) as f64
    }

    /// The same for NUTS. Its lanes wait for each other at times, and adding a point to a tree can
    /// cost more than a small model's gradient.
    pub fn tree_cost(&self, settings: &HamiltonianSettings<'_>) -> f64 {
        let (dim, steps) = (self.metric.scales.len(), self.trees.steps);
        self.iteration_cost(settings, cost::WAITING * steps) + steps * cost::TREE.of(dim) as f64
    }

    pub fn set_step(&mut self, settings: &HamiltonianSettings<'_>, size: f64) {
        self.step_size = settings.step_size.unwrap_or(size.clamp(1e-100, 1e100));
    }

    pub fn take_guesses(&mut self, settings: &HamiltonianSettings<'_>, reports: &[&Report]) {
        if settings.metric != MetricKind::Unit {
            // Chains on a cliff, such as an unstable recurrence, guess scales too small to move by,
            // and they may be the majority. The highest chain says what is plausible.
            let Some(highest) = reports.iter().max_by(|a, b| a.height.total_cmp(&b.height)) else {
                return;
            };
            let scale = |i: usize| {
                let guesses = reports.iter().map(|report| report.scales[i]);
                median(
                    guesses.filter(|&guess| guess >= policy::PLAUSIBLE_SCALE * highest.scales[i]),
                )
            };
            self.metric =
                Metric::diagonal(share(0..self.metric.scales.len(), reports.len(), scale));
        }
    }

    /// Learns from a window of NUTS, and returns whether more of them would change little.
    pub fn learn_metric(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        reports: &[&Report],
        elapsed: u64,
        simd: SimdLevel,
    ) -> bool {
        let draws: Vec<&Matrix> = reports.iter().map(|report| &report.draws).collect();
        let (all_draws, all_forces) = stacks(reports);
        let centre = all_draws.means();
        let squares = all_draws.squares_about(&centre);
        let mixing = Mixing::of_draws(&draws, &watch_list(&squares, &self.metric.variances()));
        let centred = if mixing.location < policy::AGREEMENT {
            let mean_force = all_forces.means();
            [all_draws.map(|own| own.minus(&centre)), all_forces.map(|own| own.minus(&mean_force))]
        } else {
            // Chains that are far apart, perhaps in different modes, must not inflate the metric.
            [all_draws.map(Matrix::centred), all_forces.map(Matrix::centred)]
        };
        let sample = Sample::new(centred, &self.metric);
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
            self.target_accept = (policy::USUAL_ACCEPT + policy::ACCEPT_PER_MISFIT * misfit)
                .min(policy::CAUTIOUS_ACCEPT);
        }
        let corrected = used * step_factor(rate(reports, |sum| sum.accept), self.target_accept);
        let unchanged = old_misfit <= policy::UNCHANGED[0] * misfit + policy::UNCHANGED[1];
        self.set_step(settings, if unchanged { corrected } else { guess_step(dim, misfit) });

        let watched = watch_list(&squares, &self.metric.variances());
        let (log_density, steps) =
            (rate(reports, |sum| sum.log_density), rate(reports, |sum| sum.steps));
        let drift =
            self.trees.log_density.map_or(f64::INFINITY, |before| (log_density - before).abs());
        let needed = (policy::DENSE_DRAWS * dim as f64 / reports.len() as f64) as u64 + 2;
        let wants_dense = settings.metric == MetricKind::Auto
            && costs.affords_dense(dim as f64)
            && needed <= policy::LONGEST_DENSE_WINDOW
            && (misfit > policy::UNEXPLAINED || self.metric.rank() > LANES);
        self.trees = TreeRecord {
            dense_window: wants_dense.then_some(needed),
            log_density: Some(log_density),
            step_size: self.step_size,
            steps,
            duration: steps * used,
            misfit,
            mixing,
            watched,
        };
        unchanged
            && drift < 1.0 + (dim as f64 / 2.0).sqrt()
            && elapsed as f64
                >= (policy::MEMORIES * mixing.memory())
                    .max(policy::ITERATIONS_PER_MISFIT * misfit.min(1.0))
    }

    /// Widens the scales of the coordinates that chains cross slowly, towards their spread over all
    /// chains. Among many coordinates a few can take far longer steps before the step size notices.
    pub fn hasten(&mut self, settings: &HamiltonianSettings<'_>, reports: &[&Report]) {
        if settings.metric == MetricKind::Unit || self.trees.mixing.location < policy::AGREEMENT {
            return;
        }
        let (draws, variances) = (stacks(reports).0, self.metric.variances());
        let squares = draws.squares_about(&draws.means());
        let ratio = |i: usize| (squares[i] / draws.height() as f64 / variances[i]).sqrt();
        let mut slow: Vec<(usize, f64)> = (0..variances.len()).map(|i| (i, ratio(i))).collect();
        slow.retain(|&(_, ratio)| ratio > policy::HASTE[0]);
        slow.sort_by(|a, b| b.1.total_cmp(&a.1));
        // The error in energy grows with the fourth power of each coordinate's step.
        let mut allowance = policy::HASTE_SHARE * variances.len() as f64;
        for (i, ratio) in slow {
            let factor = ratio.min(policy::HASTE[1]).min((1.0 + allowance / 2.0).sqrt().sqrt());
            allowance -= libm::pow(factor, 4.0) - 1.0;
            self.metric.scales[i] *= factor;
        }
    }

    /// How many times the least evidence a window should gather: more where the posterior is far
    /// from normal.
    pub fn thoroughness(&self) -> f64 {
        1.0 + policy::EVIDENCE_PER_MISFIT * self.trees.misfit.min(1.0)
    }
}
