//! What every kernel's group needs: a counted target, random streams and a way to record draws.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::dynamics::Wall;
use super::shape::Shape;
use super::whitened::Whitened;
use crate::algorithm::{Adapt, AlgorithmError, Approach, Evaluations, Setup, Stretch};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, Fault, LaneTarget};
use crate::work;

/// One lane of a vector.
pub(super) fn lane_of(vector: &[Lanes], lane: usize) -> impl Iterator<Item = f64> {
    vector.iter().map(move |value| value[lane])
}

pub(super) fn set_lane(vector: &mut [Lanes], lane: usize, values: &[f64]) {
    vector.iter_mut().zip(values).for_each(|(lanes, &value)| lanes[lane] = value);
}

/// The generators of a group. Outputs have their own, so that they cannot shift the draws.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Streams {
    pub kernel: [Stream; LANES],
    output: [Stream; LANES],
}

impl Streams {
    pub fn new(seed: u64, first_chain: u64) -> Self {
        Self {
            kernel: Stream::group(seed, first_chain, Purpose::Kernel),
            output: Stream::group(seed, first_chain, Purpose::Output),
        }
    }
}

/// A group's place in the run and its view of the target, which counts the evaluations.
pub(super) struct Chains<'a> {
    pub simd: SimdLevel,
    pub active: Mask,
    /// The positions of the group's chains among those of the run.
    pub indices: Range<usize>,
    pub evaluations: Evaluations,
    /// Where there is one, all positions and gradients are in its coordinates.
    pub whitened: Option<Whitened<'a>>,
    adapt: Adapt,
    target: &'a dyn LaneTarget,
    evaluator: Box<dyn Evaluator + 'a>,
    output_count: usize,
    outputs: Vec<Lanes>,
    batch: Option<Batch<'a>>,
}

impl<'a> Chains<'a> {
    pub fn new(target: &'a dyn LaneTarget, setup: &Setup, chains: &Range<u64>) -> Self {
        let indices = setup.indices(chains);
        let output_count = target.variables().iter().map(|variable| variable.len()).sum();
        Self {
            simd: setup.simd,
            active: Mask::first(indices.len()),
            indices,
            evaluations: Evaluations::default(),
            whitened: None,
            adapt: setup.adapt,
            target,
            evaluator: target.evaluator(setup.simd),
            output_count,
            outputs: Vec::new(),
            batch: Batch::new(target, setup, output_count),
        }
    }

    /// The chains that were saved with `dim` coordinates, if those belong to `target`.
    pub fn restored(
        target: &'a dyn LaneTarget,
        setup: &Setup,
        chains: &Range<u64>,
        dim: usize,
    ) -> Result<Self, AlgorithmError> {
        if dim != target.dim() {
            return Err(AlgorithmError::State("they belong to a target of another size".into()));
        }
        Ok(Self::new(target, setup, chains))
    }

    /// Of the run's pools, the one that all share, or one for each of the group's chains.
    pub fn own<'p, P>(&self, pools: &'p [P]) -> &'p [P] {
        match self.adapt {
            Adapt::Pooled => pools,
            Adapt::Independent => &pools[self.indices.clone()],
        }
    }

    /// Counts the `lanes` in which a proposed `position` has no finite `log_density`.
    pub fn count_rejections(
        &self,
        stretch: &mut Stretch<'_>,
        position: &[Lanes],
        lanes: Mask,
        log_density: &Lanes,
    ) {
        for lane in (lanes & Mask::from_fn(|lane| !log_density[lane].is_finite())).iter() {
            stretch.rejections.add(lane, Approach::Proposal, 1, || {
                let point: Vec<f64> = lane_of(position, lane).collect();
                self.target.cause_of_rejection(&point, log_density[lane])
            });
        }
    }

    /// Counts the rejected point that ended the trajectory in `lane`, if one did.
    pub fn count_wall(&mut self, stretch: &mut Stretch<'_>, lane: usize, wall: Option<&Wall>) {
        if let Some(Wall { position, log_density }) = wall {
            let cause = || {
                let own = self.whitened.as_mut().map(|whitened| whitened.own_point(position));
                self.target.cause_of_rejection(own.as_ref().unwrap_or(position), *log_density)
            };
            stretch.rejections.add(lane, Approach::Trajectory, 1, cause);
        }
    }

    /// Changes to the `new` coordinates, and takes the chains' `position` and `others` along.
    pub fn reframe<'p>(
        &mut self,
        new: Option<Whitened<'a>>,
        position: &mut [Lanes],
        others: impl Iterator<Item = &'p mut Vec<f64>>,
    ) {
        let mut old = std::mem::replace(&mut self.whitened, new);
        let mut convert = |point: &mut [Lanes]| {
            if let Some(old) = &mut old {
                let own = old.own(point).0;
                point.copy_from_slice(own);
            }
            self.whitened.iter_mut().for_each(|new| new.whiten(point));
        };
        convert(position);
        for other in others {
            let mut point: Vec<Lanes> = other.iter().copied().map(Lanes::splat).collect();
            convert(&mut point);
            *other = lane_of(&point, 0).collect();
        }
    }

    /// Fills a row of the stretch with the outputs at `position`.
    pub fn record(
        &mut self,
        stretch: &mut Stretch<'_>,
        row: usize,
        shape: Shape,
        position: &[Lanes],
        streams: &mut Streams,
    ) -> Result<(), Fault> {
        let (of_outputs, streams) =
            (Shape { dim: self.output_count, ..shape }, &mut streams.output);
        self.outputs.resize(of_outputs.len(), Lanes::ZERO);
        if shape.is_packed {
            let outputs = of_outputs.packed_mut(&mut self.outputs);
            self.evaluator.outputs_of_one(shape.packed(position), streams, outputs)?;
            stretch.set_chain_outputs(0, row, outputs);
        } else {
            let own = self.whitened.as_mut().map(|whitened| whitened.own(position));
            let position = own.map_or(position, |own| own.0);
            // `lp__` is the density of the target's own coordinates.
            own.iter()
                .for_each(|(_, log_jacobian)| stretch.lower_first_statistic(row, log_jacobian));
            if let Some(batch) = &mut self.batch {
                let is_full = batch.push(row, position, streams);
                return if is_full { self.flush(stretch) } else { Ok(()) };
            }
            self.evaluator.outputs(position, self.active, streams, &mut self.outputs)?;
            stretch.set_outputs(row, &self.outputs);
        }
        Ok(())
    }

    /// Completes the rows that [`record`](Self::record) has put off. Every stretch ends with this.
    pub fn flush(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        self.batch.as_mut().map_or(Ok(()), |batch| batch.flush(stretch, self.active))
    }
}

impl Evaluator for Chains<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        work::poll();
        self.evaluations.log_density += active.count() as u64;
        match &mut self.whitened {
            Some(whitened) => whitened.log_density(&mut *self.evaluator, position, active),
            None => self.evaluator.log_density(position, active),
        }
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        work::poll();
        self.evaluations.gradient += active.count() as u64;
        match &mut self.whitened {
            Some(whitened) => whitened.gradient(&mut *self.evaluator, position, active, gradient),
            None => self.evaluator.gradient(position, active, gradient),
        }
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        let position = self.whitened.as_mut().map_or(position, |whitened| whitened.own(position).0);
        self.evaluator.outputs(position, active, streams, out)
    }

    fn gradient_of_one(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        work::poll();
        self.evaluations.gradient += 1;
        self.evaluator.gradient_of_one(point, gradient)
    }

    fn limit_work(&mut self, limit: Option<Lanes>) {
        // Only those who explore set a cap, and they first measure the work at home.
        let is_capped = limit.is_some_and(|limit| limit != work::UNLIMITED);
        self.whitened.iter_mut().for_each(|whitened| whitened.explore(is_capped));
        self.evaluator.limit_work(limit);
    }

    fn work(&self) -> Lanes {
        self.evaluator.work()
    }
}
