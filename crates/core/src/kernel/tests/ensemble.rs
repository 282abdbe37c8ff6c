//! What the ensemble's warm-up finds, and in how many calls.

use mcmc_numerics::linear::mean;

use super::{chain_means, has_notice, run, z_score};
use crate::algorithm::{SerialRun, Setup, sample_serially};
use crate::kernel::Ensemble;
use crate::target::builtin::{Component, Mixture};
use crate::target::{Declared, Density, Parameter};

#[test]
fn wild_scales_and_strong_correlations_take_few_calls() {
    let target = Density::new(10, |x: &[f64]| {
        let z = |i: usize| x[i] * libm::pow(10.0, 9.0 - 1.3 * i as f64);
        let innovations =
            (1..10).map(|i| z(i) - 0.99 * z(i - 1)).map(|r| r * r / (1.0 - 0.99 * 0.99));
        -(z(0) * z(0) + innovations.sum::<f64>()) / 2.0
    });
    let run = run(&Ensemble::new(&target), &Setup::new(1, 16), 500);
    assert!(z_score(&chain_means(&run, "x[1]", |x| 1e18 * x * x), 1.0) < 5.0);
    assert!(super::column_mean(&run, "accept_stat__") > 0.5);
    assert!(run.warmup_evaluations.log_density < 20_000, "{:?}", run.warmup_evaluations);
}

/// The calls that an effective draw of `name` takes, by the spread of the chains' means.
fn calls_for_a_draw(run: &SerialRun, name: &str, exact: f64, variance: f64) -> f64 {
    let errors = chain_means(run, name, |x| x).into_iter().map(|x| (x - exact) * (x - exact));
    mean(errors) / variance * run.column(name).unwrap()[0].len() as f64
}

#[test]
fn chains_cover_a_thin_curved_ridge_from_bound_to_bound() {
    // The ridge is far from the bounds of `y`, so `x` is uniform.
    let parameters = [Parameter::new("x").bounds(-1.0, 1.0), Parameter::new("y").bounds(-1.0, 2.0)];
    let ridge = Density::new(2, |p: &[f64]| -5e3 * (p[1] - p[0] * p[0]) * (p[1] - p[0] * p[0]));
    let target = Declared::new(parameters, ridge).unwrap();
    for seed in 1..=3 {
        let run = run(&Ensemble::new(&target), &Setup::new(seed, 16), 2000);
        assert!(z_score(&chain_means(&run, "x", |x| x * x), 1.0 / 3.0) < 5.0);
        assert!(z_score(&chain_means(&run, "x", |x| f64::from(x.abs() > 0.98)), 0.02) < 5.0);
        // A random walk across the ridge's width would take thousands.
        assert!(calls_for_a_draw(&run, "x", 0.0, 1.0 / 3.0) < 30.0);
    }
}

#[test]
fn proposals_beyond_a_bound_cost_no_calls() {
    let slope = Density::new(1, |p: &[f64]| libm::log(p[0]));
    let target = Declared::new([Parameter::new("x").bounds(0.0, 1.0)], slope).unwrap();
    let run = run(&Ensemble::new(&target), &Setup::new(1, 16), 2000);
    assert!(z_score(&chain_means(&run, "x", |x| x), 2.0 / 3.0) < 5.0);
    assert!(run.sampling_evaluations.log_density < 16 * 2000);
}

#[test]
fn chains_between_bounds_are_restored_exactly() {
    let slope = Density::new(1, |p: &[f64]| libm::log(p[0]));
    let target = Declared::new([Parameter::new("x").bounds(0.0, 1.0)], slope).unwrap();
    let draws = |every| sample_serially(&Ensemble::new(&target), &Setup::new(1, 4), 50, every);
    assert_eq!(draws(Some(3)).unwrap().draws, draws(None).unwrap().draws);
}

#[test]
fn separate_modes_are_weighed_by_their_mass() {
    let parts = [(1.0, -1.5, 0.02), (3.0, 1.5, 0.05)];
    let target =
        Mixture::new(3, parts.map(|(weight, mean, scale)| Component { weight, mean, scale }));
    let run = run(&Ensemble::new(&target), &Setup::new(2, 32), 1000);
    let shares = chain_means(&run, "x[1]", |x| f64::from(x < 0.0));
    assert!(z_score(&shares, 0.25) < 5.0 && shares.iter().all(|&share| share > 0.1), "{shares:?}");
    assert!(has_notice(&run, "several_modes"));
}

#[test]
fn a_search_that_cannot_have_found_every_mode_says_so() {
    let lattice = Density::new(2, |x: &[f64]| {
        x.iter().map(|&x| 50.0 * libm::cos(9.0 * x) - x * x / 50.0).sum::<f64>()
    });
    assert!(has_notice(&run(&Ensemble::new(&lattice), &Setup::new(3, 16), 10), "other_mode"));
}

#[test]
fn chains_leave_a_negligible_mode_with_a_note() {
    let parts = [(1e-30, -1.5, 0.1), (1.0, 1.5, 0.1)];
    let target =
        Mixture::new(2, parts.map(|(weight, mean, scale)| Component { weight, mean, scale }));
    let run = run(&Ensemble::new(&target), &Setup::new(4, 16), 300);
    assert!(z_score(&chain_means(&run, "x[1]", |x| x), 1.5) < 5.0);
    assert!(has_notice(&run, "restarted_chains"));
}
