//! What a chain tells a meeting about the window that has just ended.

use mcmc_numerics::linear::{Matrix, mean};
use serde::{Deserialize, Serialize};

use crate::kernel::dynamics::Transition;
use crate::kernel::metric::Metric;
use crate::kernel::warmup::{Mode, Region, Stack};

/// Sums over one chain's transitions in a window.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub transitions: f64,
    pub log_density: f64,
    pub accept: f64,
    pub step_size: f64,
    pub steps: f64,
}

impl Totals {
    pub fn add(&mut self, transition: &Transition, lane: usize) {
        self.transitions += 1.0;
        self.log_density += transition.log_density[lane];
        self.accept += transition.plain_accept[lane];
        self.step_size += transition.step_size[lane];
        self.steps += transition.steps[lane];
    }
}

/// What a scout has shown.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Finding {
    /// Its chain never came home.
    Separate(Mode),
    /// It came home, but only after lingering in this region.
    Connected(Region),
    /// A climb has ended on a peak, from the chain's own position or beyond a valley.
    Top(Vec<f64>),
}

/// What one chain of a gradient-based sampler brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) draws: Matrix,
    pub(super) forces: Matrix,
    pub(super) log_densities: Vec<f64>,
    pub(super) totals: Totals,
    /// Where the chain is now, and the log density there.
    pub(super) position: Vec<f64>,
    pub(super) height: f64,
    /// The guesses of the opening climb.
    pub(super) scales: Vec<f64>,
    /// What a later climb gained in log density.
    pub(super) rise: f64,
    /// The notes of a survey.
    pub(super) paths: Vec<f64>,
    /// What its scouts found.
    pub(super) findings: Vec<Finding>,
}

impl Report {
    /// Of a window that was spent under `metric`.
    pub(super) fn region(&self, metric: &Metric) -> Region {
        let (draws, forces) = (Stack::of([&self.draws]), Stack::of([&self.forces]));
        Region::weigh(&draws, &forces, &self.log_densities, metric)
    }
}

/// The chains' draws, and their forces.
pub(super) fn stacks<'a>(reports: &[&'a Report]) -> (Stack<'a>, Stack<'a>) {
    let reports = || reports.iter().copied();
    (Stack::of(reports().map(|one| &one.draws)), Stack::of(reports().map(|one| &one.forces)))
}

/// The mean of a total over the chains' transitions.
pub(super) fn rate(reports: &[&Report], total: fn(&Totals) -> f64) -> f64 {
    mean(reports.iter().map(|report| total(&report.totals) / report.totals.transitions))
}
