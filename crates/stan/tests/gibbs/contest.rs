//! Which models with real parameters alone are better off with a sweep.

use mcmc_compile::{Aim, Instance};
use mcmc_stan::{GibbsModel, Program};

use super::{Method, Update, check_moments, data, estimate, gamma, integrated, sample};

fn sweep(parameters: &str, model: &str) -> Option<GibbsModel> {
    let text = format!(
        "transformed data {{ vector[6] y = [1, 2, 0, 3, 5, 4]'; }}
         parameters {{ {parameters} }} model {{ {model} }}"
    );
    let program = Program::parse(&text, "model.stan").unwrap();
    let instance = Instance::new(&program, &data("{}"), 1, Aim::default()).unwrap();
    GibbsModel::if_quicker(instance).unwrap().ok()
}

#[test]
fn exact_draws_win_unless_they_mix_slowly_or_meet_a_funnel() {
    let noise = "real mu; real<lower=0> s;";
    assert!(sweep(noise, "y ~ normal(mu, s);").is_some());
    assert!(sweep(noise, "s ~ cauchy(0, 1); y ~ normal(mu, s);").is_none());
    let ridge = "a ~ gamma(3, 1); b ~ gamma(3, 1); 5000 ~ poisson(1000 * a * b);";
    assert!(sweep("real<lower=0> a; real<lower=0> b;", ridge).is_none());
    let groups = "s ~ inv_gamma(1, 1); x ~ normal(0, sqrt(s)); y ~ normal(x, 1);";
    assert!(sweep("vector[6] x; real<lower=0> s;", groups).is_none());
}

#[test]
fn a_tiny_shape_is_drawn_exactly_beside_nuts() {
    let model = |count| format!("x ~ logistic(0, 1); r ~ gamma(0.01, 1); {count} ~ poisson(r);");
    assert!(sweep("real x; real<lower=0> r;", &model(2)).is_none());
    let model = sweep("real x; real<lower=0> r;", &model(0)).unwrap();
    assert_eq!([model.updates("r"), model.updates("x")], [[Update::Gamma], [Update::Nuts]]);
    let run = sample(&model, 200, 4000);
    check_moments(&run, Method::GibbsAndNuts, &[gamma("r", 0.01, 2.0)]);
}

#[test]
fn a_plateau_under_a_vague_prior_gets_its_whole_mass() {
    // The likelihood is e^(-x - 5) + x e^-x, so the posterior is a mixture of two gammas.
    let prior = "x ~ gamma(0.001, 0.001); u ~ logistic(0, 1);";
    let parameters = "real<lower=0> x; real u;";
    let model = sweep(parameters, &format!("{prior} target += log(exp(-5) + x) - x;")).unwrap();
    assert_eq!([model.updates("x"), model.updates("u")], [[Update::Slice], [Update::Nuts]]);
    let run = sample(&model, 200, 8000);
    let (low, high) = (libm::exp(-5.0), 0.001 / 1.001);
    let share = high / (low + high);
    let tiny = (1.0 - share) * libm::pow(1.001e-80, 0.001) / libm::tgamma(1.001);
    let found = [estimate(&run, "x", |x| x), estimate(&run, "x", |x| f64::from(x < 1e-80))];
    for ((found, error), exact) in found.into_iter().zip([(0.001 + share) / 1.001, tiny]) {
        assert!((found - exact).abs() < 4.5 * error && error < 0.2 * exact, "{found}, {error}");
    }
    assert!(sweep(parameters, &format!("{prior} 3 ~ neg_binomial_2(2, x);")).is_none());
}

#[test]
fn a_step_in_the_density_gets_a_slice_and_a_kink_does_not() {
    let cut = "real<lower=0, upper=7> cut;";
    let model = sweep(cut, "for (i in 1:6) y[i] ~ normal(i < cut ? 1 : 4, 1);").unwrap();
    assert_eq!(model.updates("cut"), [Update::Slice]);
    let exact = integrated("cut", 0.0, 7.0, |cut| {
        let rows = [1.0, 2.0, 0.0, 3.0, 5.0, 4.0].into_iter().zip(1..);
        rows.map(|(y, i)| y - if f64::from(i) < cut { 1.0 } else { 4.0 })
            .map(|r| -0.5 * r * r)
            .sum()
    });
    check_moments(&sample(&model, 200, 1000), Method::GibbsAndNuts, &[exact]);
    assert!(sweep(cut, "for (i in 1:6) y[i] ~ normal(i < cut ? 1 : 1 + i - cut, 1);").is_none());
}
