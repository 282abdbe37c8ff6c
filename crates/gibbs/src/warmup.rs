//! The windows of warm-up, at whose ends stuck chains are restarted and scouts go out.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::{
    Extent, Find, LeftModes, Parameters, Region, Restarts, ScoutPlan, notices,
};
use serde::{Deserialize, Serialize};

use crate::{Sweep, scouts};
use mcmc_core::internal::policy::gibbs as policy;

/// The meetings before the last window.
const LAST: u64 = policy::WINDOWS + 1;

/// What one chain brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// Its region, if the window was measured.
    pub(crate) region: Option<Region>,
    /// Where it has been, if scouts are about to go out.
    pub(crate) extent: Extent,
    pub(crate) find: Option<Find>,
}

/// How far warm-up has come, and what it has decided.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(crate) length: u64,
    /// The length of each of the first windows, or 0 if chains are not compared.
    window: u64,
    meetings: u64,
    first_chain: u64,
    pub(crate) restarts: Restarts,
    /// What scouts do before the last window.
    pub(crate) mission: Option<ScoutPlan>,
    left: LeftModes,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, usual_length: u64) -> Self {
        let length = setup.warmup.unwrap_or(usual_length);
        let compares = setup.adapt == Adapt::Pooled && length >= policy::LEAST_FOR_RESTARTS;
        Self {
            length,
            window: if compares { length / (2 * policy::WINDOWS) } else { 0 },
            meetings: 0,
            first_chain: setup.chains.start,
            restarts: Restarts::default(),
            mission: None,
            left: LeftModes::default(),
        }
    }

    /// The iterations in which chains measure their regions.
    pub(crate) fn measured(&self) -> std::ops::Range<u64> {
        self.window..policy::WINDOWS * self.window
    }

    /// The iterations that show scouts where the chains are: from the last restart to the last
    /// window.
    pub(crate) fn charted(&self) -> std::ops::Range<u64> {
        if self.window == 0 {
            0..0
        } else {
            policy::WINDOWS * self.window..self.length - self.window
        }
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
        self.left.record(&self.restarts, &regions, &negligible, parameters);
        self.left.receive(reports.iter().filter_map(|one| one.find.as_ref()), |states| {
            // A label that seldom changes would seem infinitely far away.
            let mut reals = parameters(states);
            for integer in sweep.start.integers() {
                reals.values.iter_mut().for_each(|state| state[integer.place] = f64::NAN);
            }
            reals
        });
        self.mission = (self.meetings == LAST && self.window > 0).then(|| {
            let cost =
                knows_cost.then(|| policy::EVALUATIONS * sweep.cost() as f64 + policy::OVERHEAD);
            let home = Extent::union(reports.iter().map(|one| &one.extent));
            ScoutPlan::new(home, (self.length / scouts::stride(sweep)) as f64, cost)
        });
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        let short = notices::short_warmup(self.length, policy::SHORT_WARMUP);
        [short, self.restarts.notice(self.first_chain), self.left.notice()]
            .into_iter()
            .flatten()
            .collect()
    }
}
