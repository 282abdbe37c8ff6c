use libm::{exp, log};
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::LaneTarget;

use super::{assert_all_close, model};

#[test]
fn stored_draws_give_their_coordinates() {
    let rest =
        "parameters { real<lower=1> a; array[2] vector<lower=a, upper=9>[2] b; simplex[2] p; }";
    let map = model("", rest).unconstraining().unwrap();
    // More draws than lanes. The first index of `b` runs fastest in a draw, and last in a point.
    let bounds: Vec<f64> = (0..19).map(|draw| 1.0 + exp(-0.3 * f64::from(draw))).collect();
    let draws = bounds.iter().map(|&a| [a, 3.0, 5.0, 4.0, 6.0, 0.8, 0.2]);
    let points: Vec<Vec<f64>> = map.at_each(draws).collect();
    assert_eq!(points.len(), bounds.len());
    for (point, a) in points.iter().zip(bounds) {
        let b = [3.0, 4.0, 5.0, 6.0].map(|b| log((b - a) / (9.0 - b)));
        let exact = [&[log(a - 1.0)], &b[..], &[log(4.0) / 2.0_f64.sqrt()]].concat();
        assert_all_close(point, &exact, rest);
    }
    assert!(map.at(&[2.0, 3.0, 5.0, 4.0, 6.0, 0.8, 0.3]).iter().all(|x| x.is_nan()));
}

#[test]
fn every_constraint_gives_back_the_point_that_was_stored() {
    let rest = "parameters {
        array[2] tuple(real<upper=1>, array[3] ordered[2]) t; matrix<offset=1, multiplier=3>[2, 3] m;
        cov_matrix[3] c; array[2] cholesky_factor_corr[3] l; row_stochastic_matrix[2, 3] r;
        sum_to_zero_matrix[3, 4] z; }";
    let model = model("", rest);
    let map = model.unconstraining().unwrap();
    let point: Vec<f64> = (1..=map.outputs()).map(|i| libm::sin(i as f64)).collect();
    let position: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
    let (mut draw, mut streams) =
        (vec![Lanes::ZERO; map.inputs()], Stream::group(1, 0, Purpose::Output));
    model
        .evaluator(SimdLevel::detect())
        .outputs(&position, Mask::ALL, &mut streams, &mut draw)
        .unwrap();
    assert_all_close(&map.at(&draw.iter().map(|x| x[0]).collect::<Vec<_>>()), &point, rest);
}
