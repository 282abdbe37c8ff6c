use libm::{exp, log};
use mcmc_stan::factor::{Factor, Form, NotPointwise, Role};
use mcmc_stan::gibbs::Method;
use mcmc_stan::{Data, GibbsModel, Model, Program};

use super::{COUNTS, X, Y, above, assert_all_close, model, normal, poisson, sampled, total};

const PARAMETERS: &str = "parameters { real a; real b; real<lower=0> s; }";
const PRIORS: &str = "a ~ normal(0, 5); b ~ normal(1, 2); s ~ exponential(3);";
const A: f64 = 0.4;
const B: f64 = 0.7;
const S: f64 = 1.3;

fn point() -> [f64; 3] {
    [A, B, log(S)]
}

fn prior() -> f64 {
    normal(A, 0.0, 5.0) + normal(B, 1.0, 2.0) + log(3.0) - 3.0 * S
}

fn mean(n: usize) -> f64 {
    A + B * X[n]
}

fn with_priors(functions: &str, likelihood: &str) -> Model {
    let body = format!("vector[N] mu = a + b * x; {PRIORS} {likelihood}");
    model(functions, &format!("{PARAMETERS} model {{ {body} }}"))
}

/// Checks each role's total, each observation, and that the dropped constant makes up the rest.
#[track_caller]
fn assert_split(model: &Model, prior: f64, rows: &[f64], what: &str) {
    let (mut factors, point) = (model.factors().unwrap(), point());
    assert_all_close(&factors.pointwise().expect(what).at(&point), rows, what);
    let exact = [prior, rows.iter().sum(), log(S)];
    let found: Vec<f64> = Role::ALL.iter().map(|&role| total(&mut factors, role, &point)).collect();
    assert_all_close(&found, &exact, what);
    let whole = factors.log_density(Role::ALL).at(&point)[0];
    let restored = sampled(model, &point) + factors.dropped();
    assert_all_close(&[whole, restored], &[exact.iter().sum(); 2], what);
}

#[track_caller]
fn assert_rows(functions: &str, likelihoods: &[&str], row: impl Fn(usize) -> f64) {
    for likelihood in likelihoods {
        assert_split(
            &with_priors(functions, likelihood),
            prior(),
            &[0, 1, 2, 3].map(&row),
            likelihood,
        );
    }
}

#[test]
fn a_regression_has_the_same_factors_however_it_is_written() {
    let functions = "
        real part_lpdf(array[] real y, int i, int j, vector mu, real s) {
            return normal_lupdf(y | mu[i:j], s);
        }
        real own_lpdf(real y, real mu, real s) { return std_normal_lupdf((y - mu) / s |) - log(s); }
        void add_lp(vector y, vector mu, real s) { y ~ normal(mu, s); }";
    let ways = [
        "y ~ normal(mu, s);",
        "for (n in 1:N) y[n] ~ normal(mu[n], s);",
        "target += normal_lpdf(y | mu, s);",
        "y ~ normal_id_glm(to_matrix(x), a, [b]', s);",
        "vector[N] each; for (n in 1:N) each[n] = normal_lpdf(y[n] | mu[n], s); target += sum(each);",
        "target += reduce_sum(part_lupdf, to_array_1d(y), 1, mu, s);",
        "for (n in 1:N) y[n] ~ own(mu[n], s);",
        "add_lp(y, mu, s);",
        "y - mu ~ normal(0, s);",
        "for (n in 1:N) target += std_normal_lpdf((y[n] - mu[n]) / s |) - log(s);",
        "array[N] vector[1] ys; array[N] vector[1] mus;
         for (n in 1:N) { ys[n, 1] = y[n]; mus[n, 1] = mu[n]; } ys ~ multi_normal(mus, [[s * s]]);",
    ];
    assert_rows(functions, &ways, |n| normal(Y[n], mean(n), S));
    assert_rows("", &["y ~ normal(a, s);"], |n| normal(Y[n], A, S));
    assert_rows("", &["y ~ normal(1, 2);"], |n| normal(Y[n], 1.0, 2.0));
}

#[test]
fn priors_may_be_gathered_in_a_variable_with_their_constants() {
    let rest = format!(
        "{PARAMETERS} transformed parameters {{
            real lprior = 0;
            lprior += normal_lpdf(a | 0, 5);
            lprior += normal_lpdf(s | 1, 2) - 1 * normal_lccdf(0 | 1, 2);
            lprior += normal_lpdf(b | a, s) - 1 * normal_lccdf(-3 | a, s);
        }} model {{
            if (N > 0) target += normal_id_glm_lpdf(y | to_matrix(x), a, [b]', s);
            target += lprior;
        }}"
    );
    let prior = normal(A, 0.0, 5.0) + normal(S, 1.0, 2.0) + normal(B, A, S)
        - log(above(0.0, 1.0, 2.0) * above(-3.0, A, S));
    let model = model("", &rest);
    assert_split(&model, prior, &[0, 1, 2, 3].map(|n| normal(Y[n], mean(n), S)), &rest);
    assert!(model.factors().unwrap().list().iter().all(|factor| !factor.role_is_guessed));
}

#[test]
fn a_truncation_goes_with_the_observation_that_it_truncates() {
    let below = [
        "y ~ normal(mu, s) T[0, ];",
        "for (n in 1:N) y[n] ~ normal(mu[n], s) T[0, ];",
        "y ~ normal(mu, s); target += -normal_lccdf(0 | mu, s);",
    ];
    assert_rows("", &below, |n| normal(Y[n], mean(n), S) - log(above(0.0, mean(n), S)));
    let alike = ["y ~ normal(a, s) T[0, 4];", "for (n in 1:N) y[n] ~ normal(a, s) T[0, 4];"];
    assert_rows("", &alike, |n| normal(Y[n], A, S) - log(above(0.0, A, S) - above(4.0, A, S)));
    let own_bounds = [
        "real all = 0; for (n in 1:N) all += normal_lpdf(y[n] | a, s) - normal_lccdf(x[n] | a, s);
         target += all;",
        "for (n in 1:N) { y[n] ~ normal(a, s); target += -normal_lccdf(x[n] | a, s); }",
    ];
    assert_rows("", &own_bounds, |n| normal(Y[n], A, S) - log(above(X[n], A, S)));
    assert_rows("", &["y ~ normal(a, s) T[b - 1, ];"], |n| {
        normal(Y[n], A, S) - log(above(B - 1.0, A, S))
    });
}

#[test]
fn a_case_without_weight_is_no_observation() {
    let text = "for (n in 1:N) target += (k[n] > 0) * normal_lccdf(y[n] | mu[n], s)
        + (k[n] == 0) * normal_lpdf(y[n] | mu[n], s);";
    assert_rows("", &[text], |n| {
        if COUNTS[n] > 0.0 { log(above(Y[n], mean(n), S)) } else { normal(Y[n], mean(n), S) }
    });
}

#[test]
fn censored_and_weighted_observations_keep_their_rows() {
    let text = "for (n in 1:N) {
        if (k[n] == 0) target += n * normal_lpdf(y[n] | mu[n], s);
        else target += n * normal_lccdf(y[n] | mu[n], s);
    }";
    assert_rows("", &[text], |n| {
        let (seen, censored) = (normal(Y[n], mean(n), S), log(above(Y[n], mean(n), S)));
        (n + 1) as f64 * if COUNTS[n] == 0.0 { seen } else { censored }
    });
}

#[test]
fn a_mixture_is_one_observation() {
    let three = "for (n in 1:N) target += log_sum_exp({log(0.2) + normal_lpdf(y[n] | a, s),
        log(0.3) + normal_lpdf(y[n] | b, s), log(0.5) + normal_lpdf(y[n] | 0, s)});";
    assert_rows("", &[three], |n| {
        let parts = [(0.2, A), (0.3, B), (0.5, 0.0)];
        log(parts.iter().map(|&(share, mean)| share * exp(normal(Y[n], mean, S))).sum())
    });
    let term = |count: &str| {
        format!(
            "{count} == 0 ? log_sum_exp(bernoulli_lpmf(1 | b), bernoulli_lpmf(0 | b) + poisson_lpmf(0 | s))
             : bernoulli_lpmf(0 | b) + poisson_lpmf({count} | s)"
        )
    };
    let function = format!("real inflated_lpmf(int k, real b, real s) {{ return {}; }}", term("k"));
    let inline = format!("for (n in 1:N) target += {};", term("k[n]"));
    assert_rows(
        &function,
        &["for (n in 1:N) target += inflated_lpmf(k[n] | b, s);", &inline],
        |n| log(B * f64::from(COUNTS[n] == 0.0) + (1.0 - B) * exp(poisson(COUNTS[n], S))),
    );
}

#[test]
fn a_missing_outcome_is_prior_and_so_is_a_pinned_parameter() {
    let missing = "vector[N] filled = y; filled[2] = b; filled ~ normal(a, s);";
    let rows = [0, 2, 3].map(|n| normal(Y[n], A, S));
    assert_split(&with_priors("", missing), prior() + normal(B, A, S), &rows, missing);
    let pinned = "[0, b] ~ normal(a, s); y[1] ~ normal(a, s);";
    let more = normal(0.0, A, S) + normal(B, A, S);
    assert_split(&with_priors("", pinned), prior() + more, &rows[..1], pinned);
}

#[test]
fn a_bare_term_is_likelihood_if_it_reads_data() {
    let squares: f64 = (0..4).map(|n| (Y[n] - mean(n)) * (Y[n] - mean(n))).sum();
    for (term, more_prior, likelihood) in [
        ("target += -0.5 * dot_self(y - mu) - N * log(s);", 0.0, -0.5 * squares - 4.0 * log(S)),
        ("for (n in 1:N) if (k[n] == 0) target += log(b);", 0.0, 2.0 * log(B)),
        ("target += -N * log(s) - square([a, b][k[4] + 1]);", -4.0 * log(S) - B * B, 0.0),
    ] {
        let model = with_priors("", term);
        let mut factors = model.factors().unwrap();
        let found = [Role::Prior, Role::Likelihood].map(|role| total(&mut factors, role, &point()));
        assert_all_close(&found, &[prior() + more_prior, likelihood], term);
        assert!(factors.list().last().unwrap().role_is_guessed);
        match factors.pointwise().err().unwrap() {
            NotPointwise::NoObservations => assert_eq!(likelihood, 0.0),
            NotPointwise::Unassigned(span) => assert!(likelihood != 0.0 && span.end > span.start),
        }
    }
}

#[test]
fn the_cases_of_a_branch_on_a_parameter_are_not_separate_observations() {
    let text = "for (n in 1:N) if (x[n] < b) y[n] ~ normal(a, s); else y[n] ~ normal(0, s);";
    let mut factors = with_priors("", text).factors().unwrap();
    let exact = (0..4).map(|n| normal(Y[n], if X[n] < B { A } else { 0.0 }, S)).sum();
    assert_all_close(&[total(&mut factors, Role::Likelihood, &point())], &[exact], text);
    assert!(matches!(factors.pointwise(), Err(NotPointwise::Unassigned(_))));
}

#[test]
fn jacobians_come_from_declarations_statements_and_functions() {
    let rest = "parameters { real<lower=0, upper=2> a; real b; real c; } transformed parameters {
        real s = exp(b); jacobian += b; real t = upper_bound_jacobian(c, 1); }";
    let mut factors = model("", rest).factors().unwrap();
    assert!(factors.list().iter().all(|factor| factor.role == Role::Jacobian));
    assert_all_close(
        &[total(&mut factors, Role::Jacobian, &[0.0, 0.3, 0.5])],
        &[log(0.5) + 0.8],
        rest,
    );
}

#[test]
fn the_prior_alone_is_free_of_what_only_the_data_rule_out() {
    let text = "y ~ pareto_type_2(b, s, 2); if (a > 9) reject(\"no\");";
    let mut factors = with_priors("", text).factors().unwrap();
    assert_all_close(&[total(&mut factors, Role::Prior, &point())], &[prior()], text);
    assert!(!total(&mut factors, Role::Likelihood, &point()).is_finite());
    assert!(factors.pointwise().unwrap().at(&point()).iter().all(|x| x.is_nan()));
    assert!(!total(&mut factors, Role::Prior, &[10.0, B, 0.0]).is_finite());
    for text in ["y ~ normal(0, a - 1) T[0, ];", "target += normal_lccdf(y | 0, a - 1);"] {
        let mut factors = with_priors("", text).factors().unwrap();
        assert_all_close(&[total(&mut factors, Role::Prior, &point())], &[prior()], text);
        assert!(!total(&mut factors, Role::Likelihood, &point()).is_finite(), "{text}");
    }
}

#[test]
fn a_factor_has_its_distribution_its_place_and_its_constant() {
    let model = with_priors("", "\nk ~ poisson_log_glm(to_matrix(x), a, [b]');");
    let mut factors = model.factors().unwrap();
    let is_second = |factor: &&Factor| factor.observation == Some(1);
    let factor = factors.list().iter().find(is_second).unwrap().clone();
    let distribution = factor.distribution.unwrap();
    assert_eq!((&*distribution.family, distribution.form), ("poisson_log", Form::Density));
    assert!(distribution.outcome.scalar().is(3.0));
    let predictor = factors.compile(|_| distribution.arguments[0].scalars()).at(&point());
    assert_all_close(&[predictor[0], factor.dropped], &[mean(1), -log(6.0)], "the second row");
    assert!(model.locate(factor.span, "here").to_string().contains("m.stan:2:1"));
}

#[test]
fn a_model_with_integers_has_factors_of_its_state() {
    let text = "parameters { int<lower=0, upper=9> n; real<lower=0> rate; }
                model { rate ~ gamma(3, 2); n ~ poisson(rate); 2 ~ binomial(n, 0.25); }";
    let program = Program::parse(text, "m.stan").unwrap();
    let model = GibbsModel::compile(&program, &Data::new(), 1, Method::Gibbs).unwrap();
    let mut factors = model.factors().unwrap();
    let found = [Role::Prior, Role::Likelihood].map(|role| total(&mut factors, role, &[3.0, S]));
    let exact = [log(4.0 * S * S) - 2.0 * S + poisson(3.0, S), log(9.0 / 64.0)];
    assert_all_close(&found, &exact, text);
}

#[test]
fn the_slow_path_is_refused_with_its_cause() {
    let error = with_priors("", "real t = s; while (t > 1) t /= 2;").factors().err().unwrap();
    assert!(error.to_string().contains("no fixed list of factors"), "{error}");
}
