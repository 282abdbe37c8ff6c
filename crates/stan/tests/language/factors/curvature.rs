use libm::{exp, sin};
use mcmc_stan::factor::{HessianError, Role};

use super::{assert_all_close, model};

/// Enough for the rows to be rolled into a loop.
const GROUPS: usize = 100;

#[test]
fn a_hierarchy_has_its_exact_gradient_and_sparse_hessian() {
    let rest = format!(
        "parameters {{ real<lower=0> tau; vector[{GROUPS}] u; }} model {{
            tau ~ exponential(1); u ~ normal(0, tau);
            for (j in 1:{GROUPS}) (j % 5) ~ poisson_log(u[j]); }}"
    );
    let mut factors = model("", &rest).factors().unwrap();
    let point: Vec<f64> = (1..=1 + GROUPS).map(|i| sin(i as f64)).collect();
    let (tau, precision) = (exp(point[0]), exp(-2.0 * point[0]));
    let squares: f64 = point[1..].iter().map(|u| u * u * precision).sum();
    let slope = |j: usize| match j {
        0 => 1.0 - tau + squares - GROUPS as f64,
        _ => (j % 5) as f64 - exp(point[j]) - point[j] * precision,
    };
    let second = |i: usize, j: usize| match (i.max(j), i.min(j)) {
        (0, 0) => -tau - 2.0 * squares,
        (i, 0) => 2.0 * point[i] * precision,
        (i, j) if i == j => -exp(point[i]) - precision,
        _ => 0.0,
    };
    let slopes: Vec<f64> = (0..=GROUPS).map(slope).collect();
    assert_all_close(&factors.gradient(Role::ALL).at(&point)[1..], &slopes, "the gradient");

    let hessian = factors.hessian(Role::ALL).unwrap();
    assert_eq!(hessian.entries().len(), 1 + 2 * GROUPS);
    let exact: Vec<f64> =
        hessian.entries().iter().map(|&(i, j)| second(i as usize, j as usize)).collect();
    assert_all_close(&hessian.at(&point), &exact, "the Hessian");

    let direction: Vec<f64> = (0..=GROUPS).map(|i| sin(2.5 * i as f64 + 1.0)).collect();
    let row = |i| direction.iter().enumerate().map(|(j, v)| second(i, j) * v).sum();
    let product =
        factors.hessian_product(Role::ALL).unwrap().at(&[&point[..], &direction].concat());
    assert_all_close(&product, &(0..=GROUPS).map(row).collect::<Vec<_>>(), "the product");
}

#[test]
fn a_solver_in_the_likelihood_leaves_the_prior_its_hessian() {
    let rest = "parameters { real a; } model {
        a ~ normal(0, 2); y[1] ~ normal(ode_rk45(decay, [1]', 0, {1.0}, a)[1, 1], 1); }";
    let decay = "vector decay(real t, vector y, real a) { return -a * y; }";
    let mut factors = model(decay, rest).factors().unwrap();
    assert_eq!(
        factors.hessian(Role::ALL).err(),
        Some(HessianError::FirstOrderOnly("an ODE solver"))
    );
    assert_eq!(factors.hessian_product(&[Role::Prior]).unwrap().at(&[0.3, 1.0]), [-0.25]);
}
