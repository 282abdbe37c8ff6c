//! The ready proposals, on targets with known moments.

use super::{acceptance, has_mean, run};
use crate::algorithm::SerialRun;
use crate::moves::{MarkovChain, Move, Walk, differentiable_posterior, posterior};

type Pair = [f64; 2];

const CORRELATION: f64 = 0.6;
const WIDE: f64 = 100.0;

/// A correlated normal pair with standard deviations 1 and `WIDE`.
fn pair_with_gradient(&[x, y]: &Pair, gradient: &mut [f64]) -> f64 {
    let residual = y / WIDE - CORRELATION * x;
    let pull = residual / (1.0 - CORRELATION * CORRELATION);
    gradient.copy_from_slice(&[CORRELATION * pull - x, -pull / WIDE]);
    -0.5 * (x * x + residual * pull)
}

fn pair(state: &Pair) -> f64 {
    pair_with_gradient(state, &mut [0.0; 2])
}

#[track_caller]
fn check_pair(kernel: Move<'_, Pair>, draws: u64) -> SerialRun {
    let chain = MarkovChain::new(|stream| [stream.normal(), stream.normal()], kernel)
        .record("xx", |[x, _]| x * x)
        .record("xy", |[x, y]| x * y / WIDE)
        .record("yy", |[_, y]| y * y / (WIDE * WIDE));
    let run = run(&chain, draws);
    for (name, exact) in [("xx", 1.0), ("xy", CORRELATION), ("yy", 1.0)] {
        assert!(has_mean(&run, name, exact), "{name}");
    }
    run
}

#[test]
fn random_walks_find_their_scales() {
    for (walk, target) in [
        (Walk::normal(1e-3), 0.337),
        (Walk::student_t(3.0, 1e3), 0.337),
        (Walk::normal(1.0).component_wise(), 0.44),
    ] {
        let run = check_pair(Move::walk("pair", |state| state, pair, walk), 4000);
        assert!((acceptance(&run, 0) - target).abs() < 0.05, "{walk:?}");
    }
}

#[test]
fn langevin_steps_keep_the_target() {
    check_pair(Move::langevin("pair", |state| state, pair_with_gradient, 1.0), 4000);
}

#[test]
fn a_gibbs_step_refreshes_the_gradient_of_the_next_move() {
    let y_given_x = |[x, y]: &mut Pair, stream: &mut crate::random::Stream| {
        *y = WIDE * (CORRELATION * *x + (1.0 - CORRELATION * CORRELATION).sqrt() * stream.normal());
    };
    let of_x = |state: &Pair, gradient: &mut [f64]| {
        let mut both = [0.0; 2];
        let density = pair_with_gradient(state, &mut both);
        gradient[0] = both[0];
        density
    };
    let langevin = Move::langevin("x", |state: &mut Pair| &mut state[..1], of_x, 1.0);
    let nuts = Move::nuts("x", |state: &mut Pair| &mut state[..1], of_x);
    for (kernel, rate, draws) in [(langevin, 0.574, 4000), (nuts, 0.9, 400)] {
        let run = check_pair(Move::cycle([Move::gibbs("y", y_given_x), kernel]), draws);
        assert_eq!(acceptance(&run, 0), 1.0);
        assert!((acceptance(&run, 1) - rate).abs() < 0.05);
    }
}

fn has_gamma_mean(kernel: Move<'_, [f64; 1]>) -> bool {
    has_mean(&run(&MarkovChain::new(|_| [1.0], kernel).record("x", |[x]| *x), 4000), "x", 1.5)
}

#[test]
fn a_multiplicative_proposal_needs_its_hastings_ratio() {
    let gamma = |&[x]: &[f64; 1]| 2.0 * libm::log(x) - 2.0 * x;
    assert!(has_gamma_mean(Move::walk("x", |state| state, gamma, Walk::multiplicative(1.0))));
    let without = Move::metropolis("x", gamma, |[x], stream| *x *= libm::exp(stream.normal()));
    assert!(!has_gamma_mean(without));
}

#[test]
fn a_prior_and_a_likelihood_make_a_posterior() {
    let prior = |&[x]: &[f64; 1]| if x > 0.0 { 7.0 - x } else { f64::NEG_INFINITY };
    let likelihood = |&[x]: &[f64; 1]| {
        assert!(x > 0.0, "the likelihood is not called where the prior rejects");
        2.0 * libm::log(x) - x
    };
    let density = posterior(prior, likelihood);
    assert!(has_gamma_mean(Move::walk("x", |state| state, density, Walk::normal(1.0))));

    let mut density = differentiable_posterior(
        |x: &[f64; 1], gradient| {
            gradient[0] = -1.0;
            prior(x)
        },
        |x, gradient| {
            gradient[0] = 2.0 / x[0] - 1.0;
            likelihood(x)
        },
    );
    let mut gradient = [0.0];
    assert_eq!((density(&[1.0], &mut gradient), gradient), (Ok(5.0), [0.0]));
}
