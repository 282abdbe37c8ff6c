//! `Auto` on posteriors whose modes no trajectory crosses.

use super::warped::Warped;
use super::{chain_means, has_notice, run, with_warmup, z_score};
use crate::algorithm::{Choice, SerialRun, Setup, sample_serially};
use crate::kernel::Auto;
use crate::lanes::SimdLevel;
use crate::target::builtin::{Banana, Component, CorrelatedNormal, Mixture};
use crate::target::{Differentiable, LaneTarget};

const CHAINS: u64 = 32;
/// Student's t with 31 degrees of freedom passes this once in 45,000 times.
const LIMIT: f64 = 5.0;

fn mixture<const N: usize>(dim: usize, parts: [(f64, f64, f64); N]) -> Mixture {
    Mixture::new(dim, parts.map(|(weight, mean, scale)| Component { weight, mean, scale }))
}

fn shares(run: &SerialRun) -> &[f64] {
    match run.tuning.choices.get("mode_shares") {
        Some(Choice::Numbers(shares)) => shares,
        _ => &[],
    }
}

/// A function of the first coordinate, and its exact mean.
type Moment = (fn(f64) -> f64, f64);

/// The chains jump, each crosses often enough to know the first moment alone, and all are right.
#[track_caller]
fn assert_right(target: &dyn LaneTarget, moments: &[Moment]) -> SerialRun {
    let run = run(&Auto::new(target), &Setup::new(1, CHAINS), 1000);
    assert!(has_notice(&run, "several_modes"), "{:?}", run.tuning.notices);
    assert!(run.tuning.notices.iter().all(|notice| notice.is_note), "{:?}", run.tuning.notices);
    let (function, exact) = moments[0];
    let means = chain_means(&run, "x[1]", function);
    assert!(means.iter().all(|mean| (mean - exact).abs() < 0.2), "{means:?}");
    for &(function, exact) in moments {
        let error = z_score(&chain_means(&run, "x[1]", function), exact);
        assert!(error < LIMIT, "off {exact} by {error} standard errors");
    }
    run
}

#[test]
fn jumps_are_invariant_between_distant_modes_of_different_widths() {
    let target = mixture(3, [(0.5, 0.0, 1.0), (0.3, 25.0, 3.0), (0.2, -20.0, 2.0)]);
    let moments: [Moment; 3] = [(|x| f64::from(x > 10.0), 0.3), (|x| x, 3.5), (|x| x * x, 271.5)];
    let run = assert_right(&target, &moments);
    assert_eq!(shares(&run).len(), 3);
    assert!(shares(&run).iter().zip([0.5, 0.3, 0.2]).all(|(a, b)| (a - b).abs() < 0.01));
    assert_right(&Warped(&target), &moments);
}

#[test]
fn jumps_are_invariant_between_a_spike_and_the_mode_around_it() {
    let target = mixture(10, [(0.7, 0.0, 1.0), (0.3, 0.0, 0.05)]);
    assert_right(&target, &[(|x| x * x, 0.70075), (|x| x * x * x * x, 2.100_005_625)]);
}

#[test]
fn jumps_are_invariant_where_charts_overlap() {
    let target = mixture(1, [(0.3, -1.5, 0.7), (0.3, 1.5, 1.0), (0.4, 20.0, 1.0)]);
    let near: Moment = (|x| if x < 10.0 { x * x } else { 0.0 }, 1.797);
    assert_right(&target, &[(|x| f64::from(x > 10.0), 0.4), near, (|x| x.min(10.0), 4.0)]);
}

/// A Gumbel distribution, and a normal one with a third of the mass, for one chain at a time.
fn skewed() -> impl LaneTarget {
    Differentiable::new(2, |x: &[f64], gradient: &mut [f64]| {
        let (tail, offset) = (libm::exp(-x[0]), x[0] + 12.0);
        let first = libm::log(2.0) - x[0] - tail;
        let second = -offset * offset / 2.0 - libm::log(std::f64::consts::TAU) / 2.0;
        let total = first.max(second) + libm::log1p(libm::exp(-(first - second).abs()));
        let share = libm::exp(first - total);
        gradient.copy_from_slice(&[share * (tail - 1.0) - (1.0 - share) * offset, -x[1]]);
        total - x[1] * x[1] / 2.0
    })
}

#[test]
fn jumps_are_invariant_for_a_skewed_mode_in_packed_coordinates() {
    let tail: Moment = (|x| f64::from(x > 3.0), 2.0 / 3.0 * 0.048_568_007_099_546_6);
    let mean: Moment = (|x| x, 2.0 / 3.0 * 0.577_215_664_901_532_9 - 4.0);
    assert_right(&skewed(), &[(|x| f64::from(x < -6.0), 1.0 / 3.0), tail, mean]);
}

#[test]
fn every_corner_of_a_cube_of_modes_is_found() {
    let wells = Differentiable::new(4, |x: &[f64], gradient: &mut [f64]| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -80.0 * x * (x * x - 1.0));
        x.iter().map(|x| -20.0 * (x * x - 1.0) * (x * x - 1.0)).sum::<f64>()
    });
    for setup in [Setup::new(1, 4), with_warmup(Setup::new(2, 16), 200)] {
        let run = run(&Auto::new(&wells), &setup, 5);
        assert_eq!(shares(&run).len(), 16);
        assert!(run.tuning.notices.iter().any(|note| note.message.contains("equally high")));
    }
}

#[test]
fn more_modes_than_an_atlas_holds_get_no_jumps_that_could_hide_them() {
    let wells = Differentiable::new(8, |x: &[f64], gradient: &mut [f64]| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -80.0 * x * (x * x - 1.0));
        x.iter().map(|x| -20.0 * (x * x - 1.0) * (x * x - 1.0)).sum::<f64>()
    });
    let run = run(&Auto::new(&wells), &Setup::new(1, 16), 5);
    assert!(shares(&run).is_empty());
    assert!(chain_means(&run, "x[1]", |x| x).iter().all(|mean| mean.abs() > 0.7));
}

#[test]
fn restoring_and_simd_levels_change_no_bit_of_jumps() {
    let (lanes, packed) = (mixture(3, [(0.7, 0.0, 1.0), (0.3, 25.0, 3.0)]), skewed());
    for (target, second) in [(&lanes as &dyn LaneTarget, 25.0), (&packed, -12.0)] {
        let starts = [0.0, second].map(|x| vec![Some(x); target.dim()]).to_vec();
        let (auto, mut setup) = (Auto::new(target).starts(starts), Setup::new(3, 11));
        let whole = run(&auto, &setup, 40);
        assert_eq!(shares(&whole).len(), 2);
        for level in SimdLevel::available() {
            setup.simd = level;
            assert_eq!(sample_serially(&auto, &setup, 40, Some(7)).unwrap().draws, whole.draws);
        }
    }
}

#[test]
fn a_posterior_with_one_mode_gets_no_atlas() {
    for target in [&CorrelatedNormal::new(5, 0.9) as &dyn LaneTarget, &Banana::new(1.0)] {
        for seed in 0..6 {
            let run = run(&Auto::new(target), &Setup::new(seed, 16), 5);
            assert!(!has_notice(&run, "several_modes") && !has_notice(&run, "other_mode"));
        }
    }
}

#[test]
fn a_rough_surface_that_chains_cross_is_not_charted() {
    let data = [2.5, 0.3, -1.2, 4.0, -0.4, 0.8, 1.7, -2.1, 0.0, -0.6];
    let spikes_and_slabs = Differentiable::new(10, move |x: &[f64], gradient: &mut [f64]| {
        let terms = x.iter().zip(data).zip(gradient).map(|((&x, y), slope)| {
            let odds = 40.0 * libm::exp(-x * x * (200.0 - 0.125));
            *slope = y - x - x / 4.0 - x * (400.0 - 0.25) * odds / (1.0 + odds);
            libm::log1p(odds) - x * x / 8.0 - (y - x) * (y - x) / 2.0
        });
        terms.sum::<f64>()
    });
    for seed in 0..6 {
        let run = run(&Auto::new(&spikes_and_slabs), &Setup::new(seed, 16), 5);
        assert!(!has_notice(&run, "several_modes"), "{seed}: {:?}", run.tuning.notices);
    }
}
