//! Invariances, and the fast paths against plain definitions.

use mcmc_diag::*;
use ndarray::{Array2, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::ar1;

fn any_value() -> impl Strategy<Value = f64> {
    let neighbours = (0..40u64).prop_map(|ulps| f64::from_bits(1f64.to_bits() + ulps));
    prop_oneof![-3.0..3.0, (-2..3).prop_map(f64::from), Just(-0.0), neighbours]
}

fn matrix(values: impl Strategy<Value = f64>) -> impl Strategy<Value = Array2<f64>> {
    (1..5usize, prop::collection::vec(values, 4..200)).prop_map(|(chains, values)| {
        Array2::from_shape_fn((chains, values.len() / chains), |(i, j)| values[j * chains + i])
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn ranks_count_smaller_draws_and_half_the_ties(draws in matrix(any_value())) {
        let count = |keep: &dyn Fn(f64) -> bool| draws.iter().filter(|&&y| keep(y)).count() as f64;
        let expected = draws.mapv(|x| count(&|y| y < x) + (count(&|y| y == x) + 1.0) / 2.0);
        prop_assert_eq!(ranks(draws.view()), expected);
    }

    #[test]
    fn any_bits_are_summarised_or_given_a_reason(draws in matrix(prop::num::f64::ANY)) {
        let summary = Summary::new("x", draws.view(), Some(2));
        prop_assert!(summary.degeneracy.is_some() || summary.ess_bulk > 0.0);
        prop_assert!(outlying_chains(draws.view()).len() <= draws.nrows() / 2);
    }
}

#[test]
fn the_transform_agrees_with_direct_sums_and_with_theory() {
    let draws = ar1(1, 5000, 0.6);
    let chain = &draws.row(0) - draws.mean().unwrap();
    let product =
        |lag: usize| chain.iter().zip(chain.iter().skip(lag)).map(|(x, y)| x * y).sum::<f64>();
    let correlation = autocorrelation(draws.row(0));
    for lag in [0, 1, 2, 63, 64, 1000, 4999] {
        assert!((correlation[lag] - product(lag) / product(0)).abs() < 1e-12);
    }
    let standard_error = ((1.0 - 0.36) / 5000f64).sqrt();
    assert!((pooled_autocorrelation(draws.view(), 1)[1] - 0.6).abs() < 4.0 * standard_error);
}

#[test]
fn diagnostics_ignore_scale_and_memory_order() {
    let draws = ar1(4, 200, 0.5);
    let reference = Summary::new("x", draws.view(), None);
    for scale in [1e-200, 1e-12, 1e200] {
        let scaled = Summary::new("x", (&draws * scale).view(), None);
        assert!((scaled.ess_mean / reference.ess_mean - 1.0).abs() < 1e-9);
        assert!((scaled.mcse_sd / scale / reference.mcse_sd - 1.0).abs() < 1e-9);
    }
    assert!((ess_mean((&draws + 1e9).view()) / reference.ess_mean - 1.0).abs() < 1e-5);

    let by_draw = draws.t().as_standard_layout().into_owned();
    assert_eq!(Summary::new("x", by_draw.t(), None), reference);
}

#[test]
fn single_diagnostics_and_any_pool_give_the_summary_s_bits() {
    let draws = ar1(4, 301, 0.98);
    let x = draws.view();
    let source = InMemory::new(vec![Column::named("x")], draws.clone().insert_axis(Axis(0)));
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for s in pool.install(|| summarize(&source, &[0; 5], None)).unwrap() {
            assert_eq!(
                [s.q95, s.rhat, s.ess_bulk, s.ess_tail, s.mcse_mean, s.mcse_sd],
                [quantile(x, 0.95), rhat(x), ess_bulk(x), ess_tail(x), mcse_mean(x), mcse_sd(x)]
            );
        }
    }
}

#[test]
fn only_an_exact_copy_shares_a_summary() {
    let draws = ar1(4, 100, 0.5);
    let mut near = draws.clone();
    near.swap((1, 7), (3, 70));
    let all = [draws.view(), near.view(), draws.view()];
    let (names, values) = (["a", "b", "c"], ndarray::stack(Axis(0), &all).unwrap());
    let source = InMemory::new(names.map(Column::named).into(), values);
    let expected =
        Vec::from_iter(names.iter().zip(all).map(|(name, x)| Summary::new(*name, x, None)));
    assert_eq!(summarize(&source, &[0, 1, 2], None).unwrap(), expected);
}
