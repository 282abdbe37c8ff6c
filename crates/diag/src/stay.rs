//! How long an integer stays away from its usual value.

use crate::chains::Chains;

/// A mean stay of so many transitions is more than chance gives to a value with under half the mass.
pub const LONG_STAY: f64 = 4.0;

/// The mean length of the stay that a draw away from `usual` belongs to, or 0 if there is none.
pub(crate) fn mean_stay(chains: &Chains, usual: f64) -> f64 {
    let (mut away, mut lengths) = (0_u64, 0_u64);
    for chain in chains.iter() {
        let mut length = 0;
        for &draw in chain {
            let is_away = u64::from(draw != usual);
            length = (length + 1) & is_away.wrapping_neg();
            away += is_away;
            lengths += length;
        }
    }
    // A stay of n draws adds n (n + 1) / 2 to the lengths, and so n squared to this.
    (2 * lengths - away) as f64 / away.max(1) as f64
}
