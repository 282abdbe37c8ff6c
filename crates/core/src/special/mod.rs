//! Scalar special functions, with the same bits on every machine.
//!
//! An argument outside a function's domain gives NaN.

mod gamma;

pub(crate) use gamma::{DIGAMMA_REMAINDER, STIRLING_FROM, STIRLING_REMAINDER};
pub use gamma::{digamma, trigamma};

/// log(2π) / 2.
pub const HALF_LN_TAU: f64 = 0.9189385332046728;

/// Evaluates ascending `coefficients` at `x`.
fn horner(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}
