//! The judgement of a variable, and the chains that are blamed.

use mcmc_diag::{Criteria, Shortfall, Summary, outlying_chains};
use ndarray::{Array2, Axis, s};

use crate::ar1;

fn shortfall(draws: &Array2<f64>, superchains: Option<usize>) -> Option<Shortfall> {
    Criteria::new(1000.0).shortfall(&Summary::new("x", draws.view(), superchains))
}

#[test]
fn each_threshold_is_enforced() {
    assert_eq!(shortfall(&ar1(4, 1000, 0.0), None), None);
    assert!(matches!(shortfall(&ar1(2, 300, 0.0), None), Some(Shortfall::BulkEss(_))));
    assert!(matches!(shortfall(&ar1(16, 100, 0.9), None), Some(Shortfall::Rhat(_))));

    let mut sticky_tail = ar1(4, 1000, 0.0);
    sticky_tail.slice_mut(s![.., 475..525]).mapv_inplace(|x| x + 9.0);
    let summary = Summary::new("x", sticky_tail.view(), None);
    let mut criteria = Criteria::default();
    criteria.min_ess_bulk = 10.0;
    assert!(matches!(criteria.shortfall(&summary), Some(Shortfall::TailEss(_))));
}

#[test]
fn a_label_that_seldom_moves_passes_unless_chains_are_frozen_apart() {
    let mut label = Array2::ones((16, 500));
    label.slice_mut(s![3, 100..220;2]).fill(2.0);
    assert!(Summary::new("z", label.view(), None).rhat > 1.01);
    assert_eq!(shortfall(&label, None), None);
    assert!(shortfall(&(&label / 3.0), None).is_some(), "only integers are excused");

    let mut many = Array2::zeros((256, 100));
    many[[0, 10]] = 1.0;
    many.row_mut(9).fill(1.0);
    assert!(shortfall(&many, None).is_some());
}

#[test]
fn a_label_that_is_stuck_in_some_chains_does_not_pass() {
    let stuck = |(chain, draw)| f64::from((chain < 2) != (draw == 7));
    assert!(shortfall(&Array2::from_shape_fn((16, 500), stuck), None).is_some());
}

#[test]
fn superchains_let_many_short_chains_pass() {
    let draws = ar1(256, 40, 0.5);
    assert!(matches!(shortfall(&draws, None), Some(Shortfall::Rhat(_))));
    assert_eq!(shortfall(&draws, Some(8)), None);
}

#[test]
fn superchains_do_not_hide_a_random_walk() {
    let mut walks = ar1(2048, 40, 0.0);
    walks.accumulate_axis_inplace(Axis(1), |previous, x| *x += previous);
    assert!(Summary::new("x", walks.view(), Some(8)).judged_rhat() < 1.01);
    assert!(matches!(shortfall(&walks, Some(8)), Some(Shortfall::Rhat(_))));
}

#[test]
fn the_chains_that_stand_apart_are_named() {
    let healthy = ar1(16, 400, 0.3);
    assert!(outlying_chains(healthy.view()).is_empty());
    assert!(outlying_chains(ar1(16, 400, 0.99).view()).is_empty());

    let mut shifted = healthy.clone();
    shifted.slice_mut(s![2..8;3, ..]).mapv_inplace(|x| x - 3.0);
    assert_eq!(outlying_chains(shifted.view()), [2, 5]);

    let mut narrow = healthy;
    narrow.row_mut(11).mapv_inplace(|x| x / 10.0);
    assert_eq!(outlying_chains(narrow.view()), [11]);
}
