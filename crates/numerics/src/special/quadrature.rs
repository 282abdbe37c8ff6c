//! Gauss–Legendre quadrature.

use std::f64::consts::PI;
use std::sync::LazyLock;

const ORDER: usize = 32;

/// Roots of the Legendre polynomial, by Newton's method, and their weights.
static RULE: LazyLock<[(f64, f64); ORDER]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let mut x = libm::cos(PI * (index as f64 + 0.75) / (ORDER as f64 + 0.5));
        let mut slope = 0.0;
        for _ in 0..5 {
            let (previous, value) = (1..ORDER).fold((1.0, x), |(previous, value), degree| {
                let n = degree as f64;
                (value, ((2.0 * n + 1.0) * x * value - n * previous) / (n + 1.0))
            });
            slope = ORDER as f64 * (previous - x * value) / (1.0 - x * x);
            x -= value / slope;
        }
        (x, 2.0 / ((1.0 - x * x) * slope * slope))
    })
});

/// An integrand that has fallen by this much in its logarithm adds nothing more. The rule is exact
/// to rounding for a Gaussian or an exponential cut off there.
pub(super) const NEGLIGIBLE_DROP: f64 = 40.0;

/// Points and weights for an integral from zero to `width`.
pub(super) fn nodes(width: f64) -> impl Iterator<Item = (f64, f64)> {
    RULE.iter().map(move |&(x, weight)| (0.5 * width * (1.0 + x), 0.5 * width * weight))
}
