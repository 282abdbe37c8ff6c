//! The search for starting points.

use std::ops::Range;

use crate::algorithm::{Adapt, AlgorithmError, Setup};
use crate::kernel::chains::lane_of;
use crate::kernel::start::Starts;
use crate::lanes::Mask;
use crate::target::{Density, LaneTarget};

/// The starts of a run's chains, found in groups of `size`.
fn find(
    starts: &Starts,
    target: &dyn LaneTarget,
    setup: &Setup,
    size: usize,
) -> Result<Vec<Vec<f64>>, AlgorithmError> {
    let group = |chains: Range<u64>| {
        let (lanes, mut evaluator) =
            (Mask::first(chains.clone().count()), target.evaluator(setup.simd));
        let position = starts.search(target, setup, &chains).find(&mut *evaluator, lanes, false)?;
        Ok(Vec::from_iter(lanes.iter().map(|lane| lane_of(&position, lane).collect())))
    };
    Ok(setup.groups(size).map(group).collect::<Result<Vec<_>, _>>()?.concat())
}

fn flat_where(holds: fn(&[f64]) -> bool) -> impl LaneTarget {
    Density::new(2, move |x: &[f64]| if holds(x) { 0.0 } else { f64::NEG_INFINITY })
}

/// One point in 200 lies here, and none near the origin, so most chains find none by themselves.
fn in_corner(x: &[f64]) -> bool {
    x[0] > 1.8 && x[1] > 1.6
}

fn are_distinct(points: &[Vec<f64>]) -> bool {
    (0..points.len()).all(|at| !points[..at].contains(&points[at]))
}

#[test]
fn starts_fill_the_radius_and_keep_what_is_given() {
    let (anywhere, setup) = (flat_where(|_| true), Setup::new(1, 64));
    for radius in [0.0, 0.1, 50.0] {
        let starts = Starts { points: vec![vec![None, Some(7.0)]], radius };
        let found = find(&starts, &anywhere, &setup, 8).unwrap();
        assert!(found.iter().all(|x| x[0].abs() <= radius && x[1] == 7.0));
        assert!(
            found.iter().any(|x| x[0] >= radius / 2.0)
                && found.iter().any(|x| x[0] <= -radius / 2.0)
        );
    }
    for radius in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(Starts { radius, ..Starts::default() }.check(2).is_err());
    }
}

#[test]
fn the_radius_shrinks_to_a_tiny_support_and_off_a_cliff() {
    let (starts, setup) = (Starts::default(), Setup::new(1, 16));
    let found = find(&starts, &flat_where(|x| x[0].abs() < 1e-10), &setup, 8).unwrap();
    assert!(are_distinct(&found) && found.iter().all(|x| x[0].abs() < 1e-10));

    let cliff = Density::new(1, |x: &[f64]| -1e20 * x[0].abs());
    assert!(find(&starts, &cliff, &setup, 8).unwrap().iter().all(|x| x[0].abs() < 1e-11));
    let lowland = Density::new(1, |_: &[f64]| -1e20);
    assert_eq!(
        find(&starts, &lowland, &setup, 8),
        find(&starts, &Density::new(1, |_: &[f64]| 0.0), &setup, 8)
    );
}

#[test]
fn borrowed_starts_differ_and_do_not_depend_on_the_groups() {
    let (starts, corner) = (Starts::default(), flat_where(in_corner));
    for seed in 0..10 {
        let setup = Setup::new(seed, 19);
        let found = find(&starts, &corner, &setup, 8).unwrap();
        assert!(are_distinct(&found) && found.iter().all(|x| in_corner(x)));
        assert_eq!(found, find(&starts, &corner, &setup, 1).unwrap());
    }
}

#[test]
fn independent_chains_and_superchains_borrow_nothing() {
    let (starts, corner) = (Starts::default(), flat_where(in_corner));
    let alone = |chains| Setup { adapt: Adapt::Independent, chains, ..Setup::new(1, 1) };
    let found = find(&starts, &corner, &alone(0..12), 8).unwrap();
    assert_eq!(found[5..], find(&starts, &corner, &alone(5..12), 8).unwrap());

    let nested = Setup { superchains: Some(12), ..Setup::new(1, 36) };
    let thrice = found.iter().flat_map(|x| [x; 3]);
    assert!(find(&starts, &corner, &nested, 8).unwrap().iter().eq(thrice));
}

#[test]
fn a_start_that_was_fixed_is_not_replaced() {
    let (corner, setup) = (flat_where(in_corner), Setup::new(1, 2));
    let points = vec![vec![Some(3.0); 2], vec![Some(1.0); 2]];
    for (starts, words) in [
        (Starts { points, ..Starts::default() }, "chain 2 has no starting point: the given values"),
        (Starts { radius: 0.0, ..Starts::default() }, "the origin was rejected"),
    ] {
        let message = find(&starts, &corner, &setup, 8).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
