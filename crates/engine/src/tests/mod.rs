//! The engine against a toy algorithm, and against the real kernels.

mod checkpoints;
mod interrupts;
mod kernels;
mod ranks;
mod scheduling;
mod stopping;
mod thinning;
mod toy;

use crate::diag::Source;
use crate::{Batch, Checkpoint, Handle, Outcome, Run, Sink, SinkError};

/// Keeps every checkpoint, after a round trip through its bytes.
#[derive(Default)]
struct Checkpoints(Vec<Checkpoint>);

impl Sink for Checkpoints {
    fn draws(&mut self, _batch: &Batch<'_>) -> Result<(), SinkError> {
        Ok(())
    }

    fn checkpoint(
        &mut self,
        checkpoint: &Checkpoint,
        _: &Outcome,
        _: bool,
    ) -> Result<(), SinkError> {
        self.0.push(Checkpoint::from_bytes(&checkpoint.to_bytes())?);
        Ok(())
    }
}

/// A hook that cancels the run when `chain` has made `iterations`.
fn cancel_at(
    handle: &Handle,
    chain: u64,
    iterations: u64,
) -> impl Fn(u64, u64) -> Result<(), String> + Sync {
    move |this, made| {
        if (this, made) == (chain, iterations) {
            handle.cancel();
        }
        Ok(())
    }
}

#[track_caller]
fn assert_same(run: &Run, expected: &Run) {
    let all = Vec::from_iter(0..run.columns().len());
    assert!(run.read(&all).unwrap() == expected.read(&all).unwrap(), "the draws differ");
    assert!(run.warmup_draws() == expected.warmup_draws(), "the warm-up draws differ");
    assert_same_outcome(run.outcome(), expected.outcome());
}

#[track_caller]
fn assert_same_outcome(outcome: &Outcome, expected: &Outcome) {
    let facts = |of: &Outcome| {
        (of.status, of.warmup, of.iterations, of.thin, of.evaluations, of.tuning.clone())
    };
    assert_eq!(facts(outcome), facts(expected));
    assert_eq!(outcome.tallies, expected.tallies);
    assert_eq!(outcome.shortfalls, expected.shortfalls);
}
