//! The exponential and its relatives, from x = k ln 2 + r with |r| ≤ ln(2)/2.

use std::f64::consts::{LN_2, LOG2_E};

use crate::simd::{Simd, f64x8};

use super::{fma, polynomial_each, splat};

/// What rounding dropped from `LN_2`.
const LN_2_TAIL: f64 = 2.3190468138462996e-17;
/// Adding this rounds to an integer and leaves it, with the exponent bias, in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
const TWO_TO_64: f64 = (1_u128 << 64) as f64;
const UNDERFLOW: f64 = -746.0;
const OVERFLOW: f64 = 710.0;
/// Within this distance of zero, the exponential is a normal number.
const ORDINARY: f64 = 700.0;

/// (eʳ - 1 - r) / r².
const REMAINDER: [f64; 10] = [
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662413,
    0.008333333333330062,
    0.0013888888917213717,
    0.00019841269863053618,
    2.4801521295954376e-5,
    2.7557268459997064e-6,
    2.7620088445409746e-7,
    2.510038549551032e-8,
];

/// Returns eʳ - 1 and 2^(k + offset), where `rounder` is `ROUNDER + offset`.
/// The offset keeps the power of two normal when the result is subnormal or near overflow.
#[inline(always)]
fn reduce<S: Simd>(x: f64x8<S>, rounder: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let ([excess], [scale]) = reduce_each([x], rounder);
    (excess, scale)
}

#[inline(always)]
fn reduce_each<S: Simd, const N: usize>(
    x: [f64x8<S>; N],
    rounder: f64x8<S>,
) -> ([f64x8<S>; N], [f64x8<S>; N]) {
    let (mut r, mut scales) = (x, x);
    for i in 0..N {
        let rounded = fma(x[i], LOG2_E, rounder);
        let k = rounded - rounder;
        r[i] = fma(k, -LN_2_TAIL, fma(k, -LN_2, x[i]));
        scales[i] = f64x8::from_bits(rounded.to_bits() << 52);
    }
    let mut excesses = polynomial_each(r, &REMAINDER);
    for i in 0..N {
        excesses[i] = fma(r[i] * r[i], excesses[i], r[i]);
    }
    (excesses, scales)
}

/// Unlike `max`, this keeps NaN on every instruction set.
#[inline(always)]
fn at_least<S: Simd>(x: f64x8<S>, bound: f64) -> f64x8<S> {
    x.simd_lt(bound).select(splat(x, bound), x)
}

#[inline(always)]
fn at_most<S: Simd>(x: f64x8<S>, bound: f64) -> f64x8<S> {
    x.simd_gt(bound).select(splat(x, bound), x)
}

/// eˣ.
#[inline(always)]
pub fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let negative = x.simd_lt(0.0);
    let rounder = negative.select(splat(x, ROUNDER + 64.0), splat(x, ROUNDER - 64.0));
    let undo = negative.select(splat(x, 1.0 / TWO_TO_64), splat(x, TWO_TO_64));
    let (excess, scale) = reduce(at_most(at_least(x, UNDERFLOW), OVERFLOW), rounder);
    fma(excess, undo, undo) * scale
}

/// [`exp`] of several vectors side by side, with the same bits and in about half the time.
#[inline(always)]
pub fn exp_each<S: Simd, const N: usize>(mut x: [f64x8<S>; N]) -> [f64x8<S>; N] {
    let mut is_ordinary = x[0].abs().simd_lt(ORDINARY);
    for i in 1..N {
        is_ordinary &= x[i].abs().simd_lt(ORDINARY);
    }
    if is_ordinary.all_true() {
        let (excesses, scales) = reduce_each(x, splat(x[0], ROUNDER));
        for i in 0..N {
            x[i] = fma(excesses[i], scales[i], scales[i]);
        }
    } else {
        for i in 0..N {
            x[i] = exp(x[i]);
        }
    }
    x
}

/// [`exp`], cheaper and with the same bits, for lanes that are at most zero or NaN.
#[inline(always)]
pub fn exp_nonpositive<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (excess, scale) = reduce(at_least(x, UNDERFLOW), splat(x, ROUNDER + 64.0));
    fma(excess, 1.0 / TWO_TO_64, 1.0 / TWO_TO_64) * scale
}

/// eˣ - 1.
#[inline(always)]
pub fn expm1<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (excess, half) = reduce(at_most(at_least(x, -40.0), OVERFLOW), splat(x, ROUNDER - 1.0));
    x.abs().simd_lt(1e-17).select(x, fma(excess, half, half - 0.5) * 2.0)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (excess, scale) = reduce(at_least(x.abs() * -2.0, -40.0), splat(x, ROUNDER));
    let expm1 = fma(excess, scale, scale - 1.0);
    (expm1 / (expm1 + 2.0)).copysign(x)
}
