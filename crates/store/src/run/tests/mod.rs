mod library;
mod ownership;
mod ranks;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mcmc_core::kernel::Metropolis;
use mcmc_core::target::builtin::CorrelatedNormal;
use mcmc_diag::Source;
use mcmc_engine::{Alone, Checkpoint, Discard, Handle, Sampler};
use ndarray::Array3;

use super::*;
use crate::disk::faults;
use crate::{Draws, Error};

type Outcome = Result<mcmc_engine::Outcome, Error>;

/// Starts or continues a run to `draws` iterations. An interrupted one syncs its checkpoint.
fn sample(folder: &Path, draws: u64, interrupt: bool) -> Outcome {
    let mut settings = Settings { chains: 9, thin: 4, save_warmup: true, ..Settings::default() };
    (settings.warmup, settings.draws) = (Some(40), Some(draws));
    let (handle, sampler) = (Handle::new(), settings.sampler(7).threads(1));
    let mut directory = if holds_run(folder) {
        RunDirectory::open(folder)?
    } else {
        RunDirectory::create(folder, 7, settings, model().into(), false)?
    };
    if interrupt {
        handle.cancel();
    }
    let (target, sampler) = (CorrelatedNormal::new(2, 0.5), sampler.handle(handle));
    directory.run(&sampler, &Metropolis::new(&target), &mut Discard, &Alone)
}

fn model() -> Vec<Input> {
    vec![Input::new(InputKind::Model, "a/m.stan", "model {}")]
}

/// Writes a new run through the sink.
fn write(folder: &Path, sampler: &Sampler, overwrite: bool) -> Outcome {
    let manifest = Manifest::new(0, Settings::default());
    let mut writer = RunWriter::create(folder, manifest, model(), overwrite)?;
    Ok(sampler.run_into(&Metropolis::new(&CorrelatedNormal::new(2, 0.5)), &mut writer)?)
}

fn short() -> Sampler {
    Sampler::new(1).chains(2).warmup(10).draws(5)
}

fn stored(folder: &Path) -> [Array3<f64>; 2] {
    let draws = Draws::open(&[folder]).unwrap();
    let columns: Vec<usize> = (0..draws.columns().len()).collect();
    [draws.read_warmup(&columns).unwrap(), draws.read(&columns).unwrap()]
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

#[track_caller]
fn assert_refused(folder: &Path, complaint: &str, work: impl FnOnce() -> Outcome) {
    let before = files(folder);
    let error = work().expect_err(complaint).to_string();
    assert!(error.contains(complaint), "{error}");
    assert!(files(folder) == before, "{error}");
}

fn unbroken() -> [Array3<f64>; 2] {
    let root = tempfile::tempdir().unwrap();
    sample(root.path(), 250, false).unwrap();
    stored(root.path())
}

#[test]
fn thinning_keeps_the_same_rows_when_resumed_between_them() {
    let root = tempfile::tempdir().unwrap();
    sample(root.path(), 101, false).unwrap();
    sample(root.path(), 250, false).unwrap();
    let resumed = stored(root.path());
    assert_eq!((resumed[0].dim(), resumed[1].dim()), ((4, 9, 10), (4, 9, 63)));
    assert_eq!(resumed, unbroken());
    assert_eq!(fs::read_dir(root.path().join("draws")).unwrap().count(), 1);
}

#[test]
fn a_write_fault_at_any_step_of_a_run_loses_no_checkpoint_and_no_row() {
    let expected = unbroken();
    for steps in 0.. {
        let root = tempfile::tempdir().unwrap();
        let (folder, mut saved) = (root.path().join("run"), 0);
        let result: Result<(), Error> = faults::failing_after(root.path(), steps, || {
            for (draws, interrupt) in [(101, false), (250, true), (250, false)] {
                saved = sample(&folder, draws, interrupt)?.iterations;
            }
            Ok(())
        });
        let Err(error) = result else {
            return assert!(steps > 40, "only {steps} steps could fail");
        };
        assert!(error.to_string().starts_with("cannot write"), "{error}");
        if saved > 0 {
            let checkpoint = Checkpoint::load(&folder.join("checkpoint")).unwrap().unwrap();
            assert!(checkpoint.draws(mcmc_engine::Phase::Sampling, 8) >= saved.div_ceil(4));
        }
        sample(&folder, 250, false).unwrap();
        assert_eq!(stored(&folder), expected, "after a fault at step {steps}");
        assert_eq!(Manifest::read(&folder).unwrap().status, Status::Done);
        assert!(files(&folder).keys().all(|path| path.extension() != Some("partial".as_ref())));
    }
}

#[test]
fn a_truncated_checkpoint_gives_way_to_the_previous_one_or_to_the_beginning() {
    for lengths in [&[50, 150][..], &[150]] {
        let root = tempfile::tempdir().unwrap();
        lengths.iter().for_each(|&draws| drop(sample(root.path(), draws, false).unwrap()));
        let path = root.path().join("checkpoint");
        fs::write(&path, &fs::read(&path).unwrap()[..100]).unwrap();
        assert_refused(root.path(), "would now end sooner", || sample(root.path(), 100, false));
        sample(root.path(), 250, false).unwrap();
        assert_eq!(stored(root.path()), unbroken());
    }
}

#[test]
fn a_refused_resume_changes_no_file() {
    let cases = [
        ("inputs/1-m.stan", "model", "MODEL", "was altered"),
        ("run.json", "\"format_version\": 2", "\"format_version\": 3", "format version 3"),
        ("run.json", "\"seed\": \"7\"", "\"seed\": \"8\"", "`seed` was 7 and is now 8"),
        ("draws/part-000000-0000.parquet", "", "", "is damaged"),
    ];
    for (file, old, new, complaint) in cases {
        let root = tempfile::tempdir().unwrap();
        sample(root.path(), 50, false).unwrap();
        let path = root.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default().replace(old, new)).unwrap();
        assert_refused(root.path(), complaint, || sample(root.path(), 250, false));
    }
}

#[test]
fn one_process_writes_a_run_at_a_time() {
    let root = tempfile::tempdir().unwrap();
    sample(root.path(), 50, false).unwrap();
    let held = RunDirectory::open(root.path()).unwrap();
    assert!(matches!(RunDirectory::open(root.path()), Err(Error::Locked { .. })));
    let replacing = RunWriter::create(root.path(), held.manifest().clone(), Vec::new(), true);
    assert!(matches!(replacing, Err(Error::Locked { .. })));
}

#[test]
fn files_that_are_no_part_of_a_run_are_never_replaced() {
    let root = tempfile::tempdir().unwrap();
    let create = || RunWriter::create(root.path(), Manifest::default(), Vec::new(), true);
    fs::write(root.path().join("job.log"), "started").unwrap();
    assert!(create().is_ok());
    fs::create_dir(root.path().join("inputs")).unwrap();
    assert!(matches!(create(), Err(Error::Occupied { .. })));
}

#[test]
fn a_finished_run_that_has_lost_a_part_is_not_summarised() {
    let root = tempfile::tempdir().unwrap();
    sample(root.path(), 50, false).unwrap();
    fs::remove_file(root.path().join("draws/part-000000-0000.parquet")).unwrap();
    assert!(matches!(StoredRun::open(root.path()), Err(Error::Damaged { .. })));
}

#[test]
fn a_run_whose_checkpoints_are_gone_is_never_drawn_again() {
    let root = tempfile::tempdir().unwrap();
    sample(root.path(), 100, false).unwrap();
    fs::remove_file(root.path().join("checkpoint")).unwrap();
    for draws in [50, 100, 250] {
        assert_refused(root.path(), "checkpoints are gone", || sample(root.path(), draws, false));
    }
}

#[test]
fn a_file_of_another_run_or_phase_is_refused_even_with_the_same_settings() {
    let part = "draws/part-000000-0000.parquet";
    for (from, to, complaint) in [
        ("other/draws/part-000000-0000.parquet", part, part),
        ("run/warmup/part-000000-0000.parquet", part, part),
        ("other/draws/part-000000-0000.parquet", "draws/part-000007-0000.parquet", "part-000007"),
        ("other/checkpoint", "checkpoint", "different runs"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let [run, _] = ["run", "other"].map(|name| {
            sample(&root.path().join(name), 40, false).unwrap();
            root.path().join(name)
        });
        fs::copy(root.path().join(from), run.join(to)).unwrap();
        assert_refused(&run, complaint, || sample(&run, 250, false));
        assert_eq!(StoredRun::open(&run).is_ok(), to == "checkpoint");
    }
}
