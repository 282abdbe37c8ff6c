//! One directory for several ranks, with threads standing in for the processes.

use std::sync::{Barrier, Mutex};
use std::thread;

use mcmc_engine::Ranks;

use super::*;

/// What each rank has for each other.
struct Board(Mutex<Vec<Vec<Vec<u8>>>>, Barrier);

struct Peer<'a>(usize, usize, &'a Board);

impl Ranks for Peer<'_> {
    fn rank(&self) -> usize {
        self.0
    }

    fn count(&self) -> usize {
        self.1
    }

    fn exchange(&self, parts: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let Self(rank, _, Board(posts, barrier)) = *self;
        posts.lock().unwrap()[rank] = parts;
        barrier.wait();
        let received = posts.lock().unwrap().iter().map(|from| from[rank].clone()).collect();
        barrier.wait();
        received
    }
}

fn sample_on(count: usize, folder: &Path, draws: u64) -> Vec<Outcome> {
    let board = &Board(vec![Vec::new(); count].into(), Barrier::new(count));
    let mut first = Some(match holds_run(folder) {
        true => RunDirectory::open(folder).unwrap(),
        false => {
            RunDirectory::create(folder, 1, Settings::default(), model().into(), false).unwrap()
        }
    });
    let work = |peer: Peer, first| {
        let (target, sampler) = (CorrelatedNormal::new(2, 0.5), short().chains(19).draws(draws));
        let mut directory = RunDirectory::share(first, &peer)?;
        directory.run(&sampler.threads(1), &Metropolis::new(&target), &mut Discard, &peer)
    };
    thread::scope(|scope| {
        let spawn = |rank| {
            let first = first.take();
            scope.spawn(move || work(Peer(rank, count, board), first))
        };
        Vec::from_iter((0..count).map(spawn)).into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

#[test]
fn ranks_share_a_directory_resume_it_in_another_number_and_are_refused_together() {
    let [whole, shared] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for (count, folder, draws) in [(1, &whole, 60), (3, &shared, 20), (2, &shared, 60)] {
        assert!(sample_on(count, folder.path(), draws).iter().all(Result::is_ok));
    }
    assert_eq!(stored(shared.path()), stored(whole.path()));

    fs::write(shared.path().join("draws/part-000000-0001.parquet"), "").unwrap();
    assert_refused(shared.path(), "part-000000-0001.parquet is damaged", || {
        let mut outcomes = sample_on(2, shared.path(), 90);
        assert!(outcomes[1].is_err());
        outcomes.remove(0)
    });
}
