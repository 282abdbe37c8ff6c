//! Metropolis-Hastings with a proposal of your own that is not symmetric.
//!
//! A rate has an exponential prior, and 7 events were seen in 2 units of time. The proposal
//! multiplies the rate by an exponential draw, so it shrinks the rate more often than it grows it.

use mcmc_engine::moves::{MarkovChain, Move, posterior};
use mcmc_engine::{Error, Run, Sampler};

fn sample() -> Result<Run, Error> {
    let log_prior = |&rate: &f64| if rate > 0.0 { -rate } else { f64::NEG_INFINITY };
    let log_likelihood = |&rate: &f64| 7.0 * libm::log(rate) - 2.0 * rate;
    let log_proposal = |from: f64, to: f64| -libm::log(from) - to / from;

    let rescale =
        Move::hastings("rescale", posterior(log_prior, log_likelihood), move |rate, stream| {
            let old = *rate;
            *rate *= stream.exponential();
            log_proposal(*rate, old) - log_proposal(old, *rate)
        });
    let chain =
        MarkovChain::new(|stream| stream.exponential(), rescale).record("rate", |&rate| rate);
    Sampler::new(1).chains(8).draws(10_000).run(&chain)
}

#[allow(clippy::print_stdout)]
fn main() -> Result<(), Error> {
    let run = sample()?;
    let rate = &run.summary()[0];
    println!("rate: mean {:.3}, sd {:.3}, bulk ESS {:.0}", rate.mean, rate.sd, rate.ess_bulk);
    Ok(())
}

#[test]
fn the_posterior_is_a_gamma() {
    let (shape, rate) = (8.0f64, 3.0);
    let run = sample().unwrap();
    let found = &run.summary()[0];
    assert!(found.ess_bulk > 5000.0);
    assert!((found.mean - shape / rate).abs() < 4.0 * found.mcse_mean);
    assert!((found.sd - shape.sqrt() / rate).abs() < 4.0 * found.mcse_sd);
}
