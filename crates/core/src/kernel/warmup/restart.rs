//! Moves chains that are stuck where the posterior has no mass to speak of. Every kernel's pooled
//! warm-up follows this one policy.

use std::collections::BTreeSet;
use std::ops::Range;

use mcmc_numerics::linear::median;
use serde::{Deserialize, Serialize};

use super::notices;
use super::policy::restarts as policy;
use super::region::Region;
use crate::algorithm::{Notice, Setup};
use crate::kernel::chains::set_lane;
use crate::lanes::{Lanes, Mask};

/// Which chains a warm-up suspects, and which it moves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restarts {
    /// The chains to move after this meeting, and where to, if their superchain has a place.
    moves: Vec<(usize, Option<Vec<f64>>)>,
    /// The deficit of each chain that was negligible at the last meeting.
    suspects: Vec<Option<f64>>,
    moved: BTreeSet<usize>,
}

impl Restarts {
    /// Restarts the chains that were negligible twice running and are not catching up, each from a
    /// healthy chain of its own superchain. Returns which chains are negligible now.
    pub fn judge(&mut self, setup: &Setup, regions: &[Region]) -> Vec<bool> {
        self.moves.clear();
        let before = std::mem::replace(&mut self.suspects, vec![None; regions.len()]);
        let deficits = deficits(regions);
        let superchain = |chain: usize| {
            setup.superchains.map(|_| setup.start_number(setup.chains.start + chain as u64))
        };
        let chains: Vec<usize> = (0..regions.len()).collect();
        for family in chains.chunk_by(|&a, &b| superchain(a) == superchain(b)) {
            let is_healthy =
                |&&chain: &&usize| deficits[chain].is_none() && regions[chain].least.is_finite();
            let mut donors = family.iter().filter(is_healthy).cycle();
            for &chain in family {
                let earlier = before.get(chain).copied().flatten();
                if deficits[chain]
                    .zip(earlier)
                    .is_some_and(|(now, then)| now >= policy::CLOSING * then)
                {
                    let start = donors.next().map(|&donor| regions[donor].state.clone());
                    self.moved.extend(start.is_some().then_some(chain));
                    self.moves.push((chain, start));
                } else {
                    self.suspects[chain] = deficits[chain];
                }
            }
        }
        deficits.iter().map(Option::is_some).collect()
    }

    /// Forgets the last meeting, so that this one restarts nothing.
    pub fn forget(&mut self) {
        self.moves.clear();
        self.suspects.clear();
    }

    /// Moves all of so many chains to `state`.
    pub(in crate::kernel) fn move_all(&mut self, chains: usize, state: &[f64]) {
        self.forget();
        self.moves.extend((0..chains).map(|chain| (chain, Some(state.to_vec()))));
        self.moved.extend(0..chains);
    }

    /// Moves one chain for another reason than being stuck.
    pub(in crate::kernel) fn place(&mut self, chain: usize, state: Vec<f64>) {
        self.moves.push((chain, Some(state)));
    }

    /// The chains that the last meeting moved.
    pub fn leaving(&self) -> impl Iterator<Item = usize> {
        self.moves.iter().filter(|(_, start)| start.is_some()).map(|&(chain, _)| chain)
    }

    /// Moves those of a group's `chains` that the last meeting restarted. Returns the lanes that
    /// were moved, and those that are stuck along with their whole superchain.
    pub fn apply(&self, chains: &Range<usize>, position: &mut [Lanes]) -> (Mask, Mask) {
        let (mut moved, mut stranded) = (Mask::NONE, Mask::NONE);
        for (chain, start) in self.moves.iter().filter(|(chain, _)| chains.contains(chain)) {
            let lane = chain - chains.start;
            set_lane(position, lane, start.as_deref().unwrap_or_default());
            if start.is_some() { &mut moved } else { &mut stranded }.set(lane, true);
        }
        (moved, stranded)
    }

    /// A note that names the chains that were moved, if any were.
    pub fn notice(&self, first_chain: u64) -> Option<Notice> {
        notices::restarted_chains(self.moved.iter().map(|&chain| first_chain + chain as u64))
    }
}

/// By how much the log mass of each negligible region falls short.
///
/// Volumes are harder to estimate than densities. So against the best region, which may be a single
/// overestimate, a chain must lose in density too; against the median one, mass alone decides.
fn deficits(regions: &[Region]) -> Vec<Option<f64>> {
    let known = || regions.iter().filter(|region| !region.least.is_nan());
    let best = known().max_by(|a, b| a.least.total_cmp(&b.least));
    let usual = -median(known().map(|region| -region.least));
    let deficit = |region: &Region| {
        let best = best?;
        let in_density = best.log_density - region.log_density;
        let errors = (best.log_mass - best.least) + (region.most - region.log_mass);
        let against_best = (best.log_mass - region.log_mass).min(in_density) - errors;
        Some(against_best.max(usual - region.most)).filter(|&deficit| deficit > policy::NEGLIGIBLE)
    };
    regions.iter().map(deficit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chains that two meetings move, each with its donor, given log densities and log masses.
    fn moves(setup: &Setup, windows: [&[(f64, f64)]; 2]) -> Vec<(usize, Option<usize>)> {
        let mut restarts = Restarts::default();
        for window in windows {
            let region = |(chain, &(density, mass))| Region::new(density, mass, 1.0, vec![chain]);
            let regions: Vec<_> = (0..).map(f64::from).zip(window).map(region).collect();
            restarts.judge(setup, &regions);
        }
        restarts.moves.into_iter().map(|(chain, to)| (chain, to.map(|to| to[0] as usize))).collect()
    }

    fn steady(window: &[(f64, f64)]) -> Vec<(usize, Option<usize>)> {
        moves(&Setup::new(0, window.len() as u64), [window, window])
    }

    const GOOD: (f64, f64) = (0.0, 0.0);
    const MINOR: (f64, f64) = (-50.0, -50.0);

    #[test]
    fn one_chain_in_the_main_mode_draws_the_rest() {
        assert_eq!(steady(&[MINOR, GOOD, MINOR]), [(0, Some(1)), (2, Some(1))]);
    }

    #[test]
    fn density_alone_moves_no_chain() {
        assert_eq!(steady(&[GOOD, (-500.0, 0.0), GOOD, (500.0, -3.0)]), []);
    }

    #[test]
    fn a_chain_in_a_neck_joins_the_majority() {
        assert_eq!(steady(&[GOOD, (900.0, -50.0), GOOD]), [(1, Some(0))]);
    }

    #[test]
    fn one_large_volume_does_not_draw_the_majority() {
        assert_eq!(steady(&[GOOD, (-20.0, 80.0), GOOD]), []);
        assert_eq!(steady(&[GOOD, (-20.0, 80.0)]), []);
    }

    #[test]
    fn a_chain_that_is_catching_up_is_left_alone() {
        let windows: [&[_]; 2] = [&[GOOD, (-200.0, -200.0), GOOD], &[GOOD, MINOR, MINOR]];
        assert_eq!(moves(&Setup::new(0, 3), windows), []);
    }

    #[test]
    fn no_position_passes_between_superchains() {
        let window = &[GOOD, GOOD, MINOR, GOOD, MINOR, MINOR];
        let setup = Setup { superchains: Some(3), ..Setup::new(0, 6) };
        assert_eq!(moves(&setup, [window, window]), [(2, Some(3)), (4, None), (5, None)]);
    }
}
