//! Real parameters with no exact draw.

use libm::{exp, log};

use super::{EVERY_METHOD, Method, Update, beta, check, check_method, compile, integrated};

#[test]
fn a_bound_or_a_rejection_breaks_conjugacy() {
    let text =
        "parameters { real<lower=1> a; real b; real<lower=0, upper=2> c; real<upper=0> d; real e; }
        transformed parameters { real<upper=1> checked = e; }
        model {
          [a, b, d, e] ~ std_normal();
          if (b < 1) reject(\"too low\");
          c ~ gamma(3, 1);
        }";
    let normal = |name, low, high| integrated(name, low, high, |x| -0.5 * x * x);
    let c = integrated("c", 0.0, 2.0, |c| 2.0 * log(c) - c);
    let exact = [
        normal("a", 1.0, 9.0),
        normal("b", 1.0, 9.0),
        c,
        normal("d", -9.0, 0.0),
        normal("e", -9.0, 1.0),
    ];
    check(text, &["a", "b", "c", "d", "e"].map(|name| (name, Update::Slice)), &exact);
}

#[test]
fn a_bound_that_moves_limits_both_parameters() {
    // The pair is uniform on a triangle, and the ordered pair is two sorted normals.
    let text =
        "parameters { real<lower=0, upper=1> a; real<lower=0, upper=1 - a> b; ordered[2] x; }
        model { x ~ std_normal(); }";
    assert_eq!(compile(text, Method::Gibbs).updates("a"), [Update::Slice]);
    assert_eq!(compile(text, Method::GibbsAndNuts).updates("x"), [Update::Nuts]);
    let square = std::f64::consts::FRAC_1_PI;
    let exact = [beta("a", 1.0, 2.0), beta("b", 1.0, 2.0), ("x[1]", -square.sqrt(), 1.0 - square)];
    EVERY_METHOD.into_iter().for_each(|method| check_method(text, method, &exact));
}

#[test]
fn a_simplex_and_a_correlation_matrix_keep_their_jacobians() {
    let text = "parameters { simplex[3] p; corr_matrix[2] r; } model { target += 3 * p[2]; r ~ lkj_corr(2); }";
    assert_eq!(compile(text, Method::Gibbs).updates("p"), [Update::Slice]);
    let exact = [integrated("p[2]", 0.0, 1.0, |p| log(1.0 - p) + 3.0 * p), ("r[1,2]", 0.0, 0.2)];
    EVERY_METHOD.into_iter().for_each(|method| check_method(text, method, &exact));
}

#[test]
fn nuts_sees_what_the_exact_draws_did() {
    let text = "parameters { real mu; real<lower=0> sigma; }
        model { sigma ~ lognormal(0, 0.5); mu ~ normal(0, sigma); [1, 2, 3] ~ normal(mu, sigma); }";
    let model = compile(text, Method::GibbsAndNuts);
    assert_eq!(
        [model.updates("mu"), model.updates("sigma")],
        [[Update::Normal(1)], [Update::Nuts]]
    );
    let sigma =
        integrated("sigma", 0.0, 30.0, |s| -4.0 * log(s) - 2.0 * log(s) * log(s) - 2.5 / (s * s));
    let exact = [sigma, ("mu", 1.5, (sigma.2 + sigma.1 * sigma.1) / 4.0)];
    EVERY_METHOD.into_iter().for_each(|method| check_method(text, method, &exact));
}

#[test]
fn a_branch_that_is_not_taken_may_be_undefined() {
    let text =
        "parameters { real x; } model { x ~ std_normal(); target += x > 0 ? log1p(sqrt(x)) : 0; }";
    let exact = integrated("x", -9.0, 9.0, |x| -0.5 * x * x + libm::log1p(x.max(0.0).sqrt()));
    check(text, &[("x", Update::Slice)], &[exact]);
}

#[test]
fn a_logistic_slope_is_not_taken_for_normal() {
    let text = "parameters { real b; } model { b ~ std_normal(); 1 ~ bernoulli_logit(b); 0 ~ bernoulli_logit(-3 * b); }";
    let exact =
        integrated("b", -9.0, 9.0, |b| -0.5 * b * b - log((1.0 + exp(-b)) * (1.0 + exp(-3.0 * b))));
    check(text, &[("b", Update::Slice)], &[exact]);
}

#[test]
fn an_offset_and_a_multiplier_undo_a_funnel() {
    let text = "parameters { real m; real v; vector<offset=m, multiplier=exp(v / 2)>[9] x; }
        model { m ~ normal(1, 1); v ~ normal(0, 3); x ~ normal(m, exp(v / 2)); }";
    assert!(matches!(compile(text, Method::Gibbs).updates("x"), [Update::Normal(_)]));
    for method in [Method::Gibbs, Method::GibbsAndNuts] {
        check_method(text, method, &[("m", 1.0, 1.0), ("v", 0.0, 9.0)]);
    }
}
