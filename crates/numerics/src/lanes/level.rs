//! The choice of instruction set.

use std::fmt;
use std::str::FromStr;

use crate::simd::Level;

/// An instruction set that this CPU supports. It changes the speed, never the draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimdLevel(Level);

impl SimdLevel {
    /// The fastest level of this CPU.
    pub fn detect() -> Self {
        Self(Level::available().next().expect("every CPU has the baseline"))
    }

    /// Every level of this CPU, fastest first.
    pub fn available() -> Vec<Self> {
        Level::available().map(Self).collect()
    }

    /// The argument for [`crate::simd::dispatch!`].
    #[inline(always)]
    pub fn level(self) -> Level {
        self.0
    }

    /// The name that [`str::parse`] accepts.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            Level::Portable(_) if cfg!(target_arch = "aarch64") => "neon",
            Level::Portable(_) => "baseline",
        }
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::detect()
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A SIMD level that does not exist, or that this CPU lacks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{name}` is not a SIMD level of this CPU; choose from auto, baseline, {available}")]
pub struct UnavailableSimdLevel {
    name: String,
    available: String,
}

impl FromStr for SimdLevel {
    type Err = UnavailableSimdLevel;

    /// Accepts a level's name, `auto` for the fastest and `baseline` for the slowest.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let levels = Self::available();
        let found = match name.to_ascii_lowercase().as_str() {
            "auto" => levels.first(),
            "baseline" => levels.last(),
            name => levels.iter().find(|level| level.name() == name),
        };
        found.copied().ok_or_else(|| UnavailableSimdLevel {
            name: name.to_owned(),
            available: levels.iter().map(|level| level.name()).collect::<Vec<_>>().join(", "),
        })
    }
}

#[test]
fn levels_are_found_by_name() {
    for level in SimdLevel::available() {
        assert_eq!(level.name().to_uppercase().parse::<SimdLevel>().unwrap(), level);
    }
    assert_eq!("auto".parse::<SimdLevel>().unwrap(), SimdLevel::detect());
    let message = "mmx".parse::<SimdLevel>().unwrap_err().to_string();
    assert!(message.contains("mmx") && message.contains(SimdLevel::detect().name()));
}
