//! One rung: its density, the local moves that keep it, and their tuning.

use mcmc_numerics::linear::mean;
use serde::{Deserialize, Serialize};

use super::policy;
use super::reference::ReferenceEvaluator;
use crate::algorithm::Stretch;
use crate::kernel::block::{BlockPool, BlockReport, NutsBlock};
use crate::kernel::chains::{Chains, lane_of};
use crate::kernel::limits::Limits;
use crate::kernel::walk::slice::{MOST_WIDTHS, Slicer};
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// The density `reference^(1 - power) target^power`.
pub(super) struct Tempered<'s, 'a> {
    pub chains: &'s mut Chains<'a>,
    pub reference: &'s mut ReferenceEvaluator<'a>,
    pub power: f64,
    /// Room for the reference's gradient.
    pub slopes: &'s mut [Lanes],
}

impl Tempered<'_, '_> {
    fn blend(&self, reference: &Lanes, target: &Lanes) -> Lanes {
        Lanes::from_fn(|lane| (1.0 - self.power) * reference[lane] + self.power * target[lane])
    }
}

impl Evaluator for Tempered<'_, '_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        let target = self.chains.log_density(position, active)?;
        let reference = self.reference.evaluate(position, active, &mut []);
        Ok(self.blend(&reference, &target))
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let target = self.chains.gradient(position, active, gradient)?;
        let reference = self.reference.evaluate(position, active, self.slopes);
        for (slope, of_reference) in gradient.iter_mut().zip(&*self.slopes) {
            *slope = self.blend(of_reference, slope);
        }
        Ok(self.blend(&reference, &target))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.chains.outputs(position, active, streams, out)
    }
}

/// What all chains have learnt of a rung's moves.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum RungTuning {
    Nuts(BlockPool),
    /// The width for each coordinate, and whether those can be trusted.
    Slice {
        widths: Vec<f64>,
        is_tuned: bool,
    },
}

/// What one chain has to tell of them.
#[derive(Serialize, Deserialize)]
pub(super) struct MoveReport {
    block: Option<BlockReport>,
    /// The length of all slice steps along each coordinate.
    travelled: Vec<f64>,
}

impl RungTuning {
    /// Learns from a round of `scans`, and prepares for the `next`.
    pub fn learn(
        &mut self,
        reports: &[&MoveReport],
        (scans, next): (u64, Option<u64>),
        gradient_cost: usize,
        simd: SimdLevel,
    ) {
        match self {
            Self::Nuts(pool) => {
                let blocks = Vec::from_iter(reports.iter().filter_map(|one| one.block.as_ref()));
                pool.learn(&blocks, gradient_cost, next, simd);
            }
            Self::Slice { widths, is_tuned } => {
                *is_tuned |= next.is_some_and(|length| length >= policy::FIRST_SHRINKING_ROUND);
                for (place, width) in widths.iter_mut().enumerate() {
                    let step = mean(reports.iter().map(|one| one.travelled[place])) / scans as f64;
                    if step.is_normal() {
                        *width = policy::WIDTH_PER_MOVE * step;
                    }
                }
            }
        }
    }
}

/// The local moves of one rung in a group.
#[derive(Serialize, Deserialize)]
pub(super) enum Explorer {
    Nuts(Box<NutsBlock>),
    Slice { widths: Vec<f64>, most_widths: usize, travelled: Vec<Lanes> },
}

/// Where a local move ended.
pub(super) struct Moved {
    pub log_density: Lanes,
    pub diverged: Lanes,
}

impl Explorer {
    pub fn new(tuning: &RungTuning, is_cold: bool) -> Self {
        match tuning {
            RungTuning::Nuts(pool) => {
                let max_depth = if is_cold { policy::COLD_DEPTH } else { policy::INNER_DEPTH };
                let limits = Limits { target_accept: Some(policy::TARGET_ACCEPT), max_depth };
                Self::Nuts(Box::new(NutsBlock::following(pool, limits)))
            }
            RungTuning::Slice { widths, is_tuned } => {
                let (factor, most_widths) = if *is_tuned && !is_cold {
                    (policy::SHRINKING_WIDTHS, 1)
                } else {
                    (1.0, MOST_WIDTHS)
                };
                let travelled = vec![Lanes::ZERO; widths.len()];
                let widths = widths.iter().map(|width| factor * width).collect();
                Self::Slice { widths, most_widths, travelled }
            }
        }
    }

    pub fn report(&self, lane: usize) -> MoveReport {
        match self {
            Self::Nuts(block) => MoveReport { block: block.report(lane), travelled: Vec::new() },
            Self::Slice { travelled, .. } => {
                MoveReport { block: None, travelled: lane_of(travelled, lane).collect() }
            }
        }
    }

    /// Moves `position`. Rejected points are counted in the `stretch`, if there is one.
    pub fn explore(
        &mut self,
        density: &mut Tempered<'_, '_>,
        position: &mut [Lanes],
        streams: &mut [Stream; LANES],
        mut stretch: Option<&mut Stretch<'_>>,
    ) -> Result<Moved, Fault> {
        let (simd, active) = (density.chains.simd, density.chains.active);
        match self {
            Self::Nuts(block) => {
                let transition = block.transition(simd, density, position, active, streams)?;
                if let Some(stretch) = stretch {
                    for lane in active.iter() {
                        density.chains.count_wall(stretch, lane, block.wall(lane));
                    }
                }
                Ok(Moved { log_density: transition.log_density, diverged: transition.diverged() })
            }
            Self::Slice { widths, most_widths, travelled } => {
                let mut log_density = density.log_density(position, active)?;
                let evaluate = |position: &[Lanes], lanes: Mask| {
                    let value = density.log_density(position, lanes)?;
                    if let Some(stretch) = &mut stretch {
                        density.chains.count_rejections(stretch, position, lanes, &value);
                    }
                    Ok(value)
                };
                let mut slicer = Slicer { evaluate, active, streams };
                for (place, (&width, sum)) in widths.iter().zip(travelled).enumerate() {
                    let before = position[place];
                    let interval = (Lanes::splat(width), *most_widths);
                    slicer.update_within(position, &mut log_density, place, interval)?;
                    for lane in active.iter() {
                        sum[lane] += (position[place][lane] - before[lane]).abs();
                    }
                }
                Ok(Moved { log_density, diverged: Lanes::ZERO })
            }
        }
    }
}
