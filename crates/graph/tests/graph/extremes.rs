//! The optimiser where regrouping, merging or dropping a term would change the answer.

use mcmc_graph::{Expr, Graph, optimise};
use proptest::proptest;

use crate::random_graphs::stream;
use crate::{assert_close, cases, folded, inputs, run_at, with_gradient};

/// A row's term, from a datum between 1 and 2 and the parameters.
type Row = fn(f64, &[Expr]) -> Expr;

/// Too few rows for a loop, one tile, and tiles with some rows left over.
const ROWS: [u32; 3] = [5, 16, 70];

fn summed(row: Row, rows: u32) -> Expr {
    (0..rows).map(|n| row(1.0 + f64::from(n) / f64::from(rows), &inputs(2))).sum()
}

#[track_caller]
fn assert_kept(row: Row, point: [f64; 2]) {
    for rows in ROWS {
        Graph::new().record(|| {
            let plain = summed(row, rows);
            let (found, expected) =
                (run_at(&[optimise(plain, &[])], &point), folded(&[plain], &point));
            assert!(expected[0].is_finite(), "at {point:?}");
            assert_close(&found, &expected, 1e-11);
        });
    }
}

#[test]
fn a_guard_against_zero_stays() {
    fn complement(x: f64, p: &[Expr]) -> Expr {
        1.0 - (x * p[0]).inv_logit()
    }
    let rows: [Row; 8] = [
        |x, p| (complement(x, p) + 1e-20).log(),
        |x, p| (complement(x, p) + 1e-15).log(),
        |x, p| (0.3 * complement(x, p) + 1e-20).sqrt().log(),
        |x, p| (p[1] * (complement(x, p) + 1e-20)).lgamma(),
        |x, p| 1e-20 / (complement(x, p) + 1e-20),
        |x, p| (complement(x, p) + (-x * p[0]).exp()).log(),
        |x, p| (complement(x, p) + 1e-20 * (x * p[0]).inv_logit()).log(),
        |x, p| x * (1.0 - p[0].inv_logit() + 1e-20 * x).log(),
    ];
    rows.into_iter().for_each(|row| assert_kept(row, [100.0, 2.0]));
}

#[test]
fn a_guard_stays_inside_a_long_sum() {
    Graph::new().record(|| {
        let plain = summed(|x, p| 1.0 - (x * p[0]).inv_logit() + 1e-20, 70).log();
        assert_close(&run_at(&[optimise(plain, &[])], &[100.0]), &[libm::log(70e-20)], 1e-12);
    });
}

#[test]
fn a_quotient_is_exact_before_it_is_rounded() {
    assert_kept(|x, p| x * ((p[0] + x).floor() / 49.0).floor(), [48.0, 0.0]);
}

#[test]
fn a_penalty_that_is_zero_swamps_nothing() {
    assert_kept(|x, p| x * p[1] - 1e20 * (1.0 - p[0].gt(x)), [3.0, 0.7]);
}

#[test]
fn zero_times_nan_still_rejects() {
    let rows: [Row; 5] = [
        |x, p| x * p[1] + 0.0 * (x * p[0]).sqrt(),
        |x, p| (x * p[1] + p[0].sqrt()) - p[0].sqrt(),
        |x, p| -(x - (p[1] + 0.0 * p[0].sqrt())).square(),
        |x, p| -(x * p[1] + 0.0 * p[0].log()).exp(),
        |x, p| -(x * p[1] + 0.0 * (x * p[0]).log()).log1p_exp(),
    ];
    for (row, rows) in rows.into_iter().flat_map(|row| ROWS.map(|rows| (row, rows))) {
        assert_kept(row, [1.0, 0.5]);
        let at = Graph::new().record(|| run_at(&[optimise(summed(row, rows), &[])], &[-1.0, 0.5]));
        assert!(!at[0].is_finite());
    }
}

proptest! {
    #![proptest_config(cases(60))]

    /// The large factor stands for a shape, and makes any lost digit of the logarithms count.
    #[test]
    fn sums_of_log1p_keep_their_digits_at_any_size(seed: u64) {
        let rows: [Row; 5] = [
            |x, p| (-p[0]).exp() * (x * p[0].exp()).log1p(),
            |x, p| (-p[0]).exp() * (-0.49 * x * p[0].inv_logit()).log1p(),
            |x, p| (-p[0]).exp() * (x + p[0]).log1p_exp(),
            |x, p| (-p[0]).exp() * Expr::ZERO.log_add_exp(x * p[1] + p[0]),
            |x, p| (1.0 + (-p[0]).exp()) * ((x - p[1]).square() * p[0].exp()).log1p(),
        ];
        let mut random = stream(seed);
        let point = [[3.0, 30.0, 80.0][random.below(3)] * random.normal(), random.normal()];
        for row in rows {
            Graph::new().record(|| {
                let plain = summed(row, 70);
                let found = run_at(&with_gradient(optimise(plain, &[]), 2), &point);
                assert_close(&found, &folded(&with_gradient(plain, 2), &point), 1e-11);
            });
        }
    }
}
