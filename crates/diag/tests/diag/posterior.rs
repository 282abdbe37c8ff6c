//! Agreement with R's posterior 1.4.0, on draws from a generator that R reproduces exactly.

use mcmc_diag::Summary;
use ndarray::Array2;

const FINE: f64 = 1.0 / (1u64 << 40) as f64;

/// Skewed AR(1) chains, each `shift` above the last, rounded down to multiples of `step`.
fn simulate(chains: usize, draws: usize, memory: f64, shift: f64, step: f64) -> Array2<f64> {
    let (mut state, mut x) = (1u64, 0.0);
    Array2::from_shape_fn((chains, draws), |(chain, draw)| {
        state = state * 48_271 % 2_147_483_647;
        let uniform = state as f64 / 2_147_483_647.0;
        x = if draw == 0 { 0.0 } else { memory * x } + uniform * uniform;
        ((x + shift * chain as f64) / step).floor() * step
    })
}

fn assert_agrees(draws: Array2<f64>, expected: [f64; 8]) {
    let s = Summary::new("x", draws.view(), None);
    let got =
        [s.q5, s.rhat, s.rhat_basic, s.ess_bulk, s.ess_tail, s.ess_mean, s.mcse_mean, s.mcse_sd];
    let close = |(got, want): (&f64, f64)| (got - want).abs() <= 1e-8 * want.abs();
    assert!(got.iter().zip(expected).all(close), "{got:?} should be {expected:?}");
}

#[test]
fn well_mixed_chains() {
    let expected = [
        0.1904223421,
        1.002937135,
        1.002013322,
        684.273596,
        960.8785807,
        715.9418125,
        0.01291759702,
        0.00603536318,
    ];
    assert_agrees(simulate(4, 500, 0.5, 0.0, FINE), expected);
}

#[test]
fn slow_chains_of_odd_length() {
    let expected = [
        4.56753449,
        1.784905529,
        1.825931073,
        4.525353973,
        12.36698325,
        4.439749679,
        4.146423014,
        1.231877861,
    ];
    assert_agrees(simulate(3, 301, 0.99, 0.0, FINE), expected);
}

#[test]
fn antithetic_chains() {
    let expected = [
        -0.3575841361,
        1.006579847,
        0.9957342847,
        2322.47199,
        619.2953421,
        2322.47199,
        0.007743564905,
        0.01150987776,
    ];
    assert_agrees(simulate(4, 200, -0.6, 0.0, FINE), expected);
}

#[test]
fn shifted_chains_with_ties() {
    let expected = [
        0.125,
        1.376643541,
        1.375020057,
        11.49468827,
        29.30322595,
        11.50920573,
        0.1246926691,
        0.02322893626,
    ];
    assert_agrees(simulate(5, 251, 0.3, 0.2, 0.125), expected);
}

#[test]
fn one_chain() {
    let expected = [
        0.8709717253,
        1.012755148,
        1.011824044,
        97.9684487,
        319.4604015,
        98.63373099,
        0.05212154979,
        0.02105010457,
    ];
    assert_agrees(simulate(1, 999, 0.8, 0.0, FINE), expected);
}

#[test]
fn very_short_chains() {
    let expected =
        [0.006145939872, 1.032887579, 1.099166707, 8.0, 8.0, 8.0, 0.116047295, 0.05708546613];
    assert_agrees(simulate(2, 9, 0.0, 0.0, FINE), expected);
}
