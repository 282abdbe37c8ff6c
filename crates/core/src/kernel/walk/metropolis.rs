//! One random-walk Metropolis step in each lane.

use serde::{Deserialize, Serialize};

use crate::algorithm::Stretch;
use crate::kernel::chains::{Chains, Streams};
use crate::kernel::lane_metric::LaneMetric;
use crate::lanes::{Lanes, Mask};
use crate::math::exp;
use crate::simd::dispatch;
use crate::target::{Evaluator, Fault};

/// Where a group's chains are.
#[derive(Serialize, Deserialize)]
pub(super) struct Walker {
    pub position: Vec<Lanes>,
    pub log_density: Lanes,
    pub streams: Streams,
}

/// Proposes a step of `size` in standard coordinates, and returns the acceptance probability.
pub(super) fn step(
    chains: &mut Chains<'_>,
    stretch: &mut Stretch<'_>,
    walker: &mut Walker,
    metric: &LaneMetric,
    size: &Lanes,
    proposal: &mut [Lanes],
) -> Result<Lanes, Fault> {
    let mut uniform = Lanes::splat(1.0);
    for lane in chains.active.iter() {
        let stream = &mut walker.streams.kernel[lane];
        stream.fill_normal(proposal.iter_mut().map(|value| &mut value[lane]));
        uniform[lane] = stream.uniform();
    }
    metric.mix(chains.simd, proposal);
    dispatch!(chains.simd.level(), simd => {
        for ((value, x), scale) in proposal.iter_mut().zip(&walker.position).zip(metric.scales()) {
            *value = (x.load(simd) + size.load(simd) * scale.load(simd) * value.load(simd)).into();
        }
    });
    let proposed = chains.log_density(proposal, chains.active)?;
    chains.count_rejections(stretch, proposal, chains.active, &proposed);
    Ok(dispatch!(chains.simd.level(), simd => {
        let (proposed, current) = (proposed.load(simd), walker.log_density.load(simd));
        let (zero, gain) = (Lanes::ZERO.load(simd), proposed - current);
        let chance = proposed.is_finite().select(exp(gain.simd_lt(0.0).select(gain, zero)), zero);
        let accepted = (Mask::from(uniform.load(simd).simd_lt(chance)) & chains.active).load(simd);
        for (x, value) in walker.position.iter_mut().zip(&*proposal) {
            *x = accepted.select(value.load(simd), x.load(simd)).into();
        }
        walker.log_density = accepted.select(proposed, current).into();
        chance.into()
    }))
}
