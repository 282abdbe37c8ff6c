//! Warm-up in rounds, after each of which the ladder is spaced anew.

use mcmc_numerics::linear::{mean, median};
use serde::{Deserialize, Serialize};

use super::census::Visit;
use super::ladder::Ladder;
use super::modes::Modes;
use super::reference::Reference;
use super::rung::{MoveReport, RungTuning};
use super::{Tempering, policy};
use crate::algorithm::{Choice, Evaluations, Notice, Setup, Tally, Tuning};
use crate::kernel::block::BlockPool;
use crate::kernel::warmup::{Progress, pool_size};

/// What the chains have learnt together. Lists have an entry for each rung above the reference,
/// which also stands for the pair that it forms with the rung beneath.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(super) progress: Progress,
    round: usize,
    chains: u64,
    pub(super) reference: Reference,
    pub(super) ladder: Ladder,
    pub(super) tunings: Vec<RungTuning>,
    /// The rung of the last round whose replica each rung takes over.
    pub(super) parents: Vec<usize>,
    /// A typical log ratio of the target to the reference, which keeps the weights in range.
    pub(super) centres: Vec<f64>,
    /// How often swaps were rejected in the last round.
    rejections: Vec<f64>,
    /// The round trips of all chains in one of its scans.
    trip_rate: f64,
    pub(super) modes: Modes,
}

/// What one chain saw in a round.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) rungs: Vec<RungReport>,
    pub(super) round_trips: f64,
    /// The replica on the target's rung.
    pub(super) position: Vec<f64>,
    /// Some of its earlier places.
    pub(super) visits: Vec<Visit>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RungReport {
    pub moves: MoveReport,
    pub rejection: Tally,
    pub log_ratio: f64,
}

/// The length of a round, if one begins after `elapsed` scans.
fn round_length(round: usize, elapsed: u64, setup: &Setup) -> Option<u64> {
    let Some(total) = setup.warmup else { return policy::ROUNDS.get(round).copied() };
    let left = total - elapsed;
    // The last round is never the shorter, since the step sizes of the run come from it.
    let planned = policy::ROUNDS.get(round).filter(|&&length| 2 * length <= left);
    (left > 0).then(|| planned.map_or(left, |&length| length))
}

impl Warmup {
    pub(super) fn new(kernel: &Tempering<'_>, setup: &Setup) -> Self {
        let (ladder, dim) = (Ladder::first(), kernel.target.dim());
        let (rungs, window) = (ladder.0.len() - 1, round_length(0, 0, setup));
        let tuning = if kernel.uses_gradient() {
            RungTuning::Nuts(BlockPool::new(dim, pool_size(setup), window.unwrap_or(0)))
        } else {
            RungTuning::Slice { widths: vec![policy::BROAD_SCALE; dim], is_tuned: false }
        };
        Self {
            progress: Progress { elapsed: 0, window },
            round: 0,
            chains: pool_size(setup).min(policy::CENSUS) as u64,
            reference: Reference::new(kernel.target, setup.seed),
            ladder,
            tunings: vec![tuning; rungs],
            parents: vec![0; rungs],
            centres: vec![0.0; rungs],
            rejections: Vec::new(),
            trip_rate: 0.0,
            modes: Modes::default(),
        }
    }

    pub(super) fn meet(&mut self, kernel: &Tempering<'_>, setup: &Setup, reports: &[Report]) {
        let (scans, rungs) = (self.progress.window.unwrap_or(0), self.tunings.len());
        let on = |rung: usize| reports.iter().map(move |report| &report.rungs[rung]);
        let rejection = |rung| {
            let offers: u64 = on(rung).map(|one| one.rejection.count).sum();
            on(rung).map(|one| one.rejection.sum).sum::<f64>() / offers.max(1) as f64
        };
        self.rejections = (0..rungs).map(rejection).collect();
        (self.round, self.progress.elapsed) = (self.round + 1, self.progress.elapsed + scans);

        let mut next = round_length(self.round, self.progress.elapsed, setup);
        let points = Vec::from_iter(reports.iter().map(|report| &report.position[..]));
        let has_widened = next.is_some() && self.reference.widen(&points);
        let is_good = !has_widened && Ladder::is_good(&self.rejections);
        let trips = mean(reports.iter().map(|report| report.round_trips));
        self.trip_rate = trips * reports.len() as f64 / scans as f64;
        if setup.warmup.is_none()
            && is_good
            && scans >= policy::SHORTEST_LAST_ROUND
            && trips >= policy::TRIPS_PER_RUNG * rungs as f64
        {
            next = None;
        }
        self.progress.window = next;

        self.modes.evaluations = Evaluations::default();
        if next.is_none() {
            let visits = Vec::from_iter(reports.iter().flat_map(|report| &report.visits));
            let some = visits.iter().copied().step_by((visits.len() / policy::CENSUS).max(1));
            self.modes.conclude(kernel.target, setup, some.collect());
        } else if self.round == 1 && kernel.uses_gradient() {
            self.modes.scout(kernel, setup);
        }

        let cost = kernel.target.gradient_cost().unwrap_or(0);
        for (rung, tuning) in self.tunings.iter_mut().enumerate() {
            let moves = Vec::from_iter(on(rung).map(|one| &one.moves));
            tuning.learn(&moves, (scans, next), cost, setup.simd);
        }
        self.parents = (0..rungs).collect();
        if next.is_some() {
            (self.ladder, self.parents) = self.ladder.refitted(&self.rejections);
            self.tunings = self.parents.iter().map(|&rung| self.tunings[rung].clone()).collect();
        }
        let centre = |&rung: &usize| median(on(rung).map(|one| one.log_ratio)) / scans as f64;
        self.centres = self.parents.iter().map(centre).collect();
    }

    pub(super) fn tuning(&self) -> Tuning {
        let explorer = if let RungTuning::Nuts(_) = self.tunings[0] { "nuts" } else { "slice" };
        let mut tuning = Tuning::new("tempering")
            .with("explorer", Choice::Text(explorer.into()))
            .with("reference", Choice::Text(self.reference.name().into()))
            .with("ladder", Choice::Numbers(self.ladder.0.clone()));
        tuning.notices.extend(self.progress.shortfall(policy::SHORTEST_WARMUP));
        if self.progress.window.is_none() {
            tuning.notices.extend(self.bottleneck());
            let wait = policy::AWAITED_ROUND_TRIPS / self.trip_rate;
            tuning.fewest_iterations = (wait as u64).min(policy::LONGEST_WAIT);
            tuning = tuning.with("swap_rejections", Choice::Numbers(self.rejections.clone()));
        }
        self.modes.describe(tuning)
    }

    /// How many scans of the present round lie between two of a chain's visits, if it reports any.
    pub(super) fn visit_every(&self) -> Option<u64> {
        Some((self.progress.window? * self.chains / policy::CENSUS as u64).max(1))
    }

    fn bottleneck(&self) -> Option<Notice> {
        let rates = self.rejections.iter().enumerate();
        let (pair, rate) = rates.max_by(|a, b| a.1.total_cmp(b.1))?;
        let message = format!(
            "{:.0}% of the swaps between the powers {:.1e} and {:.1e} were rejected at the end of \
             warm-up, so few replicas cross the ladder; give every parameter a proper prior of a \
             plausible width",
            100.0 * rate,
            self.ladder.0[pair],
            self.ladder.0[pair + 1],
        );
        (*rate > policy::BOTTLENECK).then(|| Notice::new("ladder_bottleneck", message))
    }
}
