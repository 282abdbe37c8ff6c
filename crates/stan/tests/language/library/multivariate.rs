//! Each sampler against its density, which the reference cases hold to Stan's.
//!
//! If `x` has the density `p`, the ratio `q(x) / p(x)` has mean 1 for any other density `q`.
//! Moving one parameter at a time makes the ratio feel that feature of the draws.

use mcmc_core::lanes::SimdLevel;
use mcmc_stan::factor::Role;

use super::probe::{
    MATRICES, PROGRAM, around, cases, compile, is_near, last_output, measure, point,
};

const ROUNDS: usize = 500;

/// Among some 130 means, one is this many standard errors off in 1 of 1,000 runs.
const LIMIT: f64 = 4.5;

const CONSTANTS: &str = "
    vector[3] mu = [1, -2, 0.5]';
    vector[3] alpha = [0.3, 2, 5]';
    vector[3] theta = [0.2, 0.3, 0.5]';
    matrix[3, 3] L = [[2, 0, 0], [-1, 1, 0], [0.5, 1.5, 0.7]];
    matrix[3, 3] S = L * L';
    matrix[3, 3] shear = [[1, 0, 0], [0.1, 1, 0], [-0.1, 0.1, 1]];
    matrix[3, 3] first = diag_matrix([0.9, 1, 1]');
    matrix[3, 3] last = diag_matrix([1, 1, 0.9]');
    matrix[3, 3] Gamma = [[0.1, 0.6, 0.3], [0.2, 0, 0.8], [0.5, 0.4, 0.1]];";

/// The greatest distance from zero, in standard errors, of the means of these expressions.
fn worst_error(draw: &str, errors: &[String]) -> f64 {
    let source = format!(
        "transformed data {{ {CONSTANTS} }} generated quantities {{ {draw}; \
         array[{}] real errors = {{{}}}; }}",
        errors.len(),
        errors.join(", ")
    );
    let model = compile(&source).unwrap_or_else(|message| panic!("{draw}: {message}"));
    let score = |series: &Vec<f64>| {
        let count = series.len() as f64;
        let mean = series.iter().sum::<f64>() / count;
        let variance = series.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
        mean.abs() / (variance / count).sqrt()
    };
    last_output(&model, ROUNDS)
        .iter()
        .map(score)
        .max_by(|a, b| a.abs().total_cmp(&b.abs()))
        .unwrap()
}

/// `others` are the parameters of nearby distributions.
fn ratio_error(draw: &str, density: &str, own: &str, others: &[String]) -> f64 {
    let ratio = |other| format!("expm1({density}(x | {other}) - {density}(x | {own}))");
    worst_error(draw, &others.iter().map(ratio).collect::<Vec<_>>())
}

fn assert_draws(declaration: &str, family: &str, own: &str, others: &[String]) {
    let draw = format!("{declaration} x = {family}_rng({own})");
    let error = ratio_error(&draw, &format!("{family}_lpdf"), own, others);
    assert!(error < LIMIT, "{draw}: {error} standard errors");
}

/// `parameters` with the scale in place of `X`, moved in three ways.
fn other_scales(parameters: &str, is_factor: bool) -> Vec<String> {
    let scale = |change| match is_factor {
        true => format!("L * {change}"),
        false => format!("tcrossprod(L * {change})"),
    };
    ["shear", "first", "last"].map(|change| parameters.replace('X', &scale(change))).into()
}

#[test]
fn normal_and_student_draws_follow_their_densities() {
    for (suffix, scale) in [("", "S"), ("_cholesky", "L")] {
        let mut others = other_scales("mu, X", scale == "L");
        others.push(format!("mu + [0.1, 0, 0.1]', {scale}"));
        let family = format!("multi_normal{suffix}");
        assert_draws("vector[3]", &family, &format!("mu, {scale}"), &others);
        assert_draws("array[2] vector[3]", &family, &format!("{{mu, mu}}, {scale}"), &others);

        let mut others: Vec<_> = others.iter().map(|other| format!("4, {other}")).collect();
        others.push(format!("5, mu, {scale}"));
        let family = format!("multi_student_t{suffix}");
        assert_draws("vector[3]", &family, &format!("4, mu, {scale}"), &others);
        assert_draws("array[2] vector[3]", &family, &format!("4, {{mu, mu}}, {scale}"), &others);
    }
}

#[test]
fn wishart_draws_follow_their_densities() {
    for family in ["wishart", "inv_wishart", "wishart_cholesky", "inv_wishart_cholesky"] {
        let scale = if family.ends_with("cholesky") { "L" } else { "S" };
        let mut others = other_scales("4.5, X", scale == "L");
        others.push(format!("4.8, {scale}"));
        assert_draws("matrix[3, 3]", family, &format!("4.5, {scale}"), &others);
    }
}

#[test]
fn each_lkj_correlation_has_its_beta_marginal() {
    for draw in ["lkj_corr_rng(4, 1.5)", "tcrossprod(lkj_corr_cholesky_rng(4, 1.5))"] {
        let draw = format!("matrix[4, 4] x = {draw}");
        let pairs = (1..4).flat_map(|i| (i + 1..=4).map(move |j| (i, j)));
        let moments = |(i, j)| [format!("x[{i}, {j}]"), format!("x[{i}, {j}]^2 - 1.0 / 6")];
        let error = worst_error(&draw, &pairs.flat_map(moments).collect::<Vec<_>>());
        assert!(error < LIMIT, "{draw}: {error}");
        assert!(ratio_error(&draw, "lkj_corr_lpdf", "1.5", &["1.8".into()]) < LIMIT);
    }
}

#[test]
fn dirichlet_and_multinomial_draws_follow_their_densities() {
    let moved = |form: &str| -> Vec<String> {
        let factors = ["[1.1, 1, 1]'", "[1, 1.1, 1]'", "[1.1, 1.1, 1.1]'"];
        factors.map(|factor| form.replace('X', factor)).into()
    };
    assert_draws("vector[3]", "dirichlet", "alpha", &moved("alpha .* X"));
    for (family, own, others) in [
        ("multinomial", "theta", &moved("softmax(log(theta .* X))")[..2]),
        ("multinomial_logit", "mu", &moved("mu .* X")),
        ("dirichlet_multinomial", "alpha", &moved("alpha .* X")),
    ] {
        let draw = format!("array[3] int x = {family}_rng({own}, 40)");
        let error = ratio_error(&draw, &format!("{family}_lpmf"), own, others);
        assert!(error < LIMIT, "{draw}: {error}");
    }
}

#[test]
fn multinomial_draws_spend_every_trial_on_possible_categories() {
    let source = "generated quantities { array[4] int x = multinomial_rng([0, 0.4, 0.6, 0]', 9); }";
    let counts = last_output(&compile(source).unwrap(), 20);
    assert!(counts[0].iter().chain(&counts[3]).all(|&count| count == 0.0));
    assert!(counts[1].iter().zip(&counts[2]).all(|(a, b)| a + b == 9.0));
}

#[test]
fn hidden_paths_are_drawn_with_their_posterior_probabilities() {
    let paths = [[1, 2, 3], [1, 1, 1], [2, 3, 1], [3, 2, 3], [3, 1, 2], [1, 3, 2]];
    let errors = paths.map(|[a, b, c]| {
        format!(
            "(x[1] == {a} && x[2] == {b} && x[3] == {c}) - theta[{a}] * Gamma[{a}, {b}] \
             * Gamma[{b}, {c}] * exp(L[{a}, 1] + L[{b}, 2] + L[{c}, 3] - hmm_marginal(L, Gamma, theta))"
        )
    });
    assert!(worst_error("array[3] int x = hmm_latent_rng(L, Gamma, theta)", &errors) < LIMIT);
}

#[test]
fn a_sampler_of_a_nearby_distribution_is_caught() {
    let draw = "matrix[3, 3] x = wishart_rng(5, S)";
    assert!(ratio_error(draw, "wishart_lpdf", "4.5, S", &["4.8, S".into()]) > LIMIT);
    let draw = "vector[3] x = multi_normal_rng(mu, S)";
    assert!(ratio_error(draw, "multi_student_t_lpdf", "4, mu, S", &["5, mu, S".into()]) > LIMIT);
}

#[test]
fn a_distribution_statement_drops_only_constants() {
    for (outcome, family, parameters) in [
        ("y", "multi_normal", "u, S"),
        ("y", "multi_student_t", "t, u, S"),
        ("p", "dirichlet", "exp(u)"),
        ("R", "lkj_corr", "t"),
        ("S", "inv_wishart", "3 + s, L * L'"),
    ] {
        let measured = |suffix| {
            let source = around(&format!("{family}_{suffix}({outcome} | {parameters})"))
                .replace("probe(point)", "0")
                .replace("probe(vector", "probe_lpdf(vector")
                .replace("probe(q)", "probe_lupdf(q |)");
            measure(&compile(&source).unwrap(), SimdLevel::detect())
        };
        let (whole, kernel) = (measured("lpdf"), measured("lupdf"));
        assert!(kernel.matches(kernel.value, whole.slope), "{family}: {kernel:?}, {whole:?}");
    }
}

#[test]
fn factors_restore_the_constants_that_stan_has() {
    let densities =
        cases(MATRICES).filter(|(case, ..)| case.contains("_lpdf(") || case.contains("_lpmf("));
    let mut with_dropped = 0;
    for (case, value, _) in densities {
        let source = PROGRAM
            .replace("digest(EXPRESSION)", &case.replacen("_lp", "_lup", 1))
            .replace("probe(point)", "0")
            .replace("probe(vector", "probe_lpdf(vector")
            .replace("probe(q)", "probe_lupdf(q |)");
        let model = compile(&source).unwrap();
        let mut factors = model.factors().unwrap();
        let whole = factors.log_density(Role::ALL).at(&point(11))[0];
        let restored = measure(&model, SimdLevel::detect()).value + factors.dropped();
        assert!(is_near(whole, value, 1e-10), "{case}: {whole}, not {value}");
        assert!(is_near(restored, value, 1e-10), "{case}: {restored}, not {value}");
        with_dropped += usize::from(factors.dropped() != 0.0);
    }
    assert!(with_dropped > 20, "{with_dropped}");
}
