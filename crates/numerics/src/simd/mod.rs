//! Arithmetic on eight lanes, with the instruction set chosen at run time.
//!
//! Code is written once, generic over a [`Simd`] token, and entered through [`dispatch!`]. Every
//! function between the two must be `#[inline(always)]`, or it is compiled for the baseline. Each
//! operation gives the same bits at every level.
//!
//! ```
//! use mcmc_numerics::lanes::{Lanes, SimdLevel};
//! use mcmc_numerics::simd::dispatch;
//!
//! let x = Lanes::splat(3.0);
//! let y: Lanes = dispatch!(SimdLevel::detect().level(), simd => (x.load(simd) * 2.0 + 1.0).into());
//! assert_eq!(y, Lanes::splat(7.0));
//! ```

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
#[cfg(test)]
mod tests;
mod vector;

pub use vector::{Operand, f64x8, mask64x8, u64x8};

pub use crate::dispatch;

/// A token that proves that the CPU has an instruction set.
pub trait Simd: backend::Backend {
    /// Whether one register holds all eight lanes.
    const IS_WIDE: bool = false;

    /// Runs `work`, which must be `#[inline(always)]`, with this instruction set enabled.
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R;
}

/// One of the tokens, for [`dispatch!`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    Portable(portable::Portable),
}

impl Level {
    /// The levels of this CPU, fastest first.
    pub(crate) fn available() -> impl Iterator<Item = Level> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Level::Avx2),
            Some(Level::Portable(portable::Portable)),
        ];
        levels.into_iter().flatten()
    }
}

/// Evaluates an expression with `simd` bound to the token of a level.
#[doc(hidden)]
#[macro_export]
macro_rules! dispatch {
    (@with $token:ident, $simd:pat => $work:expr) => {{
        let $simd = $token;
        $crate::simd::Simd::vectorize($token, #[inline(always)] || $work)
    }};
    ($level:expr, $simd:pat => $work:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512(token) => $crate::dispatch!(@with token, $simd => $work),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2(token) => $crate::dispatch!(@with token, $simd => $work),
            $crate::simd::Level::Portable(token) => $crate::dispatch!(@with token, $simd => $work),
        }
    };
}

mod backend {
    use crate::lanes::Lanes;

    /// The primitives that an instruction set supplies. `V` holds floats, or their bits.
    pub trait Backend: Copy + Send + Sync + 'static {
        type V: Copy;
        type M: Copy;

        fn load(self, lanes: Lanes) -> Self::V;
        fn store(self, a: Self::V) -> Lanes;
        fn splat(self, value: f64) -> Self::V;

        fn add(self, a: Self::V, b: Self::V) -> Self::V;
        fn sub(self, a: Self::V, b: Self::V) -> Self::V;
        fn mul(self, a: Self::V, b: Self::V) -> Self::V;
        fn div(self, a: Self::V, b: Self::V) -> Self::V;
        fn min(self, a: Self::V, b: Self::V) -> Self::V;
        fn max(self, a: Self::V, b: Self::V) -> Self::V;
        fn mul_add(self, a: Self::V, b: Self::V, c: Self::V) -> Self::V;
        fn sqrt(self, a: Self::V) -> Self::V;
        fn floor(self, a: Self::V) -> Self::V;
        fn trunc(self, a: Self::V) -> Self::V;

        fn and(self, a: Self::V, b: Self::V) -> Self::V;
        fn or(self, a: Self::V, b: Self::V) -> Self::V;
        fn xor(self, a: Self::V, b: Self::V) -> Self::V;
        fn add_bits(self, a: Self::V, b: Self::V) -> Self::V;
        fn sub_bits(self, a: Self::V, b: Self::V) -> Self::V;
        fn shift_left(self, a: Self::V, places: Self::V) -> Self::V;
        fn shift_right(self, a: Self::V, places: Self::V) -> Self::V;

        fn less(self, a: Self::V, b: Self::V) -> Self::M;
        fn less_or_equal(self, a: Self::V, b: Self::V) -> Self::M;
        fn equal(self, a: Self::V, b: Self::V) -> Self::M;
        fn select(self, mask: Self::M, yes: Self::V, no: Self::V) -> Self::V;
        fn both(self, a: Self::M, b: Self::M) -> Self::M;
        fn either(self, a: Self::M, b: Self::M) -> Self::M;
        fn complement(self, a: Self::M) -> Self::M;
        fn load_mask(self, bits: u8) -> Self::M;
        fn store_mask(self, mask: Self::M) -> u8;
    }

    /// Writes methods of [`Backend`] whose bodies are intrinsics of the token's instruction set.
    #[cfg(target_arch = "x86_64")]
    macro_rules! intrinsics {
        ($($name:ident($($argument:ident: $Type:ty),*) -> $Result:ty = $body:expr;)*) => {$(
            #[inline(always)]
            #[allow(unused_unsafe)]
            fn $name(self, $($argument: $Type),*) -> $Result {
                // SAFETY: A token exists only where its features were detected, and the bodies
                // transmute only between plain numbers of one size.
                unsafe { $body }
            }
        )*};
    }
    #[cfg(target_arch = "x86_64")]
    pub(super) use intrinsics;
}
