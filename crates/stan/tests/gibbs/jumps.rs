//! Sweeps that jump between modes.

use mcmc_core::algorithm::{SerialRun, Setup, sample_serially};
use mcmc_gibbs::Method;

use super::{check_moments, compile, data, weighted};

fn note(run: &SerialRun) -> Option<&str> {
    let notice = run.tuning.notices.iter().find(|notice| notice.code == "several_modes");
    notice.map(|notice| &notice.message[..])
}

/// Three clusters so far apart that no sweep changes a label.
fn clusters(prior_means: &str) -> String {
    format!(
        "parameters {{ simplex[3] w; array[3] vector[2] mu; array[6] int<lower=1, upper=3> z; }}
         model {{ z ~ categorical(w);
           for (k in 1:3) mu[k] ~ normal({prior_means}[k], 30);
           for (n in 1:6) [{{-30, -30, 0, 0, 30, 30}}[n], 0]' ~ normal(mu[z[n]], 1); }}"
    )
}

#[test]
fn labels_are_permuted_only_if_nothing_tells_them_apart() {
    let start = [data(r#"{"mu": [[-30, 0], [0, 0], [30, 0]], "z": [1, 1, 2, 2, 3, 3]}"#)];
    let (model, setup) = (compile(&clusters("{0, 0, 0}"), Method::GibbsAndNuts), Setup::new(1, 8));
    let sampler = model.sampler(&start).unwrap();
    let run = sample_serially(&sampler, &setup, 1000, None).unwrap();
    assert!(note(&run).unwrap().contains("the 3 labels of z"));
    let shrinkage = 1800.0 / 1801.0;
    let variance = 600.0 * shrinkage * shrinkage + shrinkage / 2.0;
    check_moments(
        &run,
        Method::GibbsAndNuts,
        &[("mu[1,1]", 0.0, variance), ("z[1]", 2.0, 2.0 / 3.0)],
    );
    assert_eq!(sample_serially(&sampler, &setup, 1000, Some(37)).unwrap().draws, run.draws);

    let model = compile(&clusters("{-1, 0, 1}"), Method::GibbsAndNuts);
    assert_eq!(
        note(&sample_serially(&model.sampler(&start).unwrap(), &setup, 5, None).unwrap()),
        None
    );
}

#[test]
fn chains_in_two_modes_weigh_them_by_shifts() {
    let text = "parameters { real x; real<lower=0> s; int<lower=0, upper=1> z; }
        model { z ~ bernoulli(0.2); x ~ normal(40 * z, 1 + z); s ~ gamma(4 + 4 * z, 1); }";
    let (model, setup) = (compile(text, Method::GibbsAndNuts), Setup::new(1, 8));
    let starts = [r#"{"x": 0, "z": 0}"#, r#"{"x": 40, "z": 1}"#].map(data);
    let sampler = model.sampler(&starts).unwrap();
    let run = sample_serially(&sampler, &setup, 1000, None).unwrap();
    assert!(note(&run).unwrap().contains("2 separate regions"));
    let exact = [weighted("z", [(0.0, 0.8), (1.0, 0.2)]), ("x", 8.0, 257.6), ("s", 4.8, 7.36)];
    check_moments(&run, Method::GibbsAndNuts, &exact);
    assert_eq!(sample_serially(&sampler, &setup, 1000, Some(37)).unwrap().draws, run.draws);
}
