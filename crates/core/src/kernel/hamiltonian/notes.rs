//! What the chains of a group gather during a window.

use serde::{Deserialize, Serialize};

use super::report::{Finding, Report, Totals};
use crate::kernel::chains::lane_of;
use crate::kernel::dynamics::{Point, Transition};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::History;
use crate::kernel::warmup::policy::windows as policy;
use crate::lanes::{LANES, Lanes};

/// The draws of a window, over all chains, that a metric is learnt from: about 2 MB of them.
pub(in crate::kernel) fn kept_draws(dim: usize) -> usize {
    (policy::KEPT_NUMBERS / dim.max(1)).clamp(2 * policy::WINDOW_DRAWS as usize, policy::KEPT_DRAWS)
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct WindowRecord {
    draws: History,
    forces: History,
    log_densities: History,
    totals: [Totals; LANES],
    pub scales: Vec<Lanes>,
    pub rise: Lanes,
    pub paths: [Vec<f64>; LANES],
    /// What each lane's scouts found before the window.
    pub findings: Vec<(usize, Finding)>,
}

impl WindowRecord {
    /// Room for the last `kept` draws of a window.
    pub fn new(dim: usize, window: u64, kept: u64) -> Self {
        let history = |width| History::new(width, window, kept, 1);
        Self {
            draws: history(dim),
            forces: history(dim),
            log_densities: history(1),
            ..Self::default()
        }
    }

    pub fn add(&mut self, transition: &Transition, point: &Point, lane: usize) {
        self.totals[lane].add(transition, lane);
        self.draws.push(lane, point.shape, point.position());
        self.forces.push(lane, point.shape, point.force());
        self.log_densities.push(lane, Shape::lanes(1), &[point.log_density]);
    }

    /// For a chain that is now at `point`.
    pub fn report(&self, lane: usize, point: &Point) -> Report {
        let own = self.findings.iter().filter(|(finder, _)| *finder == lane);
        Report {
            position: point.of_chain(lane),
            draws: self.draws.chain(lane),
            forces: self.forces.chain(lane),
            log_densities: self.log_densities.chain(lane).rows().flatten().copied().collect(),
            totals: self.totals[lane],
            height: point.log_density[lane],
            scales: lane_of(&self.scales, lane).collect(),
            rise: self.rise[lane],
            paths: self.paths[lane].clone(),
            findings: own.map(|(_, finding)| finding.clone()).collect(),
        }
    }
}
