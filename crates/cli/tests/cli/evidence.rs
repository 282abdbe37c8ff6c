//! `evidence` against closed forms.

use std::f64::consts::{LN_2, PI, TAU};

use serde_json::Value;

use crate::support::Folder;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models");

fn sampled(parameters: &str, model: &str, seed: u64) -> Folder {
    let folder = Folder::new();
    folder.write("m.stan", &format!("parameters {{ {parameters} }} model {{ {model} }}"));
    folder.exits(0, &format!("sample m.stan --seed {seed} --draws 300 --output run --no-summary"));
    folder
}

fn estimate(result: &Value) -> [f64; 2] {
    ["log_evidence", "mcse"].map(|key| result[key].as_f64().unwrap())
}

fn codes(result: &Value) -> Vec<&str> {
    result["warnings"].as_array().unwrap().iter().map(|one| one["code"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_evidence(parameters: &str, model: &str, exact: f64) {
    let result = sampled(parameters, model, 1).json("evidence run --json");
    let [found, error] = estimate(&result);
    assert!(error < 0.05 && (found - exact).abs() < 4.5 * error + 1e-6, "{model}: {result}");
    assert!(!codes(&result).contains(&"unnormalised_prior"), "{model}: {result}");
}

fn log_normal(x: f64, variance: f64) -> f64 {
    -0.5 * (x * x / variance + libm::log(TAU * variance))
}

#[test]
fn a_cut_prior_is_normalised_once() {
    for prior in [
        "s ~ normal(0, 2);",
        "s ~ normal(0, 2) T[0, ];",
        "target += normal_lpdf(s | 0, 2) + log(2);",
        "s ~ normal(0, 2); target += log(2);",
        "real lprior = normal_lpdf(s | 0, 2) - 1 * normal_lccdf(0 | 0, 2); target += lprior;",
    ] {
        // By symmetry, the half that is cut off had half of the evidence.
        let model = format!("{prior} 0 ~ normal(s, 1);");
        assert_evidence("real<lower=0> s;", &model, log_normal(0.0, 5.0));
    }
}

#[test]
fn a_prior_alone_has_mass_one() {
    for (parameters, model) in [
        ("real<lower=-1, upper=4> x; simplex[4] p;", ""),
        ("real<lower=-1, upper=4> x;", "target += -log(5);"),
        ("real<lower=1, upper=2> x; real<upper=-1> y;", "x ~ gamma(2, 1); y ~ logistic(0, 1);"),
        ("ordered[3] x; positive_ordered[2] y;", "x ~ std_normal(); y ~ std_normal();"),
        ("real<lower=0> s; vector<lower=0>[3] x;", "s ~ gamma(9, 9); x ~ normal(0, s);"),
        ("real m; real<lower=0> x;", "m ~ std_normal(); x ~ normal(m, 1) T[0, ];"),
        ("vector<lower=0>[3] x;", "x ~ std_normal(); target += 2 * log(2);"),
        (
            "cholesky_factor_corr[3] l; simplex[3] p;",
            "l ~ lkj_corr_cholesky(2); p ~ dirichlet([2, 3, 4]');",
        ),
        (
            "cov_matrix[2] w; corr_matrix[3] r;",
            "w ~ wishart(6, identity_matrix(2)); r ~ lkj_corr(3);",
        ),
        ("int<lower=2, upper=6> n; int<lower=1> k; real x;", "k ~ poisson(3); x ~ normal(n, k);"),
        ("int<lower=0, upper=5> n; int<lower=0, upper=3> k;", "n ~ poisson(2);"),
    ] {
        assert_evidence(parameters, model, 0.0);
    }
}

#[test]
fn constants_of_the_likelihood_are_kept() {
    let model = "s ~ normal(0, 2); target += normal_lpdf(0 | s, 1) + log(2) - 3;";
    assert_evidence("real<lower=0> s;", model, log_normal(0.0, 5.0) + LN_2 - 3.0);
}

#[test]
fn a_wide_series_is_bridged_in_whitened_coordinates() {
    // The last state is the sum of 300 steps, and the scale does not reach it.
    let model = "s ~ lognormal(0, 1); u ~ normal(0, s); z ~ std_normal();
                 vector[300] x = cumulative_sum(0.1 * z); 1 ~ normal(x[300], 1);";
    assert_evidence("real<lower=0> s; vector[200] u; vector[300] z;", model, log_normal(1.0, 4.0));
}

#[test]
fn a_chain_of_integers_is_summed_out() {
    let model = "for (t in 2:30) target += z[t] == z[t - 1] ? log(stay) : log1m(stay);
                 stay ~ beta(2, 2); 1 ~ bernoulli(z[30] ? 0.9 : 0.5);";
    let parameters = "real<lower=0, upper=1> stay; array[30] int<lower=0, upper=1> z;";
    assert_evidence(parameters, model, libm::log(0.7));
}

#[test]
fn a_prior_without_a_mass_is_refused_by_name() {
    let data = "[1, 2, 4]' ~ normal(m, s);";
    for (prior, complaint) in [
        ("s ~ exponential(1);", "`m` has no prior"),
        ("m ~ std_normal(); target += -log(s);", "`s` has an improper prior"),
        ("m ~ std_normal(); s ~ normal(m, 1);", "`s` has bounds within which"),
    ] {
        let folder = sampled("real m; real<lower=0> s;", &format!("{prior} {data}"), 1);
        folder.refuses("evidence run", complaint);
    }
}

#[test]
fn doubts_are_warnings() {
    let formula = sampled("real x;", "target += -0.5 * x^2;", 1).json("evidence run --json");
    assert_eq!(codes(&formula), ["unnormalised_prior"]);
    assert!((estimate(&formula)[0] - 0.5 * libm::log(2.0 * PI)).abs() < 1e-6);
    let circle = sampled("real a; real b;", "a ~ normal(b / 2, 1); b ~ normal(a / 2, 1);", 1);
    assert_eq!(codes(&circle.json("evidence run --json")), ["unnormalised_prior"]);

    let folder = Folder::new();
    folder.write("m.stan", "parameters { vector[40] x; } model { x ~ cauchy(0, 1); }");
    folder.exits(0, "sample m.stan --seed 1 --kernel mh --warmup 0 --draws 20 --output run");
    assert!(codes(&folder.json("evidence run --json")).contains(&"unreliable_run"));
}

#[test]
fn the_error_covers_the_truth() {
    const SEEDS: u64 = 30;
    let squares = (1..=SEEDS).map(|seed| {
        let folder = sampled("real a; real b;", "a ~ std_normal(); b ~ normal(a^2, 1);", seed);
        let [found, error] = estimate(&folder.json(&format!("evidence run --json --seed {seed}")));
        (found / error) * (found / error)
    });
    // The quantiles 0.0001 and 0.9999 of a chi-square with 30 degrees of freedom.
    let sum: f64 = squares.sum();
    assert!((9.26..67.63).contains(&sum), "{sum}");
}

#[test]
fn models_are_compared() {
    let folder = Folder::new();
    for name in ["counts.json", "counts_poisson.stan", "counts_overdispersed.stan"] {
        folder.write(name, &std::fs::read_to_string(format!("{EXAMPLES}/{name}")).unwrap());
    }
    let sample = |model: &str, more: &str| {
        folder.exits(0, &format!("sample counts_{model}.stan --data counts.json --seed 1 {more}"))
    };
    sample("poisson", "--output a");
    sample("overdispersed", "--output b");
    sample("poisson", "--output c --set days=2 --set calls=[1,2]");
    let result = folder.json("evidence a b --json");
    assert_eq!(result, folder.json("evidence a b --json --threads 1"));
    let [a, b] = [0, 1].map(|at| &result["models"][at]);
    let log_odds = estimate(a)[0] - estimate(b)[0];
    let chance = b["probability"].as_f64().unwrap();
    assert!((a["log_bayes_factor"].as_f64().unwrap() - log_odds).abs() < 1e-9, "{result}");
    assert!((chance * (1.0 + libm::exp(log_odds)) - 1.0).abs() < 1e-9 && codes(&result).is_empty());
    assert_eq!(codes(&folder.json("evidence a c --json")), ["different_data"]);
}

#[test]
fn a_tempered_run_has_the_evidence_of_its_ladder() {
    let model = "model { s ~ normal(0, 2); 0 ~ normal(s, 1);";
    // Each value of the integer has the prior 1/3, and the likelihood 1/4 on average.
    let integer = ("int<lower=1, upper=3> k;", "1 ~ bernoulli(k / 8.0);", libm::log(0.25));
    for (declaration, statement, rest) in [("", "", 0.0), integer] {
        let folder = Folder::new();
        let parameters = format!("parameters {{ real<lower=0> s; {declaration} }}");
        folder.write("m.stan", &format!("{parameters} {model} {statement} }}"));
        folder.exits(0, "sample m.stan --kernel tempering --seed 1 --output run --no-summary");
        let result = folder.json("evidence run --json");
        let ([found, error], exact) = (estimate(&result), log_normal(0.0, 5.0) + rest);
        assert!(result["method"] == "ladder" && (found - exact).abs() < 4.5 * error, "{result}");
    }
}
