//! Roots, integrals and DAEs, against closed forms.

use std::f64::consts::PI;

use libm::{cos, exp, log, sin};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_numerics::special::{digamma, lambert_w0, normal_density, phi};

use crate::harness::{POINTS, assert_refused, compile, density, model_of_x, run};

const INTEGRATORS: [&str; 2] = ["integrate_1d_double_exponential", "integrate_1d_gauss_kronrod"];

/// Checks an expression of `x` and its derivative, and that each lane has the same bits alone and
/// at every level. Where the `expected` value is NaN, the point must be rejected.
#[track_caller]
fn check(functions: &str, expression: &str, tolerance: f64, expected: impl Fn(f64) -> [f64; 2]) {
    let model = compile(&model_of_x(functions, &format!("target += {expression};")));
    assert_eq!(model.slow_path_notes().count(), 0);
    let (values, slopes) = density(&model, POINTS).unwrap();
    for (lane, x) in POINTS.into_iter().enumerate() {
        let (found, exact) = ([values[lane], slopes[lane]], expected(x));
        if exact[0].is_nan() {
            assert!(!found[0].is_finite(), "{expression} is {found:?} at {x}");
            continue;
        }
        let allowed = tolerance * (exact[0].abs() + exact[1].abs());
        let agrees = (0..2).all(|at| (found[at] - exact[at]).abs() <= allowed);
        assert!(agrees, "{functions}\n{expression} at {x} is {found:?}, not {exact:?}");
        for simd in SimdLevel::available() {
            let (mut evaluator, mut slope) = (model.evaluator(simd), [Lanes::ZERO]);
            let alone =
                evaluator.gradient(&[Lanes::splat(x)], Mask::lane(lane), &mut slope).unwrap();
            assert_eq!([alone[lane], slope[0][lane]], found, "{expression} at {x}");
        }
    }
}

const REJECTED: [f64; 2] = [f64::NAN; 2];

#[test]
fn every_algebraic_solver_finds_lambert_s_function() {
    let functions = "
        vector f(vector y, real a) { return y .* exp(y) - a; }
        vector g(vector y, vector a, array[] real r, array[] int n) { return f(y, a[n[1]] * r[1]); }";
    for call in [
        "solve_newton(f, [1]', exp(5 * x))",
        "solve_powell(f, [x^2]', exp(5 * x))",
        "solve_newton_tol(f, [1]', 1e-3, 1e-6, 200, exp(5 * x))",
        "solve_powell_tol(f, [1]', 1e-10, 1e-6, 200, exp(5 * x))",
        "algebra_solver(g, [1]', [x, exp(5 * x)]', {1}, {2})",
        "algebra_solver_newton(g, [1]', [exp(5 * x)]', {1.0}, {1}, 1e-3, 1e-6, 1e3)",
    ] {
        check(functions, &format!("{call}[1]"), 1e-13, |x| {
            let w = lambert_w0(exp(5.0 * x));
            [w, 5.0 * w / (1.0 + w)]
        });
    }
}

#[test]
fn hard_systems_are_solved_from_poor_guesses() {
    // Rosenbrock's valley, whose Jacobian is not symmetric.
    let valley = "vector f(vector y, real a) { return [100 * (y[2] - y[1]^2), a - y[1]]'; }";
    check(valley, "[1, 3] * solve_powell(f, [-1.2, 1]', x)", 1e-13, |x| {
        [x + 3.0 * x * x, 1.0 + 6.0 * x]
    });
    // Newton's steps diverge, leave the domain, or overflow.
    for (residual, guess) in
        [("atan(y - a)", 30), ("log(y + 3) - log(a + 3)", 90), ("exp(y) - exp(a)", -20)]
    {
        let system = format!("vector f(vector y, real a) {{ return {residual}; }}");
        check(&system, &format!("solve_newton(f, [{guess}]', x)[1]"), 1e-13, |x| [x, 1.0]);
    }
    let singular = "vector f(vector y, real a) { return [y[1] * y[2] - exp(a), y[1] - 2]'; }";
    check(singular, "solve_newton(f, [0, 0]', x)[2]", 1e-13, |x| [exp(x) / 2.0; 2]);
    for scale in ["1e-15", "1e15"] {
        let scaled = format!("vector f(vector y, real a) {{ return {scale} * (y^2 - exp(a)); }}");
        check(&scaled, "solve_newton(f, [1]', x)[1]", 1e-12, |x| {
            [exp(x / 2.0), exp(x / 2.0) / 2.0]
        });
    }
}

#[test]
fn a_system_without_a_root_rejects_its_own_lanes() {
    let square = "vector f(vector y, real a) { return y^2 - a; }";
    let root = |x: f64| [x.sqrt(), 0.5 / x.sqrt()];
    check(square, "solve_newton(f, [1]', x)[1]", 1e-13, root);
    check(square, "x > 0 ? solve_newton(f, [1]', x)[1] : x", 1e-13, |x| {
        if x > 0.0 { root(x) } else { [x, 1.0] }
    });
}

#[test]
fn integrals_have_derivatives_by_parameters_and_limits() {
    let functions = "
        real f(real t, real tc, real mu) { return exp(normal_lpdf(t | mu, 1)); }
        real g(real t, real tc, array[] real mu, array[] real r, array[] int n) { return f(t, tc, mu[1]); }";
    let (low, high) = ("negative_infinity()", "positive_infinity()");
    for name in INTEGRATORS {
        let check = |arguments: &str, expected: fn(f64) -> [f64; 2]| {
            check(functions, &format!("{name}(f, {arguments})"), 1e-9, expected);
        };
        check(&format!("{low}, {high}, x"), |_| [1.0, 0.0]);
        check(&format!("{low}, x, 1"), |x| [phi(x - 1.0), normal_density(x - 1.0)]);
        check(&format!("2 * x + 9, {high}, x"), |x| [phi(-x - 9.0), -normal_density(x + 9.0)]);
        check(&format!("0, {high}, 40 + x"), |_| [1.0, 0.0]);
        check("-1, x, 0", |x| {
            if x < -1.0 { REJECTED } else { [phi(x) - phi(-1.0), normal_density(x)] }
        });
        check("x, x, 0", |_| [0.0; 2]);
        let tight = format!("{name}_tol(f, 0, {high}, 1e-13, 0, 15, x)");
        self::check(functions, &tight, 1e-13, |x| [phi(x), normal_density(x)]);
    }
    for tolerance in ["", ", 1e-9"] {
        let old = format!("integrate_1d(g, 0, {high}, {{x}}, {{0.0}}, {{0}}{tolerance})");
        check(functions, &old, 1e-9, |x| [phi(x), normal_density(x)]);
    }
}

#[test]
fn singular_ends_heavy_tails_and_overflows_are_integrated() {
    let integral = |body: &str, limits: &str, expected: &dyn Fn(f64) -> [f64; 2]| {
        let function = format!("real f(real t, real tc, real a) {{ return {body}; }}");
        check(&function, &format!("{}(f, {limits}, x)", INTEGRATORS[0]), 2e-8, expected);
    };
    integral("(t < 0.5 ? -tc : t)^(exp(a) - 1) * (t > 0.5 ? tc : 1 - t)^-0.9", "0, 1", &|x| {
        let a = exp(x);
        let beta = exp(libm::lgamma(a) + libm::lgamma(0.1) - libm::lgamma(a + 0.1));
        [beta, a * beta * (digamma(a) - digamma(a + 0.1))]
    });
    let (half_line, line) = ("0, positive_infinity()", "negative_infinity(), positive_infinity()");
    integral("t^(exp(a) - 1) * exp(-t)", half_line, &|x| {
        [libm::tgamma(exp(x)), libm::tgamma(exp(x)) * digamma(exp(x)) * exp(x)]
    });
    integral("is_nan(tc) / (exp(2 * a) + t^2)", line, &|x| [PI * exp(-x), -PI * exp(-x)]);
    integral("t * exp(t - a) / (1 + exp(t - a))^2", line, &|x| [x, 1.0]);
    integral("exp(normal_lpdf(t | 500 + a, 2))", half_line, &|_| [1.0, 0.0]);
    integral("t^a", "0, 1", &|x| {
        if x > -1.0 { [1.0 / (x + 1.0), -1.0 / ((x + 1.0) * (x + 1.0))] } else { REJECTED }
    });
}

#[test]
fn an_integral_that_diverges_or_is_undefined_in_part_rejects() {
    for name in INTEGRATORS {
        for (body, limits) in [
            ("exp(a) / t", "0, 1"),
            ("exp(a) / t", "1, positive_infinity()"),
            ("exp(a) / (t - 0.3)", "0, 1"),
            ("sin(t + a)", "0, positive_infinity()"),
            ("sqrt(4 + a - t)", "0, 8"),
            ("t < 5 ? 0 : sqrt(a - t)", "0, 8"),
            ("exp(a) * (1 - t)^-0.9", "0, 1"),
        ] {
            let function = format!("real f(real t, real tc, real a) {{ return {body}; }}");
            check(&function, &format!("{name}(f, {limits}, x)"), 0.0, |_| REJECTED);
        }
    }
}

#[test]
fn solvers_nest_and_their_functions_may_loop() {
    let functions = "
        real halved(real t, real a) { real y = t; while (y > 1) y /= 2; return a * y; }
        real f(real t, real tc, real a) { return halved(t, a); }
        vector g(vector y, real a) { return [y[1] + halved(y[1], 1e-3) - exp(a)]'; }
        real inner(real t, real tc, real a) { return exp(a * t); }
        real outer(real t, real tc, real a) { return integrate_1d_gauss_kronrod(inner, 0, t, a); }
        vector quantile_of(vector y, real p) { return [integrate_1d_double_exponential(inner, 0, y[1], 1) - p]'; }
        vector rate(real t, vector y, real a) { return -solve_newton(quantile_of, [0.5]', expm1(a)) .* y; }";
    check(functions, "integrate_1d_gauss_kronrod(f, 0, 4, x)", 1e-12, |x| [2.75 * x, 2.75]);
    check(functions, "solve_newton(g, [0.5]', x)[1]", 1e-12, |x| {
        let slope = 1.0 + 1e-3 * libm::exp2(-libm::log2(exp(x)).ceil().max(0.0));
        [exp(x) / slope; 2]
    });
    check(functions, "integrate_1d_double_exponential(outer, 0, 1, x)", 1e-9, |x| {
        let value = (exp(x) - 1.0 - x) / (x * x);
        [value, (exp(x) - 1.0) / (x * x) - 2.0 * value / x]
    });
    check(functions, "solve_powell(quantile_of, [1]', exp(x))[1]", 1e-8, |x| {
        [log(1.0 + exp(x)), 1.0 / (1.0 + exp(-x))]
    });
    check(functions, "ode_rk45(rate, [1]', 0, {1.}, inv_logit(x))[1, 1]", 1e-5, |x| {
        let p = 1.0 / (1.0 + exp(-x));
        [exp(-p), -exp(-p) * p * (1.0 - p)]
    });
}

#[test]
fn implicit_systems_are_solved_with_their_sensitivities() {
    let dae = |residuals: &str, call: &str, expected: fn(f64) -> [f64; 2]| {
        let system =
            format!("vector f(real t, vector y, vector v, real a) {{ return [{residuals}]'; }}");
        check(&system, call, 1e-8, expected);
    };
    // A constraint that is not linear, and a start that depends on the parameter.
    dae(
        "v[1] + a * y[1], y[2]^2 - y[1]",
        "dae(f, [exp(2 * x), exp(x)]', [0, 0]', 0, {0.5, 1, 1}, x)[3, 2]",
        |x| [exp(x / 2.0), exp(x / 2.0) / 2.0],
    );
    // No state is algebraic by itself.
    dae(
        "v[1] + v[2] - cos(a * t), y[1] - 3 * y[2]",
        "dae_tol(f, [0, 0]', [0.75, 0.25]', 0, {2.}, 1e-10, 1e-10, 999, x)[1, 2]",
        |x| [sin(2.0 * x) / (4.0 * x), cos(2.0 * x) / (2.0 * x) - sin(2.0 * x) / (4.0 * x * x)],
    );
    dae("exp(v[1]) - exp(a) * (1 + t)", "dae(f, [0]', [x]', 0, {1.}, x)[1, 1]", |x| {
        [x + log(4.0) - 1.0, 1.0]
    });
    // A short dose makes the constraint jump.
    dae(
        "v[1] - y[2], exp(y[2]) - exp(a * (t > 1 && t < 1.01))",
        "dae(f, [1, 0]', [0, 0]', 0, {9.}, x / 2)[1, 1]",
        |x| [1.0 + 0.005 * x, 0.005],
    );
    dae("v[1] - a * y[1]^2", "dae(f, [1]', [x]', 0, {1.}, x)[1, 1]", |x| {
        if x < 1.0 { [1.0 / (1.0 - x), 1.0 / ((1.0 - x) * (1.0 - x))] } else { REJECTED }
    });
    dae("v[1] - a, y[1] - t * a + 0 * y[2]", "dae(f, [0, 0]', [x, 0]', 0, {1.}, x)[1, 2]", |_| {
        REJECTED
    });
}

#[test]
fn robertson_s_reactions_keep_their_mass() {
    let system = "vector f(real t, vector y, vector v) {
        real slow = 0.04 * y[1] - 1e4 * y[2] * y[3];
        return [v[1] + slow, v[2] - slow + 3e7 * y[2]^2, sum(y) - 1]';
    }";
    let call = "dae_tol(f, [1, 0, 0]', [-0.04, 0.04, 0]', 0, {40, 4e5}, 1e-10, 1e-14, 500)";
    // From SciPy's Radau on the explicit form.
    for (index, exact) in [("1, 1", 0.7158270687), ("1, 2", 9.185534765e-6), ("2, 3", 0.9950617056)]
    {
        check(system, &format!("x * {call}[{index}]"), 1e-8, |x| [x * exact, exact]);
    }
}

#[test]
fn failures_and_mistakes_are_explained() {
    let functions = r#"
        vector f(vector y, real a) { return y^2 + a; }
        vector short(vector y) { return y[1:1]; }
        real g(real t, real tc, real a) { return t^a; }
        vector h(real t, vector y, vector v) { return [v[1] - y[1]^2]'; }"#;
    for (call, cause) in [
        ("solve_newton(f, [1]', 1)", "may have no root"),
        ("solve_powell_tol(f, [90]', 0, 1e-6, 2, -1)", "up to 2 steps"),
        ("solve_powell_tol(f, [1]', 0, -1, 2, -1)", "the function tolerance must be"),
        ("solve_newton(short, [1, 2]')", "result has 1"),
        ("solve_newton(g, [1]', 1)", "`g` must take (vector, int) and return `vector`"),
        ("integrate_1d_gauss_kronrod(g, 0, 1, -1)", "from 0 to 1 did not reach"),
        ("integrate_1d_double_exponential(g, 1, 0, 1)", "the lower limit is 1"),
        ("integrate_1d(g, 0, 1)", "lacks the parameters"),
        ("dae(h, [1]', [1]', 0, {2.})", "the DAE solver gave up"),
        ("dae(h, [1]', [1, 0]', 0, {2.})", "its derivative has 2"),
        ("dae(h, [1, 1]', [1, 0]', 0, {2.})", "size 2, but the system's result has 1"),
    ] {
        assert_refused(
            &format!("functions {{ {functions} }} transformed data {{ print({call}); }}"),
            cause,
        );
    }
    assert_eq!(run(functions, "print(solve_newton(f, [1]', -4));"), "[2]");
}

#[test]
fn a_fatal_error_in_a_solver_s_function_ends_the_run() {
    let functions = r#"
        real guarded(real a) { if (a > 3) fatal_error("too great"); return a; }
        vector f(vector y, real a) { return y - guarded(a); }
        real g(real t, real tc, real a) { return t * guarded(a); }
        vector h(real t, vector y, vector v, real a) { return v - guarded(a); }"#;
    for call in [
        "solve_newton(f, [1]', x)[1]",
        "integrate_1d_double_exponential(g, 0, 1, x)",
        "integrate_1d_gauss_kronrod(g, 0, 1, x)",
        "dae(h, [0]', [x]', 0, {1.}, x)[1, 1]",
    ] {
        let model = compile(&model_of_x(functions, &format!("target += {call};")));
        assert!(density(&model, [1.0; LANES]).unwrap().0[0].is_finite());
        let fault = density(&model, POINTS).unwrap_err().to_string();
        assert!(fault.contains("too great"), "{call}: {fault}");
    }
}

#[test]
fn wiener_s_tails_are_called_with_or_without_a_bar() {
    let difference =
        "wiener_lcdf_unnorm(1 | 2, 0.1, 0.5, x) - wiener_lcdf_unnorm(1, 2, 0.1, 0.5, x)";
    check("", &format!("x + ({difference})"), 1e-14, |x| [x, 1.0]);
    // The chance of reaching the upper boundary at all.
    let both = "exp(wiener_lcdf_unnorm(1 | 2, 0.1, 0.5, x)) + exp(wiener_lccdf_unnorm(1 | 2, 0.1, 0.5, x))";
    check("", both, 1e-10, |x| {
        let chance = 1.0 / (1.0 + exp(-2.0 * x));
        [chance, 2.0 * chance * (1.0 - chance)]
    });
}
