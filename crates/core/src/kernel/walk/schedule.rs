//! Warm-up without gradients: windows of fixed lengths, each of which refits the scales.

use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use super::report::Report;
use super::settings::WalkSettings;
use crate::algorithm::{Adapt, Choice, Setup, Tuning};
use crate::kernel::acceptance::best_acceptance;
use crate::kernel::metric::Metric;
use crate::kernel::warmup::policy::walk as policy;
use crate::kernel::warmup::scouting::{Extent, ScoutPlan};
use crate::kernel::warmup::{
    LeftModes, Parameters, Progress, Region, Restarts, covariance_metric, pool_count, pool_size,
    window_error,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    /// Slice sweeps, which find each coordinate's scale however far off the start is.
    Scales,
    /// Metropolis, with a step size for each chain.
    Covariance,
    /// Metropolis, with the final proposal and a shared step size.
    Step,
}

/// What every group does until the next meeting.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct WindowPlan {
    /// The iterations to take notes on.
    pub window: u64,
    /// How many draws each chain reports, and how far apart they are.
    pub kept: u64,
    pub spacing: u64,
    pub slice: bool,
    /// Whether each chain adapts its step size.
    pub own_steps: bool,
    /// How many statistics a transition reports.
    pub statistics: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pool {
    pub metric: Metric,
    pub step_size: f64,
}

/// The shared state of a gradient-free sampler.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(super) progress: Progress,
    pub(super) plan: WindowPlan,
    pub(super) pools: Vec<Pool>,
    pub(super) restarts: Restarts,
    /// What scouts do before the last window.
    pub(super) mission: Option<ScoutPlan>,
    /// The current window and those to come, last first.
    windows: Vec<(Stage, u64)>,
    left: LeftModes,
    first_chain: u64,
}

/// The step size that gives the [`best_acceptance`].
fn best_step(dim: usize) -> f64 {
    2.38 / (dim.max(1) as f64).sqrt()
}

fn usual_length(settings: &WalkSettings<'_>) -> u64 {
    if settings.slice {
        policy::SLICE_LENGTH
    } else {
        policy::LENGTH.of(settings.target.dim().min(policy::LONGEST_DIMENSION)) as u64
    }
}

fn needed_length(settings: &WalkSettings<'_>) -> u64 {
    usual_length(settings) / 6
}

/// Splits `total` iterations into windows in the given proportions.
fn split(stage: Stage, total: u64, shares: &[u64]) -> impl Iterator<Item = (Stage, u64)> {
    let whole: u64 = shares.iter().sum();
    let end = move |count: usize| {
        (u128::from(total) * u128::from(shares[..count].iter().sum::<u64>()) / u128::from(whole))
            as u64
    };
    (0..shares.len())
        .map(move |at| (stage, end(at + 1) - end(at)))
        .filter(|(_, length)| *length > 0)
}

impl Warmup {
    pub(super) fn new(settings: &WalkSettings<'_>, setup: &Setup) -> Self {
        let (dim, total) = (settings.target.dim(), setup.warmup.unwrap_or(usual_length(settings)));
        let sweeps = if settings.slice { total } else { (total / 10).min(policy::SCALE_SWEEPS) };
        let closing = (total - sweeps) / 8;
        let mut windows: Vec<_> = split(Stage::Scales, sweeps, &policy::SCALE_WINDOWS)
            .chain(split(Stage::Covariance, total - sweeps - closing, &policy::COVARIANCE_WINDOWS))
            .chain(split(Stage::Step, closing, &policy::STEP_WINDOWS))
            .collect();
        windows.reverse();
        let mut warmup = Self {
            progress: Progress::default(),
            plan: WindowPlan::default(),
            pools: vec![
                Pool { metric: Metric::unit(dim), step_size: best_step(dim) };
                pool_count(setup)
            ],
            restarts: Restarts::default(),
            mission: None,
            windows,
            left: LeftModes::default(),
            first_chain: setup.chains.start,
        };
        warmup.plan_window(settings, setup);
        warmup
    }

    fn plan_window(&mut self, settings: &WalkSettings<'_>, setup: &Setup) {
        let (stage, window) = self.windows.last().copied().unwrap_or((Stage::Step, 0));
        let draws = (40 * settings.target.dim())
            .clamp(2048, 8192)
            .min((1 << 23) / settings.target.dim().max(1));
        let kept = (draws / pool_size(setup)).max(4) as u64;
        self.progress.window = (window > 0).then_some(window);
        self.plan = WindowPlan {
            window,
            kept,
            spacing: window.div_ceil(kept).max(1),
            slice: settings.slice || stage == Stage::Scales,
            own_steps: stage == Stage::Covariance,
            statistics: if settings.slice { 1 } else { 2 },
        };
    }

    pub(super) fn meet(&mut self, settings: &WalkSettings<'_>, setup: &Setup, reports: &[Report]) {
        let Some((stage, window)) = self.windows.pop() else { return };
        self.progress.elapsed += window;
        let dim = settings.target.dim();
        let parameters = |points: &[&[f64]]| Parameters::of(settings.target, points, setup.simd);
        self.left.receive(reports.iter().filter_map(|report| report.find.as_ref()), parameters);
        self.mission = self.mission(settings, setup, reports);
        let mut negligible = vec![false; reports.len()];
        if !policy::RESTART_WINDOWS.contains(&self.windows.len()) {
            self.restarts.forget();
        }
        if setup.adapt == Adapt::Pooled
            && self.windows.len() >= *policy::RESTART_WINDOWS.start()
            && dim > 0
        {
            let regions: Vec<_> = reports
                .iter()
                .map(|report| region(report, window, &self.pools[0].metric))
                .collect();
            negligible = self.restarts.judge(setup, &regions);
            self.left.record(&self.restarts, &regions, &negligible, parameters);
        }
        let members = reports.chunks(pool_size(setup)).zip(negligible.chunks(pool_size(setup)));
        for (pool, (reports, negligible)) in self.pools.iter_mut().zip(members) {
            let healthy = reports.iter().zip(negligible).filter(|(_, negligible)| !**negligible);
            let reports = healthy.map(|(report, _)| report);
            if stage == Stage::Step {
                let accept = mean(reports.map(|report| report.totals.accept / window as f64));
                pool.step_size *= (libm::log(best_acceptance(dim))
                    / libm::log(accept.clamp(1e-9, 0.99)))
                .clamp(0.25, 2.0);
            } else {
                let mut draws = Matrix::zeros(0, dim);
                reports.for_each(|report| {
                    report.draws.centred().rows().for_each(|row| draws.push(row.iter().copied()))
                });
                let effective =
                    policy::EFFICIENCY * (window * pool_size(setup) as u64) as f64 / dim as f64;
                let dense = !settings.slice
                    && dim <= policy::LARGEST_DENSE
                    && (stage == Stage::Scales || effective > dim as f64);
                pool.metric = covariance_metric(draws, &pool.metric, dense);
            }
        }
        self.plan_window(settings, setup);
    }

    /// Scouts go out late, when the chains have been wherever they are going to be.
    fn mission(
        &self,
        settings: &WalkSettings<'_>,
        setup: &Setup,
        reports: &[Report],
    ) -> Option<ScoutPlan> {
        let elapsed = self.progress.elapsed;
        let is_due = self.windows.len() == 1 && elapsed >= needed_length(settings);
        (is_due && setup.adapt == Adapt::Pooled && settings.target.dim() > 0).then(|| {
            let extents: Vec<_> = reports.iter().map(|report| Extent::of(&report.draws)).collect();
            let evaluations = policy::SLICE_EVALUATIONS * settings.target.dim() as f64;
            let as_walk = policy::SCALE_SWEEPS as f64 + elapsed as f64 / evaluations;
            let sweeps = if settings.slice { elapsed as f64 } else { as_walk };
            // A density takes about half the work of its gradient.
            let cost = |gradient: usize| evaluations * (gradient as f64 / 2.0 + policy::OVERHEAD);
            ScoutPlan::new(
                Extent::union(&extents),
                sweeps,
                settings.target.gradient_cost().map(cost),
            )
        })
    }

    pub(super) fn tuning(&self, settings: &WalkSettings<'_>) -> Tuning {
        let mut tuning = Tuning::new(if settings.slice { "gibbs" } else { "mh" });
        if let [pool] = &self.pools[..] {
            tuning = tuning.with("variances", Choice::Numbers(pool.metric.variances()));
        }
        if !settings.slice {
            let step_size = match &self.pools[..] {
                [pool] => Choice::Number(pool.step_size),
                pools => Choice::Numbers(pools.iter().map(|pool| pool.step_size).collect()),
            };
            let metric = Choice::Text(self.pools[0].metric.name().into());
            tuning = tuning.with("step_size", step_size).with("metric", metric);
        }
        tuning.notices.extend(self.restarts.notice(self.first_chain));
        tuning.notices.extend(self.left.notice());
        if settings.target.dim() > 0 {
            tuning.notices.extend(self.progress.shortfall(needed_length(settings)));
        }
        tuning
    }
}

/// Without gradients, the spread of the draws is all that shows of a region's volume.
fn region(report: &Report, window: u64, metric: &Metric) -> Region {
    let log_density = report.totals.log_density / window as f64;
    let (squares, count) = (report.draws.centred().column_squares(), report.draws.height() as f64);
    let state = report.draws.rows().next_back().unwrap_or_default().to_vec();
    let error = window_error(squares.len());
    if squares.contains(&0.0) {
        return Region::frozen(log_density, log_density + metric.log_determinant() + error, state);
    }
    let log_volume: f64 = squares.iter().map(|&sum| libm::log(sum / count) / 2.0).sum();
    Region::new(log_density, log_density + log_volume, error, state)
}
