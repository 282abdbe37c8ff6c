//! The transitions of chains that have an atlas.
//!
//! A chain draws the chart that it belongs to, proposes to jump to another, and then grows a tree
//! of NUTS under its chart's metric. Each step keeps the joint distribution of point and chart.

use super::{Atlas, quantile};
use crate::kernel::acceptance::acceptance;
use crate::kernel::dynamics::{Point, System, Trees};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// The chains of one group in an atlas. Between transitions, only their positions and log
/// densities are of worth.
pub(in crate::kernel) struct Traveller<'a> {
    pub atlas: &'a Atlas,
    pub simd: SimdLevel,
    pub lanes: Mask,
    /// The chart of each lane.
    pub labels: [usize; LANES],
    /// The charts that `metric` was made for.
    equipped: [usize; LANES],
    metric: LaneMetric,
    spare: Point,
}

impl<'a> Traveller<'a> {
    /// With all `lanes` in one chart.
    pub fn new(atlas: &'a Atlas, label: usize, shape: Shape, simd: SimdLevel, lanes: Mask) -> Self {
        let labels = [label; LANES];
        let (metric, spare) = (metric_of(atlas, labels, shape), Point::zeros(shape));
        Self { atlas, simd, lanes, labels, equipped: labels, metric, spare }
    }

    /// Draws each lane's chart, and proposes another in proportion to its mass.
    pub fn jump(
        &mut self,
        evaluator: &mut dyn Evaluator,
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) -> Result<(), Fault> {
        let mut goals = self.labels;
        for lane in self.lanes.iter() {
            let belonging = self.atlas.responsibilities(&point.of_chain(lane));
            self.labels[lane] = quantile(&belonging, streams[lane].uniform());
            goals[lane] = quantile(self.atlas.shares(), streams[lane].uniform());
        }
        let chances = self.propose(evaluator, point, goals, streams)?;
        let mut accepted = Mask::NONE;
        for lane in self.lanes.iter().filter(|&lane| streams[lane].uniform() < chances[lane]) {
            accepted.set(lane, true);
            self.labels[lane] = goals[lane];
        }
        point.take(self.simd, accepted, &self.spare);
        Ok(())
    }

    /// The probability of accepting a jump to each lane's goal, which is zero where it is there.
    pub fn propose(
        &mut self,
        evaluator: &mut dyn Evaluator,
        point: &Point,
        goals: [usize; LANES],
        streams: &mut [Stream; LANES],
    ) -> Result<Lanes, Fault> {
        let mut leaving = self.lanes & Mask::from_fn(|lane| goals[lane] != self.labels[lane]);
        if leaving.is_empty() {
            return Ok(Lanes::ZERO);
        }
        let mut log_ratio = Lanes::ZERO;
        self.spare.values.copy_from_slice(&point.values);
        for lane in leaving.iter() {
            // Half of all jumps mirror the point, which suits modes that are skewed in opposite ways.
            let (charts, mirrors) = ([self.labels[lane], goals[lane]], streams[lane].below(2) == 0);
            let landing;
            (landing, log_ratio[lane]) = self.atlas.jump(&point.of_chain(lane), charts, mirrors);
            self.spare.set_chain(lane, &landing);
        }
        let mut system = System { simd: self.simd, evaluator, metric: &self.metric };
        leaving = system.evaluate_proposal(&mut self.spare, leaving)?;
        Ok(Lanes::from_fn(|lane| {
            let rise = self.spare.log_density[lane] - point.log_density[lane];
            let is_sound = leaving.contains(lane) && self.spare.is_sound(lane);
            if is_sound { acceptance(rise + log_ratio[lane]) } else { 0.0 }
        }))
    }

    /// A transition of NUTS within each lane's chart.
    ///
    /// NUTS is reversible for the whole posterior, so the Metropolis rule for the chart's part of it
    /// only compares how far the two ends belong to the chart.
    pub fn wander(
        &mut self,
        evaluator: &mut dyn Evaluator,
        (trees, max_depth, step_size): (&mut Trees, u32, &Lanes),
        point: &mut Point,
        streams: &mut [Stream; LANES],
    ) -> Result<(), Fault> {
        if std::mem::replace(&mut self.equipped, self.labels) != self.labels {
            self.metric = metric_of(self.atlas, self.labels, point.shape);
        }
        let mut system = System { simd: self.simd, evaluator, metric: &self.metric };
        system.evaluate(point, self.lanes)?;
        self.spare.take(self.simd, self.lanes, point);
        trees.begin(self.simd, self.lanes, point, step_size, streams);
        while trees.busy().any() {
            trees.step(&mut system, &[max_depth; LANES], point, streams)?;
        }
        let mut refused = Mask::NONE;
        for lane in self.lanes.iter() {
            let [before, after] = [&self.spare, point]
                .map(|end| self.atlas.responsibilities(&end.of_chain(lane))[self.labels[lane]]);
            if streams[lane].uniform() * before > after {
                refused.set(lane, true);
                trees.transition.energy[lane] = trees.initial_energy(lane);
                trees.transition.log_density[lane] = self.spare.log_density[lane];
            }
        }
        point.take(self.simd, refused, &self.spare);
        Ok(())
    }

    /// That of each lane's chart.
    pub fn step_size(&self) -> Lanes {
        Lanes::from_fn(|lane| self.atlas.charts[self.labels[lane]].step_size)
    }
}

fn metric_of(atlas: &Atlas, labels: [usize; LANES], shape: Shape) -> LaneMetric {
    LaneMetric::new(shape, &labels.map(|label| &atlas.charts[label].metric))
}
