//! Each conjugate pair against its closed form.

use super::{
    Method, Moments, Update, beta, check, check_method, check_moments, compile, gamma, integrated,
    sample,
};

/// The observations have a sum of 6 and a sum of squares of 14.
fn with_observations(rest: &str) -> String {
    format!(
        "transformed data {{ vector[4] y = [1, 2, 0, 3]'; array[4] int n = {{1, 2, 0, 3}}; }} {rest}"
    )
}

#[test]
fn a_normal_mean() {
    let text = "parameters { real mu; } model { mu ~ normal(3, 1); y ~ normal(mu, 2); }";
    check(&with_observations(text), &[("mu", Update::Normal(1))], &[("mu", 2.25, 0.5)]);
}

#[test]
fn a_precision_a_variance_and_a_standard_deviation() {
    let text = "parameters { real<lower=0> tau; real<lower=0> v; real<lower=0> sigma; }
        transformed parameters { real<lower=0> scale = inv_sqrt(tau); }
        model {
          tau ~ gamma(2, 1);   y ~ normal(0, scale);
          v ~ inv_gamma(9, 3); y ~ normal(0, sqrt(v));
          for (i in 1:3) y ~ normal(0, sigma);
        }";
    let updates =
        [("tau", Update::Gamma), ("v", Update::InverseGamma), ("sigma", Update::GammaPower)];
    let sigma = integrated("sigma", 0.0, 60.0, |s| -12.0 * libm::log(s) - 21.0 / (s * s));
    check(
        &with_observations(text),
        &updates,
        &[gamma("tau", 4.0, 8.0), ("v", 1.0, 1.0 / 9.0), sigma],
    );
}

#[test]
fn poisson_and_exponential_rates() {
    let text = "parameters { real<lower=0> a; real<lower=0> b; real<lower=0> c; }
        model {
          a ~ gamma(2, 1);     n ~ poisson(a * (y + 1));
          b ~ exponential(2);  y ~ exponential(b);
          c ~ gamma(0.5, 1);   y + 1 ~ gamma(3, c);
        }";
    let exact = [gamma("a", 8.0, 11.0), gamma("b", 5.0, 8.0), gamma("c", 12.5, 11.0)];
    check(&with_observations(text), &["a", "b", "c"].map(|name| (name, Update::Gamma)), &exact);
}

#[test]
fn binomial_and_bernoulli_chances() {
    let text = "parameters { real<lower=0, upper=1> p; array[2] real<lower=0, upper=1> q; }
        model { p ~ beta(2, 3); n ~ binomial(5, p); target += bernoulli_lpmf({1, 1, 0} | q[1]);
                q[2] ~ beta(0.3, 0.6); }";
    let exact = [beta("p", 8.0, 17.0), beta("q[1]", 3.0, 2.0), beta("q[2]", 0.3, 0.6)];
    check(&with_observations(text), &[("p", Update::Beta), ("q", Update::Beta)], &exact);
}

#[test]
fn categorical_and_multinomial_shares() {
    let text = "parameters { simplex[3] p; row_stochastic_matrix[2, 4] q; simplex[1] one; }
        model { p ~ dirichlet([0.5, 2, 1]'); for (k in {1, 3, 3}) k ~ categorical(p);
                n ~ multinomial(q[2]'); }";
    let exact = [
        beta("p[1]", 1.5, 5.0),
        beta("p[3]", 3.0, 3.5),
        beta("q[1,4]", 1.0, 3.0),
        beta("q[2,4]", 4.0, 6.0),
    ];
    check(&with_observations(text), &[("p", Update::Dirichlet), ("q", Update::Dirichlet)], &exact);
}

#[test]
fn a_regression_is_one_block_whatever_the_values_and_order_of_its_rows() {
    // The precision is [[4, 7], [7, 22]] and the linear term (9, 25).
    let exact = [("a", 23.0 / 39.0, 22.0 / 39.0), ("b", 37.0 / 39.0, 4.0 / 39.0)];
    for (x, y) in [("1, 2, 4", "2, 2.5, 4.5"), ("4, 1, 2", "4.5, 2, 2.5")] {
        let text = format!(
            "parameters {{ real a; real b; }}
             model {{ a ~ std_normal(); b ~ std_normal(); [{y}]' ~ normal(a + b * [{x}]', 1); }}"
        );
        check(&text, &[("a", Update::Normal(2)), ("b", Update::Normal(2))], &exact);
    }
}

#[test]
fn data_far_from_zero_lose_no_digits() {
    let text = "parameters { real mu; real<lower=0> tau; }
        model { tau ~ gamma(6, 2); y + 1e9 ~ normal(mu, 1 / sqrt(tau)); }";
    let exact = [("mu", 1e9 + 1.5, 4.5 / (4.0 * 6.5)), gamma("tau", 7.5, 4.5)];
    check_method(&with_observations(text), Method::Gibbs, &exact);
}

#[test]
fn a_hierarchy_and_a_chain_are_each_one_sparse_block() {
    let text = "parameters { real mu; vector[300] theta; }
        model { theta ~ normal(mu, 0.1); rep_vector(2, 300) ~ normal(theta, 1); }";
    assert_eq!(compile(text, Method::Gibbs).updates("mu"), [Update::Normal(301)]);
    let text =
        "parameters { vector[20] x; } model { x[1] ~ normal(1, 1); x[2:20] ~ normal(x[1:19], 1); }";
    check_method(
        text,
        Method::Gibbs,
        &[("x[1]", 1.0, 1.0), ("x[7]", 1.0, 7.0), ("x[20]", 1.0, 20.0)],
    );
}

#[test]
fn factors_of_a_product_are_normal_apart_but_not_together() {
    let text = "parameters { real a; real b; } model { a ~ normal(1, 1); b ~ std_normal(); 1 ~ normal(a * b, 1); }";
    let marginal =
        |a: f64| -0.5 * ((a - 1.0) * (a - 1.0) + libm::log(1.0 + a * a) + 1.0 / (1.0 + a * a));
    check(
        text,
        &[("a", Update::Normal(1)), ("b", Update::Normal(1))],
        &[integrated("a", -9.0, 9.0, marginal)],
    );
}

/// The moments of the elements of a Wishart matrix with this scale.
fn wishart(freedom: f64, [a, b, c]: [f64; 3]) -> [Moments<'static>; 3] {
    let variance = |x: f64| 2.0 * freedom * x * x;
    let cross = ("w[2,1]", freedom * b, freedom * (b * b + a * c));
    [("w[1,1]", freedom * a, variance(a)), cross, ("w[2,2]", freedom * c, variance(c))]
}

#[test]
fn a_wishart_precision() {
    // The inverse scale is [[2, 1], [1, 1]], and the scatter [[5, -1], [-1, 2]].
    let text = "parameters { cov_matrix[2] w; }
        model { w ~ wishart(3, [[1, -1], [-1, 2]]); {[1, 1]', [2, -1]'} ~ multi_normal_prec([0, 0]', w); }";
    let exact = wishart(5.0, [1.0 / 7.0, 0.0, 1.0 / 3.0]);
    check(text, &[("w", Update::Wishart)], &exact);
    let text = "parameters { cov_matrix[3] w; }
        model { w ~ wishart(4.5, [[2, -1, 0.5], [-1, 3, 1], [0.5, 1, 1]]); }";
    let mut exact = wishart(4.5, [2.0, -1.0, 3.0]).to_vec();
    exact.extend([("w[3,1]", 2.25, 4.5 * 2.25), ("w[2,3]", 4.5, 18.0), ("w[3,3]", 4.5, 9.0)]);
    check_method(text, Method::Gibbs, &exact);
}

#[test]
fn a_wishart_matrix_and_its_normal_vectors_keep_their_joint_prior() {
    // Nothing is observed, so each step must leave the prior as it is. The vectors are Student's t.
    let text = "parameters { cov_matrix[2] w; array[2] vector[2] x; int<lower=1, upper=2> z; }
        model { w ~ wishart(12, [[2, 1], [1, 1]]); x[1] ~ multi_normal_prec([z, 0]', w);
                x[2] ~ multi_normal_prec(x[1], w); }";
    let mut exact = wishart(12.0, [2.0, 1.0, 1.0]).to_vec();
    exact.extend([("x[1,2]", 0.0, 2.0 / 9.0), ("x[2,2]", 0.0, 4.0 / 9.0)]);
    let model = compile(text, Method::Gibbs);
    assert_eq!(model.updates("w"), [Update::Wishart]);
    assert_eq!(model.updates("x"), [Update::Normal(4)]);
    check_moments(&sample(&model, 200, 4000), Method::Gibbs, &exact);
}

#[test]
fn a_covariance_that_is_not_conjugate_gets_other_steps() {
    let text = "parameters { cov_matrix[2] w; } model { w ~ inv_wishart(14, [[11, 0], [0, 22]]); }";
    for (method, update) in [(Method::Gibbs, Update::Slice), (Method::GibbsAndNuts, Update::Nuts)] {
        assert_eq!(compile(text, method).updates("w"), [update]);
        check_method(text, method, &[("w[1,1]", 1.0, 2.0 / 9.0), ("w[1,2]", 0.0, 22.0 / 108.0)]);
    }
    let text = r#"parameters { cov_matrix[2] w; }
        model { w ~ wishart(4, identity_matrix(2)); if (w[1, 2] < 0) reject("negative"); }"#;
    assert_eq!(compile(text, Method::Gibbs).updates("w"), [Update::Slice]);
}
