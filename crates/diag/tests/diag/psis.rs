//! Agreement with R's loo 2.9.0, whose values `scripts/reference/psis.R` prints.

use mcmc_diag::psis::{leave_out, leave_out_by, smooth};
use ndarray::Array2;

fn log_likelihood(chains: usize, draws: usize, memory: f64, place: f64) -> Array2<f64> {
    let (mut state, mut x) = (1u64, 0.0);
    let mut uniform = move || {
        state = state * 48_271 % 2_147_483_647;
        state as f64 / 2_147_483_647.0
    };
    Array2::from_shape_fn((chains, draws), |(_, draw)| {
        let noise = uniform() + uniform() + uniform() + uniform() - 2.0;
        x = if draw == 0 { 0.0 } else { memory * x } + noise;
        -0.5 * (place - x) * (place - x)
    })
}

fn assert_agrees(values: Array2<f64>, expected: [f64; 5]) {
    // R's exponentials would vanish at the second offset.
    for offset in [0.0, -2000.0] {
        let one = leave_out((&values + offset).view());
        let got = [one.elpd - offset, one.mcse, one.lpd - one.elpd, one.pareto_k, one.ess];
        let close = |(&got, want): (&f64, f64)| got == want || (got / want - 1.0).abs() < 1e-9;
        assert!(got.iter().zip(expected).all(close), "{got:?} should be {expected:?}");
    }
}

#[test]
fn an_ordinary_observation() {
    let expected = [-0.36269126585, 0.0082257904921, 0.12383695109, 0.12799157471, 3044.9935112];
    assert_agrees(log_likelihood(4, 1000, 0.0, 0.5), expected);
}

#[test]
fn an_outlier_under_slow_chains_of_odd_length() {
    let expected = [-12.499893967, 0.98090199609, 9.9077349772, 2.1421597134, 0.60485559142];
    assert_agrees(log_likelihood(4, 501, 0.8, 3.0), expected);
}

#[test]
fn one_antithetic_chain() {
    let expected = [-1.0141540537, 0.073491591335, 0.47306216135, 0.3893747354, 96.176609525];
    assert_agrees(log_likelihood(1, 100, -0.5, 1.0), expected);
}

#[test]
fn too_few_draws_for_a_tail() {
    let expected = [-0.89491280548, 0.26244871588, 0.35608570571, f64::INFINITY, 5.8374756271];
    assert_agrees(log_likelihood(2, 10, 0.0, 1.0), expected);
}

#[test]
fn a_constant_likelihood_is_its_own_prediction() {
    let one = leave_out(Array2::from_elem((4, 100), -3.0).view());
    assert!((one.elpd + 3.0).abs() < 1e-12 && one.mcse < 1e-12 && one.pareto_k.is_nan());
}

#[test]
fn a_draw_that_the_target_rejects_has_no_weight() {
    let mut likelihoods = log_likelihood(1, 1000, 0.0, 0.5).into_raw_vec_and_offset().0;
    let mut ratios: Vec<f64> = likelihoods.iter().map(|x| -x).collect();
    (ratios[7], likelihoods[7]) = (f64::NEG_INFINITY, f64::NAN);
    let weights = smooth(&ratios, 1.0).weights;
    assert_eq!(weights[7], 0.0);
    let terms = weights.iter().zip(&likelihoods).map(|(weight, &x)| weight * libm::exp(x));
    let expected = libm::log(terms.filter(|term| !term.is_nan()).sum());
    assert!((leave_out_by(&ratios, &likelihoods, 1.0).elpd - expected).abs() < 1e-12);
}

#[test]
fn ratios_that_are_no_numbers_give_no_weights() {
    for bad in [f64::NAN, f64::INFINITY] {
        let ratios: Vec<f64> = (0..100).map(f64::from).chain([bad]).collect();
        assert!(smooth(&ratios, 1.0).weights.iter().all(|weight| weight.is_nan()));
    }
    assert!(smooth(&[], 1.0).weights.is_empty());
}
