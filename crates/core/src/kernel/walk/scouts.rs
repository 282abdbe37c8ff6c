//! How scouts move without a gradient: by slice steps along the axes of the chains' metric.

use super::slice::{self, Slicer};
use crate::kernel::chains::Chains;
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::warmup::scouting::Explorer;
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

pub(super) struct SliceExplorer<'a, 't> {
    pub chains: &'a mut Chains<'t>,
    pub metric: &'a LaneMetric,
    /// The first interval along each axis.
    pub widths: Vec<Lanes>,
}

impl Explorer for SliceExplorer<'_, '_> {
    fn fill(&mut self, point: &mut [f64], radius: f64, stream: &mut Stream) {
        for x in point.iter_mut().filter(|x| x.is_nan()) {
            *x = radius * (2.0 * stream.uniform() - 1.0);
        }
    }

    fn log_density(&mut self, state: &[Lanes], lanes: Mask) -> Result<Lanes, Fault> {
        self.chains.log_density(state, lanes)
    }

    fn reset(&mut self) {
        self.widths = vec![Lanes::splat(slice::WIDTH); self.metric.scales().len()];
    }

    fn sweep(
        &mut self,
        state: &mut Vec<Lanes>,
        active: Mask,
        streams: &mut [Stream; LANES],
    ) -> Result<Lanes, Fault> {
        let Self { chains, metric, widths } = self;
        let (simd, origin) = (chains.simd, state.clone());
        let place = |offset: &[Lanes], point: &mut [Lanes]| {
            point.copy_from_slice(offset);
            metric.mix(simd, point);
            for ((x, scale), origin) in point.iter_mut().zip(metric.scales()).zip(&origin) {
                *x = Lanes::from_fn(|lane| origin[lane] + scale[lane] * x[lane]);
            }
        };
        let mut log_density = chains.log_density(state, active)?;
        let mut offset = vec![Lanes::ZERO; origin.len()];
        let evaluate = &mut |offset: &[Lanes], lanes: Mask| {
            place(offset, state);
            chains.log_density(state, lanes)
        };
        let mut slicer = Slicer { evaluate, active, streams };
        for (axis, width) in widths.iter_mut().enumerate() {
            slicer.update(&mut offset, &mut log_density, axis, *width)?;
            // Three mean jumps are about the width of a slice, and a scout's slices change fast.
            *width = Lanes::from_fn(|lane| (width[lane] + 3.0 * offset[axis][lane].abs()) / 2.0);
        }
        place(&offset, state);
        Ok(log_density)
    }
}
