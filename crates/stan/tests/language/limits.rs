//! Past a limit comes a refusal, and below it the stack holds.

use crate::harness::{INTERPRETED, assert_density, assert_refused, model_of_x};

/// The ways to nest, as what comes before and after `x` at each level.
const NESTINGS: [(&str, &str); 8] = [
    ("(", ")"),
    ("+", ""),
    ("", " + 0"),
    ("0 + (", ")"),
    ("0 ? 0 : ", ""),
    ("same(", ")"),
    ("{", "}[1]"),
    ("(", ", 0).1"),
];

fn nested((before, after): (&str, &str), levels: usize) -> String {
    let body = format!("target += {}x{};", before.repeat(levels), after.repeat(levels));
    model_of_x("real same(real a) { return a; }", &body)
}

#[test]
fn deep_nesting_runs_or_is_refused() {
    for nesting in NESTINGS {
        assert_density(&nested(nesting, 600), |x| (x, 1.0));
        assert_refused(&nested(nesting, 50_000), "deeper than the limit of 2000 levels");
    }
    assert_density(&nested(("", " + 0"), 1990), |x| (x, 1.0));
    for (before, after) in
        [("{", "}"), ("if (1) ", ""), ("if (0) { } else ", ""), ("while (1) {", " break; }")]
    {
        let text =
            |n| model_of_x("", &format!("{}target += x;{}", before.repeat(n), after.repeat(n)));
        assert_density(&text(900), |x| (x, 1.0));
        assert_refused(&text(50_000), "deeper than the limit");
    }
    assert_refused(&format!("data {{ {}", "tuple(".repeat(50_000)), "deeper than the limit");
}

#[test]
fn depth_is_safe_when_each_point_is_interpreted_on_the_callers_thread() {
    let chain: String =
        (0..1500).map(|i| format!("real f{}(real a) {{ return f{i}(a); }}", i + 1)).collect();
    let functions = format!(
        "real f0(real a) {{ return a; }} {chain}
        real down(real a, int n) {{ return n ? down(a, n - 1) : a; }}"
    );
    let sum = format!("x{}", " + 0".repeat(1900));
    for value in ["f45(x)", "f1500(x)", "down(x, 2000)", &sum] {
        let body = format!("{INTERPRETED} target += {value};");
        assert_density(&model_of_x(&functions, &body), |x| (x, 1.0));
    }
}

#[test]
fn small_sources_cannot_make_large_programs() {
    assert_refused(&" ".repeat(5 << 20), "over the limit of 4 MiB");
    let doubling: String =
        (0..40).map(|i| format!("for (a{} in {{(a{i}, a{i})}})", i + 1)).collect();
    assert_refused(
        &format!("model {{ real a0; {doubling} {{ }} }}"),
        "limit of 500 dimensions and members",
    );
    let names: Vec<String> = (0..3000).map(|i| format!("v{i}")).collect();
    let text =
        format!("model {{ vector[size({{{}}})] {}; }}", ["1"; 1000].join(","), names.join(","));
    assert_refused(&text, "limit of 2000000 expressions");
}

#[test]
fn endless_recursion_is_refused() {
    let text = model_of_x("real f(real a) { return f(a) + 1; }", "target += f(x);");
    assert_refused(&text, "`f` is called");
}

#[test]
fn values_too_large_for_memory_are_refused_before_they_are_made() {
    for declarations in [
        "matrix[100000, 100000] m;",
        "array[2000000000] vector[0] v;",
        "real y = sum(rep_matrix(1, 100000, 100000));",
        "array[1, 100000] real a; print(size(a[rep_array(1, 100000), :]));",
        "array[15000] vector[10000] a; print(size({a, a}));",
        "array[15000] vector[10000] a; print((a, a).1[1, 1]);",
    ] {
        assert_refused(&format!("transformed data {{ {declarations} }}"), "at most");
    }
    assert_refused("parameters { vector[150000000] v; }", "at most 10000000 parameters");
    assert_refused("generated quantities { vector[150000000] v; }", "a draw may hold at most");
    // The rows share their memory until they are assigned.
    let three = "transformed data { array[15000] vector[10000] a, b, c; }";
    assert_refused(three, "all variables together");
    let large = "rep_array(rep_vector(0, 10000), 15000)";
    for result in ["append_array(LARGE, f(a))", "f(LARGE)"] {
        let function = format!("array[] vector f(array[] vector a) {{ return {result}; }}");
        let text = model_of_x(&function.replace("LARGE", large), "target += f({[x]'});");
        assert_refused(&text, "all variables together");
    }
}

#[test]
fn an_endless_loop_is_refused() {
    let text = "transformed data { vector[100000] v, w; while (1) v = w; }";
    assert_refused(text, "does this loop end?");
    assert_refused("transformed data { while (1) { } }", "has not ended in 20000000 turns");
    assert_refused("model { for (i in 1:2000000000) target += i; }", "more turns than the limit");
}

#[test]
fn a_loop_is_refused_early_if_its_pace_is_far_too_slow() {
    // One copy is 12,500 steps, and the limit is 32,000 of them.
    let model = |body: &str| model_of_x("", &format!("vector[100000] v, w; {body} target += x;"));
    assert_refused(&model("for (i in 1:1000000) v = w;"), "needs 31 times the limit");
    for body in [
        "for (i in 1:240) for (j in i:240) v = w;",
        "for (i in 1:1000000) { v = w; if (i == 5000) break; }",
        "for (i in 1:1000) if (i == 1) for (j in 1:5000) v = w;",
    ] {
        assert_density(&model(body), |x| (x, 1.0));
    }
}

#[test]
fn a_far_bound_on_a_loop_that_a_parameter_ends_is_not_unrolled() {
    let body = "for (k in 1:2000000000) { if (k > x) break; target += k * x; }";
    assert_density(&model_of_x("", body), |x| {
        let slope = f64::from((1..=x as i32).sum::<i32>());
        (slope * x, slope)
    });
}
