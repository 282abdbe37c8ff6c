//! The elementary functions, with the branch cuts of C's.

use std::f64::consts::LN_10;

use mcmc_graph::{Expr, Special};
use mcmc_numerics::special::complex as plain;

use super::Complex;
use crate::library::scalar::formulas::only_if;
use crate::library::scalar::special as real;

/// Whole powers up to this one are products, which are exact on small integers and smooth at zero.
const MAX_MULTIPLIED: f64 = 100.0;

/// Each entry is `name(argument) -> result, derivative;` for the function of numbers of that name.
/// The Cauchy-Riemann equations give the four partial derivatives.
macro_rules! holomorphic {
    ($($name:ident($z:ident) -> $w:ident, $slope:expr;)*) => {$(
        pub fn $name(z: Complex) -> Complex {
            fn slope(arguments: &[Expr]) -> Complex {
                let $z = Complex::new(arguments[0], arguments[1]);
                let $w = $name($z);
                $slope
            }
            static RE: Special = Special {
                value: |x| plain::$name([x[0], x[1]])[0],
                partial: |x, _, place| if place == 0 { slope(x).re } else { -slope(x).im },
            };
            static IM: Special = Special {
                value: |x| plain::$name([x[0], x[1]])[1],
                partial: |x, _, place| if place == 0 { slope(x).im } else { slope(x).re },
            };
            Complex::new(Expr::special(&RE, &[z.re, z.im]), Expr::special(&IM, &[z.re, z.im]))
        }
    )*};
}

// A derivative that is written in the result is that of the result's side of a cut.
holomorphic! {
    sqrt(z) -> w, Complex::ONE / (w + w);
    asin(z) -> w, Complex::ONE / cos(w);
    acos(z) -> w, -Complex::ONE / sin(w);
    acosh(z) -> w, Complex::ONE / sinh(w);
    tanh(z) -> w, (Complex::ONE - w) * (Complex::ONE + w);
    atanh(z) -> _w, Complex::ONE / ((Complex::ONE - z) * (Complex::ONE + z));
}

/// `-i f(iz)` for an odd `f`, which turns a circular function into a hyperbolic one and back.
fn turned(function: fn(Complex) -> Complex, z: Complex) -> Complex {
    let w = function(Complex::new(z.im, z.re));
    Complex::new(w.im, w.re)
}

pub fn abs(z: Complex) -> Expr {
    if z.im.is(0.0) { z.re.abs() } else { real::hypot(z.re, z.im) }
}

pub fn arg(z: Complex) -> Expr {
    real::atan2(z.im, z.re)
}

fn unit(angle: Expr) -> Complex {
    Complex::new(real::cos(angle), real::sin(angle))
}

/// NaN for a negative modulus, as in Stan.
pub fn polar(modulus: Expr, angle: Expr) -> Complex {
    let modulus = only_if(modulus.ge(0.0), modulus);
    unit(angle).map(|part| modulus * part)
}

/// All infinities become one.
pub fn proj(z: Complex) -> Complex {
    let is_infinite = |part: Expr| part.abs().equals(f64::INFINITY);
    let signed_zero = z.im.recip().lt(0.0).or(z.im.lt(0.0)).select(-0.0, 0.0);
    let pole = Complex::new(Expr::INFINITY, signed_zero);
    Complex::select(is_infinite(z.re).or(is_infinite(z.im)), pole, z)
}

pub fn exp(z: Complex) -> Complex {
    let modulus = z.re.exp();
    unit(z.im).map(|part| if part.is(0.0) { part } else { modulus * part })
}

pub fn log(z: Complex) -> Complex {
    Complex::new(abs(z).log(), arg(z))
}

pub fn log10(z: Complex) -> Complex {
    log(z).map(|part| part / LN_10)
}

pub fn pow(base: Complex, exponent: Complex) -> Complex {
    let is_small_and_whole = |n: &f64| n.fract() == 0.0 && n.abs() <= MAX_MULTIPLIED;
    if exponent.im.is(0.0)
        && let Some(n) = exponent.re.as_constant().filter(is_small_and_whole)
    {
        let power = whole_power(base, n.abs() as u32);
        return if n < 0.0 { Complex::ONE / power } else { power };
    }
    let vanishes = base.is_zero().and(exponent.re.gt(0.0));
    let power = exp(exponent * log(Complex::select(vanishes, Complex::ONE, base)));
    Complex::select(vanishes, Complex::ZERO, power)
}

fn whole_power(base: Complex, n: u32) -> Complex {
    match n {
        0 => Complex::ONE,
        1 => base,
        _ => whole_power(base * base, n / 2) * whole_power(base, n % 2),
    }
}

pub fn sinh(z: Complex) -> Complex {
    Complex::new(real::sinh(z.re) * real::cos(z.im), real::cosh(z.re) * real::sin(z.im))
}

pub fn cosh(z: Complex) -> Complex {
    Complex::new(real::cosh(z.re) * real::cos(z.im), real::sinh(z.re) * real::sin(z.im))
}

pub fn sin(z: Complex) -> Complex {
    turned(sinh, z)
}

pub fn cos(z: Complex) -> Complex {
    cosh(Complex::new(-z.im, z.re))
}

pub fn tan(z: Complex) -> Complex {
    turned(tanh, z)
}

pub fn asinh(z: Complex) -> Complex {
    turned(asin, z)
}

pub fn atan(z: Complex) -> Complex {
    turned(atanh, z)
}
