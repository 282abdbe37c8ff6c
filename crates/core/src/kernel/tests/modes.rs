//! Restarts and scouts on posteriors with several modes.

use super::{chain_means, has_notice, run, with_warmup};
use crate::algorithm::{Algorithm, Notice, SerialRun, Setup, sample_serially};
use crate::kernel::{Auto, Metropolis, Nuts, Slice};
use crate::target::builtin::{Component, Mixture};
use crate::target::{Differentiable, Failure};

const SEEDS: std::ops::Range<u64> = 0..6;
const STANDARD: Component = Component { weight: 1.0, mean: 0.0, scale: 1.0 };

fn other_mode(run: &SerialRun) -> Option<&Notice> {
    run.tuning.notices.iter().find(|notice| notice.code == "other_mode")
}

fn two_modes(second: Component) -> (Mixture, Vec<Vec<Option<f64>>>) {
    let first = Component { weight: 1.0, mean: -30.0, scale: 1.0 };
    (
        Mixture::new(10, [first, second]),
        [first, second].map(|part| vec![Some(part.mean); 10]).into(),
    )
}

fn chains_in_second_mode(algorithm: &impl Algorithm) -> (usize, bool) {
    let run = run(algorithm, &Setup::new(4, 16), 20);
    let count = chain_means(&run, "x[1]", |x| x).iter().filter(|&&mean| mean > 0.0).count();
    (count, has_notice(&run, "restarted_chains"))
}

#[test]
fn a_wide_mode_of_equal_mass_keeps_its_chains() {
    let (target, starts) = two_modes(Component { weight: 1.0, mean: 60.0, scale: 10.0 });
    assert_eq!(chains_in_second_mode(&Nuts::new(&target).starts(starts.clone())), (8, false));
    assert_eq!(chains_in_second_mode(&Metropolis::new(&target).starts(starts.clone())), (8, false));
    assert_eq!(chains_in_second_mode(&Slice::new(&target).starts(starts)), (8, false));
}

#[test]
fn chains_in_a_negligible_mode_are_restarted_and_reported() {
    let (target, starts) = two_modes(Component { weight: 1e-20, mean: 60.0, scale: 1.0 });
    assert_eq!(chains_in_second_mode(&Auto::new(&target).starts(starts.clone())), (0, true));
    assert_eq!(chains_in_second_mode(&Metropolis::new(&target).starts(starts)), (0, true));
}

#[test]
fn a_minor_mode_that_was_left_is_a_warning_with_its_mass_and_place() {
    let parts = [STANDARD, Component { weight: 1e-8, mean: 60.0, scale: 1.0 }];
    let (target, starts) = (Mixture::new(1, parts), vec![vec![Some(0.0)], vec![Some(60.0)]]);
    for seed in SEEDS {
        let setup = Setup::new(seed, 16);
        for run in [
            run(&Nuts::new(&target).starts(starts.clone()), &setup, 5),
            run(&Metropolis::new(&target).starts(starts.clone()), &setup, 5),
        ] {
            let Notice { message, is_note, .. } = other_mode(&run).unwrap();
            assert!(
                !is_note && message.contains("1e-8") && message.contains("x[1] is"),
                "{message}"
            );
        }
    }
}

#[test]
fn scouts_find_a_distant_mode_and_weigh_it() {
    let target = Mixture::new(3, [STANDARD, Component { weight: 0.25, mean: 25.0, scale: 2.0 }]);
    for setup in
        SEEDS.flat_map(|seed| [Setup::new(seed, 16), with_warmup(Setup::new(seed, 16), 300)])
    {
        let run = run(&Nuts::new(&target), &setup, 5);
        let Notice { message, is_note, .. } = other_mode(&run).unwrap();
        assert!(!is_note && message.contains("roughly 20%"), "{message}");
    }
}

#[test]
fn chains_move_to_a_far_heavier_mode_that_scouts_find() {
    let target = Mixture::new(2, [STANDARD, Component { weight: 1e30, mean: 40.0, scale: 1.0 }]);
    for seed in SEEDS {
        let (auto, setup) = (Auto::new(&target), Setup::new(seed, 16));
        let run = run(&auto, &setup, 50);
        assert!(chain_means(&run, "x[1]", |x| x).iter().all(|mean| (mean - 40.0).abs() < 2.0));
        assert!(run.tuning.notices.iter().all(|notice| notice.is_note), "seed {seed}");
        assert_eq!(sample_serially(&auto, &setup, 50, Some(5)).unwrap().draws, run.draws);
    }
}

#[test]
fn a_spike_draws_no_chain_and_is_a_warning_only_if_its_mass_shows() {
    for (weight, matters) in [(0.005, false), (0.1, true)] {
        let target = Mixture::new(40, [STANDARD, Component { weight, mean: 0.0, scale: 0.1 }]);
        for seed in SEEDS {
            let run = run(&Nuts::new(&target), &Setup::new(seed, 16), 50);
            assert!(chain_means(&run, "x[1]", |x| x * x).iter().all(|&variance| variance > 0.1));
            assert_eq!(
                other_mode(&run).map(|notice| notice.is_note),
                Some(!matters),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_fault_that_only_scouts_meet_does_not_end_the_run() {
    let fragile = Differentiable::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0];
        let far = Failure::Fatal("out of range".into());
        if x[0].abs() < 30.0 { Ok(-x[0] * x[0] / 2.0) } else { Err(far) }
    });
    for seed in SEEDS {
        assert_eq!(run(&Auto::new(&fragile), &Setup::new(seed, 16), 5).tuning.notices, []);
    }
}

#[test]
fn a_stuck_superchain_starts_afresh_and_takes_no_other_chains_position() {
    let target = Mixture::new(2, [STANDARD, Component { weight: 1e-30, mean: 60.0, scale: 1.0 }]);
    let starts = [0.0, 0.0, 0.0, 60.0].map(|x| vec![Some(x); 2]).to_vec();
    for seed in SEEDS {
        let setup = Setup { superchains: Some(4), ..Setup::new(seed, 16) };
        let run = run(&Auto::new(&target).starts(starts.clone()), &setup, 50);
        assert!(chain_means(&run, "x[1]", |x| x).iter().all(|mean| mean.abs() < 2.0));
        assert!(!has_notice(&run, "restarted_chains"), "seed {seed}");
    }
}
