use mcmc_core::lanes::SimdLevel;

use super::probe::{PROGRAM, cases, compile, measure};

/// A model whose density is the digest of `x`, after these declarations.
fn model(parameters: &str, transformed: &str) -> mcmc_stan::Model {
    let functions = &PROGRAM[..PROGRAM.find("  matrix fixed").unwrap()];
    let source = format!(
        "{functions} }} parameters {{ {parameters} }} transformed parameters {{ {transformed} }} \
         model {{ target += digest(x); }}"
    );
    compile(&source).unwrap_or_else(|message| panic!("{parameters} {transformed}: {message}"))
}

#[test]
fn parameters_match_stan_in_value_order_and_jacobian() {
    for (case, value, slope) in
        cases(include_str!("../../../../model/tests/fixtures/constraints.txt"))
    {
        let found = measure(&model(&format!("real s; {case} x;"), ""), SimdLevel::detect());
        assert!(found.matches(value, slope), "{case}: {found:?}, not {value}, {slope}");
    }
}

#[test]
fn jacobian_functions_act_as_declarations_do() {
    for (declared, free, call) in [
        ("vector<lower=1>[2]", "vector[2]", "lower_bound_jacobian(y, 1)"),
        ("real<upper=1>", "real", "upper_bound_jacobian(y, 1)"),
        ("array[2] real<lower=1, upper=4>", "array[2] real", "lower_upper_bound_jacobian(y, 1, 4)"),
        ("real<offset=1, multiplier=4>", "real", "offset_multiplier_jacobian(y, 1, 4)"),
        ("ordered[3]", "vector[3]", "ordered_jacobian(y)"),
        ("positive_ordered[3]", "vector[3]", "positive_ordered_jacobian(y)"),
        ("array[2] simplex[3]", "array[2] vector[2]", "simplex_jacobian(y)"),
        ("unit_vector[3]", "vector[3]", "unit_vector_jacobian(y)"),
        ("sum_to_zero_matrix[3, 4]", "matrix[2, 3]", "sum_to_zero_jacobian(y)"),
        ("row_stochastic_matrix[3, 4]", "matrix[3, 3]", "stochastic_row_jacobian(y)"),
        ("column_stochastic_matrix[3, 4]", "matrix[2, 4]", "stochastic_column_jacobian(y)"),
        ("cholesky_factor_corr[3]", "vector[3]", "cholesky_factor_corr_jacobian(y, 3)"),
        ("cholesky_factor_cov[3, 2]", "vector[5]", "cholesky_factor_cov_jacobian(y, 3, 2)"),
        ("corr_matrix[3]", "vector[3]", "corr_matrix_jacobian(y, 3)"),
        ("cov_matrix[2]", "vector[3]", "cov_matrix_jacobian(y, 2)"),
    ] {
        let expected = measure(&model(&format!("{declared} x;"), ""), SimdLevel::detect());
        let by_call = model(&format!("{free} y;"), &format!("{declared} x = {call};"));
        let found = measure(&by_call, SimdLevel::detect());
        assert!(found.matches(expected.value, expected.slope), "{call}: {found:?}, {expected:?}");
    }
}
