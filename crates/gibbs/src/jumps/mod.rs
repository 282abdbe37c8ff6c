//! Metropolis steps between modes, which warm-up adds to a sweep if the posterior has several.

mod relabelling;
mod shifts;

use mcmc_core::algorithm::Notice;
use mcmc_core::internal::acceptance;
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use serde::{Deserialize, Serialize};

use crate::steps::Chains;
use crate::warmup::Report;
use crate::{Method, Sweep};
use relabelling::Relabelling;
use shifts::Shifts;

/// How the chains pass between modes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Jumps {
    #[default]
    None,
    Relabelling(Relabelling),
    Shifts(Shifts),
}

impl Jumps {
    /// From a window in which the chains measured their regions.
    pub fn choose(sweep: &Sweep, reports: &[&Report], simd: SimdLevel) -> Self {
        if sweep.method != Method::GibbsAndNuts {
            return Self::None;
        }
        let regions = reports.iter().filter_map(|report| report.region.as_ref());
        let states: Vec<&[f64]> = regions.map(|region| &region.state[..]).collect();
        let moments: Vec<_> =
            reports.iter().map(|report| report.moments.get(1..).unwrap_or_default()).collect();
        let relabelling = Relabelling::find(sweep, &states, simd).map(Self::Relabelling);
        relabelling.or_else(|| Shifts::find(&moments).map(Self::Shifts)).unwrap_or_default()
    }

    pub fn notice(&self, sweep: &Sweep) -> Option<Notice> {
        let message = match self {
            Self::None => return None,
            Self::Relabelling(relabelling) => relabelling.describe(sweep),
            Self::Shifts(shifts) => shifts.describe(sweep),
        };
        Some(Notice::note("several_modes", message))
    }
}

/// Decides on the proposals that are in the chains' state, and puts those that fail back to where
/// they were `before`. Returns their lanes.
fn settle(chains: &mut Chains<'_>, before: &[Lanes], log_ratio: Lanes) -> Mask {
    let mut refused = Mask::NONE;
    for lane in chains.active.iter() {
        if chains.streams[lane].uniform() >= acceptance(log_ratio[lane]) {
            refused.set(lane, true);
            chains.state.iter_mut().zip(before).for_each(|(x, old)| x[lane] = old[lane]);
        }
    }
    refused
}
