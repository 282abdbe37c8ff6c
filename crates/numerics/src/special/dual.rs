//! Forward-mode derivatives for the special functions.

use std::f64::consts::LN_2;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A value with its derivative in one argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dual {
    /// The value.
    pub value: f64,
    /// The derivative.
    pub slope: f64,
}

impl Dual {
    pub(super) const NAN: Self = Self { value: f64::NAN, slope: f64::NAN };

    /// An argument that is held fixed.
    pub const fn constant(value: f64) -> Self {
        Self { value, slope: 0.0 }
    }

    /// The argument in which to differentiate.
    pub const fn variable(value: f64) -> Self {
        Self { value, slope: 1.0 }
    }

    /// The chain rule, for a function with this `value` and `slope` at `self`.
    /// A constant stays one, even where the slope is infinite.
    pub fn chain(self, value: f64, slope: f64) -> Self {
        Self { value, slope: if self.slope == 0.0 { 0.0 } else { self.slope * slope } }
    }

    /// Zero, with the derivative of `slope * self`: adds an argument whose slope is known.
    pub fn sensitivity(self, slope: f64) -> Self {
        self.chain(0.0, slope)
    }

    /// The exponential.
    pub fn exp(self) -> Self {
        let value = libm::exp(self.value);
        self.chain(value, value)
    }

    /// The natural logarithm.
    pub fn log(self) -> Self {
        self.chain(libm::log(self.value), 1.0 / self.value)
    }

    pub(super) fn expm1(self) -> Self {
        self.chain(libm::expm1(self.value), libm::exp(self.value))
    }

    pub(super) fn sqrt(self) -> Self {
        self.chain(self.value.sqrt(), 0.5 / self.value.sqrt())
    }

    pub(super) fn log1p(self) -> Self {
        self.chain(libm::log1p(self.value), 1.0 / (1.0 + self.value))
    }

    /// log(1 - eˣ), by the two cases of Mächler (2012).
    pub(super) fn log1m_exp(self) -> Self {
        let x = self.value;
        let value = if x > -LN_2 { libm::log(-libm::expm1(x)) } else { libm::log1p(-libm::exp(x)) };
        self.chain(value, -1.0 / libm::expm1(-x))
    }

    pub(super) fn log_inv_logit(self) -> Self {
        let x = self.value;
        self.chain(x.min(0.0) - libm::log1p(libm::exp(-x.abs())), 1.0 / (1.0 + libm::exp(x)))
    }

    /// log |Γ(x)|.
    pub fn lgamma(self) -> Self {
        let slope = if self.slope == 0.0 { 0.0 } else { super::digamma(self.value) };
        self.chain(libm::lgamma(self.value), slope)
    }

    /// Whether adding `self` leaves `total` unchanged, its slope included. NaN ends a sum too.
    pub(super) fn is_negligible_beside(self, total: Self) -> bool {
        let matters = |part: f64, whole: f64| part.abs() > f64::EPSILON / 8.0 * whole;
        let size = total.value.abs();
        !matters(self.value, size) && !matters(self.slope, total.slope.abs() + size)
    }
}

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, slope: -self.slope }
    }
}

impl Add for Dual {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

impl Sub for Dual {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: self.slope - other.slope }
    }
}

impl Mul for Dual {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let slope = self.slope * other.value + other.slope * self.value;
        Self { value: self.value * other.value, slope }
    }
}

impl Div for Dual {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, slope: (self.slope - other.slope * value) / other.value }
    }
}

macro_rules! mix_with_f64 {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator<f64> for Dual {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(Self::constant(other))
            }
        }

        impl $operator<Dual> for f64 {
            type Output = Dual;

            fn $method(self, other: Dual) -> Dual {
                Dual::constant(self).$method(other)
            }
        }
    )*};
}

mix_with_f64!(Add add, Sub sub, Mul mul, Div div);
