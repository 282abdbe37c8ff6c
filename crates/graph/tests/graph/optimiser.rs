use mcmc_graph::{Expr, Graph, Op, Tape, ancestors, optimise};
use mcmc_numerics::lanes::{Lanes, SimdLevel};
use proptest::proptest;

use crate::random_graphs::{density, point, stream};
use crate::{assert_close, cases, folded, inputs, lane, run, run_at, with_gradient};

const DIM: usize = 11;

fn loops(expr: Expr) -> usize {
    ancestors(&[expr]).iter().filter(|node| node.op() == Some(Op::Call)).count()
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|x| x.to_bits()).collect()
}

/// Checks the value alone, and the value with its gradient.
#[track_caller]
fn assert_equivalent(optimised: Expr, plain: Expr, point: &[f64], tolerance: f64) {
    let expected = folded(&with_gradient(plain, point.len()), point);
    assert_close(&run_at(&with_gradient(optimised, point.len()), point), &expected, tolerance);
    assert_close(&run_at(&[optimised], point), &expected[..1], tolerance);
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn optimising_keeps_the_density_and_its_gradient(seed: u64) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let plain = density(&mut random, &inputs(DIM));
            assert_equivalent(optimise(plain, &[]), plain, &lane(&point(&mut random, DIM), 0), 1e-10);
        });
    }
}

proptest! {
    #![proptest_config(cases(20))]

    #[test]
    fn a_lane_has_the_same_bits_at_every_level_and_beside_any_neighbours(seed: u64) {
        Graph::new().record(|| {
            let mut random = stream(seed);
            let outputs = with_gradient(optimise(density(&mut random, &inputs(DIM)), &[]), DIM);
            let mut point = point(&mut random, DIM);
            let expected = bits(&run_at(&outputs, &lane(&point, 3)));
            for x in &mut point {
                (x[0], x[1], x[2]) = (f64::NAN, 1e200, -300.0);
            }
            for simd in SimdLevel::available() {
                assert_eq!(bits(&lane(&run(&outputs, &point, simd), 3)), expected, "{simd}");
            }
        });
    }
}

fn regression(rows: usize, centre: f64) -> Expr {
    let (mut random, x) = (stream(1), inputs(3));
    let (intercept, slope, scale) = (x[0], x[1], x[2].exp());
    let row = |_| (centre + random.normal() - (intercept + random.normal() * slope)) / scale;
    (0..rows).map(row).map(|z| -0.5 * z.square() - scale.log()).sum()
}

fn logistic(rows: usize, groups: usize) -> Expr {
    let (mut random, x) = (stream(2), inputs(1 + groups));
    let row = |_| random.normal().signum() * (random.normal() * x[0] + x[1 + random.below(groups)]);
    (0..rows).map(row).map(|eta| -eta.log1p_exp()).sum()
}

#[test]
fn a_regression_costs_the_same_however_many_rows_it_has() {
    let cost = |rows| {
        Graph::new().record(|| {
            Tape::compile(&with_gradient(optimise(regression(rows, 0.0), &[]), 3)).cost()
        })
    };
    assert_eq!(cost(5_000), cost(50));
}

#[test]
fn sufficient_statistics_of_data_far_from_zero_do_not_cancel() {
    Graph::new().record(|| {
        let plain = regression(1_000, 1e9);
        // Each row's mean is rounded to 1e-7 by either method; raw moments would be off by 1e5.
        assert_equivalent(optimise(plain, &[]), plain, &[1e9 + 0.3, 0.2, 0.1], 1e-6);
    });
}

#[test]
fn like_rows_become_one_loop_together_with_their_conditions() {
    Graph::new().record(|| {
        assert_eq!(loops(optimise(logistic(160, 9), &[])), 1);

        let rates: Vec<Expr> = (2..66).map(|i| (Expr::input(0) * f64::from(i)).exp()).collect();
        let plain = -Expr::sum(rates.iter().map(|rate| rate.sqrt()));
        let optimised = optimise(plain, &rates.iter().map(|rate| rate.lt(2.0)).collect::<Vec<_>>());
        assert_eq!(ancestors(&[optimised]).iter().filter(|x| x.op() == Some(Op::Exp)).count(), 0);
        assert_equivalent(optimised, plain, &[0.01], 1e-12);
        assert_eq!(run_at(&[optimised], &[0.0107]), [f64::NEG_INFINITY]);
    });
}

#[test]
fn effects_that_a_group_shares_are_added_once_and_the_last_tile_may_be_short() {
    let rows = |is_nested: bool| {
        let (mut random, x) = (stream(4), inputs(208));
        let row = |_| {
            let state = random.below(200);
            let region = if is_nested { state % 5 } else { random.below(5) };
            let of_state = x[0] + (state % 3 + 1) as f64 * x[1] + x[3 + region] + x[8 + state];
            let eta = random.normal().signum() * (of_state + random.normal() * x[2]);
            -eta.log1p_exp() + (3.0 + eta.tanh()).log()
        };
        let plain: Expr = (0..4009).map(row).sum();
        let optimised = optimise(plain, &[]);
        assert_equivalent(optimised, plain, &lane(&point(&mut random, 208), 0), 1e-10);
        Tape::compile(&with_gradient(optimised, 208)).cost()
    };
    let [nested, crossed] = [true, false].map(|is_nested| Graph::new().record(|| rows(is_nested)));
    assert!(nested + 3 * 4009 < crossed, "{nested} and {crossed}");
}

#[test]
fn one_wide_row_does_not_widen_a_tile() {
    Graph::new().record(|| {
        let x = inputs(1008);
        let narrow: Expr = x.windows(2).map(|pair| (pair[0] - pair[1]).tanh()).sum();
        let wide = Expr::sum(x.iter().copied()).tanh();
        let cost = |density| Tape::compile(&with_gradient(optimise(density, &[]), x.len())).cost();
        assert!(cost(wide + narrow) < cost(narrow) + 10 * x.len());
    });
}

#[test]
fn sums_under_a_mask_or_a_factor_are_optimised_too() {
    Graph::new().record(|| {
        let x = inputs(10);
        let plain = x[0].gt(0.0).select(logistic(160, 9), 0.0) + x[4].exp() * regression(200, 0.0);
        let optimised = optimise(plain, &[]);
        assert_eq!(loops(optimised), 1);
        assert!(ancestors(&[optimised]).len() < 100);
        for point in [[0.4; 10], [-0.4; 10]] {
            assert_equivalent(optimised, plain, &point, 1e-12);
        }
    });
}

#[test]
fn logarithms_that_cancel_still_reject_a_negative_argument() {
    Graph::new().record(|| {
        let x = Expr::input(0);
        for plain in [x + 0.0 * x.log(), (x - x.log()) + x.log()] {
            let at = |point| run_at(&[optimise(plain, &[])], &[point]);
            assert_eq!([at(2.0), at(-2.0)], [[2.0], [f64::NEG_INFINITY]]);
        }
    });
}

#[test]
fn a_sum_of_logarithms_survives_extreme_and_invalid_factors() {
    Graph::new().record(|| {
        let plain: Expr = (1..=64).map(|i| (Expr::input(0) * f64::from(i)).log()).sum();
        let optimised = optimise(plain, &[]);
        assert_eq!(loops(optimised), 1);
        for x in [1e-310, 1e-200, 1e300, 0.0, -1.0, f64::INFINITY] {
            assert_close(&run_at(&[optimised], &[x]), &folded(&[plain], &[x]), 1e-13);
        }
    });
}

#[test]
fn a_long_loop_gives_the_same_bits_on_any_number_of_threads() {
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Graph::new().record(|| {
                let (plain, point) = (logistic(40_000, 9), [0.3; 10]);
                let outputs = with_gradient(optimise(plain, &[]), 10);
                let results =
                    lane(&run(&outputs, &point.map(Lanes::splat), SimdLevel::detect()), 0);
                assert_close(&results[..1], &folded(&[plain], &point), 1e-11);
                bits(&results)
            })
        })
    };
    assert_eq!(on_threads(1), on_threads(3));
}
