//! Plain loops over the lanes, which the compiler turns into the target's own vectors, such as NEON.

use std::array::from_fn;

use super::Simd;
use super::backend::Backend;
use crate::lanes::{LANES, Lanes, Mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable;

impl Simd for Portable {
    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

type V = [f64; LANES];
/// All ones or all zeros in each lane.
type M = [u64; LANES];

/// An x86 CPU without AVX2 spends its time emulating fused multiply-add, so inlining would only
/// slow the build there.
macro_rules! lanewise {
    ($($name:ident($($argument:ident: $Type:ty),*) -> $Result:ty = |$i:pat_param| $lane:expr;)*) => {$(
        #[cfg_attr(target_arch = "x86_64", inline(never))]
        #[cfg_attr(not(target_arch = "x86_64"), inline(always))]
        fn $name(self, $($argument: $Type),*) -> $Result {
            from_fn(|$i| $lane)
        }
    )*};
}

#[inline(always)]
fn on_bits(a: f64, b: f64, operation: fn(u64, u64) -> u64) -> f64 {
    f64::from_bits(operation(a.to_bits(), b.to_bits()))
}

#[inline(always)]
fn filled(truth: bool) -> u64 {
    u64::from(truth).wrapping_neg()
}

impl Backend for Portable {
    type V = V;
    type M = M;

    #[inline(always)]
    fn load(self, lanes: Lanes) -> V {
        lanes.0
    }

    #[inline(always)]
    fn store(self, a: V) -> Lanes {
        Lanes(a)
    }

    #[inline]
    fn store_mask(self, mask: M) -> u8 {
        Mask::from_fn(|i| mask[i] != 0).0
    }

    lanewise! {
        splat(value: f64) -> V = |_| value;
        add(a: V, b: V) -> V = |i| a[i] + b[i];
        sub(a: V, b: V) -> V = |i| a[i] - b[i];
        mul(a: V, b: V) -> V = |i| a[i] * b[i];
        div(a: V, b: V) -> V = |i| a[i] / b[i];
        min(a: V, b: V) -> V = |i| if a[i] < b[i] { a[i] } else { b[i] };
        max(a: V, b: V) -> V = |i| if a[i] > b[i] { a[i] } else { b[i] };
        mul_add(a: V, b: V, c: V) -> V = |i| a[i].mul_add(b[i], c[i]);
        sqrt(a: V) -> V = |i| a[i].sqrt();
        floor(a: V) -> V = |i| a[i].floor();
        trunc(a: V) -> V = |i| a[i].trunc();
        and(a: V, b: V) -> V = |i| on_bits(a[i], b[i], |a, b| a & b);
        or(a: V, b: V) -> V = |i| on_bits(a[i], b[i], |a, b| a | b);
        xor(a: V, b: V) -> V = |i| on_bits(a[i], b[i], |a, b| a ^ b);
        add_bits(a: V, b: V) -> V = |i| on_bits(a[i], b[i], u64::wrapping_add);
        sub_bits(a: V, b: V) -> V = |i| on_bits(a[i], b[i], u64::wrapping_sub);
        shift_left(a: V, places: V) -> V = |i| on_bits(a[i], places[i], |a, b| a << b);
        shift_right(a: V, places: V) -> V = |i| on_bits(a[i], places[i], |a, b| a >> b);
        less(a: V, b: V) -> M = |i| filled(a[i] < b[i]);
        less_or_equal(a: V, b: V) -> M = |i| filled(a[i] <= b[i]);
        equal(a: V, b: V) -> M = |i| filled(a[i] == b[i]);
        select(mask: M, yes: V, no: V) -> V = |i| if mask[i] != 0 { yes[i] } else { no[i] };
        both(a: M, b: M) -> M = |i| a[i] & b[i];
        either(a: M, b: M) -> M = |i| a[i] | b[i];
        complement(a: M) -> M = |i| !a[i];
        load_mask(bits: u8) -> M = |i| filled(Mask(bits).contains(i));
    }
}
