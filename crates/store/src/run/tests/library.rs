//! However a library writes a run directory, the manifest is true to the draws.

use super::*;

#[test]
fn one_call_starts_continues_and_extends_a_run_and_refuses_another() {
    let (root, target) = (tempfile::tempdir().unwrap(), CorrelatedNormal::new(2, 0.5));
    let (folder, kernel) = (root.path(), Metropolis::new(&target));
    let sampler = Sampler::new(5).chains(32).thin(2).warmup(30).draws(20);
    let handle = Handle::new();
    handle.cancel();
    sample_into(folder, &sampler.clone().handle(handle), &kernel).unwrap();
    assert_eq!(Manifest::read(folder).unwrap().status, Status::Stopped);
    for draws in [20, 20, 50] {
        let sampler = sampler.clone().draws(draws);
        sample_into(folder, &sampler, &kernel).unwrap();
        let run = sampler.run(&kernel).unwrap();
        assert_eq!(stored(folder)[1], run.read(&[0, 1, 2, 3]).unwrap());
    }
    let Manifest { status, seed, settings, .. } = Manifest::read(folder).unwrap();
    assert_eq!((status, seed, settings.kernel.as_str()), (Status::Done, 5, "mh"));
    assert_eq!((settings.chains, settings.thin, settings.draws), (32, 2, Some(50)));

    assert_refused(folder, "50 iterations already", || sample_into(folder, &sampler, &kernel));
    let other = sampler.draws(60).chains(16);
    assert_refused(folder, "number of chains", || sample_into(folder, &other, &kernel));
}

#[test]
fn the_sink_takes_its_manifest_from_the_sampler_and_ends_it_without_being_asked() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), &short().chains(32).first_chain(4), false).unwrap();
    let manifest = Manifest::read(root.path()).unwrap();
    assert_eq!((manifest.status, manifest.seed, manifest.chains()), (Status::Done, 1, 5..37));
    assert_eq!(stored(root.path())[1].dim(), (4, 32, 5));
}

#[test]
fn a_new_directory_refuses_a_sampler_that_is_half_way() {
    let root = tempfile::tempdir().unwrap();
    let (folder, sampler) =
        (root.path().join("run"), short().checkpoint_file(root.path().join("c")));
    write(&folder, &sampler, false).unwrap();
    assert_refused(root.path(), "lacks the draws", || write(&folder, &sampler.draws(9), true));
}

#[test]
fn a_directory_that_was_written_beside_another_sink_is_extended() {
    let (root, target) = (tempfile::tempdir().unwrap(), CorrelatedNormal::new(2, 0.5));
    let writer = RunWriter::create(root.path(), Manifest::default(), model(), false).unwrap();
    let kernel = Metropolis::new(&target);
    short().run_into(&kernel, &mut (mcmc_engine::Memory::default(), writer)).unwrap();
    sample_into(root.path(), &short().draws(9), &kernel).unwrap();
    assert_eq!(stored(root.path())[1].dim(), (4, 2, 9));
}
