//! Gibbs sampling with your own full conditionals: a normal with unknown mean and variance.
//!
//! The prior is flat in the mean and in the logarithm of the variance.

use mcmc_engine::moves::{MarkovChain, Move};
use mcmc_engine::{Error, Run, Sampler};
use serde::{Deserialize, Serialize};

const OBSERVATIONS: [f64; 12] = [4.1, 5.3, 3.8, 6.0, 5.1, 4.7, 5.9, 3.5, 4.4, 5.6, 4.9, 6.7];
const COUNT: f64 = OBSERVATIONS.len() as f64;

/// A state is saved with each checkpoint, so it must be serialisable.
#[derive(Serialize, Deserialize)]
struct State {
    mean: f64,
    variance: f64,
}

fn squares_around(centre: f64) -> f64 {
    OBSERVATIONS.iter().map(|y| (y - centre) * (y - centre)).sum()
}

fn sample() -> Result<Run, Error> {
    let average = OBSERVATIONS.iter().sum::<f64>() / COUNT;
    let sweep = Move::cycle([
        Move::gibbs("mean", move |state: &mut State, stream| {
            state.mean = average + (state.variance / COUNT).sqrt() * stream.normal();
        }),
        Move::gibbs("variance", |state: &mut State, stream| {
            state.variance = 0.5 * squares_around(state.mean) / stream.gamma(0.5 * COUNT);
        }),
    ]);
    let chain =
        MarkovChain::new(|stream| State { mean: 0.0, variance: stream.exponential() }, sweep)
            .record("mean", |state| state.mean)
            .record("variance", |state| state.variance);
    Sampler::new(1).chains(8).draws(5000).run(&chain)
}

#[allow(clippy::print_stdout)]
fn main() -> Result<(), Error> {
    for found in sample()?.summary() {
        println!(
            "{}: {:.3}, 90% interval {:.3} to {:.3}",
            found.name, found.mean, found.q5, found.q95
        );
    }
    Ok(())
}

#[test]
fn the_moments_are_those_of_a_student_t_and_an_inverse_gamma() {
    let run = sample().unwrap();
    let summary = run.summary();
    let (mean, variance) = (&summary[0], &summary[1]);
    let expected_variance = squares_around(5.0) / (COUNT - 3.0);
    assert!((mean.mean - 5.0).abs() < 4.0 * mean.mcse_mean);
    assert!((mean.sd - (expected_variance / COUNT).sqrt()).abs() < 4.0 * mean.mcse_sd);
    assert!((variance.mean - expected_variance).abs() < 4.0 * variance.mcse_mean);
}
