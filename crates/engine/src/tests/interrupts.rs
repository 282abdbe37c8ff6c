//! Stopping a run whose work does not end by itself.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::stopping::Metered;
use super::toy::{Toy, WARMUP};
use super::{Checkpoints, assert_same};
use crate::kernel::Metropolis;
use crate::target::Density;
use crate::{Activity, Handle, Memory, Run, Sampler, Status, work};

/// Cancels the run, and never returns.
pub fn hang(handle: &Handle) -> ! {
    handle.cancel();
    loop {
        std::thread::sleep(Duration::from_millis(1));
        work::poll();
    }
}

#[test]
fn an_endless_iteration_is_abandoned_and_made_again() {
    let sampler = Sampler::new(3).chains(19).draws(50).save_warmup(true).threads(2);
    let unbroken = sampler.run(&Toy::new(8, 0.7)).unwrap();
    let sampler = sampler.checkpoint_every(Duration::MAX);
    // A group's first block always has a state to go back to. A later one may have.
    for at in [2, WARMUP + 30] {
        let (handle, mut sink) = (Handle::new(), <(Memory, Checkpoints)>::default());
        let toy = Toy::new(8, 0.7)
            .with_hook(|chain, made| if (chain, made) == (9, at) { hang(&handle) } else { Ok(()) });
        let outcome = sampler.clone().handle(handle.clone()).run_into(&toy, &mut sink).unwrap();
        assert_eq!(outcome.status, Status::Stopped);
        assert!(at > WARMUP || sink.1.0.len() == 1);

        let resumed = sink.1.0.into_iter().fold(sampler.clone(), Sampler::resume);
        let (toy, mut sink) = (Toy::new(8, 0.7), <(Memory, Checkpoints)>::default());
        let outcome = resumed.run_into(&toy, &mut sink).unwrap();
        assert_same(&Run::new(&sampler.plan(&toy).unwrap(), outcome, &sink.0), &unbroken);
    }
}

#[test]
fn an_abandoned_block_leaves_no_trace_in_the_checkpoint() {
    let sampler = Sampler::new(3).chains(8).checkpoint_every(Duration::MAX);
    let run = |sampler: Sampler, toy: &Toy<'_>| {
        let mut sink = <(Memory, Checkpoints)>::default();
        let outcome = sampler.run_into(toy, &mut sink).unwrap();
        (Run::new(&sampler.plan(toy).unwrap(), outcome, &sink.0), sink.1.0.remove(0))
    };
    let (handle, toy) = (Handle::new(), Toy::new(8, 0.7));
    let (long, short) = (sampler.clone().draws(50), run(sampler.draws(10), &toy).1);
    let stuck =
        Toy::new(8, 0.7).with_hook(|chain, _| if chain == 5 { hang(&handle) } else { Ok(()) });
    let (stopped, checkpoint) = run(long.clone().resume(short).handle(handle.clone()), &stuck);
    assert_eq!((stopped.outcome().status, stopped.outcome().iterations), (Status::Stopped, 10));
    assert_same(&run(long.clone().resume(checkpoint), &toy).0, &run(long, &toy).0);
}

#[test]
fn an_endless_start_shows_in_the_progress_and_is_abandoned() {
    let handle = Handle::new();
    let target = Density::new(1, |_: &[f64]| -> f64 {
        while handle.progress().is_none() {
            std::thread::yield_now();
        }
        assert_eq!(handle.progress().unwrap().activity, Activity::Starting);
        hang(&handle)
    });
    let sampler = Sampler::new(1).handle(handle.clone()).checkpoint_every(Duration::MAX);
    let run = sampler.run(&Metropolis::new(&target)).unwrap();
    assert_eq!((run.outcome().status, run.draws().dim()), (Status::Stopped, (16, 0, 1)));
}

#[test]
fn a_long_check_is_abandoned_and_made_again() {
    let toy = Toy { noise: 10, ..Toy::new(8, 0.0) };
    let sampler = Sampler::new(2).target_ess(5000.0).checkpoint_every(Duration::MAX);
    let (handle, reads) = (Handle::new(), AtomicU64::new(0));
    // A read cancels the run, and takes longer than the engine waits.
    let linger = || {
        handle.cancel();
        let progress = || handle.progress().unwrap();
        let until = progress().elapsed + Duration::from_millis(1500);
        while progress().elapsed < until {
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(progress().activity, Activity::Checking);
        reads.fetch_add(1, Relaxed);
    };
    let mut sink = (Metered(Memory::default(), 0, Some(&linger)), Checkpoints::default());
    let outcome = sampler.clone().handle(handle.clone()).run_into(&toy, &mut sink).unwrap();
    assert_eq!((outcome.status, reads.load(Relaxed)), (Status::Stopped, 1));

    let (resumed, mut sink) =
        (sampler.clone().resume(sink.1.0.remove(0)), <(Memory, Checkpoints)>::default());
    let outcome = resumed.run_into(&toy, &mut sink).unwrap();
    assert_same(
        &Run::new(&sampler.plan(&toy).unwrap(), outcome, &sink.0),
        &sampler.run(&toy).unwrap(),
    );
}
