//! Threads, sinks, cancellation and failures.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ndarray::s;
use rayon::ThreadPoolBuilder;

use super::toy::{Toy, WARMUP};
use super::{assert_same, cancel_at};
use crate::algorithm::{Setup, sample_serially};
use crate::{Callback, Discard, Error, Handle, Memory, Phase, Sampler, Status};

#[test]
fn any_number_of_threads_gives_the_draws_of_a_serial_run() {
    for group_size in [1, 8] {
        let toy = Toy::new(group_size, 0.9);
        let serial = sample_serially(&toy, &Setup::new(7, 19), 3000, None).unwrap();
        for threads in [1, 2, 5] {
            let run = Sampler::new(7).chains(19).draws(3000).threads(threads).run(&toy).unwrap();
            for name in ["lp__", "x", "y", "z"] {
                let expected = serial.column(name).unwrap().iter().flatten();
                assert!(run.column(name).unwrap().iter().eq(expected), "{name} on {threads}");
            }
            let outcome = run.outcome();
            assert_eq!((outcome.status, outcome.warmup), (Status::Done, WARMUP));
            assert_eq!(outcome.tallies, serial.tallies);
            assert_eq!(outcome.evaluations.warmup, serial.warmup_evaluations);
            assert_eq!(outcome.evaluations.sampling.log_density, 19 * 3000);
        }
    }
}

#[test]
fn a_call_from_inside_a_pool_of_one_thread_uses_it() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let toy = Toy::new(1, 0.5).with_hook(|_, _| {
        pool.current_thread_index().map(drop).ok_or("not on the caller's pool".into())
    });
    let sampler = Sampler::new(1);
    let inside = pool.install(|| sampler.run(&toy)).unwrap();
    assert_same(&inside, &sampler.run(&Toy::new(1, 0.5)).unwrap());
}

#[test]
fn thinning_and_keeping_select_from_the_same_draws() {
    let (toy, sampler) = (Toy::new(8, 0.5), Sampler::new(2).draws(250).save_warmup(true));
    let all = sampler.run(&toy).unwrap();
    let some = sampler.thin(4).keep(["z", "x"]).run(&toy).unwrap();
    assert_eq!(some.names().collect::<Vec<_>>(), ["x", "z"]);
    assert_eq!((some.draws().dim(), some.warmup_draws().dim()), ((16, 63, 2), (16, 5, 2)));
    assert_eq!(some.draws(), all.draws().slice(s![.., ..;4, ..;2]));
    assert_eq!(some.warmup_draws(), all.warmup_draws().slice(s![.., ..;4, ..;2]));
    assert_eq!(some.outcome().tallies, all.outcome().tallies);
}

#[test]
fn a_run_of_no_draws_still_warms_up() {
    for sampler in [Sampler::new(0).draws(0), Sampler::new(0).max_draws(0)] {
        let run = sampler.run(&Toy::new(8, 0.5)).unwrap();
        assert_eq!((run.draws().dim(), run.outcome().warmup), ((16, 0, 3), WARMUP));
        assert!(run.to_string().contains("too few draws"));
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    let sampler = || Sampler::new(0);
    for (sampler, cause) in [
        (sampler().chains(0), "number of chains"),
        (sampler().chains(u64::MAX), "number of chains"),
        (sampler().first_chain(u64::MAX), "numbered beyond"),
        (sampler().thin(0), "thinning"),
        (sampler().threads(0), "thread"),
        (sampler().threads(usize::MAX), "thread"),
        (sampler().target_ess(f64::NAN), "target ESS"),
        (sampler().superchains(17), "superchains"),
        (sampler().keep(["w"]), "no variable `w` to keep; the variables are x, y, z"),
        (sampler(), "keeps its draws"),
    ] {
        match sampler.run_into(&Toy::new(8, 0.5), &mut Discard) {
            Err(Error::Settings(message)) => assert!(message.contains(cause), "{message}"),
            other => panic!("{cause}: {other:?}"),
        }
    }
}

#[test]
fn an_impossible_group_size_is_refused() {
    for size in [0, 9, usize::MAX] {
        let (toy, cause) = (Toy::new(size, 0.5), format!("groups of {size} chains"));
        match Sampler::new(0).run(&toy) {
            Err(Error::Settings(message)) => assert!(message.contains(&cause), "{message}"),
            other => panic!("{cause}: {other:?}"),
        }
        let refusal = sample_serially(&toy, &Setup::new(0, 16), 1, None).unwrap_err();
        assert!(refusal.to_string().contains(&cause), "{refusal}");
    }
}

#[test]
fn a_target_that_splits_its_work_gets_the_spare_threads() {
    use crate::lanes::SimdLevel;
    use crate::target::builtin::Banana;
    use crate::target::{Evaluator, LaneTarget, Variable};

    struct Splitting(Banana, std::sync::atomic::AtomicUsize);
    impl LaneTarget for Splitting {
        fn dim(&self) -> usize {
            self.0.dim()
        }
        fn variables(&self) -> Vec<Variable> {
            self.0.variables()
        }
        fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
            self.1.store(rayon::current_num_threads(), std::sync::atomic::Ordering::Relaxed);
            self.0.evaluator(simd)
        }
        fn threads_per_group(&self) -> usize {
            3
        }
    }
    let target = Splitting(Banana::new(0.1), 0.into());
    let sampler = Sampler::new(0).chains(8).draws(1).threads(4);
    let kernel = crate::kernel::Nuts::new(&target);
    assert!(sampler.plan(&kernel).unwrap().notices[0].message.starts_with("1 of 4 threads"));
    sampler.run(&kernel).unwrap();
    assert_eq!(target.1.into_inner(), 4);
}

#[test]
fn idle_threads_are_noticed() {
    let notices =
        |chains| Sampler::new(0).chains(chains).threads(4).plan(&Toy::new(8, 0.5)).unwrap().notices;
    let expected = "2 of 4 threads have no chain to run; 32 chains would use them all";
    assert_eq!(notices(16)[0].message, expected);
    assert!(notices(25).is_empty());
}

#[test]
fn an_error_or_a_panic_ends_an_endless_run_and_names_the_chain() {
    let sampler = Sampler::new(0).draws(u64::MAX).threads(2);
    for at in [5, 500] {
        let message = |group_size, fail: fn() -> Result<(), String>| {
            let hook = |chain, made| if (chain, made) == (10, at) { fail() } else { Ok(()) };
            let toy = Toy::new(group_size, 0.5).with_hook(hook);
            sampler.run_into(&toy, &mut Discard).unwrap_err().to_string()
        };
        assert_eq!(message(8, || Err("no licence".into())), "chain 11: no licence");
        assert_eq!(message(1, || panic!("boom")), "chain 11 panicked: boom");
        assert_eq!(message(8, || panic!("boom")), "one of chains 9 to 16 panicked: boom");
    }
}

#[test]
fn a_sink_that_fails_or_panics_ends_an_endless_run() {
    let (toy, sampler) = (Toy::new(8, 0.5), Sampler::new(0).draws(u64::MAX));
    let error = sampler.run_into(&toy, &mut Callback::new(|_| Err("disk full".into())));
    assert_eq!(error.unwrap_err().to_string(), "disk full");
    let error = sampler.run_into(&toy, &mut Callback::new(|_| panic!("boom")));
    assert_eq!(error.unwrap_err().to_string(), "the sink panicked: boom");
    let last_batch = sampler.draws(1).run_into(&toy, &mut Callback::new(|_| Err("late".into())));
    assert_eq!(last_batch.unwrap_err().to_string(), "late");
}

#[test]
fn a_slow_sink_holds_the_chains_back() {
    let made = AtomicU64::new(0);
    let toy = Toy::new(8, 0.5).with_hook(|_, _| {
        made.fetch_add(1, Relaxed);
        Ok(())
    });
    let (mut received, mut lead, mut largest) = (16 * WARMUP, 0, 0);
    let mut sink = Callback::new(|batch| {
        std::thread::sleep(Duration::from_millis(3));
        lead = lead.max(made.load(Relaxed) - received);
        largest = largest.max(8 * batch.draws() as u64);
        received += 8 * batch.draws() as u64;
        Ok(())
    });
    Sampler::new(0).draws(30_000).threads(2).run_into(&toy, &mut sink).unwrap();
    assert_eq!(received, made.load(Relaxed));
    // One batch is in the sink, four are in the channel, and each worker fills one.
    assert!(lead <= 7 * largest && 7 * largest < received / 4, "{lead} of {received}");
}

#[test]
fn each_chains_batches_arrive_in_order() {
    let mut next = [[0; 2]; 19];
    let callback = Callback::new(|batch| {
        for chain in batch.chains.clone() {
            let next = &mut next[chain as usize - 100][batch.phase as usize];
            assert_eq!(batch.first_draw, *next);
            *next += batch.draws() as u64;
        }
        Ok(())
    });
    let sampler = Sampler::new(0).chains(19).first_chain(100).draws(9000).thin(3).save_warmup(true);
    let mut memory = Memory::default();
    sampler.threads(2).run_into(&Toy::new(8, 0.5), &mut (callback, &mut memory)).unwrap();
    assert_eq!(next, [[7, 3000]; 19]);
    assert_eq!(memory.values(Phase::Sampling).dim(), (4, 19, 3000));
}

#[test]
fn cancelling_stops_after_the_current_iteration() {
    let handle = Handle::new();
    let toy = Toy::new(1, 0.5).with_hook(cancel_at(&handle, 0, WARMUP + 100));
    let sampler = Sampler::new(0).chains(1).draws(u64::MAX).handle(handle.clone());
    let outcome = sampler.run_into(&toy, &mut Discard).unwrap();
    assert_eq!((outcome.status, outcome.iterations), (Status::Stopped, 101));
    let progress = handle.progress().unwrap();
    assert_eq!((progress.phase, progress.iterations), (Phase::Sampling, 101));
    assert_eq!(progress.divergences, outcome.divergences());
}

#[test]
fn a_time_limit_stops_an_endless_run() {
    let sampler = Sampler::new(0).draws(u64::MAX).max_time(Duration::from_millis(5));
    assert_eq!(sampler.run_into(&Toy::new(8, 0.5), &mut Discard).unwrap().status, Status::Stopped);
}
