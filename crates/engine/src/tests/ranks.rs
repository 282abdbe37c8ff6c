//! Runs across ranks, with threads standing in for the processes.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use ndarray::{Array3, Axis, concatenate};

use super::toy::{Toy, WARMUP};
use super::{Checkpoints, assert_same_outcome, cancel_at};
use crate::{Checkpoint, Discard, Error, Handle, Memory, Outcome, Phase, Ranks, Sampler, Status};

struct Peer {
    rank: usize,
    senders: Vec<Sender<Vec<u8>>>,
    receivers: Vec<Receiver<Vec<u8>>>,
}

impl Ranks for Peer {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.senders.len()
    }

    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        self.senders.iter().zip(parts).for_each(|(sender, part)| sender.send(part).unwrap());
        self.receivers.iter().map(|from| from.recv().expect("a rank has left early")).collect()
    }
}

fn on_ranks<T: Send>(count: usize, work: impl Fn(&Peer) -> T + Sync) -> Vec<T> {
    let mut peers: Vec<_> =
        (0..count).map(|rank| Peer { rank, senders: Vec::new(), receivers: Vec::new() }).collect();
    for (from, to) in (0..count * count).map(|pair| (pair / count, pair % count)) {
        let (sender, receiver) = unbounded();
        peers[from].senders.push(sender);
        peers[to].receivers.push(receiver);
    }
    thread::scope(|scope| {
        let work = &work;
        let ranks = Vec::from_iter(peers.into_iter().map(|peer| scope.spawn(move || work(&peer))));
        ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

/// Each rank's outcome, draws and checkpoints.
type Results = Vec<(Outcome, Array3<f64>, Vec<Checkpoint>)>;

fn run(count: usize, toy: &Toy<'_>, sampler: impl Fn(usize) -> Sampler + Sync) -> Results {
    on_ranks(count, |peer| {
        let mut sink = <(Memory, Checkpoints)>::default();
        let sampler = sampler(peer.rank).threads(2).checkpoint_every(Duration::MAX);
        let outcome = sampler.run_across(toy, &mut sink, peer).unwrap();
        (outcome, sink.0.values(Phase::Sampling), sink.1.0)
    })
}

#[track_caller]
fn assert_same_results(results: &Results, expected: &Results) {
    results.iter().for_each(|(outcome, ..)| assert_same_outcome(outcome, &expected[0].0));
    let parts = results.iter().map(|(_, draws, _)| draws.view()).filter(|draws| !draws.is_empty());
    assert!(concatenate(Axis(1), &Vec::from_iter(parts)).unwrap() == expected[0].1);
}

#[test]
fn any_number_of_ranks_gives_the_same_draws_and_stops_at_the_same_iteration() {
    let toy = Toy::new(8, 0.8);
    for sampler in [Sampler::new(1).chains(19), Sampler::new(1).chains(19).max_draws(90)] {
        let alone = run(1, &toy, |_| sampler.clone());
        // The last of these has more ranks than groups.
        for count in [2, 3, 5] {
            assert_same_results(&run(count, &toy, |_| sampler.clone()), &alone);
        }
    }
}

#[test]
fn a_run_stopped_by_one_of_three_ranks_resumes_on_one_or_two() {
    let sampler = Sampler::new(2).chains(19);
    let unbroken = run(1, &Toy::new(8, 0.8), |_| sampler.clone());
    for at in [5, WARMUP + 70] {
        let handle = Handle::new();
        let toy = Toy::new(8, 0.8).with_hook(cancel_at(&handle, 8, at));
        let handle_of = |rank| if rank == 1 { handle.clone() } else { Handle::new() };
        let stopped = run(3, &toy, |rank| sampler.clone().handle(handle_of(rank)));
        assert!(stopped.iter().all(|(outcome, ..)| outcome.status == Status::Stopped));
        assert_eq!(Vec::from_iter(stopped.iter().map(|rank| rank.2.len())), [1, 0, 0]);
        for count in [1, 2] {
            let resumed = run(count, &toy, |_| sampler.clone().resume(stopped[0].2[0].clone()));
            assert_same_results(&resumed, &unbroken);
        }
    }
}

#[test]
fn a_failure_on_one_rank_ends_an_endless_run_on_all() {
    let fails = |chain, made| if (chain, made) == (9, 50) { Err("boom".into()) } else { Ok(()) };
    let toy = Toy::new(8, 0.5).with_hook(fails);
    let sampler = Sampler::new(0).draws(u64::MAX);
    let messages =
        on_ranks(2, |peer| sampler.run_across(&toy, &mut Discard, peer).unwrap_err().to_string());
    assert_eq!(messages, ["rank 1: chain 10: boom", "chain 10: boom"]);
}

#[test]
fn ranks_with_different_settings_are_refused() {
    let results = on_ranks(2, |peer| {
        Sampler::new(peer.rank as u64).draws(9).run_across(&Toy::new(8, 0.5), &mut Discard, peer)
    });
    assert!(results.iter().all(|result| matches!(result, Err(Error::Settings(_)))));
}

#[test]
fn every_rank_learns_of_one_that_has_another_job() {
    let answers = |jobs: [&str; 3]| {
        on_ranks(3, |peer| (peer as &dyn Ranks).first_to_differ(jobs[peer.rank].as_bytes()))
    };
    assert_eq!(answers(["a.json"; 3]), [None; 3]);
    assert_eq!(answers(["a.json", "a.json", "b.json"]), [Some(2); 3]);
}

#[test]
fn a_wide_model_stops_at_the_same_iteration_on_any_ranks_and_after_an_interruption() {
    // The screen does not watch `y`, which mixes slowest.
    let wide = || Toy { noise: 100, ..Toy::new(8, 0.8).with_output(|_, x| [0.0, x, 0.0]) };
    let sampler = Sampler::new(1).chains(19);
    let alone = run(1, &wide(), |_| sampler.clone());
    assert!(alone[0].0.iterations > 400);
    assert_same_results(&run(5, &wide(), |_| sampler.clone()), &alone);

    let handle = Handle::new();
    let interrupted = wide().with_hook(cancel_at(&handle, 0, WARMUP + 390));
    let stopped = run(1, &interrupted, |_| sampler.clone().handle(handle.clone()));
    assert_eq!(stopped[0].0.status, Status::Stopped);
    let resumed = run(2, &wide(), |_| sampler.clone().resume(stopped[0].2[0].clone()));
    assert_same_results(&resumed, &alone);
}

#[test]
fn a_rank_that_is_stuck_stops_when_another_is_cancelled() {
    let handle = Handle::new();
    let toy = Toy::new(8, 0.5)
        .with_hook(|chain, _| if chain == 15 { super::interrupts::hang(&handle) } else { Ok(()) });
    let own = |rank| if rank == 0 { handle.clone() } else { Handle::new() };
    let results = run(2, &toy, |rank| Sampler::new(1).handle(own(rank)));
    assert!(results.iter().all(|(outcome, ..)| outcome.status == Status::Stopped));
    assert_eq!(results[0].2.len(), 1);
}

#[test]
fn any_number_of_ranks_chooses_the_same_thinning() {
    let (toy, sampler) = (Toy::new(8, 0.95), |_| Sampler::new(2).auto_thin());
    let alone = run(1, &toy, sampler);
    assert!(alone[0].0.thin > 1);
    assert_same_results(&run(3, &toy, sampler), &alone);
}
