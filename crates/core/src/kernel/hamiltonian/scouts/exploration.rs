//! When scouts go out, and what comes of their finds.

use mcmc_numerics::linear::{add_scaled, dot, mean};
use serde::{Deserialize, Serialize};

use super::conclusion::{Charted, LastMeeting};
use super::group::Budget;
use super::home::Home;
use crate::algorithm::{Evaluations, Notice};
use crate::kernel::hamiltonian::atlas::Atlas;
use crate::kernel::hamiltonian::pool::Pool;
use crate::kernel::hamiltonian::report::{Finding, Report};
use crate::kernel::hamiltonian::settings::HamiltonianSettings;
use crate::kernel::warmup::policy::{atlas, cost, metric, scouts as policy};
use crate::kernel::warmup::{OtherModes, Region};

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
    pub notices: Vec<Notice>,
    pub atlas: Atlas,
    /// The modes that the last meeting left without a chain, and the region of the chains.
    #[serde(skip)]
    pub left_out: (OtherModes, Region),
    /// What the last meeting evaluated.
    pub evaluations: Evaluations,
    /// Where climbs have ended on a peak.
    tops: Vec<Vec<f64>>,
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
                Finding::Top(place) => {
                    self.tops.push(place.clone());
                    continue;
                }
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
        (self.home, self.others, self.connected, self.tops) = Default::default();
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

    /// Ends warm-up with an atlas if there are several modes, and a notice of those that have no
    /// chain. Returns new starts for some chains.
    ///
    /// Without an atlas, one chain gets a region that chains can reach but seldom do. A short run
    /// may miss it unawares, whereas a chain that lingers there makes the run longer.
    pub fn conclude(&mut self, meeting: &LastMeeting<'_>) -> Vec<(usize, Vec<f64>)> {
        let Some(home) = self.home.take() else { return Vec::new() };
        let (mut others, reports) = (std::mem::take(&mut self.others), meeting.reports);
        others.forget_reached(|mode| home.holds(&mode.centre, mode.region.log_density));
        let charted = self.chart(meeting, &home, &others);
        let mut starts = Vec::new();
        if let Some(charted) = &charted {
            charted.review(&mut others, &home, reports);
            (self.atlas, self.notices) = (charted.atlas(reports), charted.notices(meeting));
            starts = charted.starts(&self.atlas, reports);
        }
        let (region, examples) =
            charted.as_ref().and_then(Charted::region).unwrap_or((home.region, home.examples));
        let examples: Vec<&[f64]> = examples.rows().collect();
        self.notices.extend(others.notice(&region, &examples, |points| meeting.parameters(points)));
        let least = region.most + libm::log(policy::WORTH_A_VISIT);
        let may_move = meeting.setup.superchains.is_none() && reports.len() > 1;
        let is_charted = |place: &[f64]| self.atlas.charts().iter().any(|chart| chart.holds(place));
        let seldom = self.connected.take().filter(|region| may_move && region.least > least);
        let seldom = seldom.map(|region| region.state).filter(|state| !is_charted(state));
        starts.extend(seldom.map(|state| (reports.len() - 1, state)));
        self.left_out = (others, region);
        starts
    }

    /// Charts the modes if anything hints at several, so that a posterior with one pays nothing.
    fn chart(
        &mut self,
        meeting: &LastMeeting<'_>,
        home: &Home,
        others: &OtherModes,
    ) -> Option<Charted> {
        let (tops, pool) = (std::mem::take(&mut self.tops), meeting.pool);
        let is_far = |top: &Vec<f64>| {
            let mut offset = top.clone();
            add_scaled(&mut offset, -1.0, &tops[0]);
            pool.metric.standardise(&mut offset);
            dot(&offset, &offset) > atlas::OTHER_TOP
        };
        let is_split = others.places().next().is_some();
        let has_hint = is_split
            || tops.iter().any(is_far)
            || self.connected.is_some()
            || pool.trees.mixing.location > metric::AGREEMENT;
        if !(has_hint && meeting.settings.may_jump() && meeting.setup.superchains.is_none()) {
            return None;
        }
        let chains = meeting.reports.iter().map(|report| &report.position[..]);
        let connected = self.connected.iter().map(|region| &region.state[..]);
        let places = chains.chain(others.places()).chain(connected).map(<[f64]>::to_vec);
        let places: Vec<_> = places.chain(tops).collect();
        meeting.chart(home, &places, is_split, &mut self.evaluations)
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
