//! Distribution functions of counts that have no closed form.

use super::{Dual, Tails, is_positive_finite, log_rising_factorial, series};

/// log(1 + r(0) + r(0) r(1) + …) over `count` ratios, rescaled against overflow.
fn log_partial_sum(count: f64, ratio: impl Fn(f64) -> Dual) -> Dual {
    let one = Dual::constant(1.0);
    let (mut term, mut sum, mut log_scale) = (one, one, 0.0);
    for k in 0..count as u32 {
        term = term * ratio(k.into());
        sum = sum + term;
        if sum.value > 1e100 {
            log_scale += libm::log(sum.value);
            (term, sum) = (term / sum.value, sum / sum.value);
        }
    }
    sum.log() + log_scale
}

/// The log CDF of the beta-binomial distribution at `n`.
pub fn beta_binomial_lcdf(n: f64, trials: f64, a: Dual, b: Dual) -> Dual {
    if !(is_positive_finite(a) && is_positive_finite(b) && trials >= 0.0) || n.is_nan() {
        return Dual::NAN;
    }
    if n < 0.0 || n >= trials {
        return Dual::constant(if n < 0.0 { f64::NEG_INFINITY } else { 0.0 });
    }
    let sum_to = |n: f64, a: Dual, b: Dual| {
        let trials = Dual::constant(trials);
        log_rising_factorial(b, trials) - log_rising_factorial(a + b, trials)
            + log_partial_sum(n, |k| (trials - k) * (a + k) / ((b + trials - k - 1.0) * (k + 1.0)))
    };
    let lower = sum_to(n, a, b);
    if lower.value < -0.1 { lower } else { sum_to(trials - n - 1.0, b, a).log1m_exp() }
}

/// The tails of the beta negative binomial distribution at `n`.
pub fn beta_neg_binomial_tails(n: f64, r: Dual, a: Dual, b: Dual) -> Tails {
    if ![r, a, b].into_iter().all(is_positive_finite) || n.is_nan() {
        return Tails::NAN;
    }
    if n < 0.0 {
        return Tails::BELOW_SUPPORT;
    }
    // It is symmetric in `r` and `b`, and the terms that cancel grow with the second alone.
    let (r, b) = if r.value < b.value { (b, r) } else { (r, b) };
    let total = r + a + b;
    if n < 50.0 + 2.0 * r.value * b.value / a.value {
        let lower = log_rising_factorial(a, b) - log_rising_factorial(a + r, b)
            + log_partial_sum(n, |k| (r + k) * (b + k) / ((total + k) * (k + 1.0)));
        if lower.value < -1e-3 {
            return Tails::from_lower(lower);
        }
    }
    // The upper tail is a ₃F₂ at one, which Thomae's transformation makes converge quickly.
    let next = Dual::constant(n + 1.0);
    let rising = log_rising_factorial;
    let log_mass = rising(r, next) + rising(b, next) + rising(a, b)
        - rising(a + r, b + next)
        - (next + 1.0).lgamma();
    let sum = series(|k| (k + 1.0 - r) * (k + 1.0 - b) / ((a + (k + 1.0)) * (n + k + 2.0)));
    Tails::from_upper(log_mass + (sum * (total + n) / a).log())
}
