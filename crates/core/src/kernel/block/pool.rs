//! One step size and metric for the NUTS blocks of all chains.
//!
//! A block sees its target given the rest of the state, which is narrower than its draws show, and
//! differs from chain to chain. So the metric is fitted to how the position and the gradient change
//! within a transition, while the rest stands still.

use mcmc_numerics::linear::{Matrix, median};
use serde::{Deserialize, Serialize};

use crate::algorithm::{Choice, Tuning};
use crate::kernel::dynamics::Point;
use crate::kernel::hamiltonian::kept_draws;
use crate::kernel::metric::{Metric, MetricKind};
use crate::kernel::warmup::policy::{cost, nuts_block as policy};
use crate::kernel::warmup::{Costs, History, Sample};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};

/// What the chains' blocks have learnt together, and what they do until the next meeting.
#[derive(Clone, Serialize, Deserialize)]
pub struct BlockPool {
    dim: usize,
    chains: usize,
    /// `None` in the first window, in which each chain looks for its own scales.
    pub(super) metric: Option<Metric>,
    pub(super) step_size: f64,
    /// The transitions before the next meeting: none once warm-up is over.
    pub(super) window: u64,
}

/// What one chain's block brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct BlockReport {
    pub(super) moves: Matrix,
    /// The changes of the force, or of the gradient if the chain had its own scales.
    pub(super) forces: Matrix,
    pub(super) scales: Vec<f64>,
    pub(super) step_size: f64,
    pub(super) steps: f64,
}

impl BlockPool {
    /// For so many `chains`, which know nothing yet, and meet after `window` transitions.
    pub fn new(dim: usize, chains: usize, window: u64) -> Self {
        Self { dim, chains, metric: None, step_size: policy::FIRST_STEP, window }
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Learns from the window that has ended, and plans the `next`. The last one only suits the
    /// step size to the metric.
    pub fn learn(
        &mut self,
        reports: &[&BlockReport],
        gradient_cost: usize,
        next: Option<u64>,
        simd: SimdLevel,
    ) {
        self.window = next.unwrap_or(0);
        self.step_size = median(reports.iter().map(|one| one.step_size));
        if next.is_none() {
            return;
        }
        let mut forces: Vec<Matrix> = reports.iter().map(|one| one.forces.clone()).collect();
        let used = self.metric.take().unwrap_or_else(|| {
            let scale = |i: usize| median(reports.iter().map(|one| one.scales[i]));
            let scales: Vec<f64> = (0..self.dim).map(scale).collect();
            forces.iter_mut().for_each(|gradients| gradients.scale_columns(&scales));
            Metric::diagonal(scales)
        });
        let moves = reports.iter().map(|one| one.moves.clone()).collect();
        let costs = Costs {
            step: (gradient_cost + cost::LEAPFROG.of(self.dim)) as f64,
            steps: reports.iter().map(|one| one.steps).sum::<f64>() / LANES as f64,
        };
        let sample = Sample::new([moves, forces], &used);
        self.metric = Some(sample.fit(MetricKind::Auto, &used, costs, simd));
    }

    /// Adds what was learnt to a run's record.
    pub fn describe(&self, tuning: Tuning) -> Tuning {
        let Some(metric) = &self.metric else { return tuning };
        tuning
            .with("step_size", Choice::Number(self.step_size))
            .with("metric", Choice::Text(metric.name().into()))
            .with("metric_rank", Choice::Number(metric.rank() as f64))
    }

    pub(super) fn notes(&self) -> Notes {
        // The first half of a window may still be on its way.
        let kept = ((kept_draws(self.dim) / self.chains).max(4) as u64).min(self.window / 2);
        let history = || History::new(self.dim, self.window, kept, 1);
        Notes { moves: history(), forces: history(), steps: Lanes::ZERO }
    }
}

/// What a group's blocks gather during a window.
#[derive(Serialize, Deserialize)]
pub(super) struct Notes {
    pub moves: History,
    pub forces: History,
    pub steps: Lanes,
}

impl Notes {
    /// Takes in a transition from the position and force in `start`, which it overwrites. The
    /// forces are divided by the chains' `own_scales`, if they have any.
    pub fn add(
        &mut self,
        start: &mut [Lanes],
        end: &Point,
        own_scales: Option<impl Iterator<Item = Lanes>>,
        active: Mask,
    ) {
        for (start, end) in start.iter_mut().zip(&end.values) {
            *start = Lanes::from_fn(|lane| end[lane] - start[lane]);
        }
        let (moves, forces) = start.split_at_mut(end.shape.dim);
        for (force, scale) in forces.iter_mut().zip(own_scales.into_iter().flatten()) {
            *force = Lanes::from_fn(|lane| force[lane] / scale[lane]);
        }
        for lane in active.iter() {
            self.moves.push(lane, end.shape, moves);
            self.forces.push(lane, end.shape, forces);
        }
    }
}
