//! What the scouts of one group of chains work with.

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::lenient::Lenient;
use crate::kernel::hamiltonian::pool::Pool;
use crate::kernel::hamiltonian::settings::HamiltonianSettings;
use crate::kernel::lane_metric::LaneMetric;
use crate::lanes::{LANES, SimdLevel};
use crate::random::Stream;

/// What each chain's scouts may spend.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel::hamiltonian) struct Budget {
    /// For climbs from new starts.
    pub evaluations: f64,
    /// For sampling in one place that they find.
    pub iterations: u64,
}

/// The scouts of one group. They climb in the standard coordinates of the pool's metric, with
/// their origin at the chains' centre.
pub(in crate::kernel::hamiltonian) struct Scouts<'a> {
    pub settings: &'a HamiltonianSettings<'a>,
    pub simd: SimdLevel,
    pub target: Lenient<'a>,
    pub streams: &'a mut [Stream; LANES],
    pub home: &'a Home,
    pub pool: &'a Pool,
    pub metric: &'a LaneMetric,
    pub budget: Budget,
}
