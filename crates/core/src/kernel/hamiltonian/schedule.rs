//! The stages of warm-up, and when each has done its job.

use mcmc_numerics::linear::median;
use serde::{Deserialize, Serialize};

use super::frame::{Evidence, Frame};
use super::integration::Integration;
use super::notes::kept_draws;
use super::pool::Pool;
use super::redraw::Redraws;
use super::report::Report;
use super::scouts::{Exploration, Home, LastMeeting};
use super::settings::{Ending, HamiltonianSettings};
use crate::algorithm::{Adapt, Choice, Setup, Tuning};
use crate::kernel::warmup::policy::cost;
use crate::kernel::warmup::policy::trajectory::JITTER;
use crate::kernel::warmup::policy::windows as policy;
use crate::kernel::warmup::{Progress, Restarts, pool_count, pool_size, window_error};
use crate::work::share;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    /// Chains climb as they start, and again after each of the first whitenings, of which there have
    /// been so many. The window itself is empty.
    Climb(u32),
    /// NUTS, with the number of such windows so far.
    Metric(u32),
    Survey,
    /// The final kernel, with the number of such windows so far.
    Step(u32),
    Done,
}

/// What every group does until the next meeting.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct WindowPlan {
    /// The iterations to take notes on.
    pub window: u64,
    /// How many of its last draws each chain reports.
    pub kept: u64,
    pub max_depth: u32,
    /// Whether a chain corrects a step size that does not suit where it is.
    pub own_steps: bool,
    pub jitter: f64,
}

/// The shared state of a gradient-based sampler.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(super) progress: Progress,
    pub(super) plan: WindowPlan,
    pub(super) pools: Vec<Pool>,
    pub(super) restarts: Restarts,
    pub(super) exploration: Exploration,
    pub(super) frame: Frame,
    pub(super) redraws: Redraws,
    stage: Stage,
    /// The length of warm-up, unless it follows the evidence.
    budget: Option<u64>,
    /// The length of the shortest window.
    unit: u64,
    /// The length of a window that measures the final kernel.
    evidence_window: u64,
    first_chain: u64,
}

impl Warmup {
    pub(super) fn new(settings: &HamiltonianSettings<'_>, setup: &Setup) -> Self {
        let budget = setup
            .warmup
            .or((setup.adapt == Adapt::Independent).then_some(policy::INDEPENDENT_WARMUP));
        let unit = policy::WINDOW_DRAWS
            .div_ceil(pool_size(setup) as u64)
            .clamp(policy::SHORTEST[0], policy::SHORTEST[1]);
        let mut warmup = Self {
            progress: Progress::default(),
            plan: WindowPlan::default(),
            pools: vec![Pool::new(settings); pool_count(setup)],
            restarts: Restarts::default(),
            exploration: Exploration::default(),
            frame: Frame::default(),
            redraws: Redraws::default(),
            stage: Stage::Climb(0),
            budget,
            unit: budget.map_or(unit, |budget| unit.min(budget / 6).max(1)),
            evidence_window: unit,
            first_chain: setup.chains.start,
        };
        warmup.enter(
            if budget == Some(0) { Stage::Done } else { Stage::Climb(0) },
            settings,
            setup,
        );
        warmup
    }

    pub(super) fn climbs(&self) -> bool {
        self.stage == Stage::Climb(0)
    }

    /// The latent coordinates, if the chains are to climb in all the others.
    pub(super) fn held_in_climb(&self) -> Option<&[usize]> {
        self.frame.latent().filter(|_| matches!(self.stage, Stage::Climb(1..)))
    }

    pub(super) fn meet(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        setup: &Setup,
        reports: &[Report],
    ) {
        self.progress.elapsed += self.progress.window.unwrap_or(0);
        let may_move = setup.superchains.is_none() && self.left_for_metric() != Some(0);
        let next = match self.exploration.receive(reports, may_move, self.progress.elapsed) {
            Some(heavier_mode) => {
                self.restarts.move_all(reports.len(), &heavier_mode);
                self.pools[0].return_to_trees();
                self.frame.reopen();
                self.redraws = Redraws::default();
                Stage::Metric(0)
            }
            None => self.learn(settings, setup, reports),
        };
        if next == Stage::Done {
            let (frame, pool) = (&self.frame, &self.pools[0]);
            let meeting = LastMeeting { settings, setup, frame, pool, reports };
            for (chain, start) in self.exploration.conclude(&meeting) {
                self.restarts.place(chain, start);
            }
            if let Some(heaviest) = self.exploration.atlas.charts().first() {
                let pool = &mut self.pools[0];
                pool.start_over(settings, heaviest.metric.clone());
                pool.step_size = heaviest.step_size;
            }
        }
        self.enter(next, settings, setup);
    }

    /// Learns from a window, and returns the next stage.
    fn learn(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        setup: &Setup,
        reports: &[Report],
    ) -> Stage {
        let (stage, elapsed) = (self.stage, self.progress.elapsed - self.exploration.arrival);
        let dim = settings.target.dim();
        let compares = matches!(stage, Stage::Metric(_)) && setup.adapt == Adapt::Pooled && dim > 0;
        let used_metric = compares.then(|| self.pools[0].metric.clone());
        let mut negligible = vec![false; reports.len()];
        if let Some(metric) = &used_metric {
            let region = |report: &Report| report.region(metric).widened(window_error(dim));
            let regions = share(reports, cost::REGION.of(dim), region);
            negligible = self.restarts.judge(setup, &regions);
        } else {
            self.restarts.forget();
        }
        let laggards = negligible.iter().filter(|&&negligible| negligible).count();
        let mut settled = laggards == 0;
        // If most chains lag they are probably on their way, and a few could not teach the metric.
        let teaches = |chain: &usize| !negligible[*chain] || 2 * laggards > reports.len();
        let size = pool_size(setup);
        for (number, pool) in self.pools.iter_mut().enumerate().filter(|_| dim > 0) {
            let members = (number * size..(number + 1) * size).filter(teaches);
            let reports: Vec<&Report> = members.map(|chain| &reports[chain]).collect();
            match stage {
                Stage::Climb(_) => pool.take_guesses(settings, &reports),
                Stage::Metric(_) => {
                    settled &= pool.learn_metric(settings, &reports, elapsed, setup.simd)
                }
                Stage::Survey => {
                    pool.end_survey(settings, &reports, settings.ending == Ending::Either)
                }
                Stage::Step(_) => settled &= pool.learn_step(settings, &reports),
                Stage::Done => {}
            }
        }
        let teachers = (0..reports.len()).filter(teaches).map(|chain| &reports[chain]);
        let (teachers, simd) = (&teachers.collect::<Vec<_>>(), setup.simd);
        if let Some(windows) = self.windows_before_review(settings, setup) {
            let evidence = Evidence { all: reports, teachers, windows, is_settled: settled, simd };
            let version = self.frame.version;
            self.frame.review(settings, &mut self.pools[0], &evidence);
            settled &= self.frame.version == version;
            // Each climb and fit is a damped step of Newton's method towards the bulk.
            if let Stage::Climb(done) = stage
                && self.frame.version != version
                && done < policy::MOST_CLIMBS
                && (done == 0 || median(reports.iter().map(|one| one.rise)) > window_error(dim))
            {
                return Stage::Climb(done + 1);
            }
        }
        self.evidence_window = (self.unit as f64 * self.pools[0].thoroughness()) as u64;
        let next = self.next_stage(settings, setup, settled);
        if used_metric.is_some() && !matches!(next, Stage::Metric(_)) {
            self.redraws = Redraws::choose(teachers, self.frame.latent());
            self.pools[0].hasten(settings, teachers);
        }
        self.exploration.has_searched &= self.restarts.leaving().next().is_none();
        if let Some(metric) = used_metric.filter(|_| self.should_search(next, settled)) {
            let healthy = reports.iter().zip(&negligible).filter(|(_, negligible)| !**negligible);
            let home = Home::new(&healthy.map(|(report, _)| report).collect::<Vec<_>>(), &metric);
            self.exploration.search(settings, &self.pools[0], home, elapsed);
        }
        next
    }

    /// The windows of NUTS so far, if the coordinates may still change. They may not once scouts
    /// have gone out, whose finds are in them, nor without two more windows to learn a metric in.
    fn windows_before_review(
        &self,
        settings: &HamiltonianSettings<'_>,
        setup: &Setup,
    ) -> Option<u32> {
        let windows = match self.stage {
            Stage::Climb(_) => 0,
            Stage::Metric(done) => done.saturating_add(1),
            _ => return None,
        };
        let has_time = match self.left_for_metric() {
            Some(left) => left >= 2 * self.unit.max(self.plan.window),
            None => windows + 2 <= policy::MOST_METRIC_WINDOWS,
        };
        let is_open = setup.adapt == Adapt::Pooled && self.exploration.is_blank();
        (has_time && is_open && settings.may_whiten()).then_some(windows)
    }

    /// Scouts go once the chains have settled, since they need a home to come back to. A budget
    /// sends them while it has time left to act on their finds.
    fn should_search(&self, next: Stage, settled: bool) -> bool {
        let is_halfway = self.budget.is_some_and(|budget| 2 * self.progress.elapsed >= budget);
        let is_time = !matches!(next, Stage::Metric(_)) || (settled && is_halfway);
        is_time
            && !self.exploration.has_searched
            && self.budget.is_none_or(|n| n >= policy::SHORT_WARMUP)
    }

    /// Under a budget, the length of each window after those for the metric.
    fn closing_window(&self) -> u64 {
        self.budget
            .map_or(self.evidence_window, |budget| (budget / policy::CLOSING_PARTS).max(self.unit))
    }

    /// The iterations that a budget has left for the metric.
    fn left_for_metric(&self) -> Option<u64> {
        let closing = |budget: u64| {
            (u64::from(policy::MOST_STEP_WINDOWS) * self.closing_window()).min(budget / 2)
        };
        self.budget.map(|budget| (budget - closing(budget)).saturating_sub(self.progress.elapsed))
    }

    fn next_stage(
        &self,
        settings: &HamiltonianSettings<'_>,
        setup: &Setup,
        settled: bool,
    ) -> Stage {
        let is_over = |done: u32, most: u32| self.budget.is_none() && (settled || done + 1 >= most);
        let surveys = match settings.ending {
            Ending::NoUTurn => false,
            Ending::Fixed => true,
            Ending::Either => {
                let evidence = self.closing_window() * pool_size(setup) as u64;
                setup.adapt == Adapt::Pooled && evidence >= policy::WINDOW_DRAWS
            }
        };
        match self.stage {
            _ if self.budget == Some(self.progress.elapsed) => Stage::Done,
            Stage::Climb(_) => Stage::Metric(0),
            Stage::Metric(done)
                if self.left_for_metric() == Some(0)
                    || is_over(done, policy::MOST_METRIC_WINDOWS) =>
            {
                if surveys && settings.target.dim() > 0 { Stage::Survey } else { Stage::Step(0) }
            }
            Stage::Metric(done) => Stage::Metric(done.saturating_add(1)),
            Stage::Survey => Stage::Step(0),
            Stage::Step(done) if !is_over(done, policy::MOST_STEP_WINDOWS) => Stage::Step(done + 1),
            Stage::Step(_) | Stage::Done => Stage::Done,
        }
    }

    fn enter(&mut self, stage: Stage, settings: &HamiltonianSettings<'_>, setup: &Setup) {
        let tuned = settings.step_size.is_none();
        let jitter = if tuned { JITTER } else { 0.0 };
        let mut plan =
            WindowPlan { max_depth: settings.limits.max_depth, jitter, ..WindowPlan::default() };
        match stage {
            Stage::Climb(_) => {}
            Stage::Metric(done) => {
                let planned = (self.unit as f64
                    * libm::pow(policy::GROWTH, f64::from(done) - 1.0).max(1.0))
                    as u64;
                // Under `independent`, no chain's windows may depend on another's.
                let dense =
                    self.pools[0].trees.dense_window.filter(|_| setup.adapt == Adapt::Pooled);
                let planned = planned.max(dense.unwrap_or(0));
                // A remainder too short to learn from joins the last window.
                let last = self.left_for_metric().filter(|left| left / 2 < planned);
                plan.window = last.unwrap_or(planned);
                plan.kept = (kept_draws(settings.target.dim()) / pool_size(setup)).max(4) as u64;
                // Deep trees under a poor metric teach little more than shallow ones.
                plan.max_depth = plan.max_depth.min(done.saturating_add(policy::FIRST_DEPTH));
                plan.own_steps = tuned;
            }
            Stage::Survey => {
                self.pools.iter_mut().for_each(|pool| pool.begin_survey(settings));
                plan.window = self.closing_window().min(policy::LONGEST_SURVEY * self.unit);
                plan.jitter = 0.0;
            }
            Stage::Step(_) => plan.window = self.closing_window(),
            Stage::Done => {
                let untuned = |pool: &&mut Pool| matches!(pool.integration, Integration::Trees);
                for pool in self
                    .pools
                    .iter_mut()
                    .filter(untuned)
                    .filter(|_| settings.ending == Ending::Fixed)
                {
                    pool.fix_trajectory(settings, 2.0, true, pool.step_size);
                }
            }
        }
        if let Some(budget) = self.budget {
            let left = budget - self.progress.elapsed;
            let is_last = matches!(stage, Stage::Step(_)) && left / 2 < plan.window;
            plan.window = if is_last { left } else { plan.window.min(left) };
        }
        self.progress.window = (stage != Stage::Done).then_some(plan.window);
        (self.stage, self.plan) = (stage, plan);
    }

    pub(super) fn tuning(&self, settings: &HamiltonianSettings<'_>) -> Tuning {
        let each = |value: &dyn Fn(&Pool) -> f64| match &self.pools[..] {
            [pool] => Choice::Number(value(pool)),
            pools => Choice::Numbers(pools.iter().map(value).collect()),
        };
        let richest = self.pools.iter().map(|pool| &pool.metric).max_by_key(|metric| metric.rank());
        let is_nuts = matches!(self.pools[0].integration, Integration::Trees)
            && settings.ending != Ending::Fixed;
        let mut tuning = Tuning::new(if is_nuts { "nuts" } else { "hmc" })
            .with("step_size", each(&|pool| pool.step_size))
            .with("target_accept", each(&|pool| pool.target_accept))
            .with("max_depth", Choice::Number(settings.limits.max_depth.into()))
            .with("metric", Choice::Text(richest.map_or("unit", |metric| metric.name()).into()))
            .with("metric_rank", each(&|pool| pool.metric.rank() as f64));
        if settings.target.whitener().is_some() {
            tuning = tuning.with("whitening", Choice::Text(self.frame.describe()));
        }
        if let Some(size) = settings.step_size {
            tuning = tuning.with("given_step_size", Choice::Number(size));
        }
        if !is_nuts {
            let duration = |pool: &Pool| match pool.integration {
                Integration::Fixed { duration, .. } => duration,
                _ => 0.0,
            };
            tuning = tuning.with("trajectory_length", each(&duration));
        }
        if let [pool] = &self.pools[..] {
            tuning =
                tuning.with("inverse_metric_diagonal", Choice::Numbers(pool.metric.variances()));
        }
        let shares = self.exploration.atlas.shares();
        if shares.len() > 1 {
            tuning = tuning.with("mode_shares", Choice::Numbers(shares.to_vec()));
        }
        if is_nuts && self.pools.len() == 1 {
            tuning.memory = Some(self.pools[0].trees.mixing.memory().min(policy::LONGEST_MEMORY));
        }
        tuning.notices.extend(self.restarts.notice(self.first_chain));
        tuning.notices.extend(self.exploration.notices.clone());
        if self.budget.is_some() && settings.target.dim() > 0 {
            tuning.notices.extend(self.progress.shortfall(policy::SHORT_WARMUP));
        }
        tuning
    }
}
