//! What pooled chains decide for their NUTS step: its coordinates, metric and step size.

use mcmc_core::algorithm::{Choice, Tuning};
use mcmc_core::internal::policy::{cost, nuts_block as policy, whitening::DRAWS};
use mcmc_core::internal::{BlockPool, BlockReport, Whitener, Whitening};
use mcmc_core::lanes::{Lanes, SimdLevel};
use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use super::NutsStep;
use super::hierarchy::Hierarchy;
use super::watch::{Sighting, Watch};
use crate::schedule::{Schedule, Stage};

/// What one chain's NUTS step brings to a meeting.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub(super) block: Option<BlockReport>,
    pub(super) sighting: Option<Sighting>,
}

#[derive(Serialize, Deserialize)]
pub struct Lessons {
    /// For the hierarchy's block if there is a whitening, and otherwise for the plain one.
    pub(super) pool: Option<BlockPool>,
    pub(super) whitening: Option<Whitening>,
    /// The length of the window, if the chains are to watch the hierarchy in it.
    watched: Option<u64>,
    /// What was left to its exact draws.
    declined: Option<String>,
    chains: usize,
    /// Those that have ended since the coordinates were chosen.
    windows: u64,
}

/// What a meeting knows besides the findings.
pub struct Meeting {
    /// With the next window planned.
    pub schedule: Schedule,
    pub sweep_cost: usize,
    pub simd: SimdLevel,
}

impl Lessons {
    /// For so many `chains`, which first meet after `window` sweeps.
    pub fn new(step: &NutsStep, chains: usize, window: u64, may_whiten: bool) -> Self {
        Self {
            pool: step.plain.as_ref().map(|block| BlockPool::new(block.dim, chains, window)),
            whitening: None,
            watched: (may_whiten && step.hierarchy.is_some()).then_some(window),
            declined: None,
            chains,
            windows: 0,
        }
    }

    /// Whether the window that has ended completes what the metric needs.
    pub fn has_settled(&self) -> bool {
        self.pool.is_none() || self.windows + 1 >= policy::WINDOWS_TO_SETTLE
    }

    pub(super) fn watch(&self) -> Option<Watch> {
        Some(Watch::new(self.watched?, DRAWS.div_ceil(self.chains) as u64))
    }

    /// Learns from the chains that are fit to teach, among `all`.
    pub fn learn(
        &mut self,
        step: &NutsStep,
        [all, teachers]: [&[&Findings]; 2],
        meeting: &Meeting,
    ) {
        let Meeting { schedule, simd, .. } = *meeting;
        let (next_window, is_settling) =
            (schedule.next_window(), schedule.stage == Stage::Settling);
        self.windows += 1;
        if let (Some(pool), Some(block)) = (&mut self.pool, step.block(self.whitening.is_some())) {
            let reports: Vec<_> = teachers.iter().filter_map(|one| one.block.as_ref()).collect();
            let transport = self.whitening.as_ref().map_or(0, |whitening| whitening.cost);
            pool.learn(&reports, block.gradient.cost() + transport, next_window, simd);
        }
        let watched = self.watched.take().filter(|_| is_settling);
        let (Some(hierarchy), Some(_)) = (&step.hierarchy, watched) else { return };
        let (all, teachers) = (sightings(all), sightings(teachers));
        if self.whitening.is_none()
            && hierarchy.is_exact
            && !pays(step, hierarchy, &teachers, meeting.sweep_cost)
        {
            self.declined = Some(hierarchy.latent.describe());
        } else if let Some(whitening) = fit(hierarchy, [&all, &teachers], simd) {
            // A refit changes too little to spoil the metric.
            if self.whitening.replace(whitening).is_none() {
                let window = next_window.unwrap_or(0);
                self.pool = Some(BlockPool::new(hierarchy.block.dim, self.chains, window));
                self.windows = 0;
            }
        }
        let last = if schedule.ends_by_evidence {
            policy::LAST_SHORT_MEETINGS
        } else {
            policy::LAST_MEETINGS
        };
        let is_open = schedule.meetings < last[usize::from(self.whitening.is_some())]
            && !self.whitening.as_ref().is_some_and(|whitening| whitening.is_final);
        self.watched = next_window.filter(|_| is_open);
    }

    /// Adds what was found and chosen to a run's record.
    pub fn describe(&self, tuning: Tuning) -> Tuning {
        let line = match (&self.whitening, &self.declined) {
            (Some(whitening), _) => whitening.description.clone(),
            (None, Some(found)) => format!("none, since it did not pay to whiten {found}"),
            (None, None) => "none".into(),
        };
        let tuning = tuning.with("whitening", Choice::Text(line));
        self.pool.iter().fold(tuning, |tuning, pool| pool.describe(tuning))
    }
}

fn sightings<'a>(findings: &[&'a Findings]) -> Vec<&'a Sighting> {
    findings.iter().filter_map(|one| one.sighting.as_ref()).collect()
}

/// Whether some scale mixes so slowly that a sweep is worth its whitened trajectories.
fn pays(step: &NutsStep, hierarchy: &Hierarchy, seen: &[&Sighting], sweep_cost: usize) -> bool {
    let work = |dim: usize, gradient: usize| {
        policy::WHITENED_STEPS * (gradient + cost::LEAPFROG.of(dim) + cost::TREE.of(dim))
    };
    let Hierarchy { block, latent, .. } = hierarchy;
    let common = sweep_cost + cost::DRAW.of(block.dim);
    let without = step.plain.as_ref().map_or(0, |plain| work(plain.dim, plain.gradient.cost()));
    let with = work(block.dim, block.gradient.cost() + latent.cost());
    let ratio = (common + with) as f64 / (common + without) as f64;
    (0..hierarchy.scales.len()).any(|scale| {
        let pooled =
            |of: &dyn Fn([f64; 3]) -> f64| mean(seen.iter().map(|one| of(one.scales[scale])));
        let (centre, jump) = (pooled(&|[mean, ..]| mean), pooled(&|[.., jump]| jump));
        // A short window shows the spread of a slow scale only between the chains.
        let variance = pooled(&|[mean, variance, _]| variance + (mean - centre) * (mean - centre));
        memory(variance, jump) > policy::WHITENED_MEMORY * ratio
    })
}

/// The autocorrelation time of an autoregression with this variance and mean squared jump.
pub fn memory(variance: f64, jump: f64) -> f64 {
    4.0 * variance / jump - 1.0
}

/// The whitening that suits the teachers, unless some chain would be lost in it.
fn fit(
    hierarchy: &Hierarchy,
    [all, teachers]: [&[&Sighting]; 2],
    simd: SimdLevel,
) -> Option<Whitening> {
    let rows = teachers.iter().flat_map(|one| one.points.rows()).map(|row| row.iter().copied());
    let whitening = hierarchy.latent.fit(&Matrix::from_rows(hierarchy.block.inputs, rows), simd)?;
    let mut map = hierarchy.map(&whitening, simd).ok()?;
    let is_sound = |latest: &[f64]| {
        let mut point: Vec<Lanes> = latest.iter().copied().map(Lanes::splat).collect();
        map.whiten(&mut point);
        let (own, log_jacobian) = map.own(&point[..hierarchy.block.dim]);
        own.iter().chain([&log_jacobian]).all(|x| x[0].is_finite())
    };
    all.iter().filter_map(|one| one.points.rows().next_back()).all(is_sound).then_some(whitening)
}
