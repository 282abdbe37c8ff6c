//! The warm-up of [`Auto`] by itself, for another kernel that wants to know what its scouts find.

use serde::{Deserialize, Serialize};

use super::Auto;
use super::atlas::Atlas;
use crate::algorithm::{Evaluations, Setup, sample_and_share};
use crate::kernel::start::Starts;
use crate::kernel::warmup::{OtherModes, Region};
use crate::target::LaneTarget;

/// As many as a default run has, so that the scouts find as much.
const CHAINS: u64 = 16;

/// The modes that a pilot has found, in the target's own coordinates.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::kernel) struct Pilot {
    /// Those that can be jumped between.
    pub atlas: Atlas,
    /// The rest, and the region of its chains.
    pub left_out: (OtherModes, Region),
    pub evaluations: Evaluations,
}

impl Pilot {
    /// Runs on the calling thread. A pilot that cannot run finds nothing.
    pub fn run(target: &dyn LaneTarget, starts: &Starts, max_depth: u32, of: &Setup) -> Self {
        let mut auto = Auto::new(target).whiten(false).max_depth(max_depth);
        auto.settings.starts = starts.clone();
        // Its streams must not be those of the run's own chains.
        let setup = Setup { simd: of.simd, ..Setup::new(!of.seed, CHAINS) };
        sample_and_share(&auto, &setup, 0, None).map_or_else(
            |_| Self::default(),
            |(run, warmup)| Self {
                atlas: warmup.exploration.atlas,
                left_out: warmup.exploration.left_out,
                evaluations: run.warmup_evaluations,
            },
        )
    }
}
