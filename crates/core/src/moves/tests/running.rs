//! Starting, tuning, saving and refusing.

use crate::algorithm::{AlgorithmError, Setup, sample_serially};
use crate::moves::{MarkovChain, Move, Walk};
use crate::target::Failure;

type Pair = [f64; 2];

fn normal(&[x, y]: &Pair) -> f64 {
    -0.5 * (x * x + y * y)
}

fn walk(walk: Walk) -> Move<'static, Pair> {
    Move::walk("walk", |state| state, normal, walk)
}

fn chain(kernel: Move<'_, Pair>) -> MarkovChain<'_, Pair> {
    MarkovChain::new(|stream| [stream.normal(), 0.5], kernel).record("x", |state| state[0])
}

fn refusal(chain: &MarkovChain<'_, Pair>) -> AlgorithmError {
    sample_serially(chain, &Setup::new(1, 1), 100, None).unwrap_err()
}

#[test]
fn a_restored_chain_gives_the_same_draws() {
    let sloped = |state: &Pair, gradient: &mut [f64]| {
        gradient.copy_from_slice(&state.map(|x| -x));
        normal(state)
    };
    let langevin = Move::langevin("langevin", |state: &mut Pair| state, sloped, 1.0);
    let nuts = Move::nuts("nuts", |state: &mut Pair| state, sloped);
    let either = Move::mixture([
        (1.0, langevin),
        (0.2, nuts),
        (1.0, walk(Walk::normal(1.0).component_wise())),
    ]);
    let chain = chain(Move::cycle([walk(Walk::normal(1.0)), either]));
    let draws = |every| sample_serially(&chain, &Setup::new(3, 2), 50, every).unwrap().draws;
    assert_eq!(draws(None), draws(Some(7)));
}

#[test]
fn tuning_ends_with_warm_up() {
    let mut setup = Setup::new(1, 1);
    setup.warmup = Some(0);
    let draws = |kernel| sample_serially(&chain(kernel), &setup, 200, None).unwrap().draws;
    assert_eq!(draws(walk(Walk::normal(9.0))), draws(walk(Walk::normal(9.0).fixed())));
}

#[test]
fn chains_start_where_the_density_is_finite() {
    let positive = |&[x, _]: &Pair| if x > 1.0 { -x } else { f64::NEG_INFINITY };
    let mut setup = Setup::new(1, 8);
    setup.warmup = Some(0);
    let still = chain(Move::metropolis("still", positive, |_, _| {}));
    let run = sample_serially(&still, &setup, 1, None).unwrap();
    assert!(run.column("x").unwrap().iter().all(|chain| chain[0] > 1.0));

    let nowhere = chain(Move::metropolis("still", |_: &Pair| f64::NAN, |_, _| {}));
    let message = "chain 1 has no starting point: move `still`: the log density is NaN";
    assert_eq!(refusal(&nowhere).to_string(), message);
}

#[test]
fn a_fatal_failure_ends_the_run() {
    let fragile =
        |&[_, y]: &Pair| if y == 0.5 { Ok(0.0) } else { Err(Failure::Fatal("gone".into())) };
    let chain = chain(Move::walk("walk", |state| state, fragile, Walk::normal(1.0)));
    assert_eq!(refusal(&chain).to_string(), "chain 1: gone");
}

#[test]
fn bad_settings_are_named() {
    let unit = || walk(Walk::normal(1.0));
    for (chain, cause) in [
        (chain(walk(Walk::normal(0.0))), "the scale must be positive"),
        (chain(walk(Walk::student_t(-1.0, 1.0))), "the degrees of freedom"),
        (chain(Move::mixture([(0.0, unit())])), "a mixture's weights"),
        (chain(Move::mixture([])), "a mixture's weights"),
        (chain(unit()).record("x", |_| 0.0), "`x` is recorded twice"),
        (MarkovChain::new(|_| [0.0; 2], unit()), "records nothing"),
    ] {
        assert!(refusal(&chain).to_string().contains(cause), "{cause}");
    }
}
