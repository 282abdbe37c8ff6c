//! The kinds of trajectory that warm-up chooses between.

use serde::{Deserialize, Serialize};

use super::survey::Survey;
use crate::kernel::warmup::policy::trajectory as policy;

/// How the chains move.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Integration {
    Trees,
    Survey(Survey),
    Fixed { duration: f64, strides: f64, varied: bool },
}

impl Integration {
    /// The strides of the flight with this number, which are the same for all chains of a pool.
    pub fn strides(&self, flight: u64) -> u32 {
        match *self {
            Self::Trees => 0,
            Self::Survey(ref survey) => survey.strides(),
            Self::Fixed { strides, varied: false, .. } => strides as u32,
            Self::Fixed { strides, varied: true, .. } => {
                // Multiples of the golden ratio cover the range evenly, and never fall into a cycle.
                let fraction =
                    (flight.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as f64 / 4_294_967_296.0;
                ((strides * (1.0 + policy::VARIATION * (2.0 * fraction - 1.0)) + 0.5) as u32).max(1)
            }
        }
    }
}
