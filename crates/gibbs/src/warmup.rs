//! The windows of warm-up, at whose ends stuck chains are restarted and scouts go out.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::{
    Extent, Find, LeftModes, Mission, Parameters, Region, Restarts, notices,
};
use serde::{Deserialize, Serialize};

use crate::{Sweep, scouts};

/// Steps that are tuned need at least this many iterations.
const SHORT: u64 = 100;
/// A shorter warm-up tells too little of a region's mass.
const LEAST_FOR_RESTARTS: u64 = 200;
/// The first window is for settling in, and the others end in a comparison. Together they take
/// half of warm-up, which leaves a restarted chain time to part from its twin.
const WINDOWS: u64 = 5;
/// The meetings before the last window.
const LAST: u64 = WINDOWS + 1;
/// A step evaluates its tapes about so many times, and a sweep has this much other work.
const EVALUATIONS: f64 = 6.0;
const OVERHEAD: f64 = 1000.0;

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
    pub(crate) mission: Option<Mission>,
    left: LeftModes,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, usual_length: u64) -> Self {
        let length = setup.warmup.unwrap_or(usual_length);
        let compares = setup.adapt == Adapt::Pooled && length >= LEAST_FOR_RESTARTS;
        Self {
            length,
            window: if compares { length / (2 * WINDOWS) } else { 0 },
            meetings: 0,
            first_chain: setup.chains.start,
            restarts: Restarts::default(),
            mission: None,
            left: LeftModes::default(),
        }
    }

    /// The iterations in which chains measure their regions.
    pub(crate) fn measured(&self) -> std::ops::Range<u64> {
        self.window..WINDOWS * self.window
    }

    /// The iterations that show scouts where the chains are: from the last restart to the last
    /// window.
    pub(crate) fn charted(&self) -> std::ops::Range<u64> {
        if self.window == 0 { 0..0 } else { WINDOWS * self.window..self.length - self.window }
    }

    pub(crate) fn next_window(&self) -> Option<u64> {
        match self.meetings {
            ..WINDOWS => Some(self.window),
            WINDOWS => Some(self.length - (WINDOWS + 1) * self.window),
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
            let cost = knows_cost.then(|| EVALUATIONS * sweep.cost() as f64 + OVERHEAD);
            let home = Extent::union(reports.iter().map(|one| &one.extent));
            Mission::new(home, (self.length / scouts::stride(sweep)) as f64, cost)
        });
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        let short = notices::short_warmup(self.length, SHORT);
        [short, self.restarts.notice(self.first_chain), self.left.notice()]
            .into_iter()
            .flatten()
            .collect()
    }
}
