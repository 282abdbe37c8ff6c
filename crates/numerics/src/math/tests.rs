//! The vector functions against the `libm` crate, and against themselves on every SIMD level.

use std::f64::consts::LN_2;

use super::*;
use crate::lanes::{LANES, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::simd::dispatch;
use crate::special;

type Vectorised = fn(SimdLevel, Lanes) -> Lanes;

macro_rules! vectorised {
    ($function:ident $(.$field:tt)?) => {
        |level: SimdLevel, x: Lanes| {
            dispatch!(level.level(), simd => Lanes::from($function(x.load(simd))$(.$field)?))
        }
    };
}

/// Edge values mixed into a spread of sizes, so that rare lanes sit beside ordinary ones.
fn inputs() -> Vec<f64> {
    let edges = [
        0.0,
        5e-324,
        1e-310,
        f64::MIN_POSITIVE,
        0.5,
        1.0,
        1.5,
        2.0,
        8.0,
        709.78,
        709.79,
        745.1,
        745.2,
        1e305,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut stream = Stream::new(1, 0, Purpose::Kernel);
    let mut values = Vec::new();
    for round in 0..2000 {
        let mut draw = |scale: f64| scale * (2.0 * stream.uniform() - 1.0);
        values.extend([draw(1.0), draw(3.0), draw(12.0), draw(750.0), 1.0 + draw(1e-6)]);
        values.extend([libm::exp(draw(40.0)), libm::exp(draw(740.0)), -libm::exp(draw(40.0))]);
        values.extend(edges.get(round).into_iter().flat_map(|&edge| [edge, -edge]));
    }
    values
}

/// Evaluates on every level, and once more with other neighbours; all must agree to the bit.
fn evaluate(function: Vectorised, inputs: &[f64]) -> Vec<f64> {
    let on = |level| -> Vec<f64> {
        let padded = |chunk: &[f64]| Lanes::from_fn(|lane| chunk[lane % chunk.len()]);
        inputs.chunks(LANES).flat_map(|chunk| function(level, padded(chunk)).0).collect()
    };
    let alone: Vec<f64> =
        inputs.iter().map(|&x| function(SimdLevel::detect(), Lanes::splat(x))[0]).collect();
    for level in SimdLevel::available() {
        for ((x, a), b) in inputs.iter().zip(&alone).zip(on(level)) {
            assert!(a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan(), "{level} at {x:e}");
        }
    }
    alone
}

/// The error is counted in ulps of the exact result, or of `floor` if that is larger.
fn assert_ulps(function: Vectorised, exact: fn(f64) -> f64, bound: f64, floor: f64) {
    let inputs = inputs();
    for (&x, found) in inputs.iter().zip(evaluate(function, &inputs)) {
        let expected = exact(x);
        let size = expected.abs().max(floor);
        let ulps = (found - expected).abs() / (size.next_up() - size);
        let same = found == expected || found.is_nan() && expected.is_nan();
        assert!(same || ulps <= bound, "at {x:e}: {found:e} is {ulps} ulps from {expected:e}");
    }
}

#[test]
fn exponentials_are_accurate() {
    assert_ulps(vectorised!(exp), libm::exp, 1.0, 0.0);
    assert_ulps(vectorised!(expm1), libm::expm1, 2.0, 0.0);
    assert_ulps(vectorised!(tanh), libm::tanh, 4.0, 0.0);
}

#[test]
fn exp_nonpositive_has_the_bits_of_exp() {
    let inputs: Vec<f64> = inputs().iter().map(|x| -x.abs()).collect();
    let cheap = evaluate(vectorised!(exp_nonpositive), &inputs);
    for (a, b) in cheap.into_iter().zip(evaluate(vectorised!(exp), &inputs)) {
        assert!(a == b || a.is_nan() && b.is_nan(), "{a:e} and {b:e}");
    }
}

#[test]
fn exp_each_has_the_bits_of_exp() {
    #[inline(always)]
    fn second<S: Simd>(x: f64x8<S>) -> f64x8<S> {
        exp_each([x * 0.5, x])[1]
    }
    let inputs = inputs();
    for (a, b) in
        evaluate(vectorised!(second), &inputs).into_iter().zip(evaluate(vectorised!(exp), &inputs))
    {
        assert!(a == b || a.is_nan() && b.is_nan(), "{a:e} and {b:e}");
    }
}

#[test]
fn logarithms_are_accurate() {
    assert_ulps(vectorised!(log), libm::log, 2.0, 0.0);
    assert_ulps(vectorised!(log1p), libm::log1p, 2.0, 0.0);
}

#[test]
fn gamma_functions_are_accurate() {
    assert_ulps(vectorised!(lgamma), libm::lgamma, 6.0, 0.0);
    // libm has no digamma, and the scalar one rounds as much as this: four ulps for each.
    assert_ulps(vectorised!(digamma), special::digamma, 8.0, 2.0);
}

#[test]
fn the_normal_tail_is_accurate() {
    let inputs = inputs();
    let check = |function: Vectorised, exact: fn(f64) -> f64| {
        for (&x, found) in inputs.iter().zip(evaluate(function, &inputs)) {
            // Both versions round x² on the way to an exponential, or leave it out far to the left.
            let ulps = 8.0 + if x.abs() < 40.0 { 2.0 * x * x } else { 0.0 };
            let expected = exact(x);
            let near = (found - expected).abs() <= ulps * f64::EPSILON * expected.abs() + 1e-320;
            let same = found == expected || found.is_nan() && expected.is_nan();
            // At the very end of the range the derivative, about -x, may round up to infinity.
            assert!(near || same || x == f64::MIN, "at {x:e}: {found:e}, not {expected:e}");
        }
    };
    check(vectorised!(log_phi), special::log_phi);
    check(vectorised!(log_phi_derivative), special::log_phi_derivative);
}

#[test]
fn splitting_the_exponent_keeps_the_logarithm() {
    let inputs = inputs();
    let mantissas = evaluate(vectorised!(split_exponent.0), &inputs);
    let exponents = evaluate(vectorised!(split_exponent.1), &inputs);
    for ((&x, mantissa), exponent) in inputs.iter().zip(mantissas).zip(exponents) {
        if x > 0.0 && x.is_finite() {
            assert!((0.7..1.42).contains(&mantissa));
            assert_eq!(libm::ldexp(mantissa, exponent as i32), x);
        } else {
            let (found, expected) = (libm::log(mantissa) + exponent * LN_2, libm::log(x));
            assert!(found == expected || found.is_nan() && expected.is_nan(), "at {x:e}");
        }
    }
}
