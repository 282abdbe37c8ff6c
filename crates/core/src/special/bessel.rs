//! Modified Bessel functions (DLMF chapter 10) and the von Mises distribution function.

use std::f64::consts::{PI, TAU};

use libm::{asin, cosh, exp, hypot, log, sin, sinh};

use super::quadrature::{NEGLIGIBLE_DROP, nodes};
use super::{Dual, HALF_LN_TAU, series};

/// log Iᵥ(x) - x, for x ≥ 0 and v > -1.
pub fn log_bessel_i_scaled(v: Dual, x: Dual) -> Dual {
    if !(x.value >= 0.0 && v.value > -1.0) {
        return Dual::NAN;
    }
    if x.value == 0.0 {
        return if v.value == 0.0 { -x } else { Dual::constant(f64::NEG_INFINITY * v.value) };
    }
    if x.value > 25.0 + 0.5 * v.value * v.value {
        let hankel = series(|k| ((k + 0.5) * (k + 0.5) - v * v) / (x * (2.0 * k + 2.0)));
        return hankel.log() - 0.5 * x.log() - HALF_LN_TAU;
    }
    // The power series, summed outwards from its largest term so that nothing overflows.
    let peak = (0.5 * (hypot(v.value, x.value) - v.value.abs())).floor();
    let quarter = 0.25 * x * x;
    let above = series(|k| quarter / ((v + (peak + k + 1.0)) * (peak + k + 1.0)));
    let below = series(|k| {
        if k < peak { (v + (peak - k)) * (peak - k) / quarter } else { Dual::constant(0.0) }
    });
    let log_peak =
        (v + 2.0 * peak) * (0.5 * x).log() - libm::lgamma(peak + 1.0) - (v + (peak + 1.0)).lgamma();
    log_peak + (above + (below - 1.0)).log() - x
}

/// Iₙ(x), the modified Bessel function of the first kind, for a whole `order`.
pub fn bessel_i(order: f64, x: f64) -> f64 {
    let scaled = log_bessel_i_scaled(Dual::constant(order.abs()), Dual::constant(x.abs()));
    let size = exp(scaled.value + x.abs());
    if x < 0.0 && order % 2.0 != 0.0 { -size } else { size }
}

/// Kᵥ(x), the modified Bessel function of the second kind, for x ≥ 0.
pub fn bessel_k(order: f64, x: f64) -> f64 {
    if x == 0.0 || x == f64::INFINITY {
        return 1.0 / x.abs();
    }
    if !(x > 0.0 && order.is_finite()) {
        return f64::NAN;
    }
    // The trapezoid rule converges geometrically on ∫ exp(-x cosh t) cosh(vt) dt.
    let order = order.abs();
    let spacing = (0.5 / hypot(x, order).sqrt()).min(0.15);
    let mut sum = 0.5;
    for index in 1_u32.. {
        let t = spacing * f64::from(index);
        let drop = 2.0 * x * sinh(0.5 * t) * sinh(0.5 * t);
        let term = 0.5 * (exp(order * t - drop) + exp(-order * t - drop));
        sum += term;
        if !sum.is_finite() || (x * cosh(t) > order && term < 1e-18 * sum) {
            break;
        }
    }
    exp(log(sum * spacing) - x)
}

/// The log CDF of a von Mises angle with mean zero, on the circle cut at ±π.
pub fn von_mises_lcdf(angle: Dual, kappa: Dual) -> Dual {
    if angle.value > 0.0 {
        return von_mises_lcdf(-angle, kappa).log1m_exp();
    }
    if angle.value <= -PI {
        return Dual::constant(f64::NEG_INFINITY);
    }
    // The density is proportional to exp(-2κ sin²(t/2)); it is integrated relative to its value here.
    let start = -angle.value;
    let depth = sin(0.5 * start) * sin(0.5 * start);
    let end = 2.0 * asin((depth + 0.5 * NEGLIGIBLE_DROP / kappa.value).min(1.0).sqrt());
    let mass = nodes(end - start).fold(Dual::constant(0.0), |sum, (u, weight)| {
        sum + weight * (kappa * (-2.0 * sin(0.5 * u) * sin(start + 0.5 * u))).exp()
    });
    (mass / TAU).log() - 2.0 * depth * kappa - log_bessel_i_scaled(Dual::constant(0.0), kappa)
        + angle.sensitivity(1.0 / mass.value)
}
