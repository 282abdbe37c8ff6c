//! The user's functions in all their forms, and the library's functions of functions.

use libm::{exp, log};

use crate::harness::{
    POINTS, assert_density, assert_refused, compile, is_close, model_of_x, outputs, run,
};

const LOG_ROOT_TWO_PI: f64 = 0.918_938_533_204_672_7;

#[test]
fn the_overload_with_the_fewest_promotions_is_called() {
    let functions = "
        int kind(int a) { return 1; }
        int kind(real a) { return 2; }
        int kind(array[] real a) { return 3; }
        int kind(real a, real b) { return 4; }
        int kind(int a, real b) { return 5; }
        int kind(tuple(real, int) a) { return 6; }
        real sum(real a, real b) { return a + b; }
        real half(real a) { return a / 2; }";
    let calls = "print(kind(1), kind(1.0), kind({1}), kind(1.0, 1), kind(1, 1), kind((1, 1)));";
    assert_eq!(run(functions, calls), "123456");
    assert_eq!(run(functions, "print(sum(1, 2), sum({3, 4}), half(1));"), "370.5");
}

#[test]
fn functions_recurse_and_return_from_anywhere() {
    let functions = "
        int fibonacci(int n);
        int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        int even(int n) { if (n == 0) return 1; return odd(n - 1); }
        int odd(int n) { if (n == 0) return 0; return even(n - 1); }
        void count(int n) { for (i in 1:9) { if (i > n) return; print(i); } }
        int first(array[] int a) { for (y in a) while (1) return y; }
        tuple(int, real) pair(data vector v) { return (size(v), 1); }";
    assert_eq!(run(functions, "print(fibonacci(15), \" \", even(1001)); count(2);"), "610 0 1 2");
    assert_eq!(run(functions, "print(first({7, 8}), pair([1, 2]').2 / 2);"), "70.5");
    let text =
        format!("functions {{ {functions} }} transformed data {{ int n = first({{1}}[2:1]); }}");
    assert_refused(&text, "`first` ended without returning a value");
}

#[test]
fn densities_serve_tilde_and_both_kinds_of_call() {
    let functions = "
        real bowl_lpdf(real y, real c) { return -square(y - c); }
        real bowl_lpdf(vector y, real c) { return -dot_self(y - c); }
        real coin_lpmf(int y, real a) { return y * a; }";
    let body = "x ~ bowl(1); [x, 0]' ~ bowl(0); 3 ~ coin(x);
        target += bowl_lupdf(2 | x) + coin_lpmf(1 | x) + coin_lupmf(1 | x);";
    assert_density(&model_of_x(functions, body), |x| {
        (-3.0 * x * x + 11.0 * x - 5.0, 11.0 - 6.0 * x)
    });
}

#[test]
fn constants_are_dropped_only_where_the_whole_chain_of_calls_allows() {
    let functions = "real own_lpdf(real y) { return std_normal_lupdf(y); }";
    for (body, constant) in [
        ("x ~ own();", 0.0),
        ("target += own_lupdf(x);", 0.0),
        ("target += own_lpdf(x);", -LOG_ROOT_TWO_PI),
        ("target += std_normal_lpdf(x |);", -LOG_ROOT_TWO_PI),
    ] {
        assert_density(&model_of_x(functions, body), |x| (constant - x * x / 2.0, -x));
    }
}

#[test]
fn lp_functions_add_to_the_target_and_read_it() {
    let text = "
        functions {
            real double_lp(real y) { target += y; return 2 * y; }
            void again_lp() { target += target(); }
        }
        parameters { real x; }
        transformed parameters { real y = double_lp(x); }
        model { target += [y, 1]; again_lp(); }";
    assert_density(text, |x| (6.0 * x + 2.0, 6.0));
}

#[test]
fn jacobian_functions_adjust_the_density() {
    let text = "
        functions { real positive_jacobian(real y) { jacobian += y; return exp(y); } }
        parameters { real x; }
        transformed parameters {
            real a = positive_jacobian(x);
            real b = lower_bound_jacobian(x, 1);
            jacobian += x;
        }
        model { target += a + b; }";
    assert_density(text, |x| (3.0 * x + 2.0 * exp(x) + 1.0, 3.0 + 2.0 * exp(x)));
    assert_density(&model_of_x("", "real jacobian = x; jacobian += x; target += jacobian;"), |x| {
        (2.0 * x, 2.0)
    });
}

#[test]
fn rng_functions_draw_anew_at_each_call_and_in_each_chain() {
    let model = compile(
        "functions { real above_rng(real low) { return low + uniform_rng(0, 1); } }
        transformed data { real shared = above_rng(5); }
        parameters { real x; }
        generated quantities { real a = above_rng(x) - x, b = above_rng(x) - x, c = shared - 5; }",
    );
    let out = outputs(&model).unwrap();
    let mut draws = [&out[1].0[..], &out[2].0, &out[3].0[..1]].concat();
    assert!(draws.iter().all(|draw| (0.0..1.0).contains(draw)), "{draws:?}");
    draws.sort_by(f64::total_cmp);
    draws.dedup();
    assert_eq!(draws.len(), 17);
    assert_eq!(out[3].0, [out[3][0]; 8]);
}

#[test]
fn reduce_sum_is_the_sum_over_all_terms() {
    let functions = "
        real part(array[] real y, int first, int last, real a, vector v) {
            return a * dot_product(to_vector(y), v[first:last]);
        }
        real part_lpmf(array[] int y, int first, int last, real a) { return poisson_log_lupmf(y | a); }";
    let density = |body: &str| model_of_x(functions, body);
    assert_density(&density("target += reduce_sum(part, {x, 2}, 1, x, [3, 4]');"), |x| {
        (3.0 * x * x + 8.0 * x, 6.0 * x + 8.0)
    });
    assert_density(&density("target += x + reduce_sum_static(part, {x}[2:1], 5, 1, [1]');"), |x| {
        (x, 1.0)
    });
    assert_density(&density("target += reduce_sum(part_lpmf, {3}, 1, x);"), |x| {
        (3.0 * x - exp(x) - log(6.0), 3.0 - exp(x))
    });
    assert_refused(&density("target += reduce_sum(part_lupmf, {3}, 0, x);"), "must be positive");
    assert_refused(
        &density("target += reduce_sum(part, {x}, 1, x);"),
        "must take (array[] real, int, int, real)",
    );
}

#[test]
fn map_rect_joins_results_of_any_length_in_order() {
    let job = "vector job(vector shared, vector own, data array[] real r, data array[] int n) {
        return rep_vector(shared[1] + own[1] * r[1], n[1]);
    }";
    let call = |counts| {
        format!(
            "print(map_rect(job, [100]', {{[1]', [2]', [3]'}}, {{{{1}}, {{2}}, {{3}}}}, {counts}));"
        )
    };
    assert_eq!(run(job, &call("{{2}, {0}, {1}}")), "[101,101,109]");
    assert_refused(
        &model_of_x(job, &call("{{2}}").replace("print", "target += sum")),
        "one element for each job",
    );
    let none = "array[0] vector[1] v; array[0, 1] real r; array[0, 1] int n; print(map_rect(job, [1]', v, r, n));";
    assert_eq!(run(job, none), "[]");
    let body = "target += map_rect(job, [x]', {[x]', [1]'}, {{3}, {4}}, {{1}, {2}});";
    assert_density(&model_of_x(job, body), |x| (6.0 * x + 8.0, 6.0));
}

#[test]
fn outputs_are_stored_first_index_fastest_with_tuples_taken_apart() {
    use mcmc_core::target::LaneTarget;
    let model = compile(
        "parameters { real x; }
        generated quantities {
            array[2] row_vector[2] a = {[1, 2], [3, x]};
            array[2] tuple(int, vector[2]) t = {(5, [6, 7]'), (8, [9, 10]')};
        }",
    );
    let variables: Vec<_> =
        model.variables().into_iter().map(|v| (v.name, v.shape, v.integer)).collect();
    assert_eq!(variables[2..], [("t.1".into(), vec![2], true), ("t.2".into(), vec![2, 2], false)]);
    let x = POINTS[0];
    let first_lane = outputs(&model).unwrap().into_iter().map(|lanes| lanes[0]);
    assert!(
        first_lane.zip([x, 1., 3., 2., x, 5., 8., 6., 9., 7., 10.]).all(|(a, b)| is_close(a, b))
    );
}
