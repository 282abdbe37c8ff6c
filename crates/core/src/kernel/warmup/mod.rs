//! The parts that warm-ups are made of.

mod climb;
mod estimate;
mod history;
pub(crate) mod lbfgs;
pub(crate) mod modes;
pub mod notices;
pub mod policy;
pub(crate) mod region;
pub(crate) mod restart;
pub(crate) mod scouting;
mod stack;

use serde::{Deserialize, Serialize};

pub(super) use climb::{Climber, Climbers, Initialisation, Waypoint, climb, climb_by};
pub(super) use estimate::{Costs, Sample, balanced_scale, covariance_metric};
pub(super) use history::History;
pub(super) use lbfgs::longest;
pub(super) use modes::{LeftModes, Mode, OtherModes, Parameters, harmless_deficit, jumps_between};
pub(super) use region::{Region, standardised, window_error};
pub(super) use restart::Restarts;
pub(super) use stack::Stack;

use crate::algorithm::{Adapt, Notice, Setup};

/// How many consecutive chains learn together.
pub(super) fn pool_size(setup: &Setup) -> usize {
    match setup.adapt {
        Adapt::Pooled => ((setup.chains.end - setup.chains.start) as usize).max(1),
        Adapt::Independent => 1,
    }
}

/// How many pools of [`pool_size`] chains there are.
pub(super) fn pool_count(setup: &Setup) -> usize {
    ((setup.chains.end - setup.chains.start) as usize / pool_size(setup)).max(1)
}

/// How far warm-up has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The iterations before the current window.
    pub elapsed: u64,
    /// The length of the current window, or `None` after the last.
    pub window: Option<u64>,
}

impl Progress {
    /// A warning if warm-up took fewer than `needed` iterations.
    pub fn shortfall(&self, needed: u64) -> Option<Notice> {
        notices::short_warmup(self.elapsed, needed).filter(|_| self.window.is_none())
    }
}
