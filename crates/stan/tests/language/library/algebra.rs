use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_stan::factor::{HessianError, Role};

use super::probe::{
    COMPLEX, COMPLEX_PROGRAM, MATRICES, PROGRAM, around, cases, compile, is_near, last_output,
    measure, point,
};

fn value_of(expression: &str) -> f64 {
    measure(&compile(&around(expression)).unwrap(), SimdLevel::detect()).value
}

#[test]
fn values_and_gradients_match_stan_on_data_and_on_parameters() {
    assert_matches(PROGRAM, MATRICES);
}

#[test]
fn complex_values_and_gradients_match_numpy_on_data_and_on_parameters() {
    assert_matches(COMPLEX_PROGRAM, COMPLEX);
}

fn assert_matches(program: &str, fixture: &str) {
    let disagreement = |(case, value, slope)| {
        let model = match compile(&program.replace("EXPRESSION", case)) {
            Ok(model) => model,
            Err(message) => return Some(format!("{case}: {message}")),
        };
        let (found, from_data) =
            (measure(&model, SimdLevel::detect()), last_output(&model, 1)[0][0]);
        let slow = model.slow_path_notes().next().is_some();
        (slow || !found.matches(value, slope) || !is_near(from_data, value, 1e-10)).then(|| {
            format!("{case}: {found:?}, {from_data} from data, slow: {slow}; not {value}, {slope}")
        })
    };
    let failures: Vec<String> = cases(fixture).filter_map(disagreement).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The gradients are held to Stan's above.
#[test]
fn second_derivatives_are_differences_of_gradients_or_are_refused_by_name() {
    assert_second_derivatives(PROGRAM, MATRICES);
    assert_second_derivatives(COMPLEX_PROGRAM, COMPLEX);
}

fn assert_second_derivatives(program: &str, fixture: &str) {
    const STEP: f64 = 1e-6;
    let direction: Vec<f64> = (0..11).map(|i| libm::cos(1.7 * f64::from(i))).collect();
    let moved =
        |by: f64| point(11).iter().zip(&direction).map(|(x, v)| x + by * v).collect::<Vec<_>>();
    let disagreement = |(case, ..): (&str, f64, f64)| {
        let mut factors = compile(&program.replace("EXPRESSION", case)).unwrap().factors().unwrap();
        let found = match factors.hessian_product(Role::ALL) {
            Ok(product) => product.at(&[point(11), direction.clone()].concat()),
            Err(error) => {
                let refused = [
                    "matrix_exp",
                    "eigen",
                    "schur",
                    "_qf",
                    "svd",
                    "singular_values",
                    "generalized_inverse",
                ];
                let is_due = matches!(error, HessianError::FirstOrderOnly(_))
                    && refused.iter().any(|name| case.contains(name));
                return (!is_due).then(|| format!("{case}: {error}"));
            }
        };
        let gradient = factors.gradient(Role::ALL);
        let [after, before] = [STEP, -STEP].map(|by| gradient.at(&moved(by)).split_off(1));
        let size = after.iter().chain(&found).fold(1.0, |most: f64, x| most.max(x.abs()));
        let differences: Vec<f64> =
            after.iter().zip(before).map(|(a, b)| (a - b) / (2.0 * STEP)).collect();
        let agree = found.iter().zip(&differences).all(|(a, b)| (a - b).abs() <= 1e-6 * size);
        (!agree).then(|| format!("{case}: {found:?}, not {differences:?}"))
    };
    let failures: Vec<String> = cases(fixture).filter_map(disagreement).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn kernels_give_the_same_bits_at_every_simd_level() {
    let model = compile(&around(
        "eigenvectors_sym(definite(q, 19)) * matrix_exp(general(q, 19, 19) / 9) \
         * svd_U(general(q, 19, 11)) / general(q, 11, 11) * matrix_exp(A)[1, 2]",
    ))
    .unwrap();
    let best = measure(&model, SimdLevel::detect());
    assert!(best.slope.is_finite());
    SimdLevel::available().into_iter().for_each(|simd| assert_eq!(measure(&model, simd), best));
}

#[test]
fn a_small_exponential_does_not_depend_on_the_other_lanes() {
    let model = compile("parameters { matrix[2, 2] A; } model { target += matrix_exp(A)[1, 2]; }");
    let model = model.unwrap();
    let first_lane = |others: f64| {
        let spread = |x: f64| Lanes::from_fn(|lane| if lane == 0 { x } else { others * x });
        let position: Vec<Lanes> = point(4).into_iter().map(spread).collect();
        let (mut evaluator, mut slopes) = (model.evaluator(SimdLevel::detect()), position.clone());
        (evaluator.gradient(&position, Mask::ALL, &mut slopes).unwrap()[0], slopes[1][0])
    };
    for others in [0.0, 500.0, f64::INFINITY, f64::NAN] {
        assert_eq!(first_lane(others), first_lane(1.0), "beside {others}");
    }
}

#[test]
fn degenerate_matrices_have_sound_decompositions() {
    let zero = value_of("0");
    for rebuilt in [
        "svd_U(X)' * svd_U(X) - identity_matrix(min(dims(X)))",
        "svd_V(X)' * svd_V(X) - identity_matrix(min(dims(X)))",
        "diag_post_multiply(svd_U(X), singular_values(X)) * svd_V(X)' - X",
        "X * generalized_inverse(X) * X - X",
        "qr_Q(X) * qr_R(X) - X",
        "quad_form(X' * X, eigenvectors_sym(X' * X)) - diag_matrix(eigenvalues_sym(X' * X))",
    ] {
        for x in ["(w * r)", "(0 * B)", "append_col(C, C)", "(1e-9 * A)", "B[1:0]", "B[1:1]"] {
            let error = value_of(&format!("sum(abs({}))", rebuilt.replace('X', x)));
            assert!(is_near(error, zero, 1e-11), "{rebuilt} for {x}: {error}");
        }
    }
}

#[test]
fn kernels_turn_infinities_into_nan_and_return() {
    for function in ["eigenvalues_sym", "singular_values", "matrix_exp", "generalized_inverse"] {
        let broken = format!("is_nan(sum({function}(add_diag(S, exp(1e4 * s)))))");
        let source = around(&broken).replace("probe(point)", "0");
        assert_eq!(
            measure(&compile(&source).unwrap(), SimdLevel::detect()).value,
            1.0,
            "{function}"
        );
    }
}

#[test]
fn a_failed_kernel_in_a_branch_not_taken_leaves_the_gradient_alone() {
    for unused in ["cholesky_decompose(-definite(q, 90))", "inverse(0 * general(q, 12, 12))"] {
        let source = around(&format!("s > 9 ? sum({unused}) : s * t"));
        let plain = measure(&compile(&around("s * t")).unwrap(), SimdLevel::detect());
        let found = measure(&compile(&source).unwrap(), SimdLevel::detect());
        assert!(found.matches(plain.value, plain.slope), "{unused}: {found:?}");
    }
}

/// Each case is refused on data, and rejected on parameters with the same explanation.
#[test]
fn arguments_outside_the_domain_are_rejected() {
    for (case, message) in [
        ("cholesky_decompose(A)", "expected symmetry with [2, 1]"),
        ("cholesky_decompose(-S)", "not positive definite"),
        ("cholesky_decompose(add_diag(definite(q, 90), -80))", "not positive definite"),
        ("eigenvalues_sym(A)", "symmetry"),
        ("inverse_spd(S - 9 * S')", "not positive definite"),
        ("chol2inv(-L)", "positive number on the diagonal"),
        ("gp_exp_quad_cov(a, -s, t)", "the magnitude must be positive"),
        ("gp_matern32_cov(y, s, {s, -t, t})", "the length scale must be positive"),
        ("sort_asc([s, sqrt(-t)])[1]", "NaN"),
        ("hmm_marginal(B, P * P + 1, p)", "the transition matrix, at [1]: expected a sum"),
        ("multi_normal_cholesky_lpdf(u | v, L')", "0 above the diagonal"),
        ("multi_student_t_lpdf(u | -s, v, S)", "degrees of freedom"),
        ("dirichlet_lpdf(p / 2 | exp(u))", "a sum of 1"),
        ("dirichlet_lpdf(p | -u)", "a concentration must be positive"),
        ("multinomial_lpmf(n | [2 + s, -1, -s]')", "at [2]: expected at least 0"),
        ("lkj_corr_lpdf(S | 2)", "1 on the diagonal"),
        ("lkj_corr_cholesky_lpdf(cholesky_decompose(R) | -s)", "the shape must be positive"),
        ("wishart_lpdf(S | s, S)", "more than 2"),
        ("lower_upper_bound_constrain(u, t, s)", "must be less than the upper bound"),
        ("7 %/% (s > t)", "integer division of 7 by zero"),
    ] {
        let refusal = compile(&around(case)).err().unwrap_or_default();
        assert!(refusal.contains(message), "{case}: {refusal}");
        let model = match compile(&around(case).replace("probe(point)", "0")) {
            Ok(model) => model,
            Err(refusal) if refusal.contains(message) => continue,
            Err(refusal) => panic!("{case}: {refusal}"),
        };
        assert!(!measure(&model, SimdLevel::detect()).value.is_finite(), "{case}");
        let explanation = model.explain_rejection(&point(11)).unwrap_or_default();
        assert!(explanation.contains(message), "{case}: {explanation}");
    }
}

#[test]
fn mistakes_of_size_are_named() {
    for (case, message) in [
        ("u + w", "the sizes must match, but are 3 and 4"),
        ("B .* C", "3 by 4 and 4 by 3"),
        ("B * u", "the columns on the left (4) must match the rows on the right (3)"),
        ("r * w", "3 and 4"),
        ("B \\ u", "must be square, not 3 by 4"),
        ("head(u, 4)", "elements 1 to 4 were asked for, but there are 3"),
        ("tail(u, 4)", "elements 0 to 3"),
        ("block(A, 2, 2, 3, 1)", "rows 2 to 4"),
        ("col(A, 4)", "column 4 was asked for"),
        ("append_row(A, B)", "the columns of the first (3)"),
        ("append_array({u}, {w})", "3 and 4"),
        ("to_matrix(w, 3, 2)", "rows times columns (6)"),
        ("max(n[1:0])", "at least one element"),
        ("rep_vector(s, -1)", "must not be negative"),
        ("rep_matrix(s, 100000, 100000)", "at most"),
        ("rep_array(u[1:0], 100000, 100000)[1, 1]", "at most"),
        ("ones_vector(100000) * ones_row_vector(100000)", "at most"),
        ("csr_to_dense_matrix(2, 2, u, {1, 3, 1}, {1, 2, 4})", "v[2] must be from 1 to 2"),
        ("csr_to_dense_matrix(2, 2, u, {1, 2, 1}, {1, 2, 3})", "the end of u (3)"),
        ("multi_normal_lpdf(w | u, S)", "the size of the outcome (4)"),
        ("multi_normal_lpdf(y | {u, v}, S)", "the number of outcomes (4)"),
        ("corr_matrix_constrain(w, 3)", "the number of coordinates (4)"),
        ("lower_bound_constrain(u, w)", "its lower bound, [4]"),
        ("2147483647 + n[1]", "integer overflow: 2147483651"),
        ("prod({70000, 70000})", "integer overflow"),
        ("cumulative_sum({2147483647, 1, -5})", "integer overflow"),
        ("5 % n[2]", "integer division of 5 by zero"),
    ] {
        let refusal = compile(&around(case)).err().unwrap_or_default();
        assert!(refusal.contains(message), "{case}: {refusal}");
    }
}

#[test]
fn a_product_of_low_rank_is_the_sum_of_narrower_ones() {
    let (a, b) = ("general(q, 41, 18)", "general(q, 18, 43)");
    let part = |k: usize| format!("{a}[:, {}:{k}] * {b}[{}:{k}]", k - 2, k - 2);
    let parts: Vec<String> = (3..=18).step_by(3).map(part).collect();
    // The second leaves the last elements unused.
    for index in ["[:]", "[2:9, 3:7]"] {
        let model = |product: &str| compile(&around(&format!("sum(sin(({product}){index}))")));
        let plain = measure(&model(&parts.join(" + ")).unwrap(), SimdLevel::detect());
        let found = measure(&model(&format!("{a} * {b}")).unwrap(), SimdLevel::detect());
        assert!(found.matches(plain.value, plain.slope), "{found:?}, not {plain:?}");
    }
}
