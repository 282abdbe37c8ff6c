//! Sets of lanes.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use serde::{Deserialize, Serialize};

use super::LANES;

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

#[test]
fn masks_behave_as_sets() {
    let mut mask = Mask::first(3) | Mask::lane(7);
    mask.set(1, false);
    assert_eq!(mask.iter().collect::<Vec<_>>(), [0, 2, 7]);
    assert_eq!(!mask, Mask::from_fn(|lane| !mask.contains(lane)));
    assert_eq!((mask.count(), Mask::first(LANES)), (3, Mask::ALL));
    for level in super::SimdLevel::available() {
        assert_eq!(
            crate::simd::dispatch!(level.level(), simd => Mask::from(mask.load(simd))),
            mask
        );
    }
}
