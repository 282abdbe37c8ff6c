//! Where the chains of a gradient-based sampler make their first transition.

use std::ops::Range;

use super::scouts::Lenient;
use super::settings::HamiltonianSettings;
use crate::algorithm::{AlgorithmError, Setup};
use crate::kernel::chains::{Chains, lane_of, set_lane};
use crate::kernel::start::RADIUS;
use crate::kernel::warmup::policy::climb as policy;
use crate::kernel::warmup::{Initialisation, climb, climb_by, pool_size};
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::Stream;
use crate::target::{Evaluator, Fault};

/// Finds starting points, and climbs from them if asked.
pub(super) fn initialise(
    settings: &HamiltonianSettings<'_>,
    setup: &Setup,
    numbers: &Range<u64>,
    chains: &mut Chains<'_>,
    climbs: bool,
) -> Result<Initialisation, AlgorithmError> {
    let (mut search, active) =
        (settings.starts.search(settings.target, setup, numbers), chains.active);
    // A chain that learns alone has no neighbour to be restarted from.
    let retrying = if pool_size(setup) == 1 { active & search.random_lanes() } else { Mask::NONE };
    if !climbs {
        return Ok(Initialisation {
            position: search.find(chains, active, true)?,
            ..Initialisation::default()
        });
    }
    let mut attempt = |lanes| {
        let start = search.find(chains, lanes, true)?;
        chains.limit_work(Some(search.budget()));
        let climbed = climb(chains, start, lanes);
        chains.limit_work(None);
        climbed.map_err(|fault| AlgorithmError::from_fault(numbers.start, fault))
    };
    let mut best = attempt(active)?;
    for _ in 0..policy::FURTHER_STARTS {
        let stalled = retrying & Mask::from_fn(|lane| best.height[lane] < policy::CLIFF);
        if stalled.any() {
            best.keep_higher(stalled, &attempt(stalled)?);
        }
    }
    Ok(best)
}

/// Gives chains that are stuck along with their whole superchain another random start each, since
/// a position from outside would tie the superchains together. Each keeps the higher of the two.
pub(super) fn start_afresh(
    evaluator: &mut dyn Evaluator,
    position: &mut [Lanes],
    lanes: Mask,
    streams: &mut [Stream; LANES],
) -> Result<(), Fault> {
    if lanes.is_empty() {
        return Ok(());
    }
    let mut start = position.to_vec();
    for lane in lanes.iter() {
        start.iter_mut().for_each(|x| x[lane] = RADIUS * (2.0 * streams[lane].uniform() - 1.0));
    }
    let mut target = Lenient::new(evaluator, position, lanes)?;
    let (height, climbed) =
        (target.log_density(position, lanes)?, climb(&mut target, start, lanes)?);
    for lane in lanes.iter().filter(|&lane| climbed.height[lane] > height[lane]) {
        set_lane(position, lane, &lane_of(&climbed.position, lane).collect::<Vec<_>>());
    }
    Ok(())
}

/// Climbs in all coordinates but the whitened `latent` ones, which is close to climbing the others'
/// marginal density. That has no neck. Returns a guess at each scale, and the gain in height.
pub(super) fn climb_around(
    evaluator: &mut dyn Evaluator,
    position: &mut [Lanes],
    lanes: Mask,
    latent: &[usize],
) -> Result<(Vec<Lanes>, Lanes), Fault> {
    let mut scales = vec![Lanes::splat(1.0); position.len()];
    let free: Vec<usize> =
        (0..position.len()).filter(|i| latent.binary_search(i).is_err()).collect();
    if free.is_empty() {
        return Ok((scales, Lanes::ZERO));
    }
    let mut target = Lenient::new(evaluator, position, lanes)?;
    let (before, mut slopes) = (target.log_density(position, lanes)?, position.to_vec());
    let start = free.iter().map(|&i| position[i]).collect();
    let evaluate = |at: &[Lanes], lanes, gradient: &mut [Lanes]| {
        free.iter().zip(at).for_each(|(&i, &x)| position[i] = x);
        let log_density = target.gradient(position, lanes, &mut slopes);
        free.iter().zip(gradient).for_each(|(&i, slope)| *slope = slopes[i]);
        log_density
    };
    let climbed = climb_by(evaluate, start, lanes)?;
    for (&i, (x, scale)) in free.iter().zip(climbed.position.into_iter().zip(climbed.scales)) {
        (position[i], scales[i]) = (x, scale);
    }
    Ok((scales, Lanes::from_fn(|lane| climbed.height[lane] - before[lane])))
}
