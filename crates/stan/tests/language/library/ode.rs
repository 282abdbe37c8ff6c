use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_stan::{Data, Model, Program};

use super::probe::is_near;

fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    assert!(got.iter().zip(want).all(|(&a, &b)| is_near(a, b, tolerance)), "{got:?}, {want:?}");
}

/// The log density and its derivative in each lane, for a model with the one parameter `k`.
fn stan(functions: &str, model: &str, k: Lanes) -> [Lanes; 2] {
    let text = format!("functions {{ {functions} }} parameters {{ real k; }} model {{ {model} }}");
    let program = Program::parse(&text, "ode.stan").unwrap();
    let model = Model::compile(&program, &Data::default(), 1).unwrap();
    assert_eq!(model.slow_path_notes().count(), 0);
    let (mut evaluator, mut slope) = (model.evaluator(SimdLevel::detect()), [Lanes::ZERO]);
    [evaluator.gradient(&[k], Mask::ALL, &mut slope).unwrap(), slope[0]]
}

#[test]
fn every_solver_of_the_language_is_reached() {
    let functions = "
        vector f(real t, vector y, array[] real p, int n) { return -p[n] * y; }
        array[] real g(real t, array[] real y, array[] real p, array[] real r, array[] int n) {
            return {-p[1] * r[1] * y[1]};
        }";
    let modern = |name: &str, controls: &str| {
        format!("{name}(f, [2]', 0, {{0.5, 1}}, {controls} {{exp(k), k}}, 2)")
    };
    let calls = [
        modern("ode_rk45", ""),
        modern("ode_ckrk_tol", "1e-7, 1e-7, 100,"),
        modern("ode_bdf_tol", "1e-7, 1e-7, 100,"),
        "integrate_ode_rk45(g, {2.0}, 0, {0.5, 1}, {k}, {1.0}, {0}, 1e-7, 1e-7, 1e2)".into(),
        "integrate_ode_bdf(g, {2.0}, 0, {0.5, 1}, {k}, {1.0}, {0})".into(),
    ];
    let k = Lanes::from_fn(|lane| lane as f64 / 4.0 - 0.5);
    for call in calls {
        let [value, slope] = stan(functions, &format!("target += {call}[2, 1];"), k);
        assert_close(&value.0, &k.map(|k| 2.0 * libm::exp(-k)).0, 1e-5);
        assert_close(&slope.0, &value.map(|y| -y).0, 1e-5);
    }
    let [value, _] = stan(functions, &format!("target += {}[2, 1];", modern("ode_adams", "")), k);
    assert_close(&value.0, &k.map(|k| 2.0 * libm::exp(-k)).0, 1e-9);
}

#[test]
fn a_system_may_search_a_table() {
    let functions = "
        vector f(real t, vector y, real k, array[] real ends, array[] real rates) {
            int i = 1;
            while (t > ends[i]) i += 1;
            return -k * rates[i] * y;
        }";
    let k = Lanes::from_fn(|lane| lane as f64 / 8.0);
    for solver in ["ode_rk45_tol", "ode_bdf_tol"] {
        let call = format!(
            "{solver}(f, [1]', 0, {{2.5}}, 1e-8, 1e-8, 999, k, {{1., 2, 3}}, {{1., 0, 4}})"
        );
        let [value, slope] = stan(functions, &format!("target += {call}[1, 1];"), k);
        assert_close(&value.0, &k.map(|k| libm::exp(-3.0 * k)).0, 1e-5);
        assert_close(&slope.0, &value.map(|y| -3.0 * y).0, 1e-5);
    }
}

#[test]
fn a_rejection_shortens_the_step_or_fails_its_own_lane() {
    let functions = r#"vector f(real t, vector y) { if (y[1] <= 0) reject("spent"); return -y; }"#;
    let model = "if (k > -2) target += ode_rk45_tol(f, [k]', 0, {30.}, 1e-3, 1e-3, 999)[1, 1];";
    let [value, slope] = stan(functions, model, Lanes([1., 2., 3., 4., 5., 6., -3., -1.]));
    assert_close(&value.0[..7], &[0.0; 7], 1e-3);
    assert!(slope[6] == 0.0 && !value[7].is_finite());
}
