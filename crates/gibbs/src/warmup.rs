//! The windows of warm-up, at whose ends a NUTS step is tuned, stuck chains are restarted and
//! scouts go out.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::{
    Extent, Find, LeftModes, Parameters, Region, Restarts, ScoutPlan, notices,
};
use serde::{Deserialize, Serialize};

use crate::agreement::Agreement;
use crate::jumps::Jumps;
use crate::schedule::{Schedule, Stage};
use crate::steps::{Findings, Lessons, Meeting};
use crate::{Method, Sweep, Update, scouts};
use mcmc_core::internal::policy::{gibbs as policy, nuts_block::LEAST_FOR_POOLING};

/// What one chain brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// Its region, if the window was measured.
    pub(crate) region: Option<Region>,
    /// The mean and the standard deviation there of the log density, then of each watched number.
    pub(crate) moments: Vec<[f64; 2]>,
    /// Where it has been, if scouts are about to go out.
    pub(crate) extent: Extent,
    pub(crate) find: Option<Find>,
    pub(crate) nuts: Findings,
}

/// How far warm-up has come, and what it has decided.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(crate) schedule: Schedule,
    agreement: Agreement,
    /// Whether there is time for restarts and scouts.
    compares: bool,
    /// Unless each chain tunes its own NUTS step.
    pub(crate) lessons: Option<Lessons>,
    first_chain: u64,
    pub(crate) restarts: Restarts,
    /// What scouts do before the last window.
    pub(crate) mission: Option<ScoutPlan>,
    pub(crate) jumps: Jumps,
    left: LeftModes,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, sweep: &Sweep, may_whiten: bool) -> Self {
        let walks = sweep.method == Method::Metropolis;
        let is_slow = walks || sweep.uses(Update::Nuts);
        let length = setup.warmup.unwrap_or(policy::LENGTHS[usize::from(is_slow)]);
        let pools_from = |least: u64| setup.adapt == Adapt::Pooled && length >= least;
        let compares = pools_from(policy::LEAST_FOR_RESTARTS);
        let nuts = sweep.nuts().filter(|_| pools_from(LEAST_FOR_POOLING));
        let chains = (setup.chains.end - setup.chains.start).max(1) as usize;
        // Superchains are made for very short runs, which lean on warm-up alone.
        let is_free = setup.warmup.is_none() && setup.superchains.is_none() && !walks;
        let schedule = if is_free && compares && chains >= policy::FEWEST_CHAINS {
            Schedule::by_evidence(length, policy::FIRST_WINDOWS[usize::from(!sweep.is_exact())])
        } else {
            Schedule::fixed(length, compares || nuts.is_some())
        };
        Self {
            schedule,
            agreement: Agreement::default(),
            compares,
            lessons: nuts.map(|step| Lessons::new(step, chains, schedule.window, may_whiten)),
            first_chain: setup.chains.start,
            restarts: Restarts::default(),
            mission: None,
            jumps: Jumps::None,
            left: LeftModes::default(),
        }
    }

    /// Whether chains measure their regions in the next window.
    pub(crate) fn measures(&self) -> bool {
        self.compares && self.schedule.stage == Stage::Settling && self.schedule.meetings > 0
    }

    /// Whether that window shows scouts where the chains are.
    pub(crate) fn charts(&self) -> bool {
        self.compares && self.schedule.stage == Stage::Charting
    }

    /// `knows_cost` tells whether the sweep's cost says how long it takes.
    pub(crate) fn meet(
        &mut self,
        setup: &Setup,
        reports: &[Report],
        sweep: &Sweep,
        knows_cost: bool,
    ) {
        self.schedule.count();
        let parameters = |states: &[&[f64]]| Parameters {
            variables: sweep.variables(),
            values: states.iter().map(|state| state.to_vec()).collect(),
        };
        let regions: Vec<Region> = reports.iter().filter_map(|one| one.region.clone()).collect();
        let negligible = self.restarts.judge(setup, &regions);
        if !self.schedule.may_restart() {
            self.restarts.forget();
        }
        let has_settled = self.has_settled(reports, sweep) && !negligible.contains(&true);
        self.schedule.advance(has_settled);
        self.teach(setup, reports, &negligible, sweep);
        if self.schedule.stage == Stage::Charting && setup.superchains.is_none() {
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
        self.mission = (self.schedule.stage == Stage::Closing && self.compares).then(|| {
            let cost =
                knows_cost.then(|| policy::EVALUATIONS * sweep.cost() as f64 + policy::OVERHEAD);
            let home = Extent::union(reports.iter().map(|one| &one.extent));
            ScoutPlan::new(home, (self.schedule.length / scouts::stride(sweep)) as f64, cost)
        });
    }

    /// Whether more windows would change little.
    fn has_settled(&mut self, reports: &[Report], sweep: &Sweep) -> bool {
        let Schedule { window, elapsed, meetings, .. } = self.schedule;
        let moments: Vec<_> = reports.iter().map(|one| &one.moments[..]).collect();
        let before =
            std::mem::replace(&mut self.agreement, Agreement::new(&moments, &sweep.watched));
        meetings > 2
            && self.agreement.has_stayed(&before, reports.len())
            && elapsed as f64 >= policy::MEMORIES * self.agreement.memory(window)
            && self.lessons.as_ref().is_none_or(Lessons::has_settled)
    }

    /// Tunes the NUTS step, by the chains that are not in a negligible region.
    fn teach(&mut self, setup: &Setup, reports: &[Report], negligible: &[bool], sweep: &Sweep) {
        let (Some(lessons), Some(step)) = (&mut self.lessons, sweep.nuts()) else { return };
        let all: Vec<&Findings> = reports.iter().map(|one| &one.nuts).collect();
        let healthy = (0..all.len()).filter(|&chain| negligible.get(chain) != Some(&true));
        let teachers: Vec<&Findings> = healthy.map(|chain| all[chain]).collect();
        let meeting =
            Meeting { schedule: self.schedule, sweep_cost: sweep.cost(), simd: setup.simd };
        lessons.learn(step, [&all, &teachers], &meeting);
    }

    pub(crate) fn notices(&self, sweep: &Sweep) -> Vec<Notice> {
        let short = notices::short_warmup(self.schedule.length, policy::SHORT_WARMUP)
            .filter(|_| !self.schedule.ends_by_evidence);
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
