//! Priors, power-scaling and replicates, against what is known exactly.

use mcmc_fit::{Checks, Influence, ParameterCheck, Replicates, Request, Values};

const DATA: &str = "data { int N; vector[N] y; array[N] int k; }";

fn request(blocks: &str) -> Request<'static> {
    let y = (0..40).map(|at| 5.0 + libm::sin(f64::from(at * at)));
    let data =
        Values::new().scalar("N", 40).vector("y", y).vector("k", (0..40).map(|at| 1 + at % 3));
    Request::text(format!("{DATA} {blocks}")).data(data).set("seed", "1").unwrap()
}

fn checks(request: Request<'_>) -> Checks {
    let draws = request.sample().unwrap().draws().unwrap();
    draws.checks(&draws.summary().unwrap())
}

fn parameter<'a>(checks: &'a Checks, name: &str) -> &'a ParameterCheck {
    checks.parameters.as_ref().unwrap().iter().find(|one| one.name == name).unwrap()
}

fn replicates(checks: &Checks, at: usize) -> Result<&Replicates, &String> {
    checks.outcomes.as_ref().unwrap()[at].replicates.as_ref()
}

/// For independent draws.
#[track_caller]
fn assert_mean(draws: impl IntoIterator<Item = f64>, exact: f64) {
    let draws = mcmc_fit::ndarray::Array1::from_iter(draws);
    let (mean, error) = (draws.mean().unwrap(), draws.std(1.0) / (draws.len() as f64).sqrt());
    assert!((mean - exact).abs() < 4.0 * error, "{mean} is not {exact} within {error}");
}

#[test]
fn priors_are_drawn_down_the_hierarchy_and_within_their_bounds() {
    let checks = checks(
        request(
            "parameters { real mu; real<lower=0> tau; real u; real b; real c; simplex[3] p; ordered[2] o;
                          real<lower=1, upper=3> w; cholesky_factor_corr[2] L; real f; real<lower=0> t;
                          corr_matrix[3] R; }
             model { u ~ normal(2 * mu, tau); mu ~ normal(1, 1); tau ~ normal(0, 2) T[0, ]; c ~ normal(b, 1);
                     o ~ std_normal(); L ~ lkj_corr_cholesky(2); target += -f^4; t ~ exponential(1) T[, 2];
                     y ~ normal(b, 1); }",
        )
        .set("draws", "100")
        .unwrap(),
    );
    let prior = |name: &str| parameter(&checks, name).prior.clone();
    let root_pi = std::f64::consts::PI.sqrt();
    let means = [
        ("u", 2.0),
        ("tau", 8_f64.sqrt() / root_pi),
        ("p[2]", 1.0 / 3.0),
        ("w", 2.0),
        ("o[2]", 1.0 / root_pi),
    ];
    means.into_iter().for_each(|(name, exact)| assert_mean(prior(name).unwrap(), exact));
    assert_mean(prior("u").unwrap().iter().map(|u| (u - 2.0) * (u - 2.0)), 8.0);
    assert_mean(prior("L[2,1]").unwrap().iter().map(|r| r * r), 0.2);
    assert_mean(prior("R[1,3]").unwrap().iter().map(|r| r * r), 0.25);
    let reasons = ["b", "c", "f", "t"].map(|name| prior(name).unwrap_err());
    assert_eq!(reasons, ["flat", "rests on a flat prior", "no direct draws", "no direct draws"]);
}

#[test]
fn only_a_prior_that_the_data_contradict_is_in_conflict() {
    let with = |prior: &str| {
        checks(request(&format!(
            "parameters {{ real mu; }} model {{ mu ~ {prior}; y ~ normal(mu, 1); }}"
        )))
    };
    let influence = |checks: &Checks| parameter(checks, "mu").sensitivity.unwrap().influence;
    let (torn, easy) = (with("normal(0, 0.5)"), with("normal(0, 10)"));
    assert_eq!([&torn, &easy].map(influence), [Influence::Conflict, Influence::Data]);
    assert_eq!(influence(&with("normal(5, 0.01)")), Influence::Prior);
    // Both are felt, but the data lie well within the prior.
    let shared = with("normal(4.7, 0.25)");
    assert_eq!((influence(&shared), shared.warnings()), (Influence::Conflict, vec![]));
    assert!(torn.warnings()[0].message.contains("pull at mu") && easy.warnings().is_empty());
}

#[test]
fn group_effects_are_no_conflict_however_they_are_written() {
    for effects in [
        "z ~ std_normal(); y ~ normal(mu + tau * z, 0.2);",
        "z ~ normal(mu, tau); y ~ normal(z, 0.2);",
    ] {
        let checks = checks(request(&format!(
            "parameters {{ real mu; real<lower=0> tau; vector[N] z; }}
             model {{ mu ~ normal(0, 10); tau ~ normal(0, 10); {effects} }}"
        )));
        assert_eq!(checks.warnings(), [], "{effects}");
    }
}

#[test]
fn replicates_follow_the_outcomes_own_distribution() {
    let model = "parameters { real a; } model { a ~ normal(0, 1e-6);
        target += normal_lpdf(y | 5 + a, 3); for (n in 1:N) k[n] ~ poisson(exp(a)) T[1, ];
        k ~ binomial_logit(4, a); }";
    let checks = checks(request(model));
    let drawn = |at| replicates(&checks, at).unwrap().drawn.iter().copied().filter(|x| !x.is_nan());
    assert_mean(drawn(0).map(|y| (y - 5.0) * (y - 5.0)), 9.0);
    assert_mean(drawn(1), 1.0 / (1.0 - libm::exp(-1.0)));
    assert_mean(drawn(2), 2.0);
    let statistics = replicates(&checks, 0).unwrap().statistics();
    assert!(
        !statistics[0].is_unusual() && statistics[1].name == "sd" && statistics[1].is_unusual()
    );
}

#[test]
fn a_run_of_the_prior_gives_prior_predictions() {
    let model = "parameters { real mu; } model { mu ~ normal(-50, 1); y ~ normal(mu, 1); }";
    let draws =
        request(model).set("prior_only", "true").unwrap().sample().unwrap().draws().unwrap();
    let checks = draws.checks(&draws.summary().unwrap());
    assert!(replicates(&checks, 0).unwrap().drawn.iter().all(|&y| y < -40.0));
    assert!(draws.report().unwrap().html().contains("Prior predictive"));
}

#[test]
fn what_cannot_be_checked_says_why_and_the_report_is_made() {
    let model = |terms: &str| {
        let model = format!(
            "parameters {{ real mu; real nu; }} model {{ mu ~ normal(5, 1); nu ~ std_normal(); {terms} }}"
        );
        request(&model).set("draws", "20").unwrap()
    };
    for (request, reason) in [
        (
            model(
                "for (v in y) target += log_mix(0.5, normal_lpdf(v | mu, 1), normal_lpdf(v | 0, 1));",
            ),
            "mixture",
        ),
        (model("y - mu ~ normal(0, 1);"), "not plain data"),
        (model("y ~ normal(mu, 1) T[0, 9];"), "both sides"),
        (model("y[:9] ~ normal(mu, 1); target += normal_lccdf(y[10:] | mu, 1);"), "censored"),
        (model("y ~ normal(mu, 1);").set("keep", "mu").unwrap(), "did not keep"),
        (model("real x = mu; while (x > 0) x -= 1; y ~ normal(mu + x, 1);"), "no fixed list"),
    ] {
        let report = request.sample().unwrap().draws().unwrap().report().unwrap();
        assert!(report.html().contains(reason), "{reason}");
    }
}
