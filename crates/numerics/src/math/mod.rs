//! Elementary and gamma functions on lanes, accurate to a few units in the last place (ulps).
//!
//! A lane's result depends neither on the other lanes nor on the instruction set. Where a function
//! branches on the whole vector, both branches give ordinary lanes the same bits. The polynomials
//! are Chebyshev fits.

mod exponential;
mod gamma;
mod logarithm;
mod normal;
#[cfg(test)]
mod tests;

pub use exponential::{exp, exp_nonpositive, expm1, tanh};
pub use gamma::{digamma, lgamma};
pub use logarithm::{log, log1p, split_exponent};
pub use normal::{log_phi, log_phi_derivative};

use crate::lanes::{Lanes, Mask};
use crate::simd::Operand;
use crate::simd::{Simd, f64x8, mask64x8};

/// `a * b + c`, rounded once on every instruction set.
#[inline(always)]
pub fn fma<S: Simd>(a: f64x8<S>, b: impl Operand<S>, c: impl Operand<S>) -> f64x8<S> {
    a.mul_add(b, c)
}

#[inline(always)]
fn splat<S: Simd>(like: f64x8<S>, value: f64) -> f64x8<S> {
    f64x8::splat(like.simd, value)
}

/// Evaluates ascending `coefficients` by Horner's rule in x², which halves the dependency chain.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: &[f64; N]) -> f64x8<S> {
    let square = x * x;
    let top = splat(x, coefficients[N - 1]);
    let mut sum = if N % 2 == 1 { top } else { fma(x, top, coefficients[N - 2]) };
    for pair in (0..(N - 1) / 2).rev() {
        sum = fma(sum, square, fma(x, coefficients[2 * pair + 1], coefficients[2 * pair]));
    }
    sum
}

/// Keeps `result` in the `ordinary` lanes and asks a scalar function for the others.
#[inline(always)]
fn with_rare_lanes<S: Simd>(
    ordinary: mask64x8<S>,
    result: f64x8<S>,
    x: f64x8<S>,
    scalar: fn(f64) -> f64,
) -> f64x8<S> {
    #[cold]
    #[inline(never)]
    fn patch(mut result: Lanes, rare: Mask, x: Lanes, scalar: fn(f64) -> f64) -> Lanes {
        rare.iter().for_each(|lane| result[lane] = scalar(x[lane]));
        result
    }

    if ordinary.all_true() {
        result
    } else {
        patch(result.into(), !Mask::from(ordinary), x.into(), scalar).load(x.simd)
    }
}
