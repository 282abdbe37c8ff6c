//! A chain whose vectors are packed moves as it would in a lane, but for rounding.

use super::{run, with_warmup};
use crate::algorithm::{SerialRun, Setup};
use crate::kernel::{Hmc, MetricKind, Nuts};
use crate::lanes::SimdLevel;
use crate::target::builtin::{CorrelatedNormal, Funnel};
use crate::target::{Evaluator, LaneTarget, Variable};

/// The same target, with a group for each chain.
struct Packed<'t>(&'t dyn LaneTarget);

impl LaneTarget for Packed<'_> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn variables(&self) -> Vec<Variable> {
        self.0.variables()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        self.0.evaluator(simd)
    }

    fn gradient_cost(&self) -> Option<usize> {
        self.0.gradient_cost()
    }

    fn lanes_per_group(&self) -> usize {
        1
    }
}

#[track_caller]
fn assert_alike(target: &dyn LaneTarget, sample: impl Fn(&dyn LaneTarget) -> SerialRun) {
    let (in_lanes, packed) = (sample(target), sample(&Packed(target)));
    for ((name, own), other) in packed.names.iter().zip(&packed.draws).zip(&in_lanes.draws) {
        for (own, other) in own.iter().flatten().zip(other.iter().flatten()) {
            assert!(
                (own - other).abs() <= 1e-5 * (1.0 + other.abs()),
                "{name} is {own}, and {other} in a lane: does each pass over a vector go by its `Shape`?"
            );
        }
    }
}

#[test]
fn trajectories_are_the_same_also_where_they_blow_up() {
    let setup = with_warmup(Setup::new(1, 24), 0);
    for (dim, size) in [(3, 1.0), (8, 0.2), (11, 0.2), (11, 1.0)] {
        let funnel = Funnel::new(dim);
        assert_alike(&funnel, |target| run(&Nuts::new(target).step_size(size), &setup, 5));
        assert_alike(&funnel, |target| run(&Hmc::new(target).step_size(size), &setup, 5));
    }
}

#[test]
fn warm_up_learns_the_same() {
    let (normal, setup) = (CorrelatedNormal::new(13, 0.8), Setup::new(2, 16));
    for kind in [MetricKind::Diagonal, MetricKind::LowRank, MetricKind::Dense] {
        assert_alike(&normal, |target| run(&Nuts::new(target).metric(kind), &setup, 20));
        assert_alike(&normal, |target| run(&Hmc::new(target).metric(kind), &setup, 20));
    }
}
