//! Logarithms, from x = 2ᵉ m with √½ ≤ m < √2.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::simd::{Simd, f64x8, mask64x8, u64x8};

use super::{fma, polynomial, splat, with_rare_lanes};

const ONE_BITS: u64 = 1.0_f64.to_bits();
const EXPONENT_BITS: u64 = 0xfff << 52;
const TWO_TO_52: f64 = (1_u64 << 52) as f64;

/// (2 atanh(s) / s - 2) / s², in powers of s².
const ATANH_REMAINDER: [f64; 7] = [
    0.666666666666667,
    0.39999999999899505,
    0.28571428625975487,
    0.2222221113479508,
    0.18182889125261723,
    0.15331721600556042,
    0.14616449685043406,
];

/// The bits of 2ᵉ, and e, for a positive normal `x`.
#[inline(always)]
fn exponent<S: Simd>(x: f64x8<S>) -> (u64x8<S>, f64x8<S>) {
    let carried = x.to_bits() + (ONE_BITS - FRAC_1_SQRT_2.to_bits());
    let biased = f64x8::from_bits((carried >> 52) | TWO_TO_52.to_bits());
    (carried & EXPONENT_BITS, biased - (TWO_TO_52 + 1023.0))
}

#[inline(always)]
fn split_normal<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let (power, exponent) = exponent(x);
    (f64x8::from_bits(x.to_bits() + ONE_BITS - power), exponent)
}

/// log(2ᵉ (1 + f)), through log(1 + f) = 2 atanh(s) and 2s = f - sf.
#[inline(always)]
fn log_of_parts<S: Simd>(f: f64x8<S>, exponent: f64x8<S>) -> f64x8<S> {
    let s = f / (f + 2.0);
    let square = s * s;
    fma(exponent, LN_2, fma(s, fma(square, polynomial(square, &ATANH_REMAINDER), -f), f))
}

#[inline(always)]
pub(super) fn is_positive_normal<S: Simd>(x: f64x8<S>) -> mask64x8<S> {
    x.simd_ge(f64::MIN_POSITIVE) & x.simd_le(f64::MAX)
}

/// [`log`] for lanes known to be positive, normal and finite.
#[inline(always)]
pub(super) fn log_of_normal<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (mantissa, exponent) = split_normal(x);
    log_of_parts(mantissa - 1.0, exponent)
}

/// The natural logarithm.
#[inline(always)]
pub fn log<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    with_rare_lanes(is_positive_normal(x), log_of_normal(x), x, libm::log)
}

/// log(1 + x).
#[inline(always)]
pub fn log1p<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (power, exponent) = exponent(x + 1.0);
    let scale = f64x8::from_bits((2 * ONE_BITS) - power);
    // (1 + x) / 2ᵉ - 1, without the rounding of 1 + x.
    let f = fma(x, scale, scale - 1.0);
    with_rare_lanes(x.simd_gt(-1.0) & x.simd_lt(1e300), log_of_parts(f, exponent), x, libm::log1p)
}

/// Returns m and e with log(x) = log(m) + e ln 2, so that a sum of logarithms can be taken as one
/// logarithm of a product.
///
/// For a positive finite `x`, √½ ≤ m < √2. Zero and infinity are their own m; a negative `x`
/// gives NaN, so that two of them cannot cancel.
#[inline(always)]
pub fn split_exponent<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    if is_positive_normal(x).all_true() {
        return split_normal(x);
    }
    let subnormal = x.simd_lt(f64::MIN_POSITIVE);
    let scaled = subnormal.select(x * TWO_TO_52, x);
    let (mantissa, exponent) = split_normal(scaled);
    let ordinary = is_positive_normal(scaled);
    (
        ordinary.select(mantissa, x.simd_lt(0.0).select(splat(x, f64::NAN), x)),
        ordinary.select(subnormal.select(exponent - 52.0, exponent), splat(x, 0.0)),
    )
}
