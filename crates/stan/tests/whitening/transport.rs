//! The change of variables, apart from any sampler.

use mcmc_core::internal::{Transport, Whitening};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;
use mcmc_numerics::linear::{Dense, Lu, Matrix};

use crate::{FAMILIES, compile, family};

fn random_point(dim: usize, stream: &mut Stream) -> Vec<Lanes> {
    (0..dim).map(|_| Lanes::from_fn(|_| 0.4 * stream.normal())).collect()
}

fn fitted(model: &dyn LaneTarget, simd: SimdLevel) -> (Whitening, Box<dyn Transport + '_>) {
    let point = random_point(model.dim(), &mut Stream::new(1, 0, Purpose::Start));
    let rows = (0..LANES).map(|lane| point.iter().map(move |x| x[lane]));
    let whitener = model.whitener().unwrap();
    let whitening = whitener.fit(&Matrix::from_rows(model.dim(), rows), simd).unwrap();
    let transport = whitener.transport(&whitening, simd).unwrap();
    (whitening, transport)
}

/// The whitened log density and its gradient.
fn evaluate(
    model: &dyn LaneTarget,
    map: &mut dyn Transport,
    white: &[Lanes],
) -> (Lanes, Vec<Lanes>) {
    let (mut own, mut gradient) = (white.to_vec(), white.to_vec());
    let log_jacobian = map.forward(white, &mut own);
    let density = model.evaluator(SimdLevel::detect()).gradient(&own, Mask::ALL, &mut gradient);
    map.pull_back(&mut gradient);
    (Lanes::from_fn(|lane| density.as_ref().unwrap()[lane] + log_jacobian[lane]), gradient)
}

const STEP: f64 = 1e-5;

fn moved(point: &[Lanes], direction: &[Lanes], by: f64) -> Vec<Lanes> {
    point
        .iter()
        .zip(direction)
        .map(|(x, d)| Lanes::from_fn(|lane| x[lane] + by * d[lane]))
        .collect()
}

/// The inverse undoes the map, the gradient is that of the density, and no bit depends on the level.
fn assert_consistent(name: &str, model: &dyn LaneTarget) {
    let (stream, dim) = (&mut Stream::new(2, 0, Purpose::Start), model.dim());
    let (own, direction) = (random_point(dim, stream), random_point(dim, stream));
    let mut map = fitted(model, SimdLevel::detect()).1;
    let (mut white, mut back) = (own.clone(), own.clone());
    map.inverse(&mut white);
    map.forward(&white, &mut back);
    let errors = Lanes::flat(&own).iter().zip(Lanes::flat(&back)).map(|(a, b)| (a - b).abs());
    assert!(errors.into_iter().all(|error| error < 1e-6), "{name}");

    let result = evaluate(model, &mut *map, &white);
    let [ahead, behind] =
        [STEP, -STEP].map(|by| evaluate(model, &mut *map, &moved(&white, &direction, by)).0);
    for lane in 0..LANES {
        let terms = || result.1.iter().zip(&direction).map(|(g, d)| g[lane] * d[lane]);
        let (slope, size) = (terms().sum::<f64>(), terms().map(f64::abs).sum::<f64>());
        let difference = (ahead[lane] - behind[lane]) / (2.0 * STEP);
        assert!((slope - difference).abs() < 1e-5 * size, "{name}: {slope} for {difference}");
    }
    for level in SimdLevel::available() {
        assert!(evaluate(model, &mut *fitted(model, level).1, &white) == result, "{name}, {level}");
    }
}

/// The log Jacobian, with its constant, is that of finite differences.
fn assert_jacobian(name: &str, model: &dyn LaneTarget) {
    let (dim, mut map) = (model.dim(), fitted(model, SimdLevel::detect()).1);
    let white = random_point(dim, &mut Stream::new(3, 0, Purpose::Start));
    let (mut ahead, mut behind) = (white.clone(), white.clone());
    let claimed = map.forward(&white, &mut ahead);
    let mut columns = Vec::new();
    for coordinate in 0..dim {
        let unit = Vec::from_iter((0..dim).map(|i| Lanes::splat(f64::from(i == coordinate))));
        map.forward(&moved(&white, &unit, STEP), &mut ahead);
        map.forward(&moved(&white, &unit, -STEP), &mut behind);
        columns.push(moved(&ahead, &behind, -1.0));
    }
    let excess = |lane: usize| {
        let matrix = Dense::from_fn(dim, dim, |i, j| columns[j][i][lane] / (2.0 * STEP));
        Lu::of(SimdLevel::detect(), &matrix).log_determinant()[0] - claimed[lane]
    };
    assert!((0..LANES).all(|lane| (excess(lane) - map.dropped()).abs() < 1e-4), "{name}");
}

/// Normal models, each with a line of its description.
const NORMAL: [(&str, &str); 9] = [
    ("vector[9] u; } model { u ~ normal(0, tau); y[1:9] ~ normal(u, sigma);", "element by element"),
    ("real mu; vector[40] u; } model { mu ~ normal(0, 3); u ~ std_normal();
      y ~ normal(mu + tau * cumulative_sum(u), sigma);", "mu, u (41"),
    ("vector[40] u; } model { target += -0.5 * tau * dot_self(u[2:40] - u[1:39]); y ~ normal(u, sigma);
      sum(u) ~ normal(0, 0.01); dot_product(u, y) ~ normal(1, tau);", "u (40"),
    ("sum_to_zero_vector[40] u; real mu; } model { u ~ normal(0, tau); y ~ normal(mu + u, sigma);", "u, mu"),
    ("real mu; vector<offset=mu, multiplier=tau>[40] u; } model { u ~ normal(mu, tau); y ~ normal(u, sigma);", "mu, u"),
    ("vector[5] u; } model { target += -0.5 * quad_form(add_diag(rep_matrix(0.3, 5, 5), tau), u);
      y[1:5] ~ normal(u, sigma);", "u (5"),
    ("vector[6] u; } model { u ~ multi_normal(rep_vector(1, 6), add_diag(rep_matrix(tau, 6, 6), 1));
      y[1:6] ~ normal(u, sigma);", "u (6"),
    ("real rho; real log_scale; vector[40] u; } model { rho ~ std_normal(); log_scale ~ std_normal();
      u[1] ~ std_normal(); u[2:40] ~ normal(rho * u[1:39], exp(log_scale)); y ~ normal(u, sigma);", "u (40"),
    ("vector[40] u; vector[40] v; } model { vector[40] level = u; vector[40] slope = cumulative_sum(tau * v);
      for (t in 2:40) level[t] = level[t - 1] + slope[t - 1] + sigma * u[t];
      u ~ std_normal(); v ~ std_normal(); y ~ normal(level, 1);", "u, v (80"),
];

fn normal_model(rest: &str) -> mcmc_stan::Model {
    let start = "transformed data { vector[40] y = to_vector(normal_rng(rep_vector(1, 40), 1)); }
                 parameters { real<lower=0> tau; real<lower=0> sigma;";
    compile(&format!("{start} {rest} tau ~ std_normal(); sigma ~ std_normal(); }}"), "{}")
}

#[test]
fn a_normal_block_becomes_standard_normal_at_any_scales() {
    for (text, description) in NORMAL {
        let model = normal_model(text);
        let (whitening, mut map) = fitted(&model, SimdLevel::detect());
        assert!(whitening.description.contains(description), "{}: {text}", whitening.description);
        let white = random_point(model.dim(), &mut Stream::new(4, 0, Purpose::Start));
        let gradient = evaluate(&model, &mut *map, &white).1;
        for &at in &whitening.latent {
            let error = |lane: usize| (gradient[at][lane] + white[at][lane]).abs();
            assert!((0..LANES).all(|lane| error(lane) < 1e-4), "{at}: {text}");
        }
        assert_consistent(text, &model);
        assert_jacobian(text, &model);
    }
}

#[test]
fn every_family_has_an_exact_change_of_variables() {
    for (name, centred) in FAMILIES.into_iter().flat_map(|name| [(name, 0), (name, 1)]) {
        let model = family(name, centred, 0, 1);
        assert!(model.latent_block().is_some_and(|line| line.contains('u')), "{name}");
        assert_consistent(name, &model);
        assert_jacobian(name, &model);
    }
}

#[test]
fn a_large_lattice_has_a_fixed_factor() {
    for centred in [0, 1] {
        let text = std::fs::read_to_string(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/whitening/families/lattice.stan"
        ));
        // So narrow a prior leaves the smooth directions far wider than the rough ones.
        let text = text.unwrap().replace("real<lower=0> tau", "real<lower=0, upper=0.1> tau");
        let model =
            compile(&text, &format!(r#"{{"centred": {centred}, "strong": 0, "times": 16}}"#));
        let description = fitted(&model, SimdLevel::detect()).0.description;
        assert!(description.contains("fixed"), "{description}");
        assert_consistent("lattice", &model);
    }
}

#[test]
fn a_recurrence_costs_in_proportion_to_its_length() {
    for name in ["autoregression", "trend"] {
        let cost = |times| fitted(&family(name, 0, 0, times), SimdLevel::detect()).0.cost;
        assert!(cost(10) < 11 * cost(1), "{name}");
    }
}

#[test]
fn a_branch_that_is_not_taken_does_not_spoil_the_block() {
    let model = normal_model(
        "vector[40] u; } model { u ~ normal(0, tau); y ~ normal(u, 1);
         if (sigma > 1) target += -sum(exp(sqrt(sigma - 1) * u));",
    );
    assert_consistent("branch", &model);
}

#[test]
fn a_negated_predictor_is_learnt_like_any_other() {
    let model = normal_model(
        "vector[40] u; real<lower=0, upper=1> p; } model { u ~ std_normal();
         for (n in 1:40) target += log_sum_exp(-log1p_exp(-(logit(p) + tau * u[n])), -1);",
    );
    assert_consistent("negation", &model);
}

#[test]
fn dense_and_laplace_priors_are_hierarchies() {
    for prior in ["multi_normal(0 * y, tau * add_diag(y * y', 1))", "double_exponential(0, tau)"] {
        let text = format!("vector[40] u; }} model {{ u ~ {prior}; y ~ normal(u, 1);");
        assert!(normal_model(&text).latent_block().is_some(), "{prior}");
    }
}

#[test]
fn a_plain_regression_is_not_taken_for_a_hierarchy() {
    let model = normal_model(
        "vector[3] b; } model { b ~ normal(0, 5); y ~ normal(b[1] + b[2] * sin(y) + b[3] * cos(y), sigma);",
    );
    assert_eq!(model.latent_block(), None);
}
