//! Derivatives and differences of log Γ.

use std::f64::consts::PI;

use libm::{log, sin, tan};

use super::{Dual, horner};

/// The asymptotic forms hold to full precision from here on.
pub(crate) const STIRLING_FROM: f64 = 8.0;

/// x (log Γ(x) - Stirling's formula), in powers of 1/x².
pub(crate) const STIRLING_REMAINDER: [f64; 6] = [
    0.0833333333333333,
    -0.002777777777606244,
    0.0007936506649488252,
    -0.0005952025951802712,
    0.0008372834512071336,
    -0.0016526004455595122,
];

/// x² (log x - 1/(2x) - ψ(x)), in powers of 1/x².
pub(crate) const DIGAMMA_REMAINDER: [f64; 6] = [
    0.08333333333333287,
    -0.008333333331168558,
    0.003968252342841619,
    -0.004166217650696842,
    0.007519088230747095,
    -0.017711160415846534,
];

/// The Bernoulli numbers B₂, B₄, …
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// ψ(x), the derivative of log Γ. NaN at the poles.
pub fn digamma(mut x: f64) -> f64 {
    if x <= 0.0 {
        let offset = x - x.round();
        return if offset == 0.0 { f64::NAN } else { digamma(1.0 - x) - PI / tan(PI * offset) };
    }
    let mut steps = 0.0;
    while x < STIRLING_FROM {
        steps += 1.0 / x;
        x += 1.0;
    }
    log(x) - (0.5 + horner(1.0 / (x * x), &DIGAMMA_REMAINDER) / x) / x - steps
}

/// ψ′(x). Infinite at the poles.
pub fn trigamma(mut x: f64) -> f64 {
    if x <= 0.0 {
        let reflected = PI / sin(PI * (x - x.round()));
        return reflected * reflected - trigamma(1.0 - x);
    }
    let mut steps = 0.0;
    while x < 14.0 {
        steps += 1.0 / (x * x);
        x += 1.0;
    }
    steps + (1.0 + (0.5 + horner(1.0 / (x * x), &BERNOULLI) / x) / x) / x
}

/// ψ″(x).
pub fn tetragamma(mut x: f64) -> f64 {
    if x <= 0.0 {
        let angle = PI * (x - x.round());
        let reflected = PI / sin(angle);
        return tetragamma(1.0 - x) - 2.0 * PI * reflected * reflected / tan(angle);
    }
    let mut steps = 0.0;
    while x < 18.0 {
        steps += 2.0 / (x * x * x);
        x += 1.0;
    }
    let coefficients: [f64; 7] = std::array::from_fn(|k| (2 * k + 3) as f64 * BERNOULLI[k]);
    -steps - (1.0 + (1.0 + horner(1.0 / (x * x), &coefficients) / x) / x) / (x * x)
}

/// log Γ(x) less Stirling's formula, from `STIRLING_FROM` on.
pub(super) fn stirling_remainder(x: Dual) -> Dual {
    let inverse_square = 1.0 / (x.value * x.value);
    x.chain(
        horner(inverse_square, &STIRLING_REMAINDER) / x.value,
        -horner(inverse_square, &DIGAMMA_REMAINDER) * inverse_square,
    )
}

/// log Γ(1 + x), without the rounding of 1 + x.
pub(super) fn lgamma1p(x: Dual) -> Dual {
    let rounded = (x + 1.0).lgamma();
    rounded + (x.value - (x.value + 1.0 - 1.0)) * digamma(x.value + 1.0)
}

/// log Γ(x + n) - log Γ(x), without cancellation for a large `x`.
pub fn log_rising_factorial(x: Dual, n: Dual) -> Dual {
    let end = x + n;
    if x.value < STIRLING_FROM || end.value < STIRLING_FROM {
        return end.lgamma() - x.lgamma();
    }
    (x - 0.5) * (n / x).log1p()
        + n * (end.log() - 1.0)
        + (stirling_remainder(end) - stirling_remainder(x))
}

/// [`log_rising_factorial`] for a positive `x` and an `n` near zero, accurate relative to `n`.
pub(super) fn log_slight_rise(mut x: Dual, n: Dual) -> Dual {
    let mut sum = Dual::constant(0.0);
    while x.value < STIRLING_FROM {
        (sum, x) = (sum - (n / x).log1p(), x + 1.0);
    }
    let (growth, mut power) = ((n / x).log1p(), 1.0 / x);
    for (k, coefficient) in (0..).zip(STIRLING_REMAINDER) {
        sum = sum + coefficient * power * (growth * -f64::from(2 * k + 1)).expm1();
        power = power / x / x;
    }
    sum + (x - 0.5) * growth + n * ((x + n).log() - 1.0)
}

/// Γ(x + n) / Γ(x), which for a whole `n` is the product x (x + 1) … (x + n - 1).
pub fn rising_factorial(x: Dual, n: Dual) -> Dual {
    short_product(x, n, 1.0).unwrap_or_else(|| {
        let sign = |x: Dual| f64::from(libm::lgamma_r(x.value).1);
        log_rising_factorial(x, n).exp() * (sign(x) * sign(x + n))
    })
}

/// Γ(x + 1) / Γ(x - n + 1), which for a whole `n` is the product x (x - 1) … (x - n + 1).
pub fn falling_factorial(x: Dual, n: Dual) -> Dual {
    short_product(x, n, -1.0).unwrap_or_else(|| rising_factorial(x - (n - 1.0), n))
}

/// The product of `count` factors a `step` apart, unless it is so long that it must overflow.
fn short_product(first: Dual, count: Dual, step: f64) -> Option<Dual> {
    let fixed_and_whole = count.slope == 0.0 && count.value.fract() == 0.0;
    let factors = (0..count.value as u32).map(|k| first + step * f64::from(k));
    (fixed_and_whole && (0.0..=400.0).contains(&count.value))
        .then(|| factors.fold(Dual::constant(1.0), |product, factor| product * factor))
}

/// The logarithm of the beta function.
pub fn lbeta(a: Dual, b: Dual) -> Dual {
    if a.value < 0.0 || b.value < 0.0 {
        return Dual::NAN;
    }
    let (small, large) = if a.value < b.value { (a, b) } else { (b, a) };
    small.lgamma() - log_rising_factorial(large, small)
}
