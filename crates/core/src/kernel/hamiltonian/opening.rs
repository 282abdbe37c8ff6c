//! Where the chains of a gradient-based sampler make their first transition.

use std::ops::Range;

use super::Settings;
use crate::algorithm::{AlgorithmError, Setup};
use crate::kernel::chains::Chains;
use crate::kernel::warmup::{Foothold, climb, pool_size};
use crate::lanes::Mask;
use crate::target::Evaluator;

/// A climb that ends below this log density has stalled on a cliff, such as an unstable recurrence.
/// If a posterior really lies so low, the further starts only cost time.
const CLIFF: f64 = -1e9;
const FURTHER_STARTS: usize = 5;

/// Finds starting points, and climbs from them if asked.
pub(super) fn foothold(
    settings: &Settings<'_>,
    setup: &Setup,
    numbers: &Range<u64>,
    chains: &mut Chains<'_>,
    climbs: bool,
) -> Result<Foothold, AlgorithmError> {
    let (mut search, active) =
        (settings.starts.search(settings.target, setup, numbers), chains.active);
    // A chain that learns alone has no neighbour to be restarted from.
    let retrying = if pool_size(setup) == 1 { active & search.random_lanes() } else { Mask::NONE };
    if !climbs {
        return Ok(Foothold {
            position: search.find(chains, active, true)?,
            ..Foothold::default()
        });
    }
    let mut attempt = |lanes| {
        let start = search.find(chains, lanes, true)?;
        chains.limit_work(Some(search.budget()));
        let foothold = climb(chains, start, lanes);
        chains.limit_work(None);
        foothold.map_err(|fault| AlgorithmError::from_fault(numbers.start, fault))
    };
    let mut best = attempt(active)?;
    for _ in 0..FURTHER_STARTS {
        let stalled = retrying & Mask::from_fn(|lane| best.height[lane] < CLIFF);
        if stalled.any() {
            best.keep_higher(stalled, &attempt(stalled)?);
        }
    }
    Ok(best)
}
