//! Scalar special functions, with the same bits on every machine.
//!
//! Functions of several arguments work on [`Dual`] numbers, so an evaluation gives the value and
//! one partial derivative. Probabilities come as logarithms and keep their relative accuracy in
//! both tails. An argument outside a function's domain gives NaN.
//!
//! They serve the model compiler, and are no part of the public interface.

mod bessel;
pub mod complex;
mod counts;
mod dual;
mod gamma;
mod hypergeometric;
mod incomplete;
mod lambert;
mod normal;
mod owen;
mod quadrature;

pub use bessel::{bessel_i, bessel_k, log_bessel_i_scaled, von_mises_log_arc};
pub use counts::{beta_binomial_lcdf, beta_neg_binomial_tails};
pub use dual::Dual;
pub(crate) use gamma::{DIGAMMA_REMAINDER, STIRLING_FROM, STIRLING_REMAINDER};
pub use gamma::{
    digamma, falling_factorial, lbeta, log_rising_factorial, rising_factorial, tetragamma, trigamma,
};
pub use hypergeometric::{hypergeometric_2f1, hypergeometric_pfq};
pub use incomplete::{beta_tails, gamma_tails, inv_inc_beta, student_t_lcdf, student_t_quantile};
pub use lambert::{lambert_w0, lambert_wm1};
pub use normal::{inv_log_phi, inv_phi, log_phi, log_phi_derivative, normal_density, phi};
pub use owen::{owens_t, skew_normal_lcdf};

/// log(2π) / 2.
pub const HALF_LN_TAU: f64 = 0.9189385332046728;

/// A series or continued fraction that has not converged after this many terms gives NaN.
const MAX_TERMS: u32 = 2_000_000;

/// The logarithms of a probability and of its complement.
#[derive(Clone, Copy, Debug)]
pub struct Tails {
    /// log P(X ≤ x).
    pub lower: Dual,
    /// log P(X > x).
    pub upper: Dual,
}

impl Tails {
    const NAN: Self = Self { lower: Dual::NAN, upper: Dual::NAN };
    const BELOW_SUPPORT: Self =
        Self { lower: Dual::constant(f64::NEG_INFINITY), upper: Dual::constant(0.0) };

    fn from_lower(lower: Dual) -> Self {
        Self { lower, upper: lower.log1m_exp() }
    }

    fn from_upper(upper: Dual) -> Self {
        Self::from_lower(upper).swapped()
    }

    fn swapped(self) -> Self {
        Self { lower: self.upper, upper: self.lower }
    }
}

/// Evaluates ascending `coefficients` at `x`.
fn horner(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// 1 + r(0) + r(0) r(1) + …, for ratios of terms that end up below one in size.
fn series(ratio: impl Fn(f64) -> Dual) -> Dual {
    let mut term = Dual::constant(1.0);
    let mut sum = term;
    for k in 0..MAX_TERMS {
        term = term * ratio(k.into());
        sum = sum + term;
        if term.is_negligible_beside(sum) {
            return sum;
        }
    }
    Dual::NAN
}

fn is_positive_finite(x: Dual) -> bool {
    x.value > 0.0 && x.value.is_finite()
}
