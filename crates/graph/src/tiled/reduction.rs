//! Sums over the rows of a tile. Their order depends on nothing but the model.

use std::f64::consts::LN_2;

use mcmc_numerics::lanes::Lanes;
use mcmc_numerics::math::{fma, log, log1p, split_exponent};
use mcmc_numerics::simd::{Simd, f64x8};

use super::layout::TILE;

pub(super) type Tile = [Lanes; TILE];

/// A tile of factors between this and its reciprocal neither overflows nor underflows.
const MODERATE: f64 = 1e18;
/// A tile of factors above this has a product above 0.01, so its excess over 1 still has its digits.
const NEAR_ONE: f64 = 0.75;
/// The product of this many tiles of factors up to 2 does not overflow.
const UNIT_TILES: usize = 32;

/// A sum over all rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reduction<T> {
    Sum(T),
    /// Of products.
    Dot(T, T),
    /// Of logarithms, which is taken as one logarithm of a product.
    LogSum(T),
    /// Of `log1p`, with one logarithm for each tile.
    Log1pSum(T),
    /// The same of values from 0 to 1, as in logistic and mixture models.
    Log1pUnitSum(T),
}

/// A reduction so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Partial {
    value: Lanes,
    /// The binary exponent of a product, which is kept apart from it.
    exponent: Lanes,
    /// The product of the `1 + x`, less 1, of the `waiting` tiles that are not yet in the value.
    excess: Lanes,
    waiting: usize,
}

impl<T: Copy> Reduction<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Reduction<U> {
        match self {
            Reduction::Sum(a) => Reduction::Sum(change(a)),
            Reduction::Dot(a, b) => Reduction::Dot(change(a), change(b)),
            Reduction::LogSum(a) => Reduction::LogSum(change(a)),
            Reduction::Log1pSum(a) => Reduction::Log1pSum(change(a)),
            Reduction::Log1pUnitSum(a) => Reduction::Log1pUnitSum(change(a)),
        }
    }
}

impl Reduction<usize> {
    #[inline(always)]
    fn is_product(self) -> bool {
        matches!(self, Reduction::LogSum(_))
    }

    /// The same over `copies` of its slots, in which the rows from `rows` on add nothing.
    #[inline(always)]
    pub fn cut(self, slots: &[Tile], rows: usize, copies: &mut [Tile; 2]) -> Self {
        let mut next = 0;
        self.map(|slot| {
            copies[next] = slots[slot];
            copies[next][rows..].fill(self.start().value);
            next += 1;
            next - 1
        })
    }

    #[inline(always)]
    pub fn start(self) -> Partial {
        let neutral = if self.is_product() { 1.0 } else { 0.0 };
        Partial { value: Lanes::splat(neutral), ..Partial::default() }
    }

    #[inline(always)]
    pub fn add_tile<S: Simd>(self, simd: S, slots: &[Tile], partial: &mut Partial) {
        let mut strands = [f64x8::splat(simd, 0.0); 4];
        match self {
            Reduction::Sum(a) => {
                for four in slots[a].as_chunks::<4>().0 {
                    for i in 0..4 {
                        strands[i] += four[i].load(simd);
                    }
                }
            }
            Reduction::Dot(a, b) => {
                for (a, b) in slots[a].as_chunks::<4>().0.iter().zip(slots[b].as_chunks::<4>().0) {
                    for i in 0..4 {
                        strands[i] = fma(a[i].load(simd), b[i].load(simd), strands[i]);
                    }
                }
            }
            Reduction::LogSum(a) => return multiply(simd, &slots[a], partial),
            Reduction::Log1pSum(a) => strands[0] = log1p_sum(simd, &slots[a]),
            Reduction::Log1pUnitSum(a) => {
                partial.excess =
                    compound(partial.excess.load(simd), excess(simd, &slots[a])).into();
                partial.waiting += 1;
                if partial.waiting < UNIT_TILES {
                    return;
                }
                strands[0] = log1p(partial.excess.load(simd));
                (partial.excess, partial.waiting) = (Lanes::ZERO, 0);
            }
        }
        partial.value = (partial.value.load(simd) + total(strands)).into();
    }

    #[inline(always)]
    pub fn finish<S: Simd>(self, simd: S, partial: &Partial) -> f64x8<S> {
        let value = partial.value.load(simd);
        match self {
            Reduction::LogSum(_) => fma(partial.exponent.load(simd), LN_2, log(value)),
            Reduction::Log1pUnitSum(_) => value + log1p(partial.excess.load(simd)),
            _ => value,
        }
    }
}

#[inline(always)]
pub(super) fn total<S: Simd>(strands: [f64x8<S>; 4]) -> f64x8<S> {
    (strands[0] + strands[1]) + (strands[2] + strands[3])
}

/// The product of the `1 + x`, less 1. No 1 is ever added, since that would round a small `x` away.
#[inline(always)]
fn excess<S: Simd>(simd: S, tile: &Tile) -> f64x8<S> {
    let (fours, mut strands) = (tile.as_chunks::<4>().0, [f64x8::splat(simd, 0.0); 4]);
    for i in 0..4 {
        strands[i] = fours[0][i].load(simd);
        for four in &fours[1..] {
            strands[i] = compound(strands[i], four[i].load(simd));
        }
    }
    compound(compound(strands[0], strands[1]), compound(strands[2], strands[3]))
}

/// `(1 + a) (1 + b) - 1`
#[inline(always)]
fn compound<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    fma(a, b, a + b)
}

#[inline(always)]
fn log1p_sum<S: Simd>(simd: S, tile: &Tile) -> f64x8<S> {
    let zero = f64x8::splat(simd, 0.0);
    let (mut least, mut most) = (zero, zero);
    for x in tile {
        (least, most) = (least.min(x.load(simd)), most.max(x.load(simd)));
    }
    let is_mild = least.simd_gt(NEAR_ONE - 1.0) & most.simd_lt(MODERATE);
    let sum = log1p(is_mild.select(excess(simd, tile), zero));
    if is_mild.all_true() {
        return sum;
    }
    let (product, mut factors) = (Reduction::LogSum(0), *tile);
    for factor in &mut factors {
        *factor = (factor.load(simd) + 1.0).into();
    }
    let mut partial = product.start();
    multiply(simd, &factors, &mut partial);
    is_mild.select(sum, product.finish(simd, &partial))
}

/// Scaling by powers of two is exact, so a lane gets the same bits on the quick and the careful path.
#[inline(always)]
fn multiply<S: Simd>(simd: S, factors: &Tile, partial: &mut Partial) {
    let one = f64x8::splat(simd, 1.0);
    let (mut strands, mut least, mut most) = ([one; 4], one, one);
    for four in factors.as_chunks::<4>().0 {
        let [a, b, c, d] =
            [four[0].load(simd), four[1].load(simd), four[2].load(simd), four[3].load(simd)];
        strands = [strands[0] * a, strands[1] * b, strands[2] * c, strands[3] * d];
        least = least.min(a.min(b).min(c.min(d)));
        most = most.max(a.max(b).max(c.max(d)));
    }
    let mut exponent = partial.exponent.load(simd);
    if !(least.simd_gt(1.0 / MODERATE) & most.simd_lt(MODERATE)).all_true() {
        strands = [one; 4];
        for &factor in factors {
            let (mantissa, power) = split_exponent(factor.load(simd));
            strands = [strands[1], strands[2], strands[3], strands[0] * mantissa];
            exponent += power;
        }
    }
    let so_far = partial.value.load(simd);
    let product = (strands[0] * strands[1]) * (strands[2] * strands[3]) * so_far;
    let (mantissa, power) = split_exponent(product);
    (partial.value, partial.exponent) = (mantissa.into(), (exponent + power).into());
}
