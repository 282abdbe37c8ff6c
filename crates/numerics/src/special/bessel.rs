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

/// The log probability of an arc of at most a full turn, for a von Mises angle with mean zero.
pub fn von_mises_log_arc(from: Dual, to: Dual, kappa: Dual) -> Dual {
    let log_total = log_bessel_i_scaled(Dual::constant(0.0), kappa) + log(TAU);
    let inside = log_arc_integral(from.value, to.value, kappa) - log_total;
    let log_mass = if inside.value < -0.1 {
        inside
    } else {
        (log_arc_integral(to.value, from.value + TAU, kappa) - log_total).log1m_exp()
    };
    let slope = |t: f64| exp(-2.0 * kappa.value * haversine(t) - log_total.value - log_mass.value);
    log_mass + to.sensitivity(slope(to.value)) - from.sensitivity(slope(from.value))
}

/// sin²(t/2)
fn haversine(t: f64) -> f64 {
    sin(0.5 * t) * sin(0.5 * t)
}

/// log ∫ exp(-2κ sin²(t/2)) dt. The integrand is monotone on each of the arc's three half turns.
fn log_arc_integral(from: f64, to: f64, kappa: Dual) -> Dual {
    let first = (from / PI).floor();
    let pieces = [first, first + 1.0, first + 2.0].into_iter().filter_map(|half_turns| {
        let (low, high) = (from.max(half_turns * PI), to.min((half_turns + 1.0) * PI));
        let falls = half_turns % 2.0 == 0.0;
        let start = if falls { low - half_turns * PI } else { (half_turns + 1.0) * PI - high };
        (low < high).then(|| log_descent(start, high - low, kappa))
    });
    let add = |a: Dual, b: Dual| {
        let (more, less) = if a.value > b.value { (a, b) } else { (b, a) };
        more + (less - more).exp().log1p()
    };
    pieces.reduce(add).unwrap_or(Dual::constant(f64::NEG_INFINITY))
}

/// The same over a stretch within [0, π], relative to the integrand's value at the `start`.
fn log_descent(start: f64, width: f64, kappa: Dual) -> Dual {
    let depth = haversine(start);
    let faded = depth + 0.5 * NEGLIGIBLE_DROP / kappa.value;
    let width = if faded < 1.0 { width.min(2.0 * asin(faded.sqrt()) - start) } else { width };
    let mass = nodes(width).fold(Dual::constant(0.0), |sum, (u, weight)| {
        sum + weight * (kappa * (-2.0 * sin(0.5 * u) * sin(start + 0.5 * u))).exp()
    });
    mass.log() - 2.0 * depth * kappa
}
