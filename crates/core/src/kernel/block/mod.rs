//! NUTS as one update among several, for a block of coordinates inside a Gibbs sweep.

mod pool;

use serde::{Deserialize, Serialize};

use pool::Notes;
pub use pool::{BlockPool, BlockReport};

use super::acceptance::{falling_gain, steered};
use super::dynamics::{Point, System, Transition, Trees, Wall};
use super::lane_metric::LaneMetric;
use super::limits::Limits;
use super::metric::Metric;
use super::shape::Shape;
use super::warmup::balanced_scale;
use crate::kernel::warmup::policy::nuts_block as policy;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// NUTS for a target that other updates may change between transitions. Each chain tunes its own
/// step size and diagonal metric during its first transitions, unless it follows a [`BlockPool`].
#[derive(Serialize, Deserialize)]
pub struct NutsBlock {
    warmup: u64,
    target_accept: f64,
    max_depth: u32,
    tuners: [Tuner; LANES],
    /// The transitions in which trees stay shallow.
    shallow: u64,
    /// A pool's metric, in place of the tuners' scales.
    shared: Option<Metric>,
    notes: Option<Notes>,
    #[serde(skip)]
    workspace: Option<Box<Workspace>>,
}

struct Workspace {
    trees: Trees,
    point: Point,
    metric: LaneMetric,
    /// The position and the force before a transition that is noted.
    start: Vec<Lanes>,
}

impl NutsBlock {
    /// A block of `dim` coordinates that tunes itself in its first `warmup` transitions.
    pub fn new(dim: usize, warmup: u64, limits: Limits) -> Self {
        Self {
            warmup,
            target_accept: limits.target_accept.unwrap_or(policy::TARGET_ACCEPT),
            max_depth: limits.max_depth,
            tuners: std::array::from_fn(|_| Tuner::new(dim)),
            shallow: 4 * policy::FIRST_WINDOW,
            shared: None,
            notes: None,
            workspace: None,
        }
    }

    /// A block for the pool's next window. In warm-up each chain still steers its step size.
    pub fn following(pool: &BlockPool, limits: Limits) -> Self {
        let is_first = pool.metric.is_none();
        let mut block = Self::new(if is_first { pool.dim() } else { 0 }, pool.window, limits);
        block.tuners.iter_mut().for_each(|tuner| tuner.step_size = pool.step_size);
        Self {
            shallow: if is_first { pool.window } else { 0 },
            shared: pool.metric.clone(),
            notes: (pool.window > 0).then(|| pool.notes()),
            ..block
        }
    }

    /// What a chain has to tell its pool, if it is in one.
    pub fn report(&self, lane: usize) -> Option<BlockReport> {
        let (notes, tuner) = (self.notes.as_ref()?, &self.tuners[lane]);
        Some(BlockReport {
            moves: notes.moves.chain(lane),
            forces: notes.forces.chain(lane),
            scales: tuner.scales.clone(),
            step_size: tuner.step_size,
            steps: notes.steps[lane],
        })
    }

    /// Stops tuning, however few transitions there have been.
    pub fn end_warmup(&mut self) {
        self.warmup = 0;
    }

    /// The wall that ended the last transition in `lane`, if one did.
    pub fn wall(&self, lane: usize) -> Option<&Wall> {
        self.workspace.as_ref()?.trees.wall(lane)
    }

    /// Moves `position` in the active lanes. Nothing is remembered of the target: its density and
    /// gradient are evaluated afresh.
    pub fn transition(
        &mut self,
        simd: SimdLevel,
        evaluator: &mut dyn Evaluator,
        position: &mut [Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<Transition, Fault> {
        let (dim, tuners) = (position.len(), &mut self.tuners);
        let workspace = self.workspace.get_or_insert_with(|| {
            let shape = Shape::lanes(dim);
            let scales = (0..dim).map(|i| Lanes::from_fn(|lane| tuners[lane].scales[i]));
            let metric = match &self.shared {
                Some(metric) => LaneMetric::new(shape, &[metric]),
                None => LaneMetric::diagonal(scales.collect()),
            };
            let (trees, point) = (Trees::new(shape), Point::zeros(shape));
            Box::new(Workspace { trees, point, metric, start: Vec::new() })
        });
        let Workspace { trees, point, metric, start } = &mut **workspace;
        let mut system = System { simd, evaluator, metric };
        point.parts().0.copy_from_slice(position);
        system.evaluate(point, active)?;
        if self.notes.is_some() {
            start.clone_from(&point.values);
        }
        let step_size = Lanes::from_fn(|lane| tuners[lane].step_size);
        let early = |tuner: &Tuner| tuner.transitions < self.warmup.min(self.shallow);
        // Chains that are still finding their scales need no smaller steps, and scouts cannot pay.
        trees.refines = !active.iter().all(|lane| early(&tuners[lane]));
        let max_depth = tuners.each_ref().map(|tuner| {
            self.max_depth.min(if early(tuner) { policy::EARLY_DEPTH } else { u32::MAX })
        });
        trees.begin(simd, active, point, &step_size, streams);
        while trees.busy().any() {
            trees.step(&mut system, &max_depth, point, streams)?;
        }
        position.copy_from_slice(point.position());
        if let Some(notes) = &mut self.notes {
            notes.add(start, point, self.shared.is_none().then(|| metric.scales()), active);
            active.iter().for_each(|lane| notes.steps[lane] += trees.transition.steps[lane]);
        }
        for lane in active.iter() {
            let tuner = &mut tuners[lane];
            if tuner.transitions < self.warmup {
                tuner.learn(
                    self.warmup,
                    trees.transition.plain_accept[lane] - self.target_accept,
                    point,
                    lane,
                );
                if self.shared.is_none() {
                    metric.set_scales(lane, &tuner.scales);
                }
            }
        }
        Ok(trees.transition)
    }
}

/// One chain's adaptation. Under a pool's metric it has no scales.
#[derive(Serialize, Deserialize)]
struct Tuner {
    transitions: u64,
    step_size: f64,
    scales: Vec<f64>,
    window_start: u64,
    /// The mean and the sum of squared deviations of each coordinate, then of each force.
    moments: Vec<(f64, f64)>,
}

impl Tuner {
    fn new(dim: usize) -> Self {
        let moments = vec![(0.0, 0.0); 2 * dim];
        Self {
            transitions: 0,
            step_size: policy::FIRST_STEP,
            scales: vec![1.0; dim],
            window_start: 0,
            moments,
        }
    }

    fn learn(&mut self, warmup: u64, excess_accept: f64, point: &Point, lane: usize) {
        self.transitions += 1;
        let count = self.transitions - self.window_start;
        // The gain starts afresh with each metric.
        self.step_size =
            steered(self.step_size, policy::FIRST_GAIN * falling_gain(count as f64), excess_accept);
        for ((mean, squares), value) in self.moments.iter_mut().zip(&point.values) {
            let deviation = value[lane] - *mean;
            *mean += deviation / count as f64;
            *squares += deviation * (value[lane] - *mean);
        }
        // The last quarter of warm-up is left to the step size.
        if !self.scales.is_empty()
            && count >= policy::FIRST_WINDOW.max(self.window_start / 2)
            && self.transitions <= warmup - warmup / 4
        {
            let (positions, forces) = self.moments.split_at(self.scales.len());
            for ((scale, position), force) in self.scales.iter_mut().zip(positions).zip(forces) {
                *scale = balanced_scale(position.1, force.1 / (*scale * *scale), *scale);
            }
            self.moments.fill((0.0, 0.0));
            self.window_start = self.transitions;
        }
    }
}
