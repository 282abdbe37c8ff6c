//! The ensemble's warm-up: one window of climbs, then growing windows that refit the proposals.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::policy::{self, windows};
use super::pool::{Pool, Report};
use crate::algorithm::{Adapt, Choice, Setup, Tuning};
use crate::kernel::warmup::{Progress, notices, pool_count, pool_size};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Stage {
    Climb,
    /// Chains report one draw in so many.
    Learn(u64),
    Sample,
}

/// The shared state of an ensemble.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(super) progress: Progress,
    pub(super) stage: Stage,
    pub(super) pools: Vec<Pool>,
    /// The chains whose climbs ended at negligible peaks.
    pub(super) restarted: BTreeSet<usize>,
    /// The windows of learning so far.
    windows: u32,
    first_chain: u64,
    /// With every fold that the target allows.
    chart: Chart,
    /// The length below which a warm-up is too short.
    needed: u64,
}

fn first_window(dim: usize, setup: &Setup) -> u64 {
    let calls = windows::FIRST_CALLS.iter().rev().fold(0.0, |sum, term| sum * dim as f64 + term);
    (calls as u64 / pool_size(setup) as u64).max(windows::SHORTEST)
}

impl Warmup {
    pub(super) fn new(chart: Chart, setup: &Setup) -> Self {
        let dim = chart.0.len();
        let climbs =
            setup.warmup.map_or(u64::MAX, |all| all.div_ceil(3)).min(policy::climb::WINDOW);
        Self {
            progress: Progress { elapsed: 0, window: (climbs > 0).then_some(climbs) },
            stage: if climbs > 0 { Stage::Climb } else { Stage::Sample },
            pools: vec![Pool::new(dim); pool_count(setup)],
            restarted: BTreeSet::new(),
            windows: 0,
            first_chain: setup.chains.start,
            chart,
            needed: setup.warmup.map_or(0, |_| 2 * first_window(dim, setup)),
        }
    }

    pub(super) fn meet(&mut self, setup: &Setup, reports: &[Report]) {
        self.progress.elapsed += self.progress.window.unwrap_or(0);
        let (members, mut is_settled) = (reports.chunks(pool_size(setup)), true);
        if self.stage == Stage::Climb {
            self.pools
                .iter_mut()
                .zip(members)
                .for_each(|(pool, own)| pool.start_from_peaks(own, &self.chart));
            let is_lost = |&chain: &usize| {
                let peaks = &self.pools[chain / pool_size(setup)].peaks;
                reports[chain].peak.as_ref().is_some_and(|peak| peaks.outweigh(peak))
            };
            self.restarted = (0..reports.len()).filter(is_lost).collect();
        } else {
            self.pools
                .iter_mut()
                .zip(members)
                .for_each(|(pool, own)| is_settled &= pool.learn(own));
            self.windows += 1;
        }
        self.progress.window = self.next_window(setup, is_settled);
        if self.progress.window.is_none() && self.windows > 0 {
            self.pools.iter_mut().for_each(|pool| pool.propose_from_fit(policy::outposts::KEPT));
        }
        let kept = (windows::KEPT / pool_size(setup)).max(1) as u64;
        let learning = |window: u64| Stage::Learn(window.div_ceil(kept));
        self.stage = self.progress.window.map_or(Stage::Sample, learning);
    }

    fn next_window(&self, setup: &Setup, is_settled: bool) -> Option<u64> {
        let growth = libm::pow(windows::GROWTH, self.windows.into());
        let usual = (first_window(self.chart.0.len(), setup) as f64 * growth) as u64;
        let [fewest, most] = windows::COUNT;
        match (setup.warmup.map(|all| all - self.progress.elapsed), setup.adapt) {
            (Some(left), _) => (left > 0).then_some(if left / 2 < usual { left } else { usual }),
            (None, Adapt::Independent) => (self.windows < windows::INDEPENDENT).then_some(usual),
            _ => (self.windows < if is_settled { fewest } else { most }).then_some(usual),
        }
    }

    pub(super) fn tuning(&self) -> Tuning {
        let each = |value: fn(&Pool) -> f64| match &self.pools[..] {
            [pool] => Choice::Number(value(pool)),
            pools => Choice::Numbers(pools.iter().map(value).collect()),
        };
        let mut tuning = Tuning::new("ensemble")
            .with("peaks", each(|pool| pool.peaks.len() as f64))
            .with("components", each(|pool| pool.proposals.mixture.components.len() as f64))
            .with("independent_share", each(|pool| pool.proposals.independent));
        let restarted = self.restarted.iter().map(|&chain| self.first_chain + chain as u64);
        let modes = self.pools.iter().filter_map(|pool| pool.peaks.notice(&pool.fitted));
        tuning.notices.extend(notices::restarted_chains(restarted));
        tuning.notices.extend(modes.min_by_key(|notice| notice.is_note));
        tuning.notices.extend(self.progress.shortfall(self.needed));
        tuning
    }
}
