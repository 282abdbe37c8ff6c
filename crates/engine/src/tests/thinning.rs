//! Runs that choose their own thinning.

use std::time::Duration;

use super::toy::{Toy, WARMUP};
use super::{Checkpoints, assert_same, cancel_at};
use crate::{Handle, Memory, Run, Sampler, Status};

/// The autocorrelation time is 99.
const SLOW: f64 = 0.98;

#[test]
fn slow_chains_keep_a_few_draws_for_each_effective_one() {
    let toy = Toy::new(8, SLOW);
    for seed in 0..4 {
        let run = Sampler::new(seed).auto_thin().run(&toy).unwrap();
        let outcome = run.outcome();
        assert_eq!(outcome.status, Status::Done);
        // Up to half the time, thinning loses under a tenth of the effective draws.
        assert!((9..50).contains(&outcome.thin), "{}", outcome.thin);
        assert_eq!(run.draws().dim().1 as u64, outcome.iterations / outcome.thin);
        assert_eq!(outcome.total("divergent__").unwrap().count, 16 * outcome.iterations);
        assert_eq!(run.notes()[0].code, "thinned");

        let by_hand = Sampler::new(seed).thin(outcome.thin).run(&toy).unwrap();
        assert!(by_hand.draws() == run.draws());
    }
}

#[test]
fn quick_chains_and_runs_of_fixed_length_keep_every_draw() {
    let thin = |sampler: Sampler, correlation| {
        sampler.auto_thin().run(&Toy::new(8, correlation)).unwrap().outcome().thin
    };
    assert_eq!(thin(Sampler::new(0), 0.5), 1);
    assert_eq!(thin(Sampler::new(0).draws(1000), SLOW), 1);
    // Nor may an independent chain's thinning come from the others.
    assert_eq!(thin(Sampler::new(0).adapt(mcmc_core::algorithm::Adapt::Independent), SLOW), 1);
}

#[test]
fn a_stop_before_during_or_after_the_trial_changes_nothing() {
    let sampler = Sampler::new(1).auto_thin().threads(1).checkpoint_every(Duration::MAX);
    let whole = sampler.run(&Toy::new(8, SLOW)).unwrap();
    for (chain, made) in [(3, 5), (3, WARMUP + 10), (15, WARMUP + 31), (3, WARMUP + 777)] {
        let (handle, mut sink) = (Handle::new(), <(Memory, Checkpoints)>::default());
        let toy = Toy::new(8, SLOW).with_hook(cancel_at(&handle, chain, made));
        let stopped = sampler.clone().handle(handle.clone()).run_into(&toy, &mut sink).unwrap();
        assert_eq!(stopped.status, Status::Stopped);

        let (toy, again) =
            (Toy::new(8, SLOW), sampler.clone().threads(3).resume(sink.1.0.remove(0)));
        let outcome = again.run_into(&toy, &mut sink).unwrap();
        assert_same(&Run::new(&again.plan(&toy).unwrap(), outcome, &sink.0), &whole);
    }
}
