//! Storage for one number in each of a group's eight chains, and the choice of instruction set.
//!
//! Arithmetic happens on [`f64x8`] inside [`fearless_simd::dispatch!`]; [`Lanes`] is what sits in
//! memory between such calls.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Index, IndexMut, Not};
use std::str::FromStr;

use fearless_simd::{Level, f64x8, mask64x8, prelude::*};
use serde::{Deserialize, Serialize};

/// The number of chains that share one core.
pub const LANES: usize = 8;

/// One number for each chain of a group. Serialises as bits, so NaN and infinities survive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; LANES]", into = "[u64; LANES]")]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);

    /// The same value in every lane.
    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    /// Builds each lane from its index.
    #[inline(always)]
    pub fn from_fn(lane: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(lane))
    }

    /// Applies a scalar function to each lane.
    #[inline(always)]
    pub fn map(self, function: impl FnMut(f64) -> f64) -> Self {
        Self(self.0.map(function))
    }

    /// Loads the lanes for arithmetic.
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> f64x8<S> {
        self.0.simd_into(simd)
    }
}

impl<S: Simd> From<f64x8<S>> for Lanes {
    #[inline(always)]
    fn from(vector: f64x8<S>) -> Self {
        Self(vector.into())
    }
}

impl From<[u64; LANES]> for Lanes {
    fn from(bits: [u64; LANES]) -> Self {
        Self(bits.map(f64::from_bits))
    }
}

impl From<Lanes> for [u64; LANES] {
    fn from(lanes: Lanes) -> Self {
        lanes.0.map(f64::to_bits)
    }
}

impl Index<usize> for Lanes {
    type Output = f64;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f64 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f64 {
        &mut self.0[lane]
    }
}

/// A set of lanes: bit `i` stands for lane `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mask(pub u8);

impl Mask {
    /// No lane.
    pub const NONE: Self = Self(0);
    /// Every lane.
    pub const ALL: Self = Self(u8::MAX);

    /// The lanes below `count`.
    #[inline]
    pub const fn first(count: usize) -> Self {
        if count >= LANES { Self::ALL } else { Self((1 << count) - 1) }
    }

    /// One lane alone.
    #[inline]
    pub const fn lane(lane: usize) -> Self {
        Self(1 << lane)
    }

    /// The lanes for which `keep` holds.
    #[inline]
    pub fn from_fn(mut keep: impl FnMut(usize) -> bool) -> Self {
        Self((0..LANES).fold(0, |bits, lane| bits | u8::from(keep(lane)) << lane))
    }

    /// Whether `lane` is in the set.
    #[inline]
    pub const fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// Adds or removes `lane`.
    #[inline]
    pub fn set(&mut self, lane: usize, present: bool) {
        self.0 = self.0 & !(1 << lane) | u8::from(present) << lane;
    }

    /// Whether the set holds a lane.
    #[inline]
    pub const fn any(self) -> bool {
        self.0 != 0
    }

    /// Whether the set holds no lane.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of lanes in the set.
    #[inline]
    pub const fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lanes in the set, in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let lane = rest.trailing_zeros() as usize;
            rest &= rest.wrapping_sub(1);
            (lane < LANES).then_some(lane)
        })
    }

    /// Loads the set for use with [`Select::select`].
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> mask64x8<S> {
        mask64x8::from_bitmask(simd, self.0.into())
    }
}

impl<S: Simd> From<mask64x8<S>> for Mask {
    #[inline(always)]
    fn from(mask: mask64x8<S>) -> Self {
        Self(mask.to_bitmask() as u8)
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAndAssign for Mask {
    #[inline]
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}

impl BitOrAssign for Mask {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// An instruction set that this CPU supports. It changes the speed, never the draws.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(Level);

impl SimdLevel {
    /// The fastest level of this CPU.
    pub fn detect() -> Self {
        Self(Level::new())
    }

    /// Every level of this CPU, fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if !best.is_fallback() {
            let levels = [
                best.as_avx512().map(Level::Avx512),
                best.as_avx2().map(Level::Avx2),
                best.as_sse4_2().map(Level::Sse4_2),
                best.as_sse2().map(Level::Sse2),
            ];
            return levels.into_iter().flatten().map(Self).collect();
        }
        vec![Self(best)]
    }

    /// The argument for [`fearless_simd::dispatch!`].
    #[inline(always)]
    pub fn level(self) -> Level {
        self.0
    }

    /// The name that [`str::parse`] accepts.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => "sse2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "baseline",
        }
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::detect()
    }
}

impl PartialEq for SimdLevel {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for SimdLevel {}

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
