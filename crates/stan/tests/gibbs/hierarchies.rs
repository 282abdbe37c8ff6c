//! The NUTS block under a pooled warm-up: its metric, and hierarchies in whitened coordinates.

use mcmc_core::algorithm::{Adapt, Choice, SerialRun, Setup, sample_serially};
use mcmc_core::lanes::SimdLevel;

use super::{GibbsModel, Method, check_moments, compile, sample, weighted};

const Y: [f64; 8] = [0.9, -0.4, 1.6, 0.2, -0.7, 1.1, 0.5, 0.0];

/// Effects `u` of the log scale `s`, each seen once, with a noise that the integer `k` chooses.
const CENTRED: [&str; 2] = ["vector[8] u;", "u ~ normal(0, exp(s));"];
const NON_CENTRED: [&str; 2] = ["vector[8] e;", "vector[8] u = exp(s) * e; e ~ std_normal();"];
const NORMAL: &str = "y ~ normal(u, 0.7 + 0.3 * k);";
/// The same up to rounding, but without an exact draw.
const DISGUISED: &str = "y ~ normal(u, 0.7 + 0.3 * k); target += 1e-12 * sum(sin(u));";

fn funnel([effects, prior]: [&str; 2], likelihood: &str) -> GibbsModel {
    let text = format!(
        "transformed data {{ vector[8] y = {Y:?}'; }}
         parameters {{ int<lower=0, upper=1> k; real s; {effects} }}
         model {{ {prior} s ~ normal(-2, 2); {likelihood} }}"
    );
    compile(&text, Method::GibbsAndNuts)
}

/// Values of `s` and `k` on a grid, with their weights once the effects are integrated out.
fn marginal() -> impl Iterator<Item = (f64, f64, f64)> {
    (0..4000).flat_map(|i| {
        [0.0, 1.0].map(|k| {
            let (s, noise) = (f64::from(i) / 100.0 - 25.0, 0.7 + 0.3 * k);
            let variance = libm::exp(2.0 * s) + noise * noise;
            let misfit: f64 = Y.iter().map(|y| y * y / variance + libm::log(variance)).sum();
            (s, k, libm::exp(-0.5 * misfit - (s + 2.0) * (s + 2.0) / 8.0))
        })
    })
}

fn text<'a>(run: &'a SerialRun, name: &str) -> &'a str {
    match run.tuning.choices.get(name) {
        Some(Choice::Text(text)) => text,
        _ => "",
    }
}

#[test]
fn a_funnel_is_sampled_down_to_its_neck() {
    let exact = [
        weighted("s", marginal().map(|(s, _, weight)| (s, weight))),
        weighted("k", marginal().map(|(_, k, weight)| (k, weight))),
    ];
    for (form, likelihood) in [(CENTRED, NORMAL), (CENTRED, DISGUISED), (NON_CENTRED, DISGUISED)] {
        let run = sample(&funnel(form, likelihood), 1000, 1000);
        let whitening = text(&run, "whitening");
        assert!(whitening.ends_with("element by element"), "{whitening}");
        assert!(!whitening.starts_with("none"), "{whitening}");
        check_moments(&run, Method::GibbsAndNuts, &exact);
    }
}

#[test]
fn exact_draws_that_mix_well_are_left_alone() {
    let program = format!(
        "parameters {{ int<lower=0, upper=1> k; real<lower=0> v; vector[8] u; }}
         model {{ v ~ inv_gamma(1, 1); u ~ normal(0, sqrt(v)); {Y:?}' ~ normal(u, 0.1 + 0.01 * k); }}"
    );
    let model = compile(&program, Method::GibbsAndNuts);
    assert!(model.latent_block().unwrap().starts_with("u (8 coordinates)"));
    assert!(text(&sample(&model, 1000, 1), "whitening").starts_with("none, since"));
}

#[test]
fn whitening_can_be_turned_off_and_independent_chains_share_nothing() {
    let (model, mut setup) = (funnel(CENTRED, DISGUISED), Setup::new(1, 4));
    setup.warmup = Some(100);
    let run = sample_serially(&model.sampler(&[]).unwrap().whiten(false), &setup, 1, None).unwrap();
    assert_eq!(text(&run, "whitening"), "none");
    let steps = |run: &SerialRun| run.column("stepsize__").unwrap().concat();
    assert!(steps(&run).windows(2).all(|pair| pair[0] == pair[1]));
    setup.adapt = Adapt::Independent;
    let run = sample_serially(&model.sampler(&[]).unwrap(), &setup, 1, None).unwrap();
    assert!(steps(&run).windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn whitened_draws_depend_on_neither_instruction_set_nor_restoring() {
    let model = funnel(CENTRED, DISGUISED);
    let run = |simd, restore_every| {
        let mut setup = Setup::new(7, 11);
        (setup.warmup, setup.simd) = (Some(200), simd);
        sample_serially(&model.sampler(&[]).unwrap(), &setup, 50, restore_every).unwrap()
    };
    let whole = run(SimdLevel::detect(), None);
    assert!(text(&whole, "whitening").starts_with("u (8 coordinates)"));
    let steps = whole.column("stepsize__").unwrap().concat();
    assert!(steps.iter().all(|&step| step == steps[0]));
    for simd in SimdLevel::available() {
        assert_eq!(run(simd, Some(7)).draws, whole.draws, "on {simd}");
    }
}

#[test]
fn the_metric_follows_a_ridge_that_an_integer_shifts() {
    let model = compile(
        "parameters { int<lower=0, upper=1> k; real a; real b; }
         model { a - b ~ logistic(0, 0.01); a + b ~ logistic(k, 1); }",
        Method::GibbsAndNuts,
    );
    let run = sample(&model, 1000, 1000);
    let steps = run.column("n_leapfrog__").unwrap().concat();
    // A diagonal metric takes about a hundred.
    assert!(steps.iter().sum::<f64>() < 10.0 * steps.len() as f64);
    let logistic = std::f64::consts::PI * std::f64::consts::PI / 3.0;
    let variance = (1.0001 * logistic + 0.25) / 4.0;
    check_moments(&run, Method::GibbsAndNuts, &[("a", 0.25, variance), ("k", 0.5, 0.25)]);
}
