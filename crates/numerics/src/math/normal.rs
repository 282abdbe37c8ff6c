//! The logarithm of the standard normal distribution function Φ, and its derivative.

use super::{exp_nonpositive, log, polynomial, splat};
use crate::simd::{Simd, f64x8};

/// The density at zero, 1 / √(2π).
const PEAK: f64 = 0.3989422804014327;

/// Φ(-h) exp(h² / 2) / u, where u = 5 / (5 + h), in powers of 2u - 1.
const SCALED_TAIL: [f64; 24] = [
    0.15383860995001258,
    0.13307650057801138,
    0.09906112319399613,
    0.06270663133425718,
    0.03300407323403794,
    0.013823727741391342,
    0.004159013360663894,
    0.000598675352069527,
    -0.00015957388568575725,
    -0.00010897979548908732,
    -1.1875117032688183e-05,
    9.95247293501536e-06,
    3.3361687039280987e-06,
    -7.958914361584099e-07,
    -5.537723266745881e-07,
    6.674120701671954e-08,
    8.669122038951507e-08,
    -7.75066184487168e-09,
    -1.3480322359544063e-08,
    1.4136091307961813e-09,
    1.8537318074054237e-09,
    -2.644205925563388e-10,
    -1.568559272727184e-10,
    2.8383843787161206e-11,
];

/// Two factors of Φ(-|x|): one that falls slowly, and exp(-x² / 2).
#[inline(always)]
fn tail_factors<S: Simd>(x: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
    let u = 5.0 / (x.abs() + 5.0);
    (u * polynomial(u * 2.0 - 1.0, &SCALED_TAIL), exp_nonpositive(x * -0.5 * x))
}

/// log Φ(x). For a positive `x` the error grows as x² ulps, as would that from rounding `x`.
#[inline(always)]
pub fn log_phi<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (scaled, decay) = tail_factors(x);
    let (negative, tail) = (x.simd_lt(0.0), scaled * decay);
    // On the right, what the rounding of 1 - tail dropped is added to the logarithm.
    let rest = 1.0 - tail;
    log(negative.select(scaled, rest)) + negative.select(x * -0.5 * x, (1.0 - rest) - tail)
}

/// The derivative of [`log_phi`].
#[inline(always)]
pub fn log_phi_derivative<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let (scaled, decay) = tail_factors(x);
    let negative = x.simd_lt(0.0);
    negative.select(splat(x, 1.0), decay) * PEAK / negative.select(scaled, 1.0 - scaled * decay)
}
