//! Forward-mode derivatives for the special functions.

use std::f64::consts::LN_2;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A value with its partial derivatives in up to four arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dual {
    /// The value.
    pub value: f64,
    /// The derivative in each argument.
    pub partials: [f64; Self::ARGUMENTS],
}

impl Dual {
    /// The number of arguments that one evaluation differentiates in.
    pub const ARGUMENTS: usize = 4;
    pub(super) const NAN: Self = Self { value: f64::NAN, partials: [f64::NAN; Self::ARGUMENTS] };

    /// A value that depends on no argument.
    pub const fn constant(value: f64) -> Self {
        Self { value, partials: [0.0; Self::ARGUMENTS] }
    }

    /// The argument with this `index`, which must be below [`Self::ARGUMENTS`].
    pub const fn argument(index: usize, value: f64) -> Self {
        let mut argument = Self::constant(value);
        argument.partials[index] = 1.0;
        argument
    }

    /// The chain rule, for a function with this `value` and `slope` at `self`.
    /// An infinite slope does not reach the arguments that `self` does not depend on.
    pub fn chain(self, value: f64, slope: f64) -> Self {
        Self { value, partials: self.partials.map(|p| if p == 0.0 { 0.0 } else { p * slope }) }
    }

    /// Zero, with the derivatives of `slope * self`: adds an argument whose slope is known.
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

    pub(super) fn log1p(self) -> Self {
        self.chain(libm::log1p(self.value), 1.0 / (1.0 + self.value))
    }

    /// log(1 - eˣ), by the two cases of Mächler (2012).
    pub(super) fn log1m_exp(self) -> Self {
        let x = self.value;
        let value =
            if x > -LN_2 { libm::log(-libm::expm1(x)) } else { libm::log1p(-libm::exp(x)) };
        self.chain(value, -1.0 / libm::expm1(-x))
    }

    pub(super) fn log_inv_logit(self) -> Self {
        let x = self.value;
        self.chain(x.min(0.0) - libm::log1p(libm::exp(-x.abs())), 1.0 / (1.0 + libm::exp(x)))
    }

    pub(super) fn lgamma(self) -> Self {
        self.chain(libm::lgamma(self.value), super::digamma(self.value))
    }

    /// Whether adding `self` leaves `total` unchanged, derivatives included. NaN ends a sum too.
    pub(super) fn is_negligible_beside(self, total: Self) -> bool {
        let matters = |part: f64, whole: f64| part.abs() > f64::EPSILON / 8.0 * whole;
        let size = total.value.abs();
        !matters(self.value, size)
            && !self.partials.iter().zip(total.partials).any(|(&p, q)| matters(p, q.abs() + size))
    }

    fn combine(self, other: Self, value: f64, partial: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            value,
            partials: std::array::from_fn(|i| partial(self.partials[i], other.partials[i])),
        }
    }
}

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, partials: self.partials.map(f64::neg) }
    }
}

impl Add for Dual {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, self.value + other.value, f64::add)
    }
}

impl Sub for Dual {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, self.value - other.value, f64::sub)
    }
}

impl Mul for Dual {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(other, self.value * other.value, |p, q| p * other.value + q * self.value)
    }
}

impl Div for Dual {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        self.combine(other, value, |p, q| (p - q * value) / other.value)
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
