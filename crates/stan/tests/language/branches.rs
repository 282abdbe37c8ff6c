//! Control flow that depends on a parameter, so that the lanes of one evaluation part ways.

use libm::{log, sqrt};

use crate::harness::{
    POINTS, assert_density, assert_refused, compile, density, model_of_x, outputs, printed,
};

const REJECTED: (f64, f64) = (f64::NEG_INFINITY, 0.0);

#[test]
fn each_lane_takes_its_own_branch() {
    let expected = |x: f64| match x {
        ..0.0 => (x * x, 2.0 * x),
        ..2.0 => (3.0 * x, 3.0),
        _ => (1.0, 0.0),
    };
    for body in [
        "if (x < 0) target += x * x; else if (x < 2) target += 3 * x; else target += 1;",
        "target += x < 0 ? x * x : x < 2 ? 3 * x : 1;",
        "vector[2] v = [0, 1]'; if (x < 2) v[2] = 3 * x; if (x < 0) v = [x * x, 0]'; target += v;",
        "target += {x * x, 3 * x, 1}[1 + (x >= 0) + (x >= 2)];",
        "array[3] real a = {0, 0, 0}; a[1 + (x >= 0) + (x >= 2)] = 1; target += a[1] * x^2 + a[2] * 3 * x + a[3];",
        "target += pieces(x);",
    ] {
        let pieces =
            "real pieces(real x) { if (x < 0) return x * x; if (x < 2) return 3 * x; return 1; }";
        assert_density(&model_of_x(pieces, body), expected);
    }
}

#[test]
fn the_branch_not_taken_cannot_spoil_a_lane() {
    let expected =
        |x: f64| if x > 0.0 { (log(x) + sqrt(x), 1.0 / x + 0.5 / sqrt(x)) } else { (x, 1.0) };
    for body in [
        "target += x > 0 ? log(x) + sqrt(x) : x;",
        "real y = x; if (x > 0) y = log(x) + sqrt(x); target += y;",
        "if (x > 0) target += exponential_lpdf(0 | x) + sqrt(x); else target += x;",
        "if (x > 0 && checked(x) > 0) target += log(x) + checked(x); else target += x;",
    ] {
        let checked = "real checked(real x) { if (x < 0) reject(\"negative\"); return sqrt(x); }";
        assert_density(&model_of_x(checked, body), expected);
    }
}

#[test]
fn the_root_of_a_term_that_underflows_has_no_slope() {
    assert_density(&model_of_x("", "target += x + sqrt(x^2 * exp(-1e5 * x^2));"), |x| (x, 1.0));
}

#[test]
fn loops_end_at_different_times_in_different_lanes() {
    // The sum of i * x over the whole numbers i from 1 to below x.
    let expected = |x: f64| {
        let weight = (1..9).map(f64::from).filter(|&i| i < x).sum::<f64>();
        (weight * x, weight)
    };
    let functions = "
        real from(int i, real x) { return i < x ? i * x + from(i + 1, x) : 0; }
        real early(real x) { real s = 0; for (i in 1:9) { if (i >= x) return s; s += i * x; } return -1; }";
    for body in [
        "for (i in 1:9) { if (i >= x) break; target += i * x; }",
        "for (i in 1:9) { if (i >= x) continue; target += i * x; }",
        "int i = 1; while (i < x) { target += i * x; i += 1; }",
        "int i = 0; while (1) { i += 1; if (i >= x) break; target += i * x; }",
        "int n = 0; for (i in 1:9) n += i < x; for (i in 1:n) target += i * x;",
        "int n = 0; for (i in 1:9) n += i < x; target += x * linspaced_vector(9, 1, 9)[1:n];",
        "int n = 0; for (i in 1:9) n += i < x; { vector[n] v; for (i in 1:n) v[i] = i * x; target += v; }",
        "target += from(1, x);",
        "target += early(x);",
    ] {
        assert_density(&model_of_x(functions, body), expected);
    }
}

#[test]
fn a_rejection_reaches_only_its_own_lanes() {
    let expected = |x: f64| if x < 0.0 { REJECTED } else { (x, 1.0) };
    for text in [
        model_of_x("", "if (x < 0) reject(\"x is \", x); target += x;"),
        model_of_x("void check(real x) { if (x < 0) reject(x); }", "check(x); target += x;"),
        model_of_x("", "while (x < 0) reject(x); target += x;"),
        "parameters { real x; } transformed parameters { real<lower=0> y = x; } model { target += y; }".into(),
    ] {
        assert_density(&text, expected);
    }
}

#[test]
fn an_argument_outside_its_domain_rejects_its_own_lanes() {
    let text = model_of_x("", "target += exponential_lpdf(0 | x);");
    assert_density(&text, |x| if x < 0.0 { REJECTED } else { (log(x), 1.0 / x) });
}

#[test]
fn a_fatal_error_names_its_lane_and_only_fires_when_reached() {
    for body in
        ["if (x > 3) fatal_error(\"x is \", x);", "while (x > 3) fatal_error(\"x is \", x);"]
    {
        let model = compile(&model_of_x("", body));
        let fault = density(&model, POINTS).unwrap_err();
        assert!(fault.lane == 7 && fault.message.ends_with("x is 3.5"), "{fault:?}");
        assert!(density(&model, [0.0; 8]).is_ok());
    }
}

#[test]
fn print_shows_the_values_of_the_lanes_that_reach_it() {
    let model = compile(&model_of_x("", "if (x > 2) print(\"x = \", x, \" \", [x, 1]);"));
    assert_eq!(printed(|| drop(density(&model, POINTS))), ["x = 2.25 [2.25,1]", "x = 3.5 [3.5,1]"]);
    let model = compile("parameters { real x; } generated quantities { if (x > 3) print(x); }");
    assert_eq!(printed(|| drop(outputs(&model))), ["3.5"]);
}

#[test]
fn constants_count_when_only_some_lanes_add_them() {
    let text = model_of_x("", "if (x > 0) 1 ~ exponential(2); target += x;");
    assert_density(&text, |x| (if x > 0.0 { x + log(2.0) - 2.0 } else { x }, 1.0));
}

#[test]
fn generated_quantities_may_loop_on_draws_and_reject() {
    let model = compile(
        "parameters { real x; }
        generated quantities {
            real y = -9;
            while (y < x) y = uniform_rng(-4, 4);
            if (x < -2) reject(\"too low\");
        }",
    );
    let out = outputs(&model).unwrap();
    assert_eq!(out[0].0, POINTS);
    assert!(out[1][0].is_nan());
    assert!((1..8).all(|lane| (POINTS[lane]..4.0).contains(&out[1][lane])));
}

#[test]
fn generated_quantities_that_always_reject_are_nan_and_spare_the_parameters() {
    let text = "parameters { real x; } generated quantities { real y = x; int<lower=0> unset; }";
    let stored = outputs(&compile(text)).unwrap();
    assert_eq!(stored[0].0, POINTS);
    assert!(stored[1..].iter().flat_map(|lanes| lanes.0).all(f64::is_nan));
    assert_refused("generated quantities { real y = [1][2]; }", "the index is 2");
}

#[test]
fn what_the_rows_of_a_loop_share_may_be_undefined_where_none_takes_it() {
    for term in ["x > n * 1e-3 ? n * root : 0", "fmax(n * root, -n) + n * (x < 0)"] {
        let body = format!("real root = sqrt(x); for (n in 1:40) target += {term};");
        assert_density(&model_of_x("", &body), |x| match x {
            ..0.0 => (0.0, 0.0),
            _ => (820.0 * sqrt(x), 410.0 / sqrt(x)),
        });
    }
}
