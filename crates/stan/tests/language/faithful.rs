//! The density is the one that was written, whatever the compiler drops or skips to save time.

use mcmc_core::lanes::LANES;

use crate::harness::{
    POINTS, assert_density, assert_refused, compile, density, is_close, model_of_x, outputs, run,
};

fn log_densities(text: &str) -> [f64; LANES] {
    density(&compile(text), POINTS).unwrap().0.0
}

#[test]
fn constants_are_dropped_only_on_the_way_into_the_target() {
    let functions = "real own_lpdf(real y, real m) { return normal_lupdf(y | m, 1); }
        real mixed_lpdf(real y, real m) { return log_mix(0.3, own_lupdf(y | 0), own_lupdf(y | m)); }";
    for body in [
        "target += log_mix(0.3, normal_lupdf(3 | 0, 1), normal_lupdf(3 | x, 1));",
        "target += log_sum_exp(poisson_lupmf(3 | exp(x)), normal_lupdf(3 | x, 2));",
        "vector[2] m = [0, x]'; target += log_mix(0.3, own_lupdf(3 | m[1]), own_lupdf(3 | m[2]));",
        "target += mixed_lupdf(3 | x);",
        "target += inv_logit(x) * normal_lupdf(3 | x, 2);",
        "real a = normal_lupdf(3 | 0, 1); target += x > 0 ? a : 0;",
        "target += exp(dirichlet_lupdf([0.2, 0.8]' | [2, 3]')) * x;",
    ] {
        let text = model_of_x(functions, body);
        let normalised = text.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf");
        let pairs = log_densities(&text).into_iter().zip(log_densities(&normalised));
        assert!(pairs.into_iter().all(|(found, exact)| is_close(found, exact)), "{body}");
    }
    let sum = "target += own_lupdf(x | 0) - (-normal_lupdf(x | 0, 1));";
    assert_density(&model_of_x(functions, sum), |x| (-x * x, -2.0 * x));
}

#[test]
fn an_invalid_value_rejects_although_nothing_uses_it() {
    let half_normal = |x: f64| (if x > 0.0 { -0.5 * x * x } else { f64::NEG_INFINITY }, -x);
    for declaration in [
        "real<lower=0> s = sqrt(x);",
        "real<lower=0> s = exp(log(x) / 3);",
        "real<lower=0> s = square(log(x));",
        "vector<lower=0>[2] s = abs(sqrt([1, x]'));",
        "positive_ordered[1] s = [sqrt(x)]';",
        "cholesky_factor_cov[1] s = [[exp(sqrt(x))]];",
    ] {
        let blocks =
            format!("transformed parameters {{ {declaration} }} model {{ x ~ std_normal(); }}");
        assert_density(&format!("parameters {{ real x; }} {blocks}"), half_normal);
    }
    for statement in [
        "real u = normal_lpdf(0 | 0, x);",
        "real u = normal_lpdf(0 | log(x), 1);",
        "real u = poisson_lpmf(0 | exp(sqrt(x)));",
        "real u = normal_lcdf(sqrt(x) | 0, 1);",
        "real u = multi_normal_lpdf([0]' | [log(x)]', [[1]]);",
        "real u = log1p(x - 1);",
        "real u = lbeta(x, 2);",
        "real u = log_mix(1 - exp(-x), 0, 0);",
        "if (x < 9) { real u = exponential_lpdf(1 | x); }",
        "target += fmax(0, normal_lpdf(9 | log(x), 1));",
        "target += normal_lpdf(9 | sqrt(x), 1) > 0;",
        "target += 0 * sqrt(x);",
        "target += dot_product([0, 0], [1, sqrt(x)]);",
        "target += [[0, 0], [0, 0]] * [1, log(x)]';",
    ] {
        assert_density(&model_of_x("", &format!("{statement} x ~ std_normal();")), half_normal);
    }
    assert_refused("transformed data { real u = log1m(2); }", "outside its domain");
}

#[test]
fn a_nan_that_no_function_checks_is_harmless() {
    for statement in [
        "real u = sqrt(x);",
        "real u = log1p(sqrt(x));",
        "if (x > 0) { real u = normal_lpdf(0 | log(x), x); }",
    ] {
        let text = model_of_x("", &format!("{statement} x ~ std_normal();"));
        assert_density(&text, |x| (-0.5 * x * x, -x));
    }
}

#[test]
fn a_loop_reads_its_bound_at_each_turn() {
    for (statements, turns) in [
        ("int n = 3; for (i in 1:n) { print(i); if (i == 1) n = 5; }", "1 2 3 4 5"),
        ("int n = 9; for (i in 1:n) { n -= 2; if (i == 2) continue; print(i); }", "1 3"),
        ("array[1] int n = {1}; for (i in 1:n[1] + 1) { print(i); n[1] = 2; }", "1 2 3"),
        ("int a = 1; for (i in a:2) { a = 9; print(i); }", "1 2"),
        ("array[2] int v = {1, 2}; for (y in v) { print(y); v[2] = 7; }", "1 7"),
    ] {
        assert_eq!(run("", statements), turns, "{statements}");
    }
    let body = "int n = 1; for (i in 1:n) { target += x; if (x > 0) n = 3; }";
    assert_density(&model_of_x("", body), |x| if x > 0.0 { (3.0 * x, 3.0) } else { (x, 1.0) });
}

#[test]
fn an_int_that_has_no_value_is_stored_as_nan() {
    let text = "parameters { real x; } generated quantities {
        int never; int some; if (x > 0) some = 4; int huge = (x > 0) * 2000000000 * 2; }";
    let stored = outputs(&compile(text)).unwrap();
    let is_missing = |column: usize| stored[column].0.map(f64::is_nan);
    assert_eq!(is_missing(1), [true; LANES]);
    assert_eq!(is_missing(2), POINTS.map(|x| x < 0.0));
    assert_eq!(is_missing(3), POINTS.map(|x| x > 0.0));
}

#[test]
fn an_index_that_parameters_put_out_of_range_rejects_on_either_path() {
    let (slow, fast) =
        ("int i = 1; while (i < x) i += 1;", "int i = 1 + (x > 1) + (x > 2) + (x > 3);");
    for count in [slow, fast] {
        for (before, term) in [("", "v[i]"), ("print(i);", "v[i]"), ("v[i] += 0;", "v[{i}]")] {
            let body = format!("vector[3] v = [0, -1, -2]'; {count} {before} target += {term};");
            assert_density(&model_of_x("", &body), |x| match x {
                3.0.. => (f64::NEG_INFINITY, 0.0),
                _ => (1.0 - x.ceil().max(1.0), 0.0),
            });
        }
        let text = format!(
            "parameters {{ real x; }} generated quantities {{ real y; {{ {count} y = [1, 2, 3][i]; }} }}"
        );
        let stored = outputs(&compile(&text)).unwrap();
        assert_eq!(stored[1].0.map(f64::is_nan), POINTS.map(|x| x > 3.0));
    }
}
