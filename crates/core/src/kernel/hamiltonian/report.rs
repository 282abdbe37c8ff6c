//! What a chain tells a meeting about the window that has just ended.

use serde::{Deserialize, Serialize};

use crate::kernel::dynamics::Transition;
use crate::kernel::linear::{Matrix, mean};
use crate::kernel::metric::Metric;
use crate::kernel::warmup::{Region, balanced_scale};

/// Sums over one chain's transitions in a window.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub transitions: f64,
    pub log_density: f64,
    pub accept: f64,
    pub step_size: f64,
    pub steps: f64,
    pub divergent: f64,
    pub cut_short: f64,
}

impl Totals {
    pub fn add(&mut self, transition: &Transition, lane: usize, max_depth: u32) {
        self.transitions += 1.0;
        self.log_density += transition.log_density[lane];
        self.accept += transition.accept[lane];
        self.step_size += transition.step_size[lane];
        self.steps += transition.steps[lane];
        self.divergent += transition.divergent[lane];
        self.cut_short += f64::from(transition.depth[lane] >= max_depth.into());
    }
}

/// What one chain of a gradient-based sampler brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) draws: Matrix,
    pub(super) forces: Matrix,
    pub(super) totals: Totals,
    /// The log density where the chain is now.
    pub(super) height: f64,
    /// The guesses of the opening climb.
    pub(super) scales: Vec<f64>,
    /// The notes of a survey.
    pub(super) paths: Vec<f64>,
}

impl Report {
    pub(super) fn region(&self) -> Region<'_> {
        let log_density = self.totals.log_density / self.totals.transitions;
        Region { log_density, position: self.draws.rows().next_back().unwrap_or_default() }
    }

    /// The sum of the logarithms of the scales around the chain, in standard coordinates.
    pub(super) fn log_volume(&self, metric: &Metric) -> f64 {
        let mut standard = self.draws.centred();
        standard.rows_mut().for_each(|row| metric.standardise(row));
        let squares =
            standard.column_squares().into_iter().zip(self.forces.centred().column_squares());
        squares.map(|(x, force)| libm::log(balanced_scale(x, force, 1.0))).sum()
    }
}

/// The mean of a total over the chains' transitions.
pub(super) fn rate(reports: &[&Report], total: fn(&Totals) -> f64) -> f64 {
    mean(reports.iter().map(|report| total(&report.totals) / report.totals.transitions))
}
