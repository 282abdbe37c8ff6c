//! What the user has asked of a sampler without gradients.

use crate::kernel::start::Starts;
use crate::target::LaneTarget;

#[derive(Clone)]
pub(super) struct WalkSettings<'t> {
    pub target: &'t dyn LaneTarget,
    pub starts: Starts,
    pub slice: bool,
}
