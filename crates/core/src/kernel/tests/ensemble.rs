//! What the ensemble's warm-up finds, and in how many calls.

use super::{chain_means, has_notice, run, z_score};
use crate::algorithm::Setup;
use crate::kernel::Ensemble;
use crate::target::Density;
use crate::target::builtin::{Component, Mixture};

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
