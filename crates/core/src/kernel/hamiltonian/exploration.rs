//! When scouts go out, and what comes of their finds.

use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::home::Home;
use super::pool::Pool;
use super::report::Report;
use super::scouts::{Budget, affordable_evaluations};
use super::weighing::Finding;
use crate::algorithm::Notice;
use crate::kernel::warmup::{OtherModes, Parameters, Region};
use crate::lanes::SimdLevel;

/// The chains move to a mode whose log mass surely exceeds that of theirs by this much.
const HEAVIER: f64 = 3.0;
/// Each move starts warm-up afresh, and a posterior may have ever heavier modes.
const MOST_MOVES: u32 = 3;
/// A find gets so many times the iterations of warm-up so far to come home, within these limits.
/// That is several autocorrelation times, and only a real mode uses them up.
const PATIENCE: u64 = 8;
const WEIGHING: [u64; 2] = [300, 1500];
/// A connected region with this share of the mass should be visited by a default run.
const WORTH_A_VISIT: f64 = 0.003;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Exploration {
    /// Where the chains were when scouts last went out.
    home: Option<Home>,
    budget: Budget,
    /// Whether scouts go out before the next window.
    is_searching: bool,
    /// Whether they have, since the chains came to where they are.
    pub has_searched: bool,
    /// The iteration at which the chains came there.
    pub arrival: u64,
    pub notice: Option<Notice>,
    others: OtherModes,
    /// The heaviest region that a scout was slow to come home from.
    connected: Option<Region>,
    moves: u32,
    /// Each chain's leapfrog steps so far.
    steps: f64,
}

impl Exploration {
    /// Takes in the finds of a window. If the chains `may_move` and should, returns where to.
    pub fn receive(
        &mut self,
        reports: &[Report],
        may_move: bool,
        elapsed: u64,
    ) -> Option<Vec<f64>> {
        self.is_searching = false;
        self.steps += mean(reports.iter().map(|report| report.totals.steps));
        let mut heaviest: Option<Region> = None;
        for finding in reports.iter().flat_map(|report| &report.findings) {
            let (record, region) = match finding {
                Finding::Separate(mode) => {
                    self.others.add(mode.clone());
                    (&mut heaviest, &mode.region)
                }
                Finding::Connected(region) => (&mut self.connected, region),
            };
            if record.as_ref().is_none_or(|record| region.least > record.least) {
                *record = Some(region.clone());
            }
        }
        let (home, heaviest) = (self.home.as_ref()?, heaviest?);
        if !(may_move && self.moves < MOST_MOVES && heaviest.least > home.region.most + HEAVIER) {
            return None;
        }
        // What was found so far was judged against a home that is given up.
        (self.home, self.others, self.connected) = Default::default();
        (self.moves, self.has_searched, self.arrival) = (self.moves + 1, false, elapsed);
        Some(heaviest.state)
    }

    /// What scouts need to know, if they go out before the next window.
    pub fn orders(&self) -> Option<(&Home, Budget)> {
        self.home.as_ref().filter(|_| self.is_searching).map(|home| (home, self.budget))
    }

    /// Sends scouts out from `home`.
    pub fn search(&mut self, settings: &Settings<'_>, pool: &Pool, home: Home, elapsed: u64) {
        // Frozen chains mark out no region, and are reported for that.
        self.home = home.region.least.is_finite().then_some(home);
        (self.is_searching, self.has_searched) = (true, true);
        self.budget = Budget {
            evaluations: affordable_evaluations(settings, pool, self.steps),
            iterations: (PATIENCE * elapsed).clamp(WEIGHING[0], WEIGHING[1]),
        };
    }

    /// Ends warm-up with a notice of the modes that have no chain.
    ///
    /// Returns a start for one chain, if there is a region that chains can reach but seldom do. A
    /// short run may miss it unawares, whereas a chain that lingers there makes the run longer.
    pub fn conclude(&mut self, settings: &Settings<'_>, simd: SimdLevel) -> Option<Vec<f64>> {
        let home = self.home.take()?;
        let mut others = std::mem::take(&mut self.others);
        others.forget_reached(|mode| home.holds(&mode.centre, mode.region.log_density));
        let examples: Vec<&[f64]> = home.examples.rows().collect();
        let parameters = |points: &[&[f64]]| Parameters::of(settings.target, points, simd);
        self.notice = others.notice(&home.region, &examples, parameters);
        let least = home.region.most + libm::log(WORTH_A_VISIT);
        self.connected.take().filter(|region| region.least > least).map(|region| region.state)
    }
}
