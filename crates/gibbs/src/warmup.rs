//! The windows of warm-up, at whose ends a NUTS step is tuned, stuck chains are restarted and
//! scouts go out.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::{
    Extent, Find, LeftModes, Parameters, Region, Restarts, ScoutPlan, notices,
};
use serde::{Deserialize, Serialize};

use crate::jumps::Jumps;
use crate::steps::{Findings, Lessons, Meeting};
use crate::{Sweep, scouts};
use mcmc_core::internal::policy::{gibbs as policy, nuts_block::LEAST_FOR_POOLING};

/// The meetings before the last window.
const LAST: u64 = policy::WINDOWS + 1;

/// What one chain brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// Its region, if the window was measured.
    pub(crate) region: Option<Region>,
    /// The mean and the standard deviation of each watched number in that window.
    pub(crate) moments: Vec<[f64; 2]>,
    /// Where it has been, if scouts are about to go out.
    pub(crate) extent: Extent,
    pub(crate) find: Option<Find>,
    pub(crate) nuts: Findings,
}

/// How far warm-up has come, and what it has decided.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(crate) length: u64,
    /// The length of each of the first windows, or 0 if the chains share nothing.
    window: u64,
    /// Whether there is time for restarts and scouts.
    compares: bool,
    /// Unless each chain tunes its own NUTS step.
    pub(crate) lessons: Option<Lessons>,
    meetings: u64,
    first_chain: u64,
    pub(crate) restarts: Restarts,
    /// What scouts do before the last window.
    pub(crate) mission: Option<ScoutPlan>,
    pub(crate) jumps: Jumps,
    left: LeftModes,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, usual_length: u64, sweep: &Sweep, may_whiten: bool) -> Self {
        let length = setup.warmup.unwrap_or(usual_length);
        let pools_from = |least: u64| setup.adapt == Adapt::Pooled && length >= least;
        let compares = pools_from(policy::LEAST_FOR_RESTARTS);
        let nuts = sweep.nuts().filter(|_| pools_from(LEAST_FOR_POOLING));
        let window = if compares || nuts.is_some() { length / (2 * policy::WINDOWS) } else { 0 };
        let chains = (setup.chains.end - setup.chains.start).max(1) as usize;
        Self {
            length,
            window,
            compares,
            lessons: nuts.map(|step| Lessons::new(step, chains, window, may_whiten)),
            meetings: 0,
            first_chain: setup.chains.start,
            restarts: Restarts::default(),
            mission: None,
            jumps: Jumps::None,
            left: LeftModes::default(),
        }
    }

    /// The iterations in which chains measure their regions.
    pub(crate) fn measured(&self) -> std::ops::Range<u64> {
        if self.compares { self.window..policy::WINDOWS * self.window } else { 0..0 }
    }

    /// The iterations that show scouts where the chains are: from the last restart to the last
    /// window.
    pub(crate) fn charted(&self) -> std::ops::Range<u64> {
        if self.compares { policy::WINDOWS * self.window..self.length - self.window } else { 0..0 }
    }

    pub(crate) fn next_window(&self) -> Option<u64> {
        match self.meetings {
            ..policy::WINDOWS => Some(self.window),
            policy::WINDOWS => Some(self.length - (policy::WINDOWS + 1) * self.window),
            LAST if self.window > 0 => Some(self.window),
            _ => None,
        }
    }

    /// `knows_cost` tells whether the sweep's cost says how long it takes.
    pub(crate) fn meet(
        &mut self,
        setup: &Setup,
        reports: &[Report],
        sweep: &Sweep,
        knows_cost: bool,
    ) {
        self.meetings += 1;
        let parameters = |states: &[&[f64]]| Parameters {
            variables: sweep.variables(),
            values: states.iter().map(|state| state.to_vec()).collect(),
        };
        let regions: Vec<Region> = reports.iter().filter_map(|one| one.region.clone()).collect();
        let negligible = self.restarts.judge(setup, &regions);
        self.teach(setup, reports, &negligible, sweep);
        if self.meetings == policy::WINDOWS && setup.superchains.is_none() {
            let healthy = reports.iter().zip(&negligible).filter(|(_, negligible)| !**negligible);
            let healthy: Vec<&Report> = healthy.map(|(report, _)| report).collect();
            self.jumps = Jumps::choose(sweep, &healthy, setup.simd);
        }
        self.left.record(&self.restarts, &regions, &negligible, parameters);
        self.left.receive(reports.iter().filter_map(|one| one.find.as_ref()), |states| {
            // A label that seldom changes would seem infinitely far away.
            let mut reals = parameters(states);
            for integer in sweep.start.integers() {
                reals.values.iter_mut().for_each(|state| state[integer.place] = f64::NAN);
            }
            reals
        });
        self.mission = (self.meetings == LAST && self.compares).then(|| {
            let cost =
                knows_cost.then(|| policy::EVALUATIONS * sweep.cost() as f64 + policy::OVERHEAD);
            let home = Extent::union(reports.iter().map(|one| &one.extent));
            ScoutPlan::new(home, (self.length / scouts::stride(sweep)) as f64, cost)
        });
    }

    /// Tunes the NUTS step, by the chains that are not in a negligible region.
    fn teach(&mut self, setup: &Setup, reports: &[Report], negligible: &[bool], sweep: &Sweep) {
        let (number, next_window) = (self.meetings, self.next_window());
        let (Some(lessons), Some(step)) = (&mut self.lessons, sweep.nuts()) else { return };
        let all: Vec<&Findings> = reports.iter().map(|one| &one.nuts).collect();
        let healthy = (0..all.len()).filter(|&chain| negligible.get(chain) != Some(&true));
        let teachers: Vec<&Findings> = healthy.map(|chain| all[chain]).collect();
        let meeting = Meeting { number, next_window, sweep_cost: sweep.cost(), simd: setup.simd };
        lessons.learn(step, [&all, &teachers], &meeting);
    }

    pub(crate) fn notices(&self, sweep: &Sweep) -> Vec<Notice> {
        let short = notices::short_warmup(self.length, policy::SHORT_WARMUP);
        [
            short,
            self.restarts.notice(self.first_chain),
            self.left.notice(),
            self.jumps.notice(sweep),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}
