//! AVX-512 as Skylake has it, so that every CPU with 512-bit registers qualifies.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Simd;
use super::backend::{Backend, intrinsics};
use crate::lanes::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = super::avx2::Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        present.then_some(Avx512(()))
    }
}

impl Simd for Avx512 {
    const IS_WIDE: bool = true;

    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,avx512f,avx512dq,avx512vl")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: The token exists only where these features were detected.
        unsafe { with_avx512(work) }
    }
}

type V = __m512d;

macro_rules! on_bits {
    ($intrinsic:ident($($x:ident),*)) => {
        transmute::<__m512i, V>($intrinsic($(transmute::<V, __m512i>($x)),*))
    };
}

impl Backend for Avx512 {
    type V = V;
    type M = u8;

    intrinsics! {
        load(lanes: Lanes) -> V = transmute::<Lanes, V>(lanes);
        store(a: V) -> Lanes = transmute::<V, Lanes>(a);
        splat(value: f64) -> V = _mm512_set1_pd(value);
        add(a: V, b: V) -> V = _mm512_add_pd(a, b);
        sub(a: V, b: V) -> V = _mm512_sub_pd(a, b);
        mul(a: V, b: V) -> V = _mm512_mul_pd(a, b);
        div(a: V, b: V) -> V = _mm512_div_pd(a, b);
        min(a: V, b: V) -> V = _mm512_min_pd(a, b);
        max(a: V, b: V) -> V = _mm512_max_pd(a, b);
        mul_add(a: V, b: V, c: V) -> V = _mm512_fmadd_pd(a, b, c);
        sqrt(a: V) -> V = _mm512_sqrt_pd(a);
        floor(a: V) -> V = _mm512_roundscale_pd::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(a);
        trunc(a: V) -> V = _mm512_roundscale_pd::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(a);
        and(a: V, b: V) -> V = _mm512_and_pd(a, b);
        or(a: V, b: V) -> V = _mm512_or_pd(a, b);
        xor(a: V, b: V) -> V = _mm512_xor_pd(a, b);
        add_bits(a: V, b: V) -> V = on_bits!(_mm512_add_epi64(a, b));
        sub_bits(a: V, b: V) -> V = on_bits!(_mm512_sub_epi64(a, b));
        shift_left(a: V, places: V) -> V = on_bits!(_mm512_sllv_epi64(a, places));
        shift_right(a: V, places: V) -> V = on_bits!(_mm512_srlv_epi64(a, places));
        less(a: V, b: V) -> u8 = _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b);
        less_or_equal(a: V, b: V) -> u8 = _mm512_cmp_pd_mask::<_CMP_LE_OQ>(a, b);
        equal(a: V, b: V) -> u8 = _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b);
        select(mask: u8, yes: V, no: V) -> V = _mm512_mask_blend_pd(mask, no, yes);
        both(a: u8, b: u8) -> u8 = a & b;
        either(a: u8, b: u8) -> u8 = a | b;
        complement(a: u8) -> u8 = !a;
        load_mask(bits: u8) -> u8 = bits;
        store_mask(mask: u8) -> u8 = mask;
    }
}
