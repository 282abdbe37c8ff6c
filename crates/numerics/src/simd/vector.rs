//! Vectors and masks in registers, and their operators.

#![allow(non_camel_case_types, reason = "the names are those of `std::simd`")]

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, Div, DivAssign, Mul, MulAssign, Neg, Not, Shl,
    Shr, Sub, SubAssign,
};

use super::Simd;
use crate::lanes::{Lanes, Mask};

/// Eight floats.
#[derive(Clone, Copy)]
pub struct f64x8<S: Simd> {
    /// The token of its instruction set.
    pub simd: S,
    value: S::V,
}

/// The bits of eight floats. Sums wrap.
#[derive(Clone, Copy)]
pub struct u64x8<S: Simd> {
    simd: S,
    value: S::V,
}

/// Eight truth values.
#[derive(Clone, Copy)]
pub struct mask64x8<S: Simd> {
    simd: S,
    value: S::M,
}

/// A vector, or a number that stands for itself in every lane.
pub trait Operand<S: Simd>: Copy {
    /// The operand as a vector.
    fn vector(self, simd: S) -> f64x8<S>;
}

impl<S: Simd> Operand<S> for f64x8<S> {
    #[inline(always)]
    fn vector(self, _: S) -> f64x8<S> {
        self
    }
}

impl<S: Simd> Operand<S> for f64 {
    #[inline(always)]
    fn vector(self, simd: S) -> f64x8<S> {
        f64x8::splat(simd, self)
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($x:ident),*) -> $Type:ident = $primitive:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(self $(, $x: impl Operand<S>)*) -> $Type<S> {
            let simd = self.simd;
            $Type { simd, value: simd.$primitive(self.value $(, $x.vector(simd).value)*) }
        }
    )*};
}

impl<S: Simd> f64x8<S> {
    /// The same value in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        f64x8 { simd, value: simd.splat(value) }
    }

    methods! {
        /// `self * b + c`, rounded once.
        mul_add(b, c) -> f64x8 = mul_add;
        /// The lesser; `b` if they are equal or either is NaN.
        min(b) -> f64x8 = min;
        /// The greater; `b` if they are equal or either is NaN.
        max(b) -> f64x8 = max;
        /// The square root.
        sqrt() -> f64x8 = sqrt;
        /// Rounds down.
        floor() -> f64x8 = floor;
        /// Rounds towards zero.
        trunc() -> f64x8 = trunc;
        /// Where `self < b`.
        simd_lt(b) -> mask64x8 = less;
        /// Where `self <= b`.
        simd_le(b) -> mask64x8 = less_or_equal;
        /// Where `self == b`.
        simd_eq(b) -> mask64x8 = equal;
    }

    /// Where `self > b`.
    #[inline(always)]
    pub fn simd_gt(self, b: impl Operand<S>) -> mask64x8<S> {
        b.vector(self.simd).simd_lt(self)
    }

    /// Where `self >= b`.
    #[inline(always)]
    pub fn simd_ge(self, b: impl Operand<S>) -> mask64x8<S> {
        b.vector(self.simd).simd_le(self)
    }

    /// Where it is neither infinite nor NaN.
    #[inline(always)]
    pub fn is_finite(self) -> mask64x8<S> {
        self.abs().simd_lt(f64::INFINITY)
    }

    /// The magnitude.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::from_bits(self.to_bits() & !SIGN)
    }

    /// This magnitude with the sign of `sign`.
    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        Self::from_bits(self.abs().to_bits() | (sign.to_bits() & SIGN))
    }

    /// The bits of each lane.
    #[inline(always)]
    pub fn to_bits(self) -> u64x8<S> {
        u64x8 { simd: self.simd, value: self.value }
    }

    /// The floats with these bits.
    #[inline(always)]
    pub fn from_bits(bits: u64x8<S>) -> Self {
        f64x8 { simd: bits.simd, value: bits.value }
    }
}

const SIGN: u64 = 1 << 63;

impl<S: Simd> Neg for f64x8<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        f64x8 { value: self.simd.xor(self.value, self.simd.splat(-0.0)), ..self }
    }
}

/// An operator between vectors, and with a number on either side.
macro_rules! operators {
    ($Vector:ident, $Number:ty, $as_float:path: $($Trait:ident $method:ident $primitive:ident),*) => {$(
        impl<S: Simd> $Trait for $Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                $Vector { value: self.simd.$primitive(self.value, other.value), ..self }
            }
        }

        impl<S: Simd> $Trait<$Number> for $Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $Number) -> Self {
                self.$method($Vector { value: self.simd.splat($as_float(other)), ..self })
            }
        }

        impl<S: Simd> $Trait<$Vector<S>> for $Number {
            type Output = $Vector<S>;

            #[inline(always)]
            fn $method(self, other: $Vector<S>) -> $Vector<S> {
                $Vector { value: other.simd.splat($as_float(self)), ..other }.$method(other)
            }
        }
    )*};
}

operators!(f64x8, f64, f64::from: Add add add, Sub sub sub, Mul mul mul, Div div div);
operators!(u64x8, u64, f64::from_bits: Add add add_bits, Sub sub sub_bits);
operators!(u64x8, u64, f64::from_bits: BitAnd bitand and, BitOr bitor or);
operators!(u64x8, u64, f64::from_bits: Shl shl shift_left, Shr shr shift_right);

macro_rules! assignments {
    ($($Trait:ident $method:ident $operator:ident),*) => {$(
        impl<S: Simd, T: Operand<S>> $Trait<T> for f64x8<S> {
            #[inline(always)]
            fn $method(&mut self, other: T) {
                *self = self.$operator(other.vector(self.simd));
            }
        }
    )*};
}

assignments!(AddAssign add_assign add, SubAssign sub_assign sub);
assignments!(MulAssign mul_assign mul, DivAssign div_assign div);

impl<S: Simd> mask64x8<S> {
    /// `yes` in the true lanes and `no` in the others.
    #[inline(always)]
    pub fn select(self, yes: f64x8<S>, no: f64x8<S>) -> f64x8<S> {
        f64x8 { value: self.simd.select(self.value, yes.value, no.value), ..yes }
    }

    /// Whether every lane is true.
    #[inline(always)]
    pub fn all_true(self) -> bool {
        self.simd.store_mask(self.value) == u8::MAX
    }
}

impl<S: Simd> BitAnd for mask64x8<S> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        mask64x8 { value: self.simd.both(self.value, other.value), ..self }
    }
}

impl<S: Simd> BitAndAssign for mask64x8<S> {
    #[inline(always)]
    fn bitand_assign(&mut self, other: Self) {
        *self = *self & other;
    }
}

impl<S: Simd> BitOr for mask64x8<S> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        mask64x8 { value: self.simd.either(self.value, other.value), ..self }
    }
}

impl<S: Simd> Not for mask64x8<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        mask64x8 { value: self.simd.complement(self.value), ..self }
    }
}

impl Lanes {
    /// Loads the lanes for arithmetic.
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> f64x8<S> {
        f64x8 { simd, value: simd.load(self) }
    }
}

impl<S: Simd> From<f64x8<S>> for Lanes {
    #[inline(always)]
    fn from(vector: f64x8<S>) -> Self {
        vector.simd.store(vector.value)
    }
}

impl Mask {
    /// Loads the set for use with [`mask64x8::select`].
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> mask64x8<S> {
        mask64x8 { simd, value: simd.load_mask(self.0) }
    }
}

impl<S: Simd> From<mask64x8<S>> for Mask {
    #[inline(always)]
    fn from(mask: mask64x8<S>) -> Self {
        Mask(mask.simd.store_mask(mask.value))
    }
}
