//! When scouts go out, and what comes of their finds.

use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use super::group::Budget;
use super::home::Home;
use crate::algorithm::Notice;
use crate::kernel::hamiltonian::frame::Frame;
use crate::kernel::hamiltonian::pool::Pool;
use crate::kernel::hamiltonian::report::{Finding, Report};
use crate::kernel::hamiltonian::settings::HamiltonianSettings;
use crate::kernel::warmup::policy::{cost, scouts as policy};
use crate::kernel::warmup::{OtherModes, Parameters, Region};
use crate::lanes::SimdLevel;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::kernel::hamiltonian) struct Exploration {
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
        if !(may_move
            && self.moves < policy::MOST_MOVES
            && heaviest.least > home.region.most + policy::HEAVIER)
        {
            return None;
        }
        // What was found so far was judged against a home that is given up.
        (self.home, self.others, self.connected) = Default::default();
        (self.moves, self.has_searched, self.arrival) = (self.moves + 1, false, elapsed);
        Some(heaviest.state)
    }

    /// Whether nothing is remembered that would be lost if the coordinates changed.
    pub fn is_blank(&self) -> bool {
        self.home.is_none()
    }

    /// What scouts need to know, if they go out before the next window.
    pub fn plan(&self) -> Option<(&Home, Budget)> {
        self.home.as_ref().filter(|_| self.is_searching).map(|home| (home, self.budget))
    }

    /// Sends scouts out from `home`.
    pub fn search(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        pool: &Pool,
        home: Home,
        elapsed: u64,
    ) {
        // Frozen chains mark out no region, and are reported for that.
        self.home = home.region.least.is_finite().then_some(home);
        (self.is_searching, self.has_searched) = (true, true);
        self.budget = Budget {
            evaluations: affordable_evaluations(settings, pool, self.steps),
            iterations: (policy::PATIENCE * elapsed)
                .clamp(policy::WEIGHING_LIMITS[0], policy::WEIGHING_LIMITS[1]),
        };
    }

    /// Ends warm-up with a notice of the modes that have no chain.
    ///
    /// Returns a start for one chain, if there is a region that chains can reach but seldom do. A
    /// short run may miss it unawares, whereas a chain that lingers there makes the run longer.
    pub fn conclude(
        &mut self,
        settings: &HamiltonianSettings<'_>,
        frame: &Frame,
        simd: SimdLevel,
    ) -> Option<Vec<f64>> {
        let home = self.home.take()?;
        let mut others = std::mem::take(&mut self.others);
        others.forget_reached(|mode| home.holds(&mode.centre, mode.region.log_density));
        let examples: Vec<&[f64]> = home.examples.rows().collect();
        let parameters = |points: &[&[f64]]| {
            let points = points.iter().map(|point| point.iter().copied());
            let own =
                frame.own(settings.target, Matrix::from_rows(home.centre.len(), points), simd);
            Parameters::of(settings.target, &own.rows().collect::<Vec<_>>(), simd)
        };
        self.notice = others.notice(&home.region, &examples, parameters);
        let least = home.region.most + libm::log(policy::WORTH_A_VISIT);
        self.connected.take().filter(|region| region.least > least).map(|region| region.state)
    }
}

/// The evaluations that a chain's scouts may make after it has taken so many leapfrog `steps`.
fn affordable_evaluations(settings: &HamiltonianSettings<'_>, pool: &Pool, steps: f64) -> f64 {
    let step_cost = pool.step_cost(settings);
    let lbfgs_cost = cost::CLIMB.of(settings.target.dim()) as f64;
    // A target that does not tell its cost may be a simulator.
    let free = settings.target.gradient_cost().map_or(0.0, |_| policy::FREE_WORK);
    ((policy::SHARE_OF_WORK * steps * step_cost + free) / (step_cost + lbfgs_cost))
        .max(policy::FEWEST_EVALUATIONS)
}
