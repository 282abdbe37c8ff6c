//! The evidence of a density that the caller computes.

use std::f64::consts::TAU;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mcmc_fit::target::{Declared, Density, Differentiable, Failure, LaneTarget, Parameter, Prior};
use mcmc_fit::{Draws, ErrorKind, Method, Request, Selection, Source};

fn sample(target: &dyn LaneTarget, kernel: &str) -> Draws {
    let request = Request::target(target).set("seed", "1").unwrap().set("kernel", kernel).unwrap();
    request.sample().unwrap().draws().unwrap()
}

#[track_caller]
fn assert_finds(target: &dyn LaneTarget, kernel: &str, method: Method, exact: f64) {
    let found = sample(target, kernel).evidence_of(target, 1).unwrap();
    assert!(
        (found.log_evidence - exact).abs() < 4.5 * found.mcse && found.mcse < 0.05,
        "{found:?}"
    );
    assert!(found.method == method && found.warnings.is_empty(), "{found:?}");
}

/// The logarithm of an exponential variate, beside a standard normal without its constant.
fn skewed(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.copy_from_slice(&[1.0 - libm::exp(x[0]), -x[1]]);
    x[0] - libm::exp(x[0]) - x[1] * x[1] / 2.0
}

#[test]
fn a_density_is_integrated_with_and_without_its_gradient() {
    let exact = libm::log(TAU) / 2.0;
    assert_finds(&Differentiable::new(2, skewed), "auto", Method::Bridge, exact);
    assert_finds(&Density::new(2, |x| skewed(x, &mut [0.0; 2])), "auto", Method::Bridge, exact);
}

#[test]
fn declared_priors_have_mass_one() {
    let parameters = [
        Parameter::new("p").bounds(0.0, 1.0).reference(0.5),
        Parameter::new("s").bounds(0.0, f64::INFINITY).prior(Prior::Normal(0.0, 2.0)),
    ];
    let likelihood = Density::new(2, |x| 3.0 * libm::log(x[0]) - x[1] * x[1] / 2.0);
    let target = Declared::new(parameters, likelihood).unwrap();
    let exact = libm::log(0.25) - libm::log(5.0) / 2.0;
    assert_finds(&target, "auto", Method::Bridge, exact);
    assert_finds(&target, "tempering", Method::Ladder, exact);
}

#[test]
fn draws_cost_no_second_call_and_threads_change_nothing() {
    let calls = AtomicUsize::new(0);
    let target = Density::new(2, |x| {
        calls.fetch_add(1, Relaxed);
        skewed(x, &mut [0.0; 2])
    });
    let fit = Request::target(&target)
        .set_json(r#"{"seed": 1, "draws": 1000}"#)
        .unwrap()
        .sample()
        .unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let draws =
            fit.select(Selection { threads: Some(threads), ..Selection::default() }).unwrap();
        calls.store(0, Relaxed);
        let found = draws.evidence_of(&target, 1).unwrap();
        assert!(calls.load(Relaxed) <= draws.chain_ids().len() * draws.draws());
        (found.log_evidence, found.mcse)
    });
    assert_eq!(one, three);
}

#[test]
fn what_has_no_evidence_is_refused() {
    let normal = || Density::new(1, |x| -x[0] * x[0] / 2.0);
    let flat = Declared::new([Parameter::new("mu")], normal()).unwrap();
    let draws = sample(&flat, "auto");
    let plain = sample(&normal(), "auto");
    let wider = Density::new(1, |x| -x[0] * x[0] / 3.0);
    for (result, words) in [
        (draws.evidence_of(&flat, 1), "prior of `mu` is improper"),
        (plain.evidence_of(&wider, 1), "not the target that the run sampled"),
        (draws.evidence(1), "this run has none"),
    ] {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::BadInput && error.to_string().contains(words),
            "{error}"
        );
    }

    let calls = AtomicUsize::new(0);
    let failing = Density::new(1, |x| match calls.fetch_add(1, Relaxed) {
        ..100 => Ok(-x[0] * x[0] / 2.0),
        _ => Err(Failure::Fatal("out of memory".into())),
    });
    assert!(plain.evidence_of(&failing, 1).unwrap_err().to_string().contains("out of memory"));
}

#[test]
fn a_tempered_run_gives_the_shares_of_its_modes() {
    let bump = |x: f64| libm::exp(-x * x / 2.0);
    let target = Density::new(1, |x| libm::log(3.0 * bump(x[0] - 9.0) + bump(x[0] + 9.0)));
    let draws = sample(&target, "tempering");
    let share = draws.column("x[1]").unwrap().mapv(|x| f64::from(x < 0.0)).mean().unwrap();
    let summary = draws.summary().unwrap();
    assert!(summary.warnings().is_empty(), "{:?}", summary.warnings());
    let note = summary.notes().iter().find(|note| note.code == "mode_shares").unwrap();
    assert!(note.to_string().contains(&format!(", {:.1}% ± ", 100.0 * share)), "{note}");
}
