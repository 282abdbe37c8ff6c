//! The two ways in which a group's vectors lie in lanes.

use serde::{Deserialize, Serialize};

use crate::lanes::{LANES, Lanes, Mask};
use crate::simd::{Simd, f64x8};
use crate::target::LaneTarget;

/// The length of a group's vectors, and what their lanes are.
///
/// Usually a lane is a chain. The vectors of a chain that has a group to itself are *packed*
/// instead: eight coordinates to an element, with zeros after the last. Its masks and its scalars,
/// such as the step size, still speak of lane 0, so a pass over a vector takes them through
/// [`mask`](Self::mask) and [`spread`](Self::spread), and its sums through [`total`](Self::total).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub dim: usize,
    pub is_packed: bool,
}

impl Shape {
    /// With a lane for each chain.
    pub fn lanes(dim: usize) -> Self {
        Self { dim, is_packed: false }
    }

    /// Packing changes the order of sums, so it depends on the target and not on the chains.
    pub fn of(target: &dyn LaneTarget) -> Self {
        Self { dim: target.dim(), is_packed: target.lanes_per_group() == 1 }
    }

    /// The elements of a vector.
    #[inline]
    pub fn len(self) -> usize {
        if self.is_packed { self.dim.div_ceil(LANES) } else { self.dim }
    }

    pub fn zeros(self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.len()]
    }

    /// The lanes of a vector that belong to `chains`.
    #[inline(always)]
    pub fn mask(self, chains: Mask) -> Mask {
        if self.is_packed && chains.any() { Mask::ALL } else { chains }
    }

    /// Each chain's scalar in the lanes of a vector that belong to it.
    #[inline(always)]
    pub fn spread<S: Simd>(self, simd: S, scalars: &Lanes) -> f64x8<S> {
        if self.is_packed { f64x8::splat(simd, scalars[0]) } else { scalars.load(simd) }
    }

    /// Each chain's sum, from the sum of a vector's elements.
    #[inline(always)]
    pub fn total<S: Simd>(self, sums: f64x8<S>) -> f64x8<S> {
        if !self.is_packed {
            return sums;
        }
        let Lanes([a, b, c, d, e, f, g, h]) = sums.into();
        f64x8::splat(sums.simd, ((a + e) + (c + g)) + ((b + f) + (d + h)))
    }

    /// An element of the vector whose `value` is given by chain and coordinate.
    pub fn element(self, element: usize, value: impl Fn(usize, usize) -> f64) -> Lanes {
        Lanes::from_fn(|lane| match LANES * element + lane {
            _ if !self.is_packed => value(lane, element),
            index if index < self.dim => value(0, index),
            _ => 0.0,
        })
    }

    /// One coordinate of the chain in `lane`.
    #[inline]
    pub fn coordinate(self, vector: &[Lanes], index: usize, lane: usize) -> f64 {
        if self.is_packed { Lanes::flat(vector)[index] } else { vector[index][lane] }
    }

    /// Appends all coordinates of the chain in `lane` to `values`.
    pub fn append(self, vector: &[Lanes], lane: usize, values: &mut Vec<f64>) {
        if self.is_packed {
            values.extend_from_slice(self.packed(vector));
        } else {
            values.extend(vector.iter().map(|value| value[lane]));
        }
    }

    /// The coordinates of a packed vector.
    #[inline]
    pub fn packed(self, vector: &[Lanes]) -> &[f64] {
        &Lanes::flat(vector)[..self.dim]
    }

    #[inline]
    pub fn packed_mut(self, vector: &mut [Lanes]) -> &mut [f64] {
        &mut Lanes::flat_mut(vector)[..self.dim]
    }
}
