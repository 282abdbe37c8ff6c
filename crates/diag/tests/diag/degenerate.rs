//! Draws on which diagnostics are undefined or easily wrong.

use mcmc_diag::*;
use ndarray::{Array2, Array3, Axis, s, stack};

use crate::ar1;

#[test]
fn frozen_chains_have_no_diagnostics_and_never_pass() {
    for step in [0.1, 1.0] {
        let draws = Array2::from_shape_fn((4, 100), |(chain, _)| step * chain as f64);
        let summary = Summary::new("x", draws.view(), Some(2));
        assert!(summary.judged_rhat().is_nan() && summary.rhat_basic.is_nan());
        assert!(summary.ess_bulk.is_nan() && summary.ess_mean.is_nan());
        assert_eq!(Criteria::new(1.0).shortfall(&summary), Some(Shortfall::Frozen));
        assert_eq!(frozen_chains(draws.view()), [0, 1, 2, 3]);
    }
}

#[test]
fn the_diagonal_of_a_correlation_matrix_passes_despite_rounding() {
    let diagonal =
        ar1(4, 100, 0.9).mapv(|x| libm::sin(x) * libm::sin(x) + libm::cos(x) * libm::cos(x));
    assert!(diagonal.iter().any(|&x| x != 1.0));
    let summary = Summary::new("Omega[1,1]", diagonal.view(), None);
    assert_eq!(summary.degeneracy, Some(Degeneracy::Constant));
    assert_eq!(Criteria::default().shortfall(&summary), None);
}

#[test]
fn a_draw_that_is_not_finite_spoils_only_its_column() {
    for bad in [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let clean = ar1(4, 101, 0.0);
        let mut values = stack![Axis(0), clean, clean];
        values[[0, 2, 7]] = bad;
        let source = InMemory::new(vec![Column::named("bad"), Column::named("good")], values);
        let summaries = summarize(&source, &[0, 1], Some(2)).unwrap();
        assert_eq!(summaries[0].degeneracy, Some(Degeneracy::NotFinite));
        assert!(summaries[0].judged_rhat().is_nan() && summaries[0].mcse_sd.is_nan());
        assert_eq!(summaries[0].q50.is_nan(), bad.is_nan());
        assert_eq!(summaries[1], Summary::new("good", clean.view(), Some(2)));
    }
}

#[test]
fn coin_flips_share_ranks_and_pass_without_a_tail_ess() {
    let summary = Summary::new("coin", ar1(4, 1000, 0.0).mapv(|x| f64::from(x > 0.0)).view(), None);
    assert!((summary.rhat - 1.0).abs() < 0.005);
    // The estimate's relative error is about 2 sqrt(lags / draws), or 5%.
    assert!((summary.ess_bulk / 4000.0 - 1.0).abs() < 0.2);
    assert!(summary.ess_tail.is_nan());
    assert_eq!(Criteria::new(1000.0).shortfall(&summary), None);
}

#[test]
fn antithetic_ess_is_capped() {
    assert!((ess_mean(ar1(1, 1000, -0.9).view()) - 3000.0).abs() < 1e-9);
}

#[test]
fn splitting_exposes_a_trend_in_one_chain() {
    let draws = Array2::from_shape_fn((1, 100), |(_, draw)| draw as f64 + 1.0);
    assert!(rhat(draws.view()) > 2.0 && rhat_basic(draws.view()) > 2.0);
}

#[test]
fn short_chains_are_undefined_with_a_reason() {
    for (chains, length) in [0, 1, 4].into_iter().flat_map(|c| (0..8).map(move |n| (c, n))) {
        let draws = ar1(chains, length, 0.0);
        let summary = Summary::new("x", draws.view(), Some(2));
        assert_eq!(summary.degeneracy, Some(Degeneracy::TooShort));
        assert_eq!(summary.rhat.is_nan(), chains == 0 || length < 4);
        assert!(summary.ess_bulk.is_nan() && summary.ess_tail.is_nan() && summary.mcse_sd.is_nan());
        assert_eq!(Criteria::new(1.0).shortfall(&summary), Some(Shortfall::TooShort));
        assert_eq!(pooled_autocorrelation(draws.view(), 50).len(), length);
        assert_eq!(ranks(draws.view()).dim(), draws.dim());
    }
    assert!(autocorrelation(ar1(1, 0, 0.0).row(0)).is_empty());
}

#[test]
fn unequal_chains_are_cut_to_the_shortest() {
    let columns = vec![Column::named("a"), Column::named("b")];
    let source =
        InMemory::from_rows(columns, &[vec![1., 2., 3., 4., 5., 6.], vec![7., 8., 9., 10.]]);
    let expected = Array3::from_shape_vec((1, 2, 2), vec![2., 4., 8., 10.]).unwrap();
    assert_eq!(source.read(&[1]).unwrap(), expected);

    let source = source.with_warmup(1);
    assert_eq!(source.read_warmup(&[1]).unwrap(), expected.slice(s![.., .., ..1]));
    assert_eq!(source.read(&[1]).unwrap(), expected.slice(s![.., .., 1..]));
}

#[test]
fn nested_rhat_needs_one_draw_from_each_chain() {
    assert!(rhat_nested(ar1(64, 1, 0.0).view(), 4) < 1.2);
    // The superchains' means have variance 8, and each superchain has variance 2.
    let draws = ndarray::array![[0.0], [2.0], [4.0], [6.0]];
    assert_eq!(rhat_nested(draws.view(), 2), 5f64.sqrt());
    assert!([0, 1, 5].iter().all(|&superchains| rhat_nested(draws.view(), superchains).is_nan()));
}
