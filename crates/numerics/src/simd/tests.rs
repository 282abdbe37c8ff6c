use super::{Simd, dispatch, f64x8};
use crate::lanes::{Lanes, Mask, SimdLevel};

#[inline(always)]
fn on_vectors<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> [Lanes; 16] {
    let (bits, other) = (a.to_bits(), b.to_bits());
    let inside = Mask::from((a.simd_lt(b) | a.simd_eq(2.5)) & !b.simd_ge(1e300));
    let results = [
        [a + b, 1.0 - b, a * b, a / b],
        [a.min(b), a.max(b), a.mul_add(b, -0.3), (-a).sqrt()],
        [a.floor(), a.trunc(), a.copysign(b), inside.load(a.simd).select(a, b)],
        [(bits + other) >> 52, (bits - other) << 1, (bits & other) >> 2, (bits | other) >> 2]
            .map(f64x8::from_bits),
    ];
    std::array::from_fn(|i| results[i / 4][i % 4].into())
}

fn on_numbers(a: f64, b: f64) -> [f64; 16] {
    let (bits, other) = (a.to_bits(), b.to_bits());
    let choose = |first: bool| if first { a } else { b };
    let (sum, difference) = (bits.wrapping_add(other), bits.wrapping_sub(other));
    let inside = (a < b || a == 2.5) && (b < 1e300 || b.is_nan());
    let results = [
        [a + b, 1.0 - b, a * b, a / b],
        [choose(a < b), choose(a > b), libm::fma(a, b, -0.3), (-a).sqrt()],
        [a.floor(), a.trunc(), a.copysign(b), choose(inside)],
        [sum >> 52, difference << 1, (bits & other) >> 2, (bits | other) >> 2].map(f64::from_bits),
    ];
    std::array::from_fn(|i| results[i / 4][i % 4])
}

#[test]
fn every_level_gives_the_bits_of_scalar_arithmetic() {
    let a = Lanes([0.0, -0.0, 0.1, -3.7, 2.5, 5e-324, f64::INFINITY, f64::NAN]);
    let bits = |x: f64| if x.is_nan() { u64::MAX } else { x.to_bits() };
    for (level, turn) in
        SimdLevel::available().into_iter().flat_map(|x| (0..8).map(move |i| (x, i)))
    {
        let b = Lanes::from_fn(|lane| a[(lane + turn) % 8]);
        let results = dispatch!(level.level(), simd => on_vectors(a.load(simd), b.load(simd)));
        for lane in 0..8 {
            let expected = on_numbers(a[lane], b[lane]).map(bits);
            assert_eq!(
                results.map(|x| bits(x[lane])),
                expected,
                "{level}: {} {}",
                a[lane],
                b[lane]
            );
        }
    }
}
