//! Storage for one number in each of a group's eight chains, and the choice of instruction set.
//!
//! Arithmetic happens in [`crate::simd`]; [`Lanes`] is what sits in
//! memory in between.

mod level;
mod mask;

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

pub use level::{SimdLevel, UnavailableSimdLevel};
pub use mask::Mask;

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

    /// All the numbers of a vector, element after element.
    #[inline(always)]
    pub fn flat(vector: &[Self]) -> &[f64] {
        // SAFETY: `Lanes` is `LANES` floats with no padding.
        unsafe { std::slice::from_raw_parts(vector.as_ptr().cast(), LANES * vector.len()) }
    }

    /// The same, to change.
    #[inline(always)]
    pub fn flat_mut(vector: &mut [Self]) -> &mut [f64] {
        // SAFETY: as in `flat`, and any floats make a valid `Lanes`.
        unsafe { std::slice::from_raw_parts_mut(vector.as_mut_ptr().cast(), LANES * vector.len()) }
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

#[test]
fn lanes_serialise_to_the_bit() {
    let lanes = Lanes([0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, 5e-324, 0.1, f64::MIN]);
    let restored: Lanes = postcard::from_bytes(&postcard::to_stdvec(&lanes).unwrap()).unwrap();
    assert_eq!(restored.0.map(f64::to_bits), lanes.0.map(f64::to_bits));
}
