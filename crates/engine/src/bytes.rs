//! Sizes as messages give them.

use std::fmt;

/// An amount of memory or disk. It displays as `2.5 GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog(1000);
        let unit = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"][power as usize];
        let (number, decimals) = (self.0 as f64 / 1000_u64.pow(power) as f64, power.min(1));
        write!(formatter, "{number:.*} {unit}", decimals as usize)
    }
}
