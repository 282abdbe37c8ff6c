//! Stopping, resuming and extending runs, and the checkpoint's file.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ndarray::s;

use super::toy::{Toy, WARMUP};
use super::{Checkpoints, assert_same, cancel_at};
use crate::diag::Source;
use crate::ranks::pack;
use crate::{Checkpoint, CheckpointError, Error, Handle, Memory, Phase, Run, Sampler, Status};

/// Runs to the end or until cancelled, and returns every checkpoint too.
fn run_saving(sampler: Sampler, toy: &Toy<'_>, every: Duration) -> (Run, Vec<Checkpoint>) {
    let (sampler, mut sink) = (sampler.checkpoint_every(every), <(Memory, Checkpoints)>::default());
    let outcome = sampler.run_into(toy, &mut sink).unwrap();
    (Run::new(&sampler.plan(toy).unwrap(), outcome, &sink.0), sink.1.0)
}

fn run_to_checkpoint(sampler: Sampler, toy: &Toy<'_>) -> (Run, Checkpoint) {
    let (run, mut checkpoints) = run_saving(sampler, toy, Duration::MAX);
    assert_eq!(checkpoints.len(), 1);
    (run, checkpoints.remove(0))
}

fn after(draws: u64) -> Checkpoint {
    run_to_checkpoint(Sampler::new(3).chains(2).draws(draws), &Toy::new(8, 0.5)).1
}

fn sealed(format: u32, content: &[u8]) -> Vec<u8> {
    let bytes = [Checkpoint::MAGIC.as_slice(), &format.to_le_bytes(), content].concat();
    [bytes.as_slice(), &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

/// The checkpoint of [`after`] ten draws as format 1 holds it.
fn in_format_one(checkpoint: &Checkpoint) -> Checkpoint {
    let none = None::<u64>;
    let settings =
        (3_u64, 2_u64, 0_u64, none, false, 1_u64, 0_u32, none, none, Some(10_u64), 1e3_f64, none);
    Checkpoint::from_bytes(&sealed(1, &pack(&(settings, &checkpoint.state)))).unwrap()
}

fn draws_in(path: &Path) -> Option<(u64, bool)> {
    let checkpoint = Checkpoint::load(path).unwrap()?;
    Some((checkpoint.draws(Phase::Sampling, 0), checkpoint.fell_back()))
}

#[test]
fn a_run_stopped_anywhere_resumes_bit_for_bit_on_other_threads() {
    let fixed = Sampler::new(3).chains(19).draws(250).thin(4).save_warmup(true);
    for (sampler, group_size) in [(fixed.clone(), 1), (fixed, 8), (Sampler::new(3).chains(19), 8)] {
        let unbroken = sampler.run(&Toy::new(group_size, 0.7)).unwrap();
        for at in [0, 2, 3, 12, WARMUP - 1, WARMUP, WARMUP + 63, WARMUP + 100] {
            let handle = Handle::new();
            let toy = Toy::new(group_size, 0.7).with_hook(cancel_at(&handle, 8, at));
            let (stopped, checkpoint) =
                run_to_checkpoint(sampler.clone().threads(2).handle(handle.clone()), &toy);
            assert_eq!(stopped.outcome().status, Status::Stopped);
            let resumed = sampler.clone().threads(5).resume(checkpoint);
            assert_same(&run_to_checkpoint(resumed, &toy).0, &unbroken);
        }
    }
}

#[test]
fn every_periodic_checkpoint_resumes_to_the_same_end() {
    let sampler = Sampler::new(4).chains(3).target_ess(100.0).save_warmup(true);
    let toy = Toy::new(1, 0.3);
    // The clock must ring during the run, however busy the machine is.
    let slow = Toy::new(1, 0.3).with_hook(|_, made| {
        if made % 8 == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    });
    let (run, checkpoints) = run_saving(sampler.clone(), &slow, Duration::ZERO);
    assert_same(&run, &sampler.run(&toy).unwrap());
    assert!(checkpoints.len() > 1);
    let step = checkpoints.len().div_ceil(25);
    for checkpoint in checkpoints.into_iter().rev().step_by(step) {
        assert_same(&run_to_checkpoint(sampler.clone().resume(checkpoint), &toy).0, &run);
    }
}

#[test]
fn a_finished_run_extends_to_more_draws_or_a_higher_target() {
    let (toy, sampler) = (Toy::new(8, 0.5), Sampler::new(5));
    let (_, short) = run_to_checkpoint(sampler.clone().draws(101), &toy);
    let (longer, _) = run_to_checkpoint(sampler.clone().draws(300).resume(short.clone()), &toy);
    assert_same(&longer, &sampler.clone().draws(300).run(&toy).unwrap());

    let (converged, checkpoint) = run_to_checkpoint(sampler.clone().resume(short), &toy);
    let (precise, _) =
        run_to_checkpoint(sampler.clone().target_ess(8000.0).resume(checkpoint), &toy);
    assert!(converged.summary()[0].ess_bulk >= 1000.0 && precise.summary()[0].ess_bulk >= 8000.0);
    assert_same(&precise, &sampler.draws(precise.outcome().iterations).run(&toy).unwrap());
}

#[test]
fn another_runs_checkpoint_is_refused() {
    let sampler = || Sampler::new(3).chains(2).draws(50).resume(after(10));
    for (sampler, group_size, cause) in [
        (Sampler::new(4).chains(2).resume(after(10)), 8, "seed"),
        (sampler().chains(3), 8, "number of chains"),
        (sampler().thin(2), 8, "thinning"),
        (sampler().keep(["x"]), 8, "stored variables"),
        (sampler().draws(9), 8, "10 iterations already"),
        (sampler(), 1, "another kernel"),
    ] {
        match sampler.plan(&Toy::new(group_size, 0.5)) {
            Err(Error::Mismatch(message)) => assert!(message.contains(cause), "{message}"),
            other => panic!("{cause}: {other:?}"),
        }
    }
}

#[test]
fn chains_saved_by_another_version_warm_up_again_and_keep_their_draws() {
    let (toy, sampler) = (Toy::new(8, 0.5), Sampler::new(6).save_warmup(true));
    let (before, mut checkpoint) = run_to_checkpoint(sampler.clone().draws(100), &toy);
    checkpoint.state.state_format = 0;
    checkpoint.state.shared.clear();
    checkpoint.state.groups.iter_mut().for_each(|(_, bytes)| bytes.clear());

    let (run, _) = run_to_checkpoint(sampler.draws(200).resume(checkpoint), &toy);
    assert_eq!(run.draws().slice(s![.., ..100, ..]), before.draws());
    assert_ne!(run.draws().slice(s![.., 100.., ..]), before.draws());
    assert_eq!(run.warmup_draws(), before.warmup_draws());
    assert_eq!(run.outcome().evaluations.warmup.log_density, 2 * 16 * WARMUP);
    assert_eq!(run.outcome().notices[0].code, "warmed_up_again");
}

#[test]
fn chains_that_another_version_stopped_in_warmup_save_their_new_one_after_the_old() {
    let (handle, sampler) = (Handle::new(), Sampler::new(6).chains(8).draws(9).save_warmup(true));
    let toy = Toy::new(8, 0.5).with_hook(cancel_at(&handle, 0, 12));
    let (before, mut checkpoint) = run_to_checkpoint(sampler.clone().handle(handle.clone()), &toy);
    checkpoint.state.state_format = 0;

    let (run, _) = run_to_checkpoint(sampler.resume(checkpoint), &toy);
    let (all, old) = (run.warmup_draws(), before.warmup_draws().dim().1);
    assert!(old > 0 && all.dim().1 == old + WARMUP as usize);
    assert_eq!(all.slice(s![.., ..old, ..]), before.warmup_draws());
    assert_ne!(all.slice(s![.., old..2 * old, ..]), before.warmup_draws());
}

#[test]
fn a_setting_that_a_checkpoint_lacks_has_its_default_and_an_unknown_one_is_named() {
    let saved = after(10);
    let with = |settings: &str| {
        let header = format!(r#"{{"settings": {{"seed": 3, "chains": 2, {settings}}}}}"#);
        Checkpoint::from_bytes(&sealed(2, &pack(&(header, &saved.state))))
    };
    let (toy, longer) = (Toy::new(8, 0.5), Sampler::new(3).chains(2).draws(30));
    for older in [with(r#""draws": 10"#).unwrap(), in_format_one(&saved)] {
        assert_eq!(older.settings(), saved.settings());
        let resumed = run_to_checkpoint(longer.clone().resume(older), &toy).0;
        assert_same(&resumed, &longer.run(&toy).unwrap());
    }
    let refusal = with(r#""temperatures": 4"#).unwrap_err();
    assert!(
        matches!(&refusal, CheckpointError::UnknownSetting(why) if why.contains("temperatures"))
    );
}

#[test]
fn a_statistic_that_a_later_kernel_gains_is_tallied_and_leaves_the_columns_alone() {
    let later = Toy { gained_statistic: true, ..Toy::new(8, 0.5) };
    let sampler = |draws| Sampler::new(3).chains(2).draws(draws);
    let (before, mut saved) = run_to_checkpoint(sampler(10), &Toy::new(8, 0.5));
    assert!(matches!(sampler(30).resume(saved.clone()).plan(&later), Err(Error::Mismatch(_))));

    saved.state.state_format = 0;
    for saved in [in_format_one(&saved), saved] {
        let (_, again) = run_to_checkpoint(sampler(20).resume(saved), &later);
        let (run, _) = run_to_checkpoint(sampler(30).resume(again), &later);
        assert_eq!(run.columns(), before.columns());
        assert_eq!(run.draws().slice(s![.., ..10, ..]), before.draws());
        let (gained, lp) =
            (run.outcome().total("gained__").unwrap(), run.outcome().total("lp__").unwrap());
        assert_eq!((gained.count, gained.mean(), lp.count), (2 * 20, 7.0, 2 * 30));
        assert!((lp.sum - run.read(&[0]).unwrap().sum()).abs() < 1e-9);
    }

    // A column that the kernel no longer fills cannot be continued.
    let (_, mut saved) = run_to_checkpoint(sampler(10), &later);
    saved.state.state_format = 0;
    assert!(matches!(sampler(30).resume(saved).plan(&Toy::new(8, 0.5)), Err(Error::Mismatch(_))));
}

#[test]
fn a_checkpoint_file_starts_or_continues_a_run() {
    let (folder, handle) = (tempfile::tempdir().unwrap(), Handle::new());
    let toy = Toy::new(8, 0.5).with_hook(cancel_at(&handle, 0, 50));
    let sampler = Sampler::new(7).checkpoint_file(folder.path().join("run"));
    let stopped = sampler.clone().handle(handle.clone()).run(&toy).unwrap();
    assert_eq!(stopped.outcome().status, Status::Stopped);
    let unbroken = Sampler::new(7).run(&toy).unwrap();
    assert_same(&sampler.run(&toy).unwrap(), &unbroken);
    let finished = Toy::new(8, 0.5).with_hook(|_, _| Err("nothing is left to do".into()));
    assert_same(&sampler.run(&finished).unwrap(), &unbroken);
}

#[test]
fn any_cut_or_flipped_bit_is_found_and_a_newer_format_is_named() {
    let bytes = after(1).to_bytes();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped, &bytes[..at]] {
            assert!(matches!(Checkpoint::from_bytes(damaged), Err(CheckpointError::Damaged)));
        }
    }
    let newer = sealed(3, b"anything");
    assert!(matches!(Checkpoint::from_bytes(&newer), Err(CheckpointError::Newer(3))));
}

#[test]
fn a_damaged_file_falls_back_and_never_displaces_the_good_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let truncate = || fs::write(&path, &fs::read(&path).unwrap()[..40]).unwrap();
    assert_eq!(draws_in(&path), None);
    after(1).save(&path, true).unwrap();
    truncate();
    assert!(matches!(Checkpoint::load(&path), Err(CheckpointError::Damaged)));

    after(1).save(&path, false).unwrap();
    for draws in [2, 3] {
        after(draws).save(&path, false).unwrap();
        assert_eq!(draws_in(&path), Some((draws, false)));
        truncate();
        assert_eq!(draws_in(&path), Some((1, true)));
    }
    // What a kill between the two renames leaves.
    fs::remove_file(&path).unwrap();
    assert_eq!(draws_in(&path), Some((1, true)));
}

#[test]
fn a_fault_in_saving_leaves_the_last_checkpoint() {
    for name in ["checkpoint.partial", "checkpoint.previous"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("checkpoint");
        after(1).save(&path, true).unwrap();
        fs::create_dir_all(folder.path().join(name).join("in the way")).unwrap();
        assert!(matches!(after(2).save(&path, true), Err(CheckpointError::Io { .. })), "{name}");
        assert_eq!(draws_in(&path), Some((1, false)));
    }
}
