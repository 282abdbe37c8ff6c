//! Generated quantities and modes, from memory to memory.

use mcmc_fit::ndarray::{Array3, Axis, s};
use mcmc_fit::target::Differentiable;
use mcmc_fit::{
    Draws, ErrorKind, Finding, Handle, Optimization, Optimum, Request, Selection, Source, Values,
};

/// Each quantity would fold with its parameter's transform, if it could see it.
const TRANSFORMED: &str = "
    parameters {
      real<lower=0> s; real<lower=0, upper=1> p; simplex[3] w; real<offset=s, multiplier=3> a;
      cholesky_factor_corr[3] L; unit_vector[2] u; array[2] tuple(real, vector<lower=1>[2]) t;
    }
    transformed parameters { real v = log(s) * a + log1m(p) * s; }
    model {
      s ~ exponential(1); a ~ normal(s, 3); L ~ lkj_corr_cholesky(2);
      for (i in 1:2) { t[i].1 ~ std_normal(); t[i].2 ~ normal(2, 1); }
    }
    generated quantities {
      vector[3] lw = log(w); matrix[3, 3] R = tcrossprod(L); real l = normal_lpdf(v | a, s);
      real m = t[2].2[1] * u[1] + t[1].1 * log(p); real y = normal_rng(a, s);
    }";

const WITH_INTEGERS: &str = "
    parameters { array[2] int<lower=1, upper=3> k; vector<lower=0>[3] r; }
    model { r ~ gamma(2, 1); 2 ~ poisson(r[k[1]]); }
    generated quantities { real chosen = log(r[k[2]]) / 3; int n = poisson_rng(r[k[1]]); }";

const INTERPRETED: &str = "
    parameters { real<lower=0> s; } model { s ~ exponential(1); }
    generated quantities { real total = sum(rep_vector(log(s), 1 + poisson_rng(2))); }";

fn sample(request: Request<'_>) -> Draws {
    let options = r#"{"seed": 1, "chains": 11, "warmup": 100, "draws": 40}"#;
    request.set_json(options).unwrap().sample().unwrap().draws().unwrap()
}

fn bits(draws: &Draws) -> Array3<u64> {
    draws.read(&Vec::from_iter(0..draws.columns().len())).unwrap().mapv(f64::to_bits)
}

#[test]
fn a_runs_own_model_repeats_every_bit() {
    for model in [TRANSFORMED, WITH_INTEGERS, INTERPRETED] {
        let draws = sample(Request::text(model));
        let again = draws.request().unwrap().generate(&draws).unwrap().draws().unwrap();
        assert_eq!(again.columns(), draws.columns());
        assert!(bits(&again) == bits(&draws), "{model}");
    }
}

#[test]
fn a_seed_changes_only_what_is_random() {
    let model = "transformed data { real c = normal_rng(0, 1); } parameters { real a; }
                 model { a ~ normal(c, 1); }
                 generated quantities { real d = a - c; real y = normal_rng(0, 1); }";
    let draws = sample(Request::text(model));
    let request = draws.request().unwrap().set("seed", "2").unwrap();
    let other = request.generate(&draws).unwrap().draws().unwrap();
    assert_eq!(other.column("d").unwrap(), draws.column("d").unwrap());
    let (old, new) = (draws.column("y").unwrap(), other.column("y").unwrap());
    assert!(old.iter().zip(&new).all(|(old, new)| old != new));
    assert_ne!(new.row(0), new.row(8));
}

#[test]
fn a_burn_in_leaves_the_later_draws() {
    let fit = Request::text(WITH_INTEGERS).set_json(r#"{"seed": 1, "draws": 20}"#).unwrap();
    let fit = fit.sample().unwrap();
    let late = fit.select(Selection { burn_in: 15, ..Selection::default() }).unwrap();
    let made = late.request().unwrap().generate(&late).unwrap().draws().unwrap();
    let all = fit.draws().unwrap().column("chosen").unwrap();
    assert_eq!(made.column("chosen").unwrap(), all.slice(s![.., 15..]));
}

#[test]
fn new_data_keeps_the_codes_of_the_fits_labels() {
    let model = "data { int N; int J; array[N] int<lower=1, upper=J> g; }
                 parameters { vector[J] a; } model { a ~ std_normal(); }
                 generated quantities { vector[N] own = a[g]; }";
    let groups = |labels: &[&str]| Values::new().labels("g", labels);
    let draws = sample(Request::text(model).data(groups(&["Bath", "York", "Hull"])));
    let predict = |labels| draws.request().unwrap().data(groups(labels)).generate(&draws);
    let york = predict(&["York"]).unwrap().draws().unwrap();
    assert_eq!(york.column("own[1]").unwrap(), draws.column("a[3]").unwrap());
    let refusal = predict(&["Bath", "York", "Leeds"]).unwrap_err();
    assert!(refusal.to_string().contains("Leeds"), "{refusal}");
}

fn optimize(model: &str, how: &Optimization) -> Optimum {
    Request::text(model).set("seed", "1").unwrap().optimize(how).unwrap()
}

fn codes(optimum: &Optimum) -> Vec<&str> {
    optimum.warnings.iter().map(|warning| &*warning.code).collect()
}

#[track_caller]
fn assert_at(optimum: &Optimum, name: &str, expected: &[f64]) {
    let values = optimum.values.get(name).unwrap();
    let is_near =
        |(found, exact): (&f64, &f64)| (found - exact).abs() < 1e-5 * exact.abs().max(1.0);
    assert!(values.len() == expected.len() && values.iter().zip(expected).all(is_near), "{values}");
}

#[test]
fn the_jacobian_counts_only_if_asked() {
    // The second rate has the same transform as the first, written by hand.
    let model = "parameters { real<lower=0> r; real u; simplex[3] w; }
                 transformed parameters { real q = exp(u); jacobian += u; }
                 model { r ~ gamma(3, 2); q ~ gamma(3, 2); w ~ dirichlet([2, 3, 5]); }";
    let without = optimize(model, &Optimization::default());
    let with = optimize(model, &Optimization { jacobian: true, ..Optimization::default() });
    for (optimum, rate, shares) in
        [(without, 1.0, [1.0 / 7.0, 2.0 / 7.0, 4.0 / 7.0]), (with, 1.5, [0.2, 0.3, 0.5])]
    {
        assert_eq!(
            (optimum.status, optimum.reached_by, codes(&optimum)),
            (Finding::Mode, 16, vec![])
        );
        assert_at(&optimum, "r", &[rate]);
        assert_at(&optimum, "q", &[rate]);
        assert_at(&optimum, "w", &shares);
    }
}

#[test]
fn extreme_scales_are_an_ordinary_mode() {
    let model = "parameters { real a; real b; real<lower=0> c; }
                 model { a ~ normal(3e6, 1e4); b ~ normal(a / 1e6, 1e-3); c ~ gamma(50, 49e7); }";
    let optimum = optimize(model, &Optimization::default());
    assert_eq!((optimum.status, codes(&optimum)), (Finding::Mode, vec![]));
    assert_at(&optimum, "a", &[3e6]);
}

#[test]
fn what_is_no_ordinary_mode_is_named() {
    let cases = [
        (
            "parameters { real mu; real<lower=0> tau; vector[4] theta; }
             model { theta ~ normal(mu, tau); [2, -1, 4, 1] ~ normal(theta, 10); }",
            Finding::NoFiniteMode,
            "`tau` goes to a bound",
        ),
        (
            "parameters { real a; real b; }
             model { {0, 0, 1, 1} ~ bernoulli_logit(a + b * [1, 2, 3, 4]'); }",
            Finding::NoFiniteMode,
            "`a` and `b` go to infinity",
        ),
        (
            "parameters { real a; real b; }
             model { {0, 1, 1, 1, 1} ~ bernoulli_logit(a + b * [0, 0, 0, 1, 1]'); }",
            Finding::NoFiniteMode,
            "as `b` goes to infinity",
        ),
        ("parameters { real a; } model { target += a; }", Finding::NoFiniteMode, "`a` goes to"),
        (
            "parameters { real<lower=0, upper=1> p; } model { p ~ beta(0.5, 2); }",
            Finding::NoFiniteMode,
            "`p` goes to a bound",
        ),
        (
            "parameters { real<lower=0, upper=1> p; real m; }
             model { 5 ~ binomial(5, p); m ~ normal(1, 1); }",
            Finding::OnBound,
            "bound of `p`.",
        ),
        (
            "parameters { real<lower=0> tau; vector[3] z; }
             model { z ~ std_normal(); tau ~ normal(0, 1); [1, -1, 0] ~ normal(tau * z, 5); }",
            Finding::OnBound,
            "bound of `tau`.",
        ),
        (
            "parameters { simplex[3] w; } model { {4, 0, 2} ~ multinomial(w); }",
            Finding::OnBound,
            "bound of `w[2]`.",
        ),
        (
            "parameters { real a; real b; real c; } model { 1 ~ normal(a + b, 1); c ~ normal(2, 1); }",
            Finding::NotUnique,
            "values of `a` and `b`.",
        ),
        (
            "parameters { real<lower=0> a; real b; } model { 3 ~ normal(a * b, 1); }",
            Finding::NotUnique,
            "values of `a` and `b`.",
        ),
        (
            "parameters { real<lower=0> s; real a; } model { s ~ exponential(1); }",
            Finding::NotUnique,
            "values of `a`.",
        ),
    ];
    for (model, status, words) in cases {
        let optimum =
            optimize(model, &Optimization { laplace: Some(10), ..Optimization::default() });
        let said = format!("{:?}", optimum.warnings);
        assert!(optimum.status == status && said.contains(words), "{model}\n{said}");
        assert_eq!(optimum.lp.is_none(), status == Finding::NoFiniteMode);
        assert!(optimum.laplace.is_none() && optimum.other_modes.is_empty(), "{model}\n{said}");
        assert_eq!(optimum.ending().unwrap_err().kind(), ErrorKind::NotConverged);
    }
}

#[test]
fn a_local_mode_beside_a_funnel_is_found_from_within_it() {
    let model = "parameters { real<lower=0> tau; vector[2] theta; }
                 model { theta ~ normal(0, tau); [5, -5] ~ normal(theta, 2); }";
    let start = Values::new().scalar("tau", 0.01).vector("theta", [0.001, -0.001]);
    let request = Request::text(model).starts([start]);
    let optimum = request.optimize(&Optimization::default()).unwrap();
    assert_eq!((optimum.reached_by, codes(&optimum)), (0, vec!["local_mode"]));
    // There tau = theta, and theta = 5 tau² / (tau² + 4).
    assert_at(&optimum, "theta", &[4.0, -4.0]);
}

#[test]
fn other_modes_are_reported() {
    let model = "parameters { real x; }
                 model { target += log_mix(0.8, normal_lpdf(x | 1, 0.2), normal_lpdf(x | -1, 0.2)); }";
    let optimum = optimize(model, &Optimization::default());
    assert_at(&optimum, "x", &[1.0]);
    let [other] = &optimum.other_modes[..] else { panic!("{optimum:?}") };
    assert!((optimum.lp.unwrap() - other.lp - libm::log(4.0)).abs() < 1e-8);
    assert!((other.values.get("x").unwrap()[[]] + 1.0).abs() < 1e-6);
    assert_eq!((optimum.reached_by + other.reached_by, codes(&optimum)), (16, vec!["other_modes"]));
}

#[test]
fn a_search_ends_at_its_limits() {
    let banana = Differentiable::new(2, |x: &[f64], slope: &mut [f64]| {
        let bend = x[1] - x[0] * x[0];
        slope.copy_from_slice(&[2.0 * (1.0 - x[0]) + 400.0 * bend * x[0], -200.0 * bend]);
        -(1.0 - x[0]) * (1.0 - x[0]) - 100.0 * bend * bend
    });
    let request = Request::target(&banana).set("seed", "1").unwrap();
    assert_at(&request.clone().optimize(&Optimization::default()).unwrap(), "x", &[1.0, 1.0]);
    let short = Optimization { max_iterations: 3, ..Optimization::default() };
    let unfinished = request.clone().optimize(&short).unwrap();
    assert_eq!((unfinished.status, unfinished.lp), (Finding::NotConverged, None));
    let handle = Handle::new();
    handle.cancel();
    assert_eq!(request.handle(handle).optimize(&short).unwrap_err().kind(), ErrorKind::Stopped);
}

#[test]
fn the_normal_approximation_of_a_normal_is_exact() {
    let model = "parameters { real a; real<lower=0> s; }
                 model { a ~ normal(1000, 0.01); s ~ lognormal(300 * (a - 1000), 4); }
                 generated quantities { real l = log(s); }";
    let how = Optimization { jacobian: true, laplace: Some(4000), ..Optimization::default() };
    let draws = optimize(model, &how).laplace.unwrap().draws().unwrap();
    let column = |name| draws.column(name).unwrap();
    // Their densities then differ by a constant.
    let ratios = column("lp__") - column("log_q__");
    assert!(ratios.len() == 4000 && ratios.std(0.0) < 1e-5, "{}", ratios.std(0.0));
    let logs = column("l").into_flat();
    let (mean, sd, error) =
        (logs.mean().unwrap(), logs.std_axis(Axis(0), 1.0)[()], 5.0 / 4000_f64.sqrt());
    assert!(
        mean.abs() < 4.0 * error && (sd - 5.0).abs() < 4.0 * error / 2_f64.sqrt(),
        "{mean} {sd}"
    );
    assert!(draws.summary().unwrap().warnings().iter().any(|one| one.code == "approximation"));
    assert_eq!(draws.evidence(1).unwrap_err().kind(), ErrorKind::BadInput);
}

#[test]
fn a_mode_is_found_in_large_units() {
    for unit in [1e7, 1e9] {
        let model = format!(
            "parameters {{ real m; real<lower=0> s; }} model {{ [1, 2, 6] * {unit:e} ~ normal(m, s); }}"
        );
        let request = Request::text(&model).set("seed", "1").unwrap();
        let optimum = request.optimize(&Optimization::default()).unwrap();
        let mean = optimum.values.get("m").unwrap()[[]];
        assert_eq!(optimum.status, Finding::Mode);
        assert!((mean / unit - 3.0).abs() < 1e-4, "{mean}");
    }
}
