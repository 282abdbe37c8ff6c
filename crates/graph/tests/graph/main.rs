//! Tapes, derivatives and the optimiser, each against a plainer way to the same numbers.

mod derivatives;
mod extremes;
mod hessians;
mod matrices;
mod optimiser;
mod random_graphs;
mod tapes;

use mcmc_graph::{Expr, Substitution, Tape, gradient};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use proptest::test_runner::{Config, RngSeed};

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn inputs(count: usize) -> Vec<Expr> {
    (0..count).map(Expr::input).collect()
}

/// `expr` followed by its gradient.
fn with_gradient(expr: Expr, dim: usize) -> Vec<Expr> {
    [vec![expr], gradient(expr, &inputs(dim))].concat()
}

/// Evaluates one operation at a time with scalar functions, and no tape.
fn folded(outputs: &[Expr], point: &[f64]) -> Vec<f64> {
    let values = inputs(point.len()).into_iter().zip(point.iter().map(|&x| x.into()));
    Substitution::new(values).apply(outputs).iter().map(|x| x.as_constant().unwrap()).collect()
}

fn run(outputs: &[Expr], point: &[Lanes], simd: SimdLevel) -> Vec<Lanes> {
    let mut results = vec![Lanes::ZERO; outputs.len()];
    Tape::compile(outputs).machine(simd).run(point, &mut results, Mask::ALL);
    results
}

fn run_at(outputs: &[Expr], point: &[f64]) -> Vec<f64> {
    let point: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    lane(&run(outputs, &point, SimdLevel::detect()), 0)
}

fn lane(values: &[Lanes], lane: usize) -> Vec<f64> {
    values.iter().map(|value| value[lane]).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (place, (a, b)) in found.iter().zip(expected).enumerate() {
        let close = b.is_finite() && (a - b).abs() <= tolerance * (1.0 + b.abs());
        assert!(close || a == b || (a.is_nan() && b.is_nan()), "at {place}: {a} is not {b}");
    }
}
