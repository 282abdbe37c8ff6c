//! Hypergeometric series (DLMF chapters 15 and 16).

use super::{Dual, series};

fn terminates(parameter: &Dual) -> bool {
    parameter.value <= 0.0 && parameter.value.fract() == 0.0
}

/// The generalised hypergeometric series, or NaN where it does not converge.
pub fn hypergeometric_pfq(upper: &[Dual], lower: &[Dual], z: Dual) -> Dual {
    let degree = upper.iter().filter(|a| terminates(a)).map(|a| -a.value).reduce(f64::min);
    if let (&[a], &[b], None) = (upper, lower, degree)
        && z.value < 0.0
    {
        // Kummer's transformation turns terms of alternating sign into positive ones.
        return z.exp() * hypergeometric_pfq(&[b - a], lower, -z);
    }
    let converges = upper.len() <= lower.len()
        || (upper.len() == lower.len() + 1 && z.value.abs() <= 1.0)
        || z.value == 0.0;
    if !converges && degree.is_none() {
        return Dual::NAN;
    }
    // Past a polynomial's last term only the derivative in the terminating parameter goes on.
    let last = degree.unwrap_or(f64::INFINITY);
    let goes_on = converges && !lower.iter().any(terminates);
    series(|k| {
        if k >= last && !goes_on {
            return Dual::constant(0.0);
        }
        let numerator = upper.iter().fold(z / (k + 1.0), |ratio, &a| ratio * (a + k));
        lower.iter().fold(numerator, |ratio, &b| ratio / (b + k))
    })
}

/// Gauss's ₂F₁(a, b; c; z), for z ≤ 1.
pub fn hypergeometric_2f1(a: Dual, b: Dual, c: Dual, z: Dual) -> Dual {
    let excess = c - a - b;
    if z.value < 0.0 && !terminates(&c) {
        // Pfaff's transformation maps the negative axis into [0, 1).
        let (a, b) = if a.value < b.value { (a, b) } else { (b, a) };
        (-a * (-z).log1p()).exp() * hypergeometric_pfq(&[a, c - b], &[c], z / (z - 1.0))
    } else if z.value == 1.0 && !terminates(&a) && !terminates(&b) {
        if excess.value <= 0.0 {
            return Dual::NAN;
        }
        let sign = |x: Dual| f64::from(libm::lgamma_r(x.value).1);
        let size = (c.lgamma() + excess.lgamma() - (c - a).lgamma() - (c - b).lgamma()).exp();
        let value = size * (sign(c) * sign(c - a) * sign(c - b));
        value + z.sensitivity(value.value * a.value * b.value / (excess.value - 1.0).max(0.0))
    } else {
        hypergeometric_pfq(&[a, b], &[c], z)
    }
}
