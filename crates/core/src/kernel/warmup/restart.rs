//! Moves chains that are stuck where the posterior has no mass to speak of.
//!
//! Low density is not enough, since a wide mode can hold half the mass at a tiny density. The log
//! mass of a chain's region is estimated as its mean log density plus its log volume.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::notices;
use crate::algorithm::Notice;
use crate::kernel::chains::set_lane;
use crate::lanes::{Lanes, Mask};

/// Where a chain spent a window.
pub(in crate::kernel) struct Region<'a> {
    /// The mean over the window.
    pub log_density: f64,
    /// The chain's last position.
    pub position: &'a [f64],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct Restarts {
    /// The chains to move after this meeting, and where to.
    moves: Vec<(usize, Vec<f64>)>,
    /// The shortfall in log mass of each chain that was negligible at the last meeting.
    suspects: Vec<Option<f64>>,
    moved: BTreeSet<usize>,
    /// The best chain's mean log density. Groups read it as they apply a meeting, so no checkpoint
    /// needs it.
    #[serde(skip)]
    pub best_density: f64,
}

impl Restarts {
    /// Restarts the chains that were negligible twice running and are not climbing out. Returns
    /// which chains are negligible now.
    pub fn judge(
        &mut self,
        regions: &[Region<'_>],
        log_volume: impl Fn(usize) -> f64,
    ) -> Vec<bool> {
        self.moves.clear();
        let before = std::mem::replace(&mut self.suspects, vec![None; regions.len()]);
        // Both the noise of the estimates and their bias grow with the dimension.
        let dim = regions.first().map_or(0, |region| region.position.len()) as f64;
        let margin = 10.0 + 3.0 * dim.sqrt() + dim / 5.0;
        let densities = || regions.iter().map(|region| region.log_density);
        let highest = densities().fold(f64::NEG_INFINITY, f64::max);
        if densities().all(|density| highest - density <= margin) {
            return vec![false; regions.len()];
        }
        let masses: Vec<f64> =
            densities().enumerate().map(|(chain, density)| density + log_volume(chain)).collect();
        let best = (0..regions.len()).max_by(|&a, &b| masses[a].total_cmp(&masses[b])).unwrap_or(0);
        self.best_density = regions[best].log_density;
        let deficit = |chain: usize| {
            (masses[best] - masses[chain])
                .min(regions[best].log_density - regions[chain].log_density)
        };
        let negligible: Vec<bool> =
            (0..regions.len()).map(|chain| deficit(chain) > margin).collect();
        let mut donors = (0..regions.len()).filter(|&chain| !negligible[chain]).cycle();
        for chain in (0..regions.len()).filter(|&chain| negligible[chain]) {
            if before
                .get(chain)
                .copied()
                .flatten()
                .is_some_and(|before| deficit(chain) > 0.7 * before)
            {
                self.moves
                    .extend(donors.next().map(|donor| (chain, regions[donor].position.to_vec())));
                self.moved.insert(chain);
            } else {
                self.suspects[chain] = Some(deficit(chain));
            }
        }
        negligible
    }

    /// Forgets the last meeting, so that this one restarts nothing.
    pub fn acquit(&mut self) {
        self.moves.clear();
        self.suspects.clear();
    }

    /// The lanes of a group's `chains` that the last meeting found negligible but left in place.
    pub fn suspects(&self, chains: &Range<usize>) -> Mask {
        let own = self.suspects.get(chains.clone()).unwrap_or_default();
        Mask::from_fn(|lane| own.get(lane).is_some_and(Option::is_some))
    }

    /// Moves those of a group's `chains` that the last meeting restarted.
    pub fn apply(&self, chains: &Range<usize>, position: &mut [Lanes]) {
        for (chain, start) in self.moves.iter().filter(|(chain, _)| chains.contains(chain)) {
            set_lane(position, chain - chains.start, start);
        }
    }

    pub fn notice(&self, first_chain: u64) -> Option<Notice> {
        notices::restarted_chains(self.moved.iter().map(|&chain| first_chain + chain as u64))
    }
}
