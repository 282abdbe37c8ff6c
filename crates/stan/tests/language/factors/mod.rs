//! Models as factors, against densities that are written out here.

mod coordinates;
mod curvature;
mod roles;

use std::f64::consts::{SQRT_2, TAU};

use libm::{erfc, lgamma, log};
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_stan::factor::{Factors, Role};
use mcmc_stan::{Data, Model, Program};

use crate::harness::is_close;

const X: [f64; 4] = [0.5, -1.0, 2.0, 0.25];
/// The first and the last are equal, and must still be two observations.
const Y: [f64; 4] = [1.5, 0.25, 2.75, 1.5];
const COUNTS: [f64; 4] = [0.0, 3.0, 0.0, 1.0];

/// A model whose data are `N`, `x`, `y` and `k`.
fn model(functions: &str, rest: &str) -> Model {
    let text = format!(
        "functions {{ {functions} }} data {{ int N; vector[N] x; vector[N] y; array[N] int k; }} {rest}"
    );
    let json = format!(r#"{{"N": 4, "x": {X:?}, "y": {Y:?}, "k": [0, 3, 0, 1]}}"#);
    let program = Program::parse(&text, "m.stan").unwrap_or_else(|error| panic!("{error}\n{text}"));
    Model::compile(&program, &Data::from_json(&json, "d.json").unwrap(), 1).unwrap()
}

fn normal(y: f64, mean: f64, scale: f64) -> f64 {
    let z = (y - mean) / scale;
    -0.5 * z * z - log(scale) - 0.5 * log(TAU)
}

/// The normal probability above `y`.
fn above(y: f64, mean: f64, scale: f64) -> f64 {
    0.5 * erfc((y - mean) / scale / SQRT_2)
}

fn poisson(k: f64, rate: f64) -> f64 {
    k * log(rate) - rate - lgamma(k + 1.0)
}

#[track_caller]
fn assert_all_close(found: &[f64], exact: &[f64], what: &str) {
    let agree =
        found.len() == exact.len() && found.iter().zip(exact).all(|(&a, &b)| is_close(a, b));
    assert!(agree, "{what}\n{found:?}, not\n{exact:?}");
}

fn total(factors: &mut Factors, role: Role, point: &[f64]) -> f64 {
    factors.log_density(&[role]).at(point)[0]
}

/// The log density as the kernels see it.
fn sampled(model: &Model, point: &[f64]) -> f64 {
    let position: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    model.evaluator(SimdLevel::detect()).log_density(&position, Mask::ALL).unwrap()[0]
}
