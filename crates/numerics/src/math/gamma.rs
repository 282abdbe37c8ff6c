//! The logarithm of the gamma function and its derivative.

use super::logarithm::{is_positive_normal, log_of_normal};
use super::{fma, polynomial, splat, with_rare_lanes};
use crate::simd::{Simd, f64x8};
use crate::special::{self, DIGAMMA_REMAINDER, HALF_LN_TAU, STIRLING_FROM, STIRLING_REMAINDER};

/// log Γ(2 + t) / t for |t| ≤ ½.
const NEAR_TWO: [f64; 18] = [
    0.42278433509846713,
    0.3224670334241132,
    -0.06735230105319563,
    0.02058080842778338,
    -0.007385551028935545,
    0.002890510330865901,
    -0.0011927539009983087,
    0.0005096695196526673,
    -0.00022315497746292723,
    9.945761692157133e-05,
    -4.4923727564247656e-05,
    2.050601970174762e-05,
    -9.45628851510172e-06,
    4.3828545383846665e-06,
    -1.9743106888421067e-06,
    9.242852225162277e-07,
    -5.811277768921246e-07,
    2.7475390051909663e-07,
];

/// log |Γ(x)|.
#[inline(always)]
pub fn lgamma<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // Small lanes step to 2 + t by Γ(x + 1) = x Γ(x). The factors share Stirling's logarithm.
    let small = x.simd_lt(STIRLING_FROM);
    let rounder = (3_u64 << 51) as f64;
    let nearest = (x + rounder) - rounder;
    let t = x - nearest;
    let mut factors = splat(x, 1.0);
    for step in 2..STIRLING_FROM as u8 {
        let step = f64::from(step);
        factors = nearest.simd_gt(step).select(factors * (t + step), factors);
    }
    let below_two = nearest.simd_lt(2.0);
    let divisors = nearest.simd_lt(1.0).select(fma(x, x, x), x);
    let log = log_of_normal(small.select(below_two.select(divisors, factors), x));
    let stepped = fma(t, polynomial(t, &NEAR_TWO), below_two.select(-log, log));

    let inverse = 1.0 / x;
    let rest = fma(inverse, polynomial(inverse * inverse, &STIRLING_REMAINDER), HALF_LN_TAU - 0.5);
    let stirling = fma(x - 0.5, log - 1.0, rest);
    with_rare_lanes(is_positive_normal(x), small.select(stepped, stirling), x, libm::lgamma)
}

/// The derivative of [`lgamma`]. Near its root at 1.46 the error is absolute, about 10⁻¹⁵.
#[inline(always)]
pub fn digamma<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // Small lanes step up by eight. Paired from the ends, 1/x + … + 1/(x + 7) is
    // (2x + 7) (1/u + 1/(u + 6) + 1/(u + 10) + 1/(u + 12)) with u = x (x + 7): one division.
    let small = x.simd_lt(STIRLING_FROM);
    let u = x * (x + 7.0);
    let numerator = fma(fma(fma(u, 4.0, 84.0), u, 504.0), u, 720.0);
    let denominator = fma(fma(u + 28.0, u, 252.0), u, 720.0) * u;
    let steps = small.select(fma(x, 2.0, 7.0) * numerator / denominator, splat(x, 0.0));

    let large = small.select(x + 8.0, x);
    let inverse = 1.0 / large;
    let series = fma(inverse, polynomial(inverse * inverse, &DIGAMMA_REMAINDER), 0.5);
    let result = log_of_normal(large) - fma(inverse, series, steps);
    with_rare_lanes(is_positive_normal(x), result, x, special::digamma)
}
