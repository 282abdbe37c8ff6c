//! The density is the one that was written, whatever the compiler drops or skips to save time.

use mcmc_core::lanes::LANES;

use crate::harness::{
    INTERPRETED, POINTS, assert_density, assert_refused, compile, density, is_close, model_of_x,
    outputs, run,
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
    let (looped, plain) =
        ("int i = 1; while (i < x) i += 1;", "int i = 1 + (x > 1) + (x > 2) + (x > 3);");
    for count in [&format!("{INTERPRETED} {looped}"), looped, plain] {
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

#[test]
fn an_index_that_is_always_out_of_range_ends_the_run_on_the_slow_path() {
    let start = "transformed data { int N = 4; } parameters { real x; }";
    let steered =
        format!("{INTERPRETED} vector[3] v = [0, 1, 2]'; int i = 1; while (i < x) i += 1;");
    for mistake in ["if (x > 3) v[1] = v[4];", "for (n in 1:N) v[n] = 0;", "v = v[2:N];"] {
        let model = compile(&format!("{start} model {{ {steered} {mistake} }}"));
        assert!(density(&model, POINTS).unwrap_err().message.contains("index is 4"), "{mistake}");
        let block = format!("generated quantities {{ real y = 0; {{ {steered} {mistake} }} }}");
        let fault = outputs(&compile(&format!("{start} {block}"))).unwrap_err();
        assert!(fault.message.contains("index is 4"), "{mistake}");
    }
    let text = format!("{start} model {{ {steered} for (n in 1:i) v[n] = 0; }}");
    assert_density(&text, |x| (if x > 3.0 { f64::NEG_INFINITY } else { 0.0 }, 0.0));
}

#[test]
fn a_fatal_error_in_an_ode_system_ends_the_run_and_a_rejection_does_not() {
    // The solution is exp(x t), so only the last point passes 20.
    let model = |statement: &str, before: &str, solver: &str| {
        let system = format!("vector f(real t, vector y, real k) {{ {statement} return k * y; }}");
        let body = format!("{before} target += {solver}(f, [1]', 0, {{1.0}}, x)[1, 1];");
        compile(&model_of_x(&system, &body))
    };
    for test in ["if (k > 3)", "if (y[1] > 20)", "while (y[1] > 20)"] {
        for before in ["", INTERPRETED] {
            for solver in ["ode_rk45", "ode_bdf"] {
                let fatal = model(&format!("{test} fatal_error(\"k is \", k);"), before, solver);
                let fault = density(&fatal, POINTS).unwrap_err();
                assert!(fault.lane == 7 && fault.message.ends_with("k is 3.5"), "{fault:?}");
                let (values, slopes) = density(&fatal, [1.0; LANES]).unwrap();
                let is_e = |x: f64| (x - std::f64::consts::E).abs() < 1e-4;
                assert!(is_e(values[0]) && is_e(slopes[0]), "{test} {before} {solver}");

                let both = format!("{test} reject(\"no\"); if (t > 2) fatal_error(\"late\");");
                let values = density(&model(&both, before, solver), POINTS).unwrap().0;
                assert_eq!(values.0.map(f64::is_finite), POINTS.map(|x| x < 3.0));
            }
        }
    }
}

#[test]
fn a_guard_at_the_end_of_a_sum_or_a_product_of_vectors_is_kept() {
    for sum in [
        "sum([1, -p, 1e-20])",
        "sum([1, -p / 2, -square(p) / 2, 1e-20])",
        "dot_product([1, -1, 1], [1, p, 1e-20])",
        "[1, -p, 1e-20] * [1, p, 1]'",
    ] {
        let body =
            format!("for (n in 1:32) {{ real p = inv_logit(x + n); target += log({sum}); }}");
        assert!(is_close(at(&body, 200.0).0, -640.0 * std::f64::consts::LN_10), "{sum}");
    }
}

/// The log density and its slope at `x`, in a lane beside others that are at 1.
fn at(body: &str, x: f64) -> (f64, f64) {
    let (model, mut points) = (compile(&model_of_x("", body)), [1.0; LANES]);
    let alone = density(&model, points).unwrap();
    points[3] = x;
    let (values, slopes) = density(&model, points).unwrap();
    assert_eq!((values[0], slopes[0]), (alone.0[0], alone.1[0]), "{body}");
    (values[3], slopes[3])
}

#[test]
fn counts_without_overdispersion_reach_their_limits() {
    let data =
        "array[32] int y; vector[32] m = linspaced_vector(32, 1, 3); for (n in 1:32) y[n] = n % 4;";
    for (term, limit) in [
        ("neg_binomial_2_lpmf(y | m, exp(x))", "poisson_lpmf(y | m)"),
        ("neg_binomial_2_log_lpmf(y | log(m), exp(x))", "poisson_lpmf(y | m)"),
        ("beta_binomial_lpmf(y | 5, exp(x) * m, exp(x))", "binomial_lpmf(y | 5, m ./ (1 + m))"),
        ("student_t_lpdf(m | exp(x), 0, 1)", "std_normal_lpdf(m)"),
        ("exp_mod_normal_lpdf(m | 0, 1, exp(x))", "std_normal_lpdf(m)"),
        ("pareto_type_2_lpdf(m | 0, exp(x), exp(x))", "exponential_lpdf(m | 1)"),
        ("dirichlet_multinomial_lpmf({40, 60} | exp(x) * [1, 1]')", "binomial_lpmf(40 | 100, 0.5)"),
    ] {
        for x in [30.0, 40.0, 200.0] {
            let (gap, slope) = at(&format!("{data} target += {term} - {limit};"), x);
            assert!(gap.abs() < 1e-9 && slope.abs() < 1e-9, "{term} at {x}: {gap}, {slope}");
        }
    }
}

#[test]
fn tails_reach_their_limits() {
    for (term, limit) in [
        ("neg_binomial_2_lccdf(0 | 5, exp(-x))", "log(log(5) + x) - x"),
        ("neg_binomial_2_lccdf(12 | 5, exp(x))", "poisson_lccdf(12 | 5)"),
        ("beta_neg_binomial_lcdf(3 | 2, exp(x), exp(x))", "neg_binomial_lcdf(3 | 2, 1)"),
        ("beta_neg_binomial_lccdf(30 | 2, exp(x), exp(x))", "neg_binomial_lccdf(30 | 2, 1)"),
        ("student_t_lcdf(-2.5 | exp(x), 0, 1)", "std_normal_lcdf(-2.5)"),
        ("beta_lcdf(0.5 | exp(x), exp(x))", "log(0.5)"),
        ("gamma_lcdf(1 | exp(x), exp(x))", "log(0.5)"),
    ] {
        for x in [30.0, 40.0] {
            let (gap, slope) = at(&format!("target += {term} - ({limit});"), x);
            assert!(gap.abs() < 1e-6 && slope.abs() < 1e-6, "{term} at {x}: {gap}, {slope}");
        }
    }
}

/// A series serves up to a shape of 1e8, and a normal approximation from there on.
#[test]
fn the_two_ways_to_a_tail_at_a_huge_shape_agree() {
    for term in [
        "gamma_lcdf(x - 3e4 | x, 1)",
        "gamma_lccdf(x + 9e4 | x, 1)",
        "beta_lcdf(0.24995 | x, 3 * x)",
        "beta_lccdf(0.7501 | 3 * x, x)",
    ] {
        let [below, above] = [1e8 - 1.0, 1e8 + 1.0].map(|x| at(&format!("target += {term};"), x).0);
        assert!((above / below - 1.0).abs() < 1e-6, "{term}: {below}, {above}");
    }
}

#[test]
fn a_density_at_its_mean_grows_as_the_root_of_a_huge_shape() {
    for statement in [
        "2 ~ gamma(exp(x), exp(x) / 2);",
        "2 ~ inv_gamma(exp(x), exp(x) * 2);",
        "0.5 ~ beta(exp(x), exp(x));",
        "0.25 ~ beta_proportion(0.25, exp(x));",
        "[0.5, 0.5]' ~ dirichlet(exp(x) * [1, 1]');",
    ] {
        // The first point has the plain formula, and the others the careful one.
        let near = at(statement, 10.0).0;
        for x in [12.0, 40.0, 200.0] {
            let (value, slope) = at(statement, x);
            let is_right =
                (value - near - 0.5 * (x - 10.0)).abs() < 1e-4 && (slope - 0.5).abs() < 1e-4;
            assert!(is_right, "{statement} at {x}: {near}, {value}, {slope}");
        }
    }
}

#[test]
fn a_hidden_state_is_not_lost_to_underflow() {
    let stays = "[[1, 0], [0, 1]]";
    for (arguments, slope) in [
        (format!("[[-x, 0], [0, 0]], {stays}, [1, 0]'"), -1.0),
        ("[[-x, 0], [0, 0]], [[0.5, 0.5], [0.5, 0.5]], [1, 0]'".into(), -1.0),
        (format!("[[-x, 0], [0, -2 * x]], {stays}, [0.5, 0.5]'"), -1.0),
        ("[[0, -2 * x], [-2 * x, 0]], [[1 - exp(-x), exp(-x)], [0.5, 0.5]], [1, 0]'".into(), -1.0),
    ] {
        let body = format!("target += hmm_marginal({arguments});");
        let (near, far) = (at(&body, 100.0), at(&body, 800.0));
        assert!(
            is_close(far.0 - near.0, 700.0 * slope) && is_close(far.1, slope),
            "{body}: {far:?}"
        );
    }
    let arguments = format!("[[-800, 0], [0, -1600]], {stays}, [0.5, 0.5]'");
    let statements =
        format!("print(hmm_hidden_state_prob({arguments}), hmm_latent_rng({arguments}));");
    assert_eq!(run("", &statements), "[[1,1],[0,0]][1,1]");
}
