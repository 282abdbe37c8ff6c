//! Densities and products that are fused with the factorisation of a large covariance.

use mcmc_core::lanes::SimdLevel;
use mcmc_stan::Model;

use super::probe::{compile, measure};

/// Too large to unroll, and no multiple of eight.
const START: &str = "
    transformed data {
        int N = 75;
        vector[N] y = sin(linspaced_vector(N, 1, 40));
        array[N] real x = to_array_1d(3 * cos(linspaced_vector(N, 1, 99)));
        array[N] real grid = linspaced_array(N, 1, N);
    }
    parameters { real<lower=0> s; real<lower=0> t; real m; vector[N] z; }
    model {
        vector[N] mu = rep_vector(m, N);
        matrix[N, N] K;";

const COVARIANCES: [&str; 5] = [
    "K = add_diag(gp_exp_quad_cov(x, s, t), exp(m));",
    "K = add_diag(gp_matern32_cov(x, s, t) + gp_periodic_cov(x, t, s, 2), exp(z));",
    "K = add_diag(gp_exp_quad_cov(to_array_1d(z), s, t), 0.1);",
    "K = add_diag(gp_exponential_cov(grid, s, t), 0.1);",
    "for (i in 1:N) for (j in 1:N) K[i, j] = s * exp(-t * abs(x[i] - x[j])) + (i == j) * t;",
];

const DENSITIES: [&str; 9] = [
    "y ~ multi_normal(mu, K);",
    "z ~ multi_normal_cholesky(y, cholesky_decompose(K));",
    "for (i in 1:10) target += multi_normal_lpdf(y * i | mu + z, K);",
    "target += log_mix(0.3, multi_normal_lpdf(y | mu, K), multi_normal_lpdf(y | 1.01 * mu, K));",
    "y ~ multi_student_t(3 + s, mu, K);",
    "[y', z'] ~ multi_gp(K, [s, 2]');",
    "y ~ normal(cholesky_decompose(K) * z, s);",
    "target += sin(cholesky_decompose(K) * append_col(z, y));",
    "if (s > 9) y ~ multi_normal(mu, -K); else y ~ multi_normal(mu, K);",
];

fn model(covariance: &str, density: &str) -> Model {
    compile(&format!("{START} {covariance} {density} }}")).unwrap()
}

#[test]
fn a_fused_density_is_the_plain_one_at_every_simd_level() {
    let some = COVARIANCES.map(|covariance| (covariance, DENSITIES[0]));
    for (covariance, density) in some.into_iter().chain(DENSITIES.map(|x| (COVARIANCES[0], x))) {
        // Another use of the factor keeps it in the graph.
        let unfused = format!("{density} target += 1e-300 * cholesky_decompose(K)[N, 1];");
        let plain = measure(&model(covariance, &unfused), SimdLevel::detect());
        let fused = model(covariance, density);
        let found = measure(&fused, SimdLevel::detect());
        assert!(found.matches(plain.value, plain.slope), "{density}: {found:?}, not {plain:?}");
        assert_ne!(found, plain, "{covariance} {density} was not fused");
        SimdLevel::available()
            .into_iter()
            .for_each(|simd| assert_eq!(measure(&fused, simd), found));
    }
}

#[test]
fn a_fused_density_rejects_a_matrix_that_is_not_positive_definite() {
    let broken = model("K = add_diag(gp_exp_quad_cov(x, s, t), -0.01);", DENSITIES[0]);
    assert!(!measure(&broken, SimdLevel::detect()).value.is_finite());
}
