//! Large data matrices and running sums, which are recorded in their own ways.

use mcmc_core::target::LaneTarget;
use mcmc_stan::factor::Role;

use crate::harness::{POINTS, compile, density, model_of_x};

#[track_caller]
fn assert_alike(text: &str, reference: &str) {
    let [found, expected] = [text, reference].map(|text| density(&compile(text), POINTS).unwrap());
    let numbers = |(values, slopes): (mcmc_core::lanes::Lanes, mcmc_core::lanes::Lanes)| {
        [values.0, slopes.0].concat()
    };
    for (a, b) in numbers(found).into_iter().zip(numbers(expected)) {
        assert!((a - b).abs() <= 1e-9 * (1.0 + b.abs()), "{text}\ngave {a}, not {b}");
    }
}

/// The coefficients are multiples of `x`, so `u * x` is the same predictor without a matrix.
fn regression(body: &str) -> String {
    format!(
        "transformed data {{
           int N = 4203; int K = 500; matrix[N, K] X; vector[K] w = linspaced_vector(K, -0.01, 0.02);
           for (k in 1:K) X[:, k] = linspaced_vector(N, k % 5 - 4, k % 3);
           vector[N] u = X * w; array[N] int y;
           for (n in 1:N) y[n] = n % 2;
         }}
         parameters {{ real x; }} model {{ vector[K] b = w * x; {body} }}"
    )
}

#[test]
fn a_large_matrix_gives_the_same_density_however_it_is_written() {
    let reference = regression("y ~ bernoulli_logit(0.5 + u * x);");
    for body in [
        "y ~ bernoulli_logit_glm(X, 0.5, b);",
        "y ~ bernoulli_logit(0.5 + (X * append_col(b, 2 * b))[:, 1]);",
        "for (n in 1:N) y[n] ~ bernoulli_logit(0.5 + X[n] * b);",
        "for (n in 1:N) y[n] ~ bernoulli_logit(0.5 + dot_product(b, 2 * X[n, :]) / 2);",
    ] {
        assert_alike(&regression(body), &reference);
    }
}

#[test]
fn the_rows_of_a_large_matrix_are_factors() {
    let [found, expected] = ["X * b", "u * x"].map(|eta| {
        let mut factors =
            compile(&regression(&format!("y ~ poisson_log({eta});"))).factors().unwrap();
        [
            factors.pointwise().unwrap().at(&[0.3]),
            factors.log_density(&[Role::Likelihood]).at(&[0.3]),
        ]
        .concat()
    });
    assert_eq!(found.len(), 4204);
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-10 * (1.0 + b.abs())));
}

#[test]
fn running_sums_agree_with_each_sum_taken_alone_also_at_extreme_values() {
    let model = |scale: f64, term: &str, change: &str| {
        let body = format!(
            "vector[90] eta = {scale} * x * sin(linspaced_vector(90, 1, 200));
             array[90] real list = to_array_1d(eta);
             for (n in 1:90) {{ {change} target += n * ({term}); }}"
        );
        model_of_x("", &body)
    };
    for (scale, term, change) in [
        (1.0, "log_sum_exp(<eta[n:90]>)", ""),
        (900.0, "log_sum_exp(<eta[n:]>)", ""),
        (900.0, "log_sum_exp(<list[:n]>)", ""),
        (
            1.0,
            "log_sum_exp(<eta[n:90]>)",
            "if (n == 1) eta[90] = negative_infinity(); if (n == 90) break;",
        ),
        (900.0, "fmin(eta[n], -500) != -500 ? log_sum_exp(<eta[n:90]>) : 0", ""),
        (1.0, "log(sum(<exp(tail(eta, n))>))", ""),
        (1.0, "square(sum(<head(eta, 91 - n)>))", "if (n % 9 == 0) eta[5] += x;"),
        (1.0, "sum(<segment(eta, 3, n - 1)>)", "if (n > 80) break;"),
        (1.0, "log_sum_exp(<eta[n:last]>)", "int last = n <= 45 ? 45 : 90;"),
    ] {
        let [running, alone] =
            ["(", "to_vector("].map(|open| term.replace('<', open).replace('>', ")"));
        assert_alike(&model(scale, &running, change), &model(scale, &alone, change));
    }
}

#[test]
fn a_cox_likelihood_takes_linear_work() {
    let cost = |rows: usize| {
        let body = format!(
            "vector[{rows}] eta = x * linspaced_vector({rows}, -1, 1);
             for (n in 1:{rows}) target += eta[n] - log_sum_exp(eta[n:{rows}]);"
        );
        compile(&model_of_x("", &body)).gradient_cost().unwrap()
    };
    assert!(cost(10_000) < 11 * cost(1_000));
}
