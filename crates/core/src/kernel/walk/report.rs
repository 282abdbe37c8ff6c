//! What a chain tells a meeting about the window that has just ended.

use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use crate::kernel::warmup::modes::Find;

/// Sums over one chain's transitions in a window.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub log_density: f64,
    pub accept: f64,
}

/// What one chain of a gradient-free sampler brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) draws: Matrix,
    pub(super) totals: Totals,
    pub(super) find: Option<Find>,
}
