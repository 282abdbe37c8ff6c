//! AVX2 with fused multiply-add: two registers hold the eight lanes.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Simd;
use super::backend::{Backend, intrinsics};
use crate::lanes::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2");
        present.then_some(Avx2(()))
    }
}

impl Simd for Avx2 {
    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: The token exists only where these features were detected.
        unsafe { with_avx2(work) }
    }
}

type V = (__m256d, __m256d);

macro_rules! halves {
    ($intrinsic:path, $($x:ident),*) => {
        ($intrinsic($($x.0),*), $intrinsic($($x.1),*))
    };
}

macro_rules! on_bits {
    ($intrinsic:path, $($x:ident),*) => {{
        $(let $x = halves!(_mm256_castpd_si256, $x);)*
        let bits = halves!($intrinsic, $($x),*);
        halves!(_mm256_castsi256_pd, bits)
    }};
}

impl Backend for Avx2 {
    type V = V;
    /// The sign bit of each lane counts.
    type M = V;

    intrinsics! {
        load(lanes: Lanes) -> V = {
            let [low, high] = transmute::<Lanes, [__m256d; 2]>(lanes);
            (low, high)
        };
        store(a: V) -> Lanes = transmute::<[__m256d; 2], Lanes>([a.0, a.1]);
        splat(value: f64) -> V = (_mm256_set1_pd(value), _mm256_set1_pd(value));
        add(a: V, b: V) -> V = halves!(_mm256_add_pd, a, b);
        sub(a: V, b: V) -> V = halves!(_mm256_sub_pd, a, b);
        mul(a: V, b: V) -> V = halves!(_mm256_mul_pd, a, b);
        div(a: V, b: V) -> V = halves!(_mm256_div_pd, a, b);
        min(a: V, b: V) -> V = halves!(_mm256_min_pd, a, b);
        max(a: V, b: V) -> V = halves!(_mm256_max_pd, a, b);
        mul_add(a: V, b: V, c: V) -> V = halves!(_mm256_fmadd_pd, a, b, c);
        sqrt(a: V) -> V = halves!(_mm256_sqrt_pd, a);
        floor(a: V) -> V = halves!(_mm256_floor_pd, a);
        trunc(a: V) -> V = halves!(_mm256_round_pd::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>, a);
        and(a: V, b: V) -> V = halves!(_mm256_and_pd, a, b);
        or(a: V, b: V) -> V = halves!(_mm256_or_pd, a, b);
        xor(a: V, b: V) -> V = halves!(_mm256_xor_pd, a, b);
        add_bits(a: V, b: V) -> V = on_bits!(_mm256_add_epi64, a, b);
        sub_bits(a: V, b: V) -> V = on_bits!(_mm256_sub_epi64, a, b);
        shift_left(a: V, places: V) -> V = on_bits!(_mm256_sllv_epi64, a, places);
        shift_right(a: V, places: V) -> V = on_bits!(_mm256_srlv_epi64, a, places);
        less(a: V, b: V) -> V = halves!(_mm256_cmp_pd::<_CMP_LT_OQ>, a, b);
        less_or_equal(a: V, b: V) -> V = halves!(_mm256_cmp_pd::<_CMP_LE_OQ>, a, b);
        equal(a: V, b: V) -> V = halves!(_mm256_cmp_pd::<_CMP_EQ_OQ>, a, b);
        select(mask: V, yes: V, no: V) -> V = halves!(_mm256_blendv_pd, no, yes, mask);
        both(a: V, b: V) -> V = halves!(_mm256_and_pd, a, b);
        either(a: V, b: V) -> V = halves!(_mm256_or_pd, a, b);
        complement(a: V) -> V = {
            let ones = _mm256_castsi256_pd(_mm256_set1_epi64x(-1));
            (_mm256_xor_pd(a.0, ones), _mm256_xor_pd(a.1, ones))
        };
        load_mask(bits: u8) -> V = {
            let bits = (_mm256_set1_epi64x(bits.into()), _mm256_set1_epi64x(bits.into()));
            let places = (_mm256_setr_epi64x(63, 62, 61, 60), _mm256_setr_epi64x(59, 58, 57, 56));
            let signs = halves!(_mm256_sllv_epi64, bits, places);
            halves!(_mm256_castsi256_pd, signs)
        };
        store_mask(mask: V) -> u8 = (_mm256_movemask_pd(mask.0) | _mm256_movemask_pd(mask.1) << 4) as u8;
    }
}
