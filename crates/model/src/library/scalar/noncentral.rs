//! The noncentral distributions, each a sum or an integral of terms that rise to a single peak.

use std::f64::consts::LN_2;

use mcmc_numerics::special::{Dual, HALF_LN_TAU, gamma_tails, log_phi, log_phi_derivative};

/// A term whose logarithm is this far below the sum's cannot change it.
const NEGLIGIBLE: f64 = 42.0;
/// A sum that has not ended after this many terms in one direction gives NaN.
const MAX_TERMS: u32 = 1_000_000;
const ALL: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// The logarithm of the sum of the exponentials of `term` at the whole numbers from `first` to
/// `last`, taken outwards from `start`.
fn log_sum(start: f64, (first, last): (f64, f64), term: impl Fn(f64) -> Dual) -> Dual {
    let mut sum = Dual::constant(f64::NEG_INFINITY);
    let start = start.floor().min(last).max(first);
    for (from, step) in [(start, 1.0), (start - 1.0, -1.0)] {
        let (mut at, mut before) = (from, f64::NEG_INFINITY);
        for count in 0.. {
            if !(first..=last).contains(&at) {
                break;
            }
            let next = term(at);
            if next.value.is_nan() || count == MAX_TERMS {
                return Dual::constant(f64::NAN);
            } else if next.value <= before && next.value <= sum.value - NEGLIGIBLE {
                break;
            }
            let (more, less) = if next.value > sum.value { (next, sum) } else { (sum, next) };
            sum = if less.value.is_finite() {
                more + ((less - more).exp() + 1.0).log()
            } else {
                more
            };
            (at, before) = (at + step, next.value);
        }
    }
    sum
}

/// A Poisson mixture over the shape of a gamma distribution.
fn chi_square(k: Dual, delta: Dual, of_shape: impl Fn(Dual) -> Dual) -> Dual {
    let mean = delta * 0.5;
    log_sum(mean.value, (0.0, f64::INFINITY), |count| {
        let power = if count == 0.0 { Dual::constant(0.0) } else { mean.log() * count };
        power - mean - libm::lgamma(count + 1.0) + of_shape(k * 0.5 + count)
    })
}

pub fn chi_square_density(x: Dual, k: Dual, delta: Dual) -> Dual {
    let half = x * 0.5;
    chi_square(k, delta, |shape| {
        let is_flat = shape.value == 1.0 && half.value == 0.0;
        let power = if is_flat { Dual::constant(0.0) } else { (shape - 1.0) * half.log() };
        power - half - shape.lgamma() - LN_2
    })
}

pub fn chi_square_tail(x: Dual, k: Dual, delta: Dual, is_upper: bool) -> Dual {
    chi_square(k, delta, |shape| {
        let tails = gamma_tails(shape, x * 0.5);
        if is_upper { tails.upper } else { tails.lower }
    })
}

/// The mean over the t's denominator, by the trapezium rule in its logarithm `s`. `given` takes `s`
/// and the normal's deviation. The step is under half the width of the narrowest peak.
fn t(t: Dual, k: Dual, delta: Dual, given: impl Fn(f64, Dual) -> Dual) -> Dual {
    let step = 0.25 / (4.0 + k.value + delta.value * delta.value).sqrt();
    let half = k * 0.5;
    let sum = log_sum(0.0, ALL, |node| {
        let s = node * step;
        k * s - half * libm::expm1(2.0 * s) + given(s, t * libm::exp(s) - delta)
    });
    sum + half * half.log() - half - half.lgamma() + libm::log(2.0 * step)
}

pub fn t_density(x: Dual, k: Dual, delta: Dual) -> Dual {
    t(x, k, delta, |s, z| z * z * -0.5 + (s - HALF_LN_TAU))
}

pub fn t_lower_tail(x: Dual, k: Dual, delta: Dual) -> Dual {
    t(x, k, delta, |_, z| z.chain(log_phi(z.value), log_phi_derivative(z.value)))
}

pub fn urn_weights([first, last, a, b, drawn]: [f64; 5], log_psi: Dual) -> Dual {
    let log_choose =
        |n: f64, k: f64| libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let within = (first.max(drawn - b).max(0.0), last.min(a).min(drawn));
    log_sum(drawn * a / (a + b), within, |x| {
        log_psi * x + (log_choose(a, x) + log_choose(b, drawn - x))
    })
}
