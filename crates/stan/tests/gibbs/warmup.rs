//! A sweep's warm-up lasts as long as its chains show a need.

use mcmc_core::algorithm::{SerialRun, Setup, sample_serially};

use super::{Method, check_moments, compile, data, gamma};

fn run(text: &str, method: Method, start: &str, restore_every: Option<u64>) -> SerialRun {
    let model = compile(text, method);
    let sampler = model.sampler(&[data(start)]).unwrap();
    sample_serially(&sampler, &Setup::new(1, 16), 400, restore_every).unwrap()
}

#[test]
fn chains_that_mix_at_once_warm_up_briefly() {
    let text = "parameters { real<lower=0> rate; real x; int<lower=0, upper=1> z; }
        model { rate ~ gamma(0.001, 0.001); {2, 5} ~ poisson(rate); x ~ logistic(z, 1); }";
    let first = run(text, Method::GibbsAndNuts, "{}", None);
    assert!(first.warmup < 250 && first.tuning.notices.is_empty(), "{}", first.warmup);
    let spread = 0.25 + libm::pow(std::f64::consts::PI, 2.0) / 3.0;
    check_moments(&first, Method::GibbsAndNuts, &[gamma("rate", 7.001, 2.001), ("x", 0.5, spread)]);
    assert_eq!(run(text, Method::GibbsAndNuts, "{}", Some(7)).draws, first.draws);
}

#[test]
fn chains_that_drift_together_are_waited_for() {
    // Each step goes 4% of the way to the origin, and all chains start at one point far from it.
    let text = "parameters { real x; real y; } model { x ~ std_normal(); y ~ normal(x, 0.2); }";
    let run = run(text, Method::Slice, r#"{"x": 300, "y": 300}"#, None);
    let first_draws = run.column("x").unwrap().iter().map(|chain| chain[0]);
    assert!((first_draws.sum::<f64>() / 16.0).abs() < 1.0, "after {}", run.warmup);
}
