//! Loops that parameters end, which run on lanes.

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;

use crate::harness::{INTERPRETED, POINTS, compile, density, is_close, model_of_x, outputs};

const SERIES: &str = "real z = 0; real term = 0; int k = 0;
    while (k < 200 && (k < 2 || term > z - 25)) {
        k += 1; term = k * x - lgamma(k + 1); z = log_sum_exp(z, term);
    }
    target += z;";

const FUNCTIONS: &str = "
    real root(real a) {
        real r = 1;
        while (1) { real next = (r + a / r) / 2; if (abs(next - r) < 1e-9) return next; r = next; }
    }
    real guarded(real a) { if (a <= 0) reject(a); real s = a; while (s < 9) s *= 2; return s; }";

#[test]
fn loops_on_lanes_agree_with_the_interpreter() {
    for body in [
        SERIES,
        "target += root(exp(3 * x)) * x;",
        "if (x > 0) target += root(x);",
        "target += guarded(x);",
        "real s = x; while (s < 9) { s += exp(x); target += normal_lpdf(s | 1, 3); }",
        "real s = x; while (s < 9) { s += 1; if (s < 3) continue; if (s > 7 - x) break; target += s * x; }",
        "real s = x; while (s < 5) { s += 1.5; if (s < -0.5) reject(s); } target += s;",
        "real s = x; while (s < 5) { real y = sqrt(s); s += 1; target += exponential_lpdf(1 | s); }",
        "real s = 0; while (s < x) s += sqrt(x); while (s < 2 * x) s += sqrt(x); target += s;",
        "real s = x; while (s < 4) { real t = s; while (t < 6) t += exp(x / 3); s += 1; target += t; }",
        "vector[2] v = [x, 1]'; while (v[2] < 30) v = [[0.5, x], [0, 2 + x / 9]] * v; target += v;",
        "int i = 1; while (i < x) { target += [x, 2, x ^ 2, 4][i] * x; i += 1; }",
        "int n = 0; while (n < x) n += 1; for (i in 1:n) target += sin(i * x);",
        "int n = 1; for (i in 1:n) { n += i < x; target += i * x; }",
        "for (i in 1:300) { if (i > 20 * x) break; target += x / i; }",
        "for (i in 1:100000) { if (i > 20 * x) break; target += x / i; }",
    ] {
        let on_lanes = compile(&model_of_x(FUNCTIONS, body));
        let interpreted = compile(&model_of_x(FUNCTIONS, &format!("{INTERPRETED} {body}")));
        assert_eq!(
            [&on_lanes, &interpreted].map(|x| x.slow_path_notes().count()),
            [0, 1],
            "{body}"
        );
        let [found, expected] = [on_lanes, interpreted].map(|x| density(&x, POINTS).unwrap());
        for lane in 0..LANES {
            let agrees = match expected.0[lane].is_finite() {
                true => {
                    is_close(found.0[lane], expected.0[lane])
                        && is_close(found.1[lane], expected.1[lane])
                }
                false => !found.0[lane].is_finite(),
            };
            assert!(agrees, "{body}\nlane {lane}: {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn a_lane_has_the_same_bits_alone_and_at_every_simd_level() {
    let model = compile(&model_of_x("", SERIES));
    let together = density(&model, POINTS).unwrap();
    for simd in SimdLevel::available() {
        let (mut evaluator, mut slope) = (model.evaluator(simd), [Lanes::ZERO]);
        for lane in 0..LANES {
            let value = evaluator.gradient(&[Lanes(POINTS)], Mask::lane(lane), &mut slope).unwrap();
            assert_eq!((value[lane], slope[0][lane]), (together.0[lane], together.1[lane]));
        }
    }
}

/// Its trail does not fit, so the reverse pass takes it in parts.
#[test]
fn a_very_long_loop_has_the_right_gradient() {
    let body =
        "real s = 0; real n = 0; while (n < 1e5 * x) { n += 1; s += cos(n * x); } target += s;";
    let slopes = density(&compile(&model_of_x("", body)), POINTS).unwrap().1;
    for (x, slope) in POINTS.into_iter().zip(slopes.0) {
        let turns = (1..=(1e5 * x) as u32).map(f64::from);
        let expected: f64 = turns.map(|n| -n * libm::sin(n * x)).sum();
        assert!((slope - expected).abs() < 1e-3, "at {x}: {slope}, not {expected}");
    }
}

#[test]
fn a_loop_that_reads_the_target_is_still_right() {
    let body = "target += x; while (target() < 2) target += 1;";
    let values = density(&compile(&model_of_x("", body)), POINTS).unwrap().0;
    assert_eq!(values.0, POINTS.map(|x| x + (2.0 - x).ceil().max(0.0)));
}

#[test]
fn stored_quantities_come_from_loops_on_lanes_too() {
    let model = compile(
        "parameters { real x; } generated quantities { int n = 0; while (n < 4 * x) n += 1; }",
    );
    assert_eq!(model.slow_path_notes().count(), 0);
    assert_eq!(outputs(&model).unwrap()[1].0, POINTS.map(|x| (4.0 * x).max(0.0)));
}
