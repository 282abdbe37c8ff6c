//! Cross-validation against exact leave-one-out, on conjugate models.

use std::f64::consts::{PI, TAU};

use libm::{exp, lgamma, log};
use mcmc_fit::{Draws, Loo, LooComparison, Request, Source, Terms, Values};

const ORDINARY: [f64; 10] = [0.3, -1.1, 0.8, 0.1, -0.4, 1.2, -0.7, 0.5, -0.2, 0.9];

fn sampled(model: &str, y: &[f64], options: &[(&str, &str)]) -> Draws {
    let model = format!("data {{ int N; vector[N] y; }} {model}");
    let data = Values::new().scalar("N", y.len() as i32).vector("y", y.iter().copied());
    let mut request = Request::text(&model).data(data);
    for (name, value) in [("seed", "1"), ("draws", "500")].iter().chain(options) {
        request = request.set(name, value).unwrap();
    }
    request.sample().unwrap().draws().unwrap()
}

#[track_caller]
fn assert_exact(loo: &Loo, exact: impl Fn(usize) -> f64) {
    assert!(loo.unreliable.is_empty(), "{:?}", loo.warnings);
    for (at, (found, error)) in loo.pointwise.elpd_loo.iter().zip(&loo.pointwise.mcse).enumerate() {
        let exact = exact(at);
        assert!(*error < 0.15, "{at}: {error}");
        assert!((found - exact).abs() < 4.5 * error + 1e-9, "{at}: {found} ± {error}, not {exact}");
    }
}

fn others(y: &[f64], at: usize) -> Vec<f64> {
    [&y[..at], &y[at + 1..]].concat()
}

fn log_normal(x: f64, variance: f64) -> f64 {
    -0.5 * (x * x / variance + log(TAU * variance))
}

/// A normal with unknown mean and scale, under the prior 1 / sigma.
const NORMAL: &str = "parameters { real mu; real<lower=0> sigma; }
                      model { target += -log(sigma); y ~ normal(mu, sigma); }";
const LOG_LIK: &str = "generated quantities {
    real other = normal_rng(mu, sigma);
    vector[N] log_lik;
    for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, sigma);
}";

/// Its prediction is Student's t.
fn student(y: &[f64], at: usize) -> f64 {
    let rest = others(y, at);
    let size = rest.len() as f64;
    let mean = rest.iter().sum::<f64>() / size;
    let spread = rest.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() * (1.0 + 1.0 / size);
    let height = lgamma(size / 2.0) - lgamma((size - 1.0) / 2.0) - 0.5 * log(PI * spread);
    height - size / 2.0 * log(1.0 + (y[at] - mean) * (y[at] - mean) / spread)
}

fn with_outlier() -> Vec<f64> {
    [&ORDINARY[..], &ORDINARY, &ORDINARY, &[15.0]].concat()
}

#[test]
fn the_models_own_factors_give_exact_leave_one_out() {
    let y = [ORDINARY, ORDINARY].concat();
    let loo = sampled(NORMAL, &y, &[]).loo().unwrap();
    assert_eq!((loo.terms, loo.draws, loo.matched.len()), (Terms::Factors, 8000, 0));
    assert_exact(&loo, |at| student(&y, at));
}

#[test]
fn moment_matching_mends_an_influential_outlier() {
    let (y, declared) = (with_outlier(), format!("{NORMAL} {LOG_LIK}"));
    let kept = [("keep", "mu,sigma")];
    for (model, options) in [(NORMAL, &[][..]), (&declared, &[]), (&declared, &kept)] {
        let draws = sampled(model, &y, options);
        let plain = draws.loo_unmatched().unwrap();
        assert_eq!(plain.unreliable, [31]);
        assert!(plain.pointwise.elpd_loo[30] > student(&y, 30) + 5.0);
        let loo = draws.loo().unwrap();
        assert_eq!((&loo.matched[..], loo.terms == Terms::Factors), (&[31][..], model == NORMAL));
        assert_exact(&loo, |at| student(&y, at));
    }
}

#[test]
fn what_cannot_be_mended_is_named() {
    let draws = sampled(&format!("{NORMAL} {LOG_LIK}"), &with_outlier(), &[("keep", "log_lik,mu")]);
    let loo = draws.loo().unwrap();
    let warning = loo.warnings.iter().find(|one| one.code == "high_pareto_k").unwrap();
    assert!(warning.message.contains("`log_lik[31]`") && warning.message.contains("`sigma`"));
}

#[test]
fn an_outlier_is_mended_among_many_coordinates() {
    let y = Vec::from_iter((0..300).map(|at| if at == 0 { 12.0 } else { ORDINARY[at % 10] }));
    let model = "parameters { vector[60] a; }
                 model { a ~ std_normal(); for (n in 1:N) y[n] ~ normal(a[(n - 1) %/% 5 + 1], 1); }";
    let loo = sampled(model, &y, &[]).loo().unwrap();
    assert!(loo.matched.contains(&1));
    let rest = |at: usize| others(&y[at / 5 * 5..][..5], at % 5).iter().sum::<f64>();
    assert_exact(&loo, |at| log_normal(y[at] - rest(at) / 5.0, 1.2));
}

#[test]
fn the_log_likelihood_is_the_same_from_either_source() {
    let thinned = |model: &str| sampled(model, &ORDINARY, &[("thin", "3")]);
    let (own, declared) = (thinned(NORMAL), thinned(&format!("{NORMAL} {LOG_LIK}")));
    let [computed, stored] = [&own, &declared].map(|one| one.log_likelihood().unwrap());
    assert_eq!(computed.dim(), (10, 16, own.draws()));
    assert!((computed - stored).iter().all(|x| x.abs() < 1e-10));
}

#[test]
fn an_observations_own_label_is_summed_out() {
    // The components are so far apart that no label ever changes.
    let y = Vec::from_iter((0..10).map(|at| ORDINARY[at] + if at < 3 { 30.0 } else { 0.0 }));
    let model = "parameters { real<lower=0, upper=1> p; array[N] int<lower=0, upper=1> z; }
                 model { z ~ bernoulli(p); for (n in 1:N) y[n] ~ normal(30 * z[n], 1); }";
    let loo = sampled(model, &y, &[]).loo().unwrap();
    let share = |at| if at < 3 { 3.0 / 11.0 } else { 7.0 / 11.0 };
    assert_exact(&loo, |at| log(share(at)) + log_normal(ORDINARY[at], 1.0));
}

#[test]
fn a_shared_integer_keeps_its_draws() {
    let model = "parameters { int<lower=0, upper=1> k; real mu; }
                 model { mu ~ std_normal(); y ~ normal(k * mu, 1); }";
    let evidence = |y: &[f64]| {
        let (sum, size) = (y.iter().sum::<f64>(), y.len() as f64);
        let ratio = exp(0.5 * sum * sum / (size + 1.0)) / (size + 1.0).sqrt();
        y.iter().map(|&x| log_normal(x, 1.0)).sum::<f64>() + log(1.0 + ratio)
    };
    let loo = sampled(model, &ORDINARY, &[]).loo().unwrap();
    assert_exact(&loo, |at| evidence(&ORDINARY) - evidence(&others(&ORDINARY, at)));
}

#[test]
fn a_likelihood_that_does_not_split_is_refused() {
    for (likelihood, reason) in [
        ("y ~ multi_normal(rep_vector(mu, N), identity_matrix(N));", "its only observation"),
        ("target += -0.5 * dot_self(y - mu);", "no single observation"),
        ("", "no observations"),
    ] {
        let model =
            format!("parameters {{ real mu; }} model {{ mu ~ std_normal(); {likelihood} }}");
        let error = sampled(&model, &ORDINARY, &[]).loo().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

/// A model whose predictions are normal around `mean`, whatever its parameter.
fn fixed(mean: f64, y: &[f64]) -> Loo {
    let model = format!(
        "parameters {{ real a; }} model {{ a ~ std_normal(); y ~ normal({mean} + 1e-13 * a, 1); }}"
    );
    sampled(&model, y, &[]).loo_unmatched().unwrap()
}

#[test]
fn stacking_weighs_models_by_what_only_they_predict() {
    let y = [0.0, 0.0, 0.0, 50.0];
    let all = [0.0, 50.0, 50.0, 1.0].map(|mean| (mean.to_string(), fixed(mean, &y)));
    let models = LooComparison::new(all).unwrap().models;
    for (model, weight) in models.iter().zip([0.75, 0.125, 0.125, 0.0]) {
        assert!((model.stacking_weight - weight).abs() < 1e-6, "{model:?}");
    }
    // Against the last, the first differs by 0.5, 0.5, 0.5 and -49.5.
    assert!((models[0].elpd_diff + 48.0).abs() < 1e-8 && (models[0].se_diff - 50.0).abs() < 1e-8);
}

#[test]
fn only_the_same_observations_are_compared() {
    let compare =
        |y: &[f64]| LooComparison::new([("a", fixed(0.0, &[1.0, 2.0])), ("b", fixed(0.0, y))]);
    let differ = |y| compare(y).unwrap().warnings.iter().any(|one| one.code == "different_data");
    assert!(differ(&[2.0, 1.0]) && !differ(&[1.0, 2.0]));
    assert!(compare(&[1.0, 2.0, 3.0]).is_err());
}

#[test]
fn a_term_that_may_be_the_outcomes_jacobian_is_refused() {
    let model = "parameters { real mu; real<lower=0> s; }
                 model { (y - mu) / s ~ std_normal(); target += -N * log(s); }";
    let error = sampled(model, &ORDINARY, &[]).loo().unwrap_err().to_string();
    assert!(error.contains("Jacobian"), "{error}");
}

#[test]
fn a_log_lik_of_held_out_data_is_refused() {
    let draws = sampled(NORMAL, &ORDINARY, &[]);
    let generated = |blocks: &str, y: [f64; 10]| {
        let model = format!("data {{ int N; vector[N] y; }} {blocks} {LOG_LIK}");
        let data = Values::new().scalar("N", 10).vector("y", y);
        Request::text(&model).data(data).generate(&draws).unwrap().draws().unwrap().loo_unmatched()
    };
    let own = draws.loo_unmatched().unwrap().elpd_loo;
    for blocks in [NORMAL, "parameters { real mu; real<lower=0> sigma; }"] {
        assert!((generated(blocks, ORDINARY).unwrap().elpd_loo - own).abs() < 1e-8);
    }
    let error = generated(NORMAL, ORDINARY.map(|y| y + 1.0)).unwrap_err().to_string();
    assert!(error.contains("not known to be"), "{error}");
}
