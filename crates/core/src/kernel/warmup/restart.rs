//! Moves chains that are stuck where the posterior has no mass to speak of.
//!
//! Low density is not enough, since a wide mode can hold half the mass at a tiny density. The log
//! mass of a chain's region is estimated as its mean log density plus its log volume.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::algorithm::Notice;
use crate::kernel::chains::set_lane;
use crate::lanes::Lanes;

/// Where a chain spent a window.
pub(in crate::kernel) struct Region<'a> {
    pub log_density: f64,
    /// The sum of the logarithms of the region's scales.
    pub log_volume: f64,
    /// The chain's last position.
    pub position: &'a [f64],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct Restarts {
    /// The chains to move after this meeting, and where to.
    moves: Vec<(usize, Vec<f64>)>,
    /// The mean log density of each chain whose region was negligible at the last meeting.
    suspects: Vec<Option<f64>>,
    moved: BTreeSet<usize>,
}

impl Restarts {
    /// Restarts the chains that were negligible twice running and are not climbing out. Returns
    /// which chains are negligible now.
    pub fn judge(&mut self, regions: &[Region<'_>]) -> Vec<bool> {
        self.moves.clear();
        self.suspects.resize(regions.len(), None);
        let mass = |region: &Region<'_>| region.log_density + region.log_volume;
        let Some(best) = regions.iter().max_by(|a, b| mass(a).total_cmp(&mass(b))) else {
            return Vec::new();
        };
        // The estimates are noisy in proportion to the square root of the dimension.
        let margin = 10.0 + 3.0 * (best.position.len() as f64).sqrt();
        let deficit =
            |region| (mass(best) - mass(region)).min(best.log_density - region.log_density);
        let negligible: Vec<bool> = regions.iter().map(|region| deficit(region) > margin).collect();
        let healthy = regions.iter().zip(&negligible).filter(|(_, negligible)| !**negligible);
        let mut donors = healthy.map(|(region, _)| region.position).cycle();
        for (chain, region) in regions.iter().enumerate() {
            let before = self.suspects[chain].take();
            if !negligible[chain] {
                continue;
            }
            if before.is_some_and(|before| region.log_density - before < deficit(region) / 2.0) {
                self.moves.extend(donors.next().map(|position| (chain, position.to_vec())));
                self.moved.insert(chain);
            } else {
                self.suspects[chain] = Some(region.log_density);
            }
        }
        negligible
    }

    /// Holds a meeting that restarts nothing.
    pub fn skip(&mut self) {
        self.moves.clear();
    }

    /// Moves those of a group's `chains` that the last meeting restarted.
    pub fn apply(&self, chains: &Range<usize>, position: &mut [Lanes]) {
        for (chain, start) in self.moves.iter().filter(|(chain, _)| chains.contains(chain)) {
            set_lane(position, chain - chains.start, start);
        }
    }

    pub fn notice(&self, first_chain: u64) -> Option<Notice> {
        const LISTED: usize = 20;
        let number = |&chain: &usize| (first_chain + chain as u64 + 1).to_string();
        let mut list = self.moved.iter().take(LISTED).map(number).collect::<Vec<_>>().join(", ");
        if self.moved.len() > LISTED {
            list += &format!(" and {} more", self.moved.len() - LISTED);
        }
        let subject = if self.moved.len() == 1 { "chain" } else { "chains" };
        let message = format!(
            "warm-up moved {subject} {list} from regions of negligible mass to where other chains \
             were; the posterior may have minor modes"
        );
        (!self.moved.is_empty()).then(|| Notice::new("restarted_chains", message))
    }
}
