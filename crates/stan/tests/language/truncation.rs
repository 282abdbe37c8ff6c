//! `T[lower, upper]`, against closed forms. The densities are the user's, so no constant is dropped.

use libm::{exp, log};

use crate::harness::{POINTS, assert_refused, compile, density, is_close, model_of_x};

/// An exponential with rate `exp(a)`, and a geometric on 0, 1, 2, ... with ratio `inv_logit(a)`.
const FAMILIES: &str = "
    real wait_lpdf(real y, real a) { return a - exp(a) * y; }
    real wait_lcdf(real y, real a) { return log1m_exp(-exp(a) * y); }
    real wait_lccdf(real y, real a) { return -exp(a) * y; }
    real tries_lpmf(int y, real a) { return y * log_inv_logit(a) + log1m_inv_logit(a); }
    real tries_lccdf(int y, real a) { return (y + 1) * log_inv_logit(a); }
    real tries_lcdf(int y, real a) { return log1m_exp(tries_lccdf(y | a)); }";

#[track_caller]
fn assert_values(body: &str, expected: impl Fn(f64) -> f64) {
    let (values, _) = density(&compile(&model_of_x(FAMILIES, body)), POINTS).unwrap();
    for (found, x) in values.0.into_iter().zip(POINTS) {
        assert!(is_close(found, expected(x)), "{body} at {x}: {found}, not {}", expected(x));
    }
}

/// The log density of `y` under an exponential with this rate, truncated to `lower..upper`.
fn exponential(y: f64, rate: f64, lower: f64, upper: f64) -> f64 {
    log(rate) - rate * y - log(exp(-rate * lower) - exp(-rate * upper))
}

#[test]
fn a_continuous_density_is_divided_by_the_mass_inside() {
    assert_values("0.5 ~ wait(x) T[0.25, ];", |x| exponential(0.5, exp(x), 0.25, f64::INFINITY));
    assert_values("0.5 ~ wait(x) T[, 2];", |x| exponential(0.5, exp(x), 0.0, 2.0));
    assert_values("0.5 ~ wait(x) T[0.25, 2];", |x| exponential(0.5, exp(x), 0.25, 2.0));
    assert_values("0.5 ~ wait(x) T[, ];", |x| x - 0.5 * exp(x));
}

#[test]
fn a_discrete_lower_bound_keeps_its_own_mass() {
    let ratio = |x: f64| 1.0 / (1.0 + exp(-x));
    assert_values("2 ~ tries(x) T[2, ];", |x| log(1.0 - ratio(x)));
    assert_values("2 ~ tries(x) T[2, 3];", |x| -log(1.0 + ratio(x)));
    assert_values("0 ~ tries(x) T[, 1];", |x| -log(1.0 + ratio(x)));
    assert_refused(&model_of_x(FAMILIES, "2 ~ tries(x) T[1.5, ];"), "must be `int`, not `real`");
}

#[test]
fn an_outcome_outside_the_bounds_is_impossible() {
    let inside =
        |x| if (0.5..2.0).contains(&x) { exponential(x, 1.0, 0.5, 2.0) } else { f64::NEG_INFINITY };
    assert_values("x ~ wait(0) T[0.5, 2];", inside);
    assert_values("1 ~ wait(0) T[x, ];", |x| if x <= 1.0 { x - 1.0 } else { f64::NEG_INFINITY });
}

#[test]
fn vectorised_statements_are_truncated_term_by_term() {
    let both = |rates: [f64; 2], upper| {
        exponential(0.5, rates[0], 0.25, upper) + exponential(1.0, rates[1], 0.25, upper)
    };
    let far = f64::INFINITY;
    assert_values("{0.5, 1} ~ exponential(exp(x)) T[0.25, 2];", |x| both([exp(x); 2], 2.0));
    assert_values("{0.25, 1} .^ 0.5 ~ exponential(exp(x)) T[0.25, 2];", |x| both([exp(x); 2], 2.0));
    assert_values("[0.5, 1] ~ exponential(exp([x, -x])) T[0.25, 2];", |x| {
        both([exp(x), exp(-x)], 2.0)
    });
    assert_values("[0.5, 1] ~ exponential(exp([x, -x])) T[0.25, ];", |x| {
        both([exp(x), exp(-x)], far)
    });
    assert_values("[0.5, 3] ~ exponential(exp(x)) T[0.25, 2];", |_| f64::NEG_INFINITY);
    assert_values("{1}[2:1] ~ poisson(exp(x)) T[1, 5];", |_| 0.0);
}

#[test]
fn a_truncation_names_the_function_that_it_lacks() {
    let text = model_of_x("real own_lpdf(real y) { return y; }", "x ~ own() T[0, ];");
    assert_refused(&text, "this truncation needs `own_lccdf`");
}

#[test]
fn both_bounds_may_lie_far_out_in_the_upper_tail() {
    let text = model_of_x("", "1000.5 ~ exponential(exp(x)) T[1000, 1002];");
    let (values, _) = density(&compile(&text), POINTS).unwrap();
    for (lane, x) in POINTS.into_iter().enumerate() {
        let rate = libm::exp(x);
        let exact = x - 0.5 * rate - libm::log(-libm::expm1(-2.0 * rate));
        assert!((values[lane] - exact).abs() < 1e-9, "at {x}: {}", values[lane]);
    }
}
