//! Owen's (1956) T function and the skew normal distribution function.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use libm::{erf, exp, log};

use super::quadrature::{NEGLIGIBLE_DROP, nodes};
use super::{Dual, HALF_LN_TAU, log_phi, log_phi_derivative, normal_density, phi};

/// ∫ exp(-h² (x² - from²) / 2) / (2π (1 + x²)) dx.
fn integral(h: f64, from: f64, to: f64) -> f64 {
    let (start, reach) = (h * from, 2.0 * NEGLIGIBLE_DROP);
    let width = (reach / (h * (start + (start * start + reach).sqrt()))).min(to - from);
    let integrand = |u: f64| exp(-h * u * (start + 0.5 * h * u)) / (1.0 + (from + u) * (from + u));
    nodes(width).map(|(u, weight)| weight * integrand(u)).sum::<f64>() / TAU
}

/// Φ(-h) exp(h² / 2).
fn scaled_tail(h: f64) -> f64 {
    normal_density(0.0) / log_phi_derivative(-h)
}

/// T(h, a) exp(h² / 2) for h ≥ 0.
fn scaled_t(h: f64, a: f64) -> f64 {
    if a < 0.0 {
        -scaled_t(h, -a)
    } else if a <= 1.0 {
        integral(h, 0.0, a)
    } else if a == f64::INFINITY {
        0.5 * scaled_tail(h)
    } else {
        // T(h, a) + T(ah, 1/a) is known in terms of Φ.
        let far = a * h;
        let mirrored = scaled_tail(far) * (0.5 - phi(-h)) - integral(far, 0.0, 1.0 / a);
        0.5 * scaled_tail(h) + exp(0.5 * (h - far) * (h + far)) * mirrored
    }
}

/// Owen's T(h, a).
pub fn owens_t(h: Dual, a: Dual) -> Dual {
    let (x, y) = (h.value, a.value);
    if x.is_infinite() {
        return Dual::constant(0.0);
    }
    let spread = 1.0 + y * y;
    h.sensitivity(-0.5 * normal_density(x) * erf(x * y * FRAC_1_SQRT_2))
        + a.sensitivity(exp(-0.5 * x * x * spread) / (TAU * spread))
        + scaled_t(x.abs(), y) * exp(-0.5 * x * x)
}

/// The log CDF of the standard skew normal, Φ(z) - 2 T(z, α).
pub fn skew_normal_lcdf(z: Dual, alpha: Dual) -> Dual {
    if z.value > 0.0 {
        return skew_normal_lcdf(-z, -alpha).log1m_exp();
    }
    let (h, a) = (-z.value, alpha.value);
    if h == f64::INFINITY {
        return Dual::constant(f64::NEG_INFINITY);
    }
    let spread = 1.0 + a * a;
    let value = if h * a < 1.0 {
        log(scaled_tail(h) - 2.0 * scaled_t(h, a)) - 0.5 * h * h
    } else {
        // The difference would cancel, and it equals the part of T's integral beyond α.
        log(2.0 * integral(h, a, f64::INFINITY)) - 0.5 * h * h * spread
    };
    z.sensitivity(2.0 * exp(log_phi(-h * a) - 0.5 * h * h - HALF_LN_TAU - value))
        + alpha.sensitivity(-exp(-0.5 * h * h * spread - value) / (PI * spread))
        + value
}
