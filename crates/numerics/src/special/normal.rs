//! The standard normal distribution function Φ, its logarithm and their inverses.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use libm::{erf, erfc, exp, expm1, log, log1p};

use super::{HALF_LN_TAU, horner};

/// Below this, the asymptotic series of Mills' ratio is exact to rounding.
const FAR_TAIL: f64 = -25.0;

/// |x| Φ(x) / φ(x), in the far tail.
fn mills_series(x: f64) -> f64 {
    horner(-1.0 / (x * x), &[1.0, 1.0, 3.0, 15.0, 105.0, 945.0, 10395.0, 135135.0])
}

/// The standard normal density φ(x).
pub fn normal_density(x: f64) -> f64 {
    exp(-0.5 * x * x - HALF_LN_TAU)
}

/// Φ(x).
pub fn phi(x: f64) -> f64 {
    0.5 * erfc(-x * FRAC_1_SQRT_2)
}

/// log Φ(x).
pub fn log_phi(x: f64) -> f64 {
    if x > 0.0 {
        log1p(-phi(-x))
    } else if x > FAR_TAIL {
        log(phi(x))
    } else {
        -0.5 * x * x - HALF_LN_TAU + log(mills_series(x) / -x)
    }
}

/// φ(x) / Φ(x), the derivative of [`log_phi`].
pub fn log_phi_derivative(x: f64) -> f64 {
    if x > FAR_TAIL { normal_density(x) / phi(x) } else { -x / mills_series(x) }
}

/// The x with Φ(x) = p.
pub fn inv_phi(p: f64) -> f64 {
    if p > 0.5 {
        return -inv_phi(1.0 - p);
    }
    if p < 0.25 {
        return inv_log_phi(log(p));
    }
    // Halley's method on Φ(x) - ½, which keeps the relative accuracy near zero.
    let linear = (p - 0.5) / normal_density(0.0);
    let mut x = linear + linear * linear * linear / 6.0;
    for _ in 0..2 {
        let step = (0.5 * erf(x * FRAC_1_SQRT_2) - (p - 0.5)) / normal_density(x);
        x -= step / (1.0 + 0.5 * x * step);
    }
    x
}

/// The x with log Φ(x) = `log_p`.
pub fn inv_log_phi(log_p: f64) -> f64 {
    if log_p > -LN_2 {
        return -inv_log_phi(log(-expm1(log_p)).clamp(f64::NEG_INFINITY, -LN_2));
    }
    let t = (-log_p).sqrt() / FRAC_1_SQRT_2;
    if t > 1e10 {
        return -t;
    }
    // Abramowitz and Stegun's 26.2.23 is within 0.00045; Newton's method does the rest.
    let correction = horner(t, &[2.515517, 0.802853, 0.010328])
        / horner(t, &[1.0, 1.432788, 0.189269, 0.001308]);
    (0..3).fold(correction - t, |x, _| x - (log_phi(x) - log_p) / log_phi_derivative(x))
}
