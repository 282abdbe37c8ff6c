//! Elementary functions of a complex number `[re, im]`, after Kahan (1987), "Branch cuts for
//! complex elementary functions". On a cut, the sign of a zero part chooses the side.

use libm::{asinh, atan2};

/// The square root whose real part is not negative.
pub fn sqrt([x, y]: [f64; 2]) -> [f64; 2] {
    if y.is_infinite() || (x == 0.0 && y == 0.0) {
        return [y.abs(), y];
    }
    let greater = (0.5 * x.abs() + 0.5 * libm::hypot(x, y)).sqrt();
    let lesser = 0.5 * y / greater;
    if x >= 0.0 { [greater, lesser] } else { [lesser.abs(), greater.copysign(y)] }
}

/// The inverse sine.
pub fn asin([x, y]: [f64; 2]) -> [f64; 2] {
    let ([a, b], [c, d]) = (sqrt([1.0 - x, -y]), sqrt([1.0 + x, y]));
    [atan2(x, a * c - b * d), asinh(a * d - b * c)]
}

/// The inverse cosine.
pub fn acos([x, y]: [f64; 2]) -> [f64; 2] {
    let ([a, b], [c, d]) = (sqrt([1.0 - x, -y]), sqrt([1.0 + x, y]));
    [2.0 * atan2(a, c), asinh(b * c - a * d)]
}

/// The inverse hyperbolic cosine.
pub fn acosh([x, y]: [f64; 2]) -> [f64; 2] {
    let [angle, size] = acos([x, y]);
    [size.abs(), angle.copysign(y)]
}

/// The inverse hyperbolic tangent.
pub fn atanh([x, y]: [f64; 2]) -> [f64; 2] {
    let distance = libm::hypot(1.0 - x.abs(), y);
    let re = 0.25 * libm::log1p(4.0 * (x.abs() / distance) / distance);
    [re.copysign(x), 0.5 * atan2(2.0 * y, (1.0 - x) * (1.0 + x) - y * y)]
}

/// The hyperbolic tangent.
pub fn tanh([x, y]: [f64; 2]) -> [f64; 2] {
    // From here on the real part rounds to one, and further out `sinh` overflows.
    const SATURATED: f64 = 22.0;
    let (sin, cos) = libm::sincos(y);
    if x.abs() > SATURATED {
        return [x.signum(), 4.0 * sin * cos * libm::exp(-2.0 * x.abs())];
    }
    let sinh = libm::sinh(x);
    [sinh * libm::cosh(x), sin * cos].map(|part| part / (sinh * sinh + cos * cos))
}
