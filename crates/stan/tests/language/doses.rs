//! Differential equations whose input comes in pulses, which a long step would pass unseen.

use mcmc_core::lanes::LANES;

use crate::harness::{compile, density, model_of_x};

const RATES: [f64; LANES] = [0.01, 0.02, 0.03, 0.05, 0.08, 0.1, 0.15, 0.2];
const END: f64 = 50.0;

/// What is left at the end of a unit inflow from `from` to `to`.
fn infusion(k: f64, from: f64, to: f64) -> f64 {
    (libm::exp(-k * (END - to)) - libm::exp(-k * (END - from))) / k
}

#[track_caller]
fn assert_amount(inflow: &str, exact: impl Fn(f64) -> f64) {
    let system = format!(
        "real inflow(real t, real k) {{ {inflow} }}
         vector f(real t, vector y, real k) {{ return inflow(t, k) - k * y; }}"
    );
    for (solver, times) in [
        ("rk45", "{50.0}"),
        ("bdf", "{50.0}"),
        ("ckrk", "{20.0, 22, 50}"),
        ("bdf", "{20.0, 22, 50}"),
    ] {
        let call = format!("ode_{solver}_tol(f, [0]', 0, {times}, 1e-9, 1e-11, 10000, x)");
        let model = compile(&model_of_x(&system, &format!("target += reverse({call})[1];")));
        let (amounts, slopes) = density(&model, RATES).unwrap();
        for (lane, k) in RATES.into_iter().enumerate() {
            let (found, exact) = (amounts[lane], exact(k));
            let is_right = (found / exact - 1.0).abs() < 1e-5 && slopes[lane].is_finite();
            assert!(is_right, "{inflow} by {solver} at {k}: {found}, not {exact}");
        }
    }
}

#[test]
fn an_infusion_counts_however_it_is_written() {
    for inflow in [
        "return t > 20 && t < 22;",
        "if (t >= 20 && t <= 22) return 1; return 0;",
        "return step(t - 20) - step(t - 22);",
        "return abs(t - 21) < 1;",
        "return (t - 20) * (t - 22) < 0;",
        "return floor(t / 2) == 10;",
        "return round((t - 1) / 2) == 10;",
        "return inv_logit(200 * (t - 20)) - inv_logit(200 * (t - 22));",
        "int i = 1; while (t > {20, 22, 99}[i]) i += 1; return {0, 1, 0}[i];",
    ] {
        assert_amount(inflow, |k| infusion(k, 20.0, 22.0));
    }
}

#[test]
fn every_repeated_dose_counts() {
    let doses = |k| (0..7).map(|n| 8.0 * f64::from(n)).map(|at| infusion(k, at, at + 0.1)).sum();
    for inflow in [
        "return fmod(t, 8) < 0.1;",
        "return t - 8 * floor(t / 8) < 0.1;",
        "return cos(pi() * (t - 0.05) / 4) > cos(pi() * 0.05 / 4);",
    ] {
        assert_amount(inflow, doses);
    }
}

#[test]
fn a_dose_may_move_with_a_parameter() {
    let inflow = "return t > 100 * k && t < 100 * k + 0.5;";
    assert_amount(inflow, |k| infusion(k, 100.0 * k, 100.0 * k + 0.5));
}

#[test]
fn a_narrow_bell_counts() {
    let area = 0.05 * std::f64::consts::TAU.sqrt();
    let exact = |k: f64| area * libm::exp(-k * (END - 31.0) + 0.5 * (0.05 * k) * (0.05 * k));
    assert_amount("return exp(-0.5 * square((t - 31) / 0.05));", exact);
}
