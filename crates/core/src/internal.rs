//! The parts of kernels that the workspace's other crates build on. They are no part of the public interface.

pub use crate::kernel::acceptance::{ScaleTuner, acceptance, best_acceptance};
pub use crate::kernel::block::{BlockPool, BlockReport, NutsBlock};
pub use crate::kernel::dynamics::Transition;
pub use crate::kernel::limits::Limits;
pub use crate::kernel::normal::FittedNormal;
pub use crate::kernel::slice::{Bracket, SliceStep};
pub use crate::kernel::start::{Finding, Judge, Search, Starts, Trial};
pub use crate::kernel::warmup::lbfgs::{Lbfgs, Site};
pub use crate::kernel::warmup::modes::{Find, LeftModes, Parameters};
pub use crate::kernel::warmup::region::Region;
pub use crate::kernel::warmup::restart::Restarts;
pub use crate::kernel::warmup::scouting::{Explorer, Extent, ScoutGroup, ScoutPlan, Watched};
pub use crate::kernel::warmup::{notices, policy};
pub use crate::kernel::whitened::Whitened;
pub use crate::moves::tuning::Phase;
pub use crate::target::whitening::{Transport, Whitener, Whitening};
