//! `sample --prior-only`.

use serde_json::Value;

use crate::support::{Folder, sample_line};

/// As brms writes. The data are far from the prior, and one term is truncated.
const MODEL: &str = "
data { int N; vector[N] y; }
parameters { real mu; real<lower=0> sigma; }
transformed parameters {
  real lprior = normal_lpdf(mu | -3, 2);
  lprior += normal_lpdf(sigma | 0, 1) - normal_lccdf(0 | 0, 1);
  real fit = normal_lpdf(y | mu, sigma);
}
model { target += lprior + fit - N * normal_lccdf(0 | mu, sigma); }
generated quantities { real gap = fit - normal_lpdf(y | mu, sigma); }";

const MIXTURE: &str = "
data { int N; vector[N] y; }
parameters { real<lower=0, upper=1> p; array[N] int<lower=0, upper=1> z; real mu; }
model { p ~ beta(1, 3); z ~ bernoulli(p); mu ~ normal(-3, 2); for (n in 1:N) y[n] ~ normal(z[n] * mu, 1); }";

#[track_caller]
fn assert_mean(summary: &Value, name: &str, exact: f64) {
    let all = summary["variables"].as_array().unwrap();
    let row = all.iter().find(|row| row["name"] == name).unwrap();
    let [mean, error] = ["mean", "mcse_mean"].map(|key| row[key].as_f64().unwrap_or(1e-9));
    assert!(row["mean"].is_number() && error < 0.1 && (mean - exact).abs() < 4.0 * error, "{row}");
}

#[test]
fn every_kernel_samples_the_prior() {
    let folder = Folder::new();
    folder.write("m.stan", MODEL);
    for kernel in ["auto", "nuts", "hmc", "mh", "gibbs", "ensemble", "tempering"] {
        let options = format!("--prior-only --json --kernel {kernel}");
        let summary = folder.json(&sample_line(kernel, &options));
        assert_mean(&summary, "mu", -3.0);
        assert_mean(&summary, "sigma", (2.0 / std::f64::consts::PI).sqrt());
        // The entropies of the normal and the half-normal, which the stored terms must still give.
        assert_mean(&summary, "lprior", -2.112_085_7 - 0.725_791_4);
        assert!(summary["notes"].to_string().contains("prior_only"));
    }
}

#[test]
fn integers_follow_their_prior() {
    let folder = Folder::new();
    folder.write("m.stan", MIXTURE);
    for kernel in ["auto", "mh", "gibbs", "tempering"] {
        let options = format!("--prior-only --json --kernel {kernel}");
        let summary = folder.json(&sample_line(kernel, &options));
        assert_mean(&summary, "mu", -3.0);
        assert_mean(&summary, "z[4]", 0.25);
    }
}

#[test]
fn a_run_of_the_prior_is_not_taken_for_a_posterior() {
    let folder = Folder::new();
    folder.write("m.stan", MODEL);
    folder.sample("run", "--prior-only --draws 50");
    folder.exits(0, "resume run --draws 100 --no-summary");
    assert_eq!(folder.draws("run"), folder.sample("whole", "--prior-only --draws 100"));
    folder.refuses(&sample_line("run", "--resume --draws 200"), "--prior-only was true");
    folder.refuses("evidence run", "sampled the prior alone");
    folder.exits(0, "sample m.stan --data d.json --seed 2 --draws 100 --output posterior");
    folder.exits(2, "summary run posterior");
}

#[test]
fn an_improper_prior_is_refused_by_name() {
    let folder = Folder::new();
    let model = |parameter: &str, prior: &str| {
        let data = "data { int N; vector[N] y; }";
        let blocks = format!("parameters {{ real mu; {parameter} }} model {{ mu ~ normal(0, 1);");
        folder.write("m.stan", &format!("{data} {blocks} {prior} y ~ normal(mu, 1); }}"));
    };
    for (parameter, prior) in [
        ("real<lower=0> s;", ""),
        ("real<lower=0> s;", "target += -log(s);"),
        ("real s; real u;", "u ~ normal(s, 1);"),
        ("vector[3] s;", "s[2:3] ~ normal(s[1:2], 1);"),
        ("vector[3] s;", "target += -dot_self(s[2:3] - s[1:2]);"),
        ("cov_matrix[2] s;", ""),
        ("cholesky_factor_cov[2] s; cholesky_factor_corr[2] L;", "L ~ lkj_corr_cholesky(2);"),
        ("int<lower=0> s;", ""),
    ] {
        model(parameter, prior);
        folder.refuses(&sample_line("run", "--prior-only"), "`s`");
    }
    model("simplex[3] a; corr_matrix[2] b; real<lower=0, upper=2> c; real s;", "target += -s^2;");
    let summary = folder.json(&sample_line("run", "--prior-only --json"));
    assert_mean(&summary, "c", 1.0);
    assert!(summary["notes"].to_string().contains("guessed_role"));
}
