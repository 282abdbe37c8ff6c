//! Elementary and gamma functions on lanes, accurate to a few units in the last place (ulps).
//!
//! A lane's result depends neither on the other lanes nor on the instruction set. Where a function
//! branches on the whole vector, both branches give ordinary lanes the same bits. The polynomials
//! are Chebyshev fits.

// Vectors are indexed, not iterated: closures would not inherit the dispatched instruction set.
#![allow(clippy::needless_range_loop)]

mod exponential;
mod gamma;
mod logarithm;
mod normal;
#[cfg(test)]
mod tests;

pub use exponential::{exp, exp_each, exp_nonpositive, expm1, tanh};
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
    polynomial_each([x], coefficients)[0]
}

/// Takes each step for all of `x` before the next, so that no step waits for the one before.
#[inline(always)]
fn polynomial_each<S: Simd, const N: usize, const M: usize>(
    x: [f64x8<S>; M],
    coefficients: &[f64; N],
) -> [f64x8<S>; M] {
    let mut sums = [splat(x[0], coefficients[N - 1]); M];
    if N.is_multiple_of(2) {
        for i in 0..M {
            sums[i] = fma(x[i], sums[i], coefficients[N - 2]);
        }
    }
    for pair in (0..(N - 1) / 2).rev() {
        for i in 0..M {
            let low = fma(x[i], coefficients[2 * pair + 1], coefficients[2 * pair]);
            sums[i] = fma(sums[i], x[i] * x[i], low);
        }
    }
    sums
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
