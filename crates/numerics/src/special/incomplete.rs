//! The regularised incomplete gamma and beta functions (DLMF chapter 8).

use std::f64::consts::LN_2;

use super::gamma::{lgamma1p, log_slight_rise, stirling_remainder};
use super::{
    Dual, HALF_LN_TAU, MAX_TERMS, STIRLING_FROM, Tails, is_positive_finite, lbeta, log_phi,
    log_phi_derivative, series,
};

/// Within `NEAR_MEAN` of the mean, the series take too long from this shape on.
const HUGE_SHAPE: f64 = 1e8;
const NEAR_MEAN: f64 = 1e-3;
/// Below this shape the upper tail of a beta distribution is too small to be taken as a complement.
const TINY_SHAPE: f64 = 0.01;

/// The tails of a beta distribution near its mean `p`, by the adjusted signed root of
/// Barndorff-Nielsen (1986). The point is `p (1 + excess)`. A gamma distribution has `p` = 0.
fn nearly_normal(a: Dual, [p, q]: [Dual; 2], excess: Dual) -> Tails {
    // 2 (e - log(1 + e)) / e²
    let bend = |e: Dual| 1.0 - e * (2.0 / 3.0 - e * (0.5 - e * (0.4 - e / 3.0)));
    let root = excess * (a / q * (q * bend(excess) + p * bend(-excess * p / q))).sqrt();
    let z = root + (q - p) / (3.0 * (a * q).sqrt());
    let tail = |z: Dual| z.chain(log_phi(z.value), log_phi_derivative(z.value));
    Tails { lower: tail(z), upper: tail(-z) }
}

/// 1 / (b₀ + a₁ / (b₁ + a₂ / …)) by Steed's method, where `terms(k)` is (aₖ, bₖ).
/// Two steps in a row must be negligible, because one aₖ can be near zero by chance.
fn continued_fraction(first: Dual, terms: impl Fn(u32) -> (Dual, Dual)) -> Dual {
    let mut ratio = 1.0 / first;
    let (mut step, mut sum, mut settled) = (ratio, ratio, false);
    for k in 1..MAX_TERMS {
        let (a, b) = terms(k);
        let previous = a * ratio;
        ratio = 1.0 / (b + previous);
        step = -step * previous * ratio;
        sum = sum + step;
        let negligible = step.is_negligible_beside(sum);
        if negligible && settled {
            return sum;
        }
        settled = negligible;
    }
    Dual::NAN
}

/// log(xᵃ e⁻ˣ / Γ(a)), with the large terms cancelled by hand.
fn log_gamma_kernel(a: Dual, x: Dual) -> Dual {
    if a.value < STIRLING_FROM {
        return a * x.log() - x - a.lgamma();
    }
    let log_ratio = if x.value > 0.5 * a.value { ((x - a) / a).log1p() } else { x.log() - a.log() };
    a * log_ratio - (x - a) + 0.5 * a.log() - HALF_LN_TAU - stirling_remainder(a)
}

/// log P(a, x) and log Q(a, x): the tails of a gamma distribution with shape `a` and rate 1.
pub fn gamma_tails(a: Dual, x: Dual) -> Tails {
    if !(is_positive_finite(a) && x.value >= 0.0) {
        Tails::NAN
    } else if x.value == 0.0 {
        Tails::BELOW_SUPPORT
    } else if x.value == f64::INFINITY {
        Tails::BELOW_SUPPORT.swapped()
    } else if a.value > HUGE_SHAPE && (x.value - a.value).abs() < NEAR_MEAN * a.value {
        nearly_normal(a, [0.0, 1.0].map(Dual::constant), (x - a) / a)
    } else if x.value >= a.value + 1.0 {
        let fraction = continued_fraction(x + 1.0 - a, |k| {
            let k = f64::from(k);
            (k * (a - k), x - a + (2.0 * k + 1.0))
        });
        Tails::from_upper(log_gamma_kernel(a, x) + fraction.log())
    } else if a.value < 1.0 {
        // Each term of this form shrinks with the shape, as the upper tail does.
        let sum = series(|k| -x * (a + (k + 1.0)) / ((a + (k + 2.0)) * (k + 2.0)));
        Tails::from_lower(a * x.log() - lgamma1p(a) + (-a * x / (a + 1.0) * sum).log1p())
    } else {
        let sum = series(|k| x / (a + (k + 1.0)));
        Tails::from_lower(log_gamma_kernel(a, x) + (sum / a).log())
    }
}

/// log Iₓ(a, b) and its complement, where x has these log-odds, which fix 1 - x as well as x.
pub fn beta_tails(a: Dual, b: Dual, log_odds: Dual) -> Tails {
    if !(is_positive_finite(a) && is_positive_finite(b)) || log_odds.value.is_nan() {
        Tails::NAN
    } else if log_odds.value > libm::log((a.value + 1.0) / (b.value + 1.0)) {
        beta_tails_below_mean(b, a, -log_odds).swapped()
    } else {
        beta_tails_below_mean(a, b, log_odds)
    }
}

fn beta_tails_below_mean(a: Dual, b: Dual, log_odds: Dual) -> Tails {
    if log_odds.value == f64::NEG_INFINITY {
        return Tails::BELOW_SUPPORT;
    }
    let (log_x, log_y) = (log_odds.log_inv_logit(), (-log_odds).log_inv_logit());
    let x = log_x.exp();
    if a.value < TINY_SHAPE {
        // Each term of this form shrinks with the shape, as the upper tail does.
        let sum = series(|k| x * (k + 2.0 - b) * (a + (k + 1.0)) / ((a + (k + 2.0)) * (k + 2.0)));
        let rest = (a * x * (1.0 - b) / (a + 1.0) * sum).log1p();
        return Tails::from_lower(a * log_x - lgamma1p(a) + log_slight_rise(b, a) + rest);
    }
    let (p, q) = (a / (a + b), b / (a + b));
    let offset = x * q - log_y.exp() * p;
    if a.value.min(b.value) > HUGE_SHAPE && offset.value.abs() < NEAR_MEAN * p.value.min(q.value) {
        return nearly_normal(a, [p, q], offset / p);
    }
    // DiDonato and Morris's (1992) form takes 1 - x as given, so it does not cancel for a huge `a`.
    let excess = a * log_y.exp() - b * x + 1.0;
    let fraction = continued_fraction(a * excess / (a + 1.0), |m| {
        let m = f64::from(m);
        let span = a + (2.0 * m - 1.0);
        let share = m * (b - m) * x / span;
        (
            share * x * (a + (m - 1.0)) * (a + b + (m - 1.0)) / span,
            m + share + (a + m) * (excess + m * (2.0 - x)) / (span + 2.0),
        )
    });
    Tails::from_lower(a * log_x + b * log_y - lbeta(a, b) + fraction.log())
}

/// The x with Iₓ(a, b) = p.
pub fn inv_inc_beta(a: Dual, b: Dual, p: Dual) -> Dual {
    if !(is_positive_finite(a) && is_positive_finite(b) && (0.0..=1.0).contains(&p.value)) {
        Dual::NAN
    } else if p.value == 0.0 || p.value == 1.0 {
        Dual::constant(p.value)
    } else if p.value > 0.5 {
        (-beta_log_odds_at(b, a, (-p).log1p())).log_inv_logit().exp()
    } else {
        beta_log_odds_at(a, b, p.log()).log_inv_logit().exp()
    }
}

/// The lower tail is log-concave in the log-odds, so Newton's method converges from any start.
fn beta_log_odds_at(a: Dual, b: Dual, log_p: Dual) -> Dual {
    let (fixed_a, fixed_b) = (Dual::constant(a.value), Dual::constant(b.value));
    let mut log_odds = libm::log(a.value / b.value);
    for _ in 0..200 {
        let lower = beta_tails(fixed_a, fixed_b, Dual::variable(log_odds)).lower;
        let slope = lower.slope;
        let step = (lower.value - log_p.value) / slope;
        if step.abs() <= 1e-9 * (1.0 + log_odds.abs()) {
            // A last step in dual numbers differentiates the root implicitly.
            let root = log_odds - step;
            return root - (beta_tails(a, b, Dual::constant(root)).lower - log_p) / slope;
        }
        log_odds -= step;
    }
    Dual::NAN
}

/// The log CDF of Student's t with `nu` degrees of freedom.
pub fn student_t_lcdf(t: Dual, nu: Dual) -> Dual {
    let (shape, half) = (nu * 0.5, Dual::constant(0.5));
    let log_odds = nu.log() - 2.0 * libm::log(t.value.abs());
    let tail = beta_tails(shape, half, log_odds).lower - LN_2;
    let lcdf = if t.value < 0.0 { tail } else { tail.log1m_exp() };
    if t.value.is_infinite() {
        return lcdf;
    }
    // The log-odds are singular at t = 0, so the slope in t comes from the density.
    let log_density = (shape.value + 0.5) * log_odds.log_inv_logit().value
        - 0.5 * libm::log(nu.value)
        - lbeta(shape, half).value;
    lcdf + t.sensitivity(libm::exp(log_density - lcdf.value))
}

/// The quantile of the standard Student-t distribution.
///
/// The logarithm of the tail is concave in `log |t|`, so Newton's method converges from anywhere.
pub fn student_t_quantile(p: Dual, nu: Dual) -> Dual {
    // Together these reach across all doubles.
    const MAX_STEPS: usize = 200;
    const LONGEST_STEP: f64 = 5.0;
    // The error after a step is about the square of that step.
    const LAST_STEP: f64 = 1e-9;
    if !((0.0..=1.0).contains(&p.value) && nu.value > 0.0) {
        return Dual::constant(f64::NAN);
    }
    if p.value > 0.5 {
        return -student_t_quantile(1.0 - p, nu);
    }
    let in_t = |t: f64| student_t_lcdf(Dual::variable(t), Dual::constant(nu.value));
    let (mut t, wanted) = (super::inv_phi(p.value), libm::log(p.value));
    for _ in 0..MAX_STEPS {
        if t == 0.0 || t.is_infinite() {
            break;
        }
        let tail = in_t(t);
        let step = (wanted - tail.value) / (t * tail.slope);
        t *= libm::exp(step.clamp(-LONGEST_STEP, LONGEST_STEP));
        if step.abs() < LAST_STEP {
            break;
        }
    }
    let shortfall = p.slope / p.value - student_t_lcdf(Dual::constant(t), nu).slope;
    Dual { value: t, slope: shortfall / in_t(t).slope }
}
