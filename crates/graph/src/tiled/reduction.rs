//! Sums over the rows of a tile. Their order depends on nothing but the model.

use std::f64::consts::LN_2;

use mcmc_core::lanes::Lanes;
use mcmc_core::math::{fma, log, split_exponent};
use mcmc_core::simd::{Simd, f64x8};

use super::TILE;

pub(super) type Tile = [Lanes; TILE];

/// A tile of factors between this and its reciprocal neither overflows nor underflows.
const MODERATE: f64 = 1e18;

/// A sum over all rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reduction<T> {
    Sum(T),
    /// Of products.
    Dot(T, T),
    /// Of logarithms, which is taken as one logarithm of a product.
    LogSum(T),
}

/// A reduction so far. A product's binary exponent is kept apart from it.
#[derive(Clone, Copy, Default)]
pub(super) struct Partial {
    value: Lanes,
    exponent: Lanes,
}

impl<T: Copy> Reduction<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Reduction<U> {
        match self {
            Reduction::Sum(a) => Reduction::Sum(change(a)),
            Reduction::Dot(a, b) => Reduction::Dot(change(a), change(b)),
            Reduction::LogSum(a) => Reduction::LogSum(change(a)),
        }
    }
}

impl Reduction<usize> {
    #[inline(always)]
    pub fn start(self) -> Partial {
        let neutral = if let Reduction::LogSum(_) = self { 1.0 } else { 0.0 };
        Partial { value: Lanes::splat(neutral), exponent: Lanes::ZERO }
    }

    #[inline(always)]
    pub fn add_tile<S: Simd>(self, simd: S, slots: &[Tile], partial: &mut Partial) {
        let mut strands = [f64x8::splat(simd, 0.0); 4];
        match self {
            Reduction::Sum(a) => {
                for row in 0..TILE {
                    strands[row % 4] += slots[a][row].load(simd);
                }
            }
            Reduction::Dot(a, b) => {
                for row in 0..TILE {
                    let (a, b) = (slots[a][row].load(simd), slots[b][row].load(simd));
                    strands[row % 4] = fma(a, b, strands[row % 4]);
                }
            }
            Reduction::LogSum(a) => return multiply(simd, &slots[a], partial),
        }
        partial.value = (partial.value.load(simd) + total(strands)).into();
    }

    #[inline(always)]
    pub fn finish<S: Simd>(self, simd: S, partial: &Partial) -> f64x8<S> {
        let value = partial.value.load(simd);
        match self {
            Reduction::LogSum(_) => fma(partial.exponent.load(simd), LN_2, log(value)),
            _ => value,
        }
    }
}

#[inline(always)]
pub(super) fn total<S: Simd>(strands: [f64x8<S>; 4]) -> f64x8<S> {
    (strands[0] + strands[1]) + (strands[2] + strands[3])
}

/// Scaling by powers of two is exact, so a lane gets the same bits on the quick and the careful path.
#[inline(always)]
fn multiply<S: Simd>(simd: S, factors: &Tile, partial: &mut Partial) {
    let one = f64x8::splat(simd, 1.0);
    let (mut strands, mut least, mut most) = ([one; 4], [one; 2], [one; 2]);
    for row in 0..TILE {
        let factor = factors[row].load(simd);
        strands[row % 4] *= factor;
        (least[row % 2], most[row % 2]) = (least[row % 2].min(factor), most[row % 2].max(factor));
    }
    let mut exponent = partial.exponent.load(simd);
    if !(least[0].min(least[1]).simd_gt(1.0 / MODERATE) & most[0].max(most[1]).simd_lt(MODERATE))
        .all_true()
    {
        strands = [one; 4];
        for row in 0..TILE {
            let (mantissa, power) = split_exponent(factors[row].load(simd));
            strands[row % 4] *= mantissa;
            exponent += power;
        }
    }
    let product = (strands[0] * strands[1]) * (strands[2] * strands[3]) * partial.value.load(simd);
    let (mantissa, power) = split_exponent(product);
    *partial = Partial { value: mantissa.into(), exponent: (exponent + power).into() };
}
