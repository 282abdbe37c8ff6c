//! Requests as a program makes them.

use std::collections::BTreeSet;
use std::path::Path;

use mcmc_engine::Alone;
use mcmc_fit::ndarray::Array3;
use mcmc_fit::target::{Density, Differentiable};
use mcmc_fit::{
    Abandoned, Chains, Discard, ErrorKind, Existing, Fit, Handle, Kernel, Length, Manifest,
    Observer, Options, Outputs, Points, Request, Selection, Source, Stage, Start, Status, Storage,
    Values,
};
use mcmc_store::RunDirectory;

const MODEL: &str = "
    data { int N; vector[N] y; }
    parameters { real mu; real<lower=0> sigma; }
    model { sigma ~ normal(0, 5); y ~ normal(mu, sigma); }
    generated quantities { real twice = 2 * mu; }";

fn request(draws: u64) -> Request<'static> {
    let data = Values::new().scalar("N", 4).vector("y", [0.1 + 0.2, 1.0 / 3.0, -2e-7, 1.5]);
    let options = Options {
        seed: Some(1),
        chains: Chains::Count(4),
        draws: Some(draws),
        ..Options::default()
    };
    Request::text(MODEL).data(data).options(options)
}

fn directory(folder: &Path, existing: Existing) -> Storage {
    Storage::Directory(folder.join("run"), existing)
}

fn values(fit: &Fit) -> Array3<f64> {
    let draws = fit.draws().unwrap();
    draws.read(&Vec::from_iter(0..draws.columns().len())).unwrap()
}

fn refusal(result: mcmc_fit::Result<impl Sized>) -> String {
    let error = result.err().expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::BadInput, "{error}");
    let text = format!("{error}; {}", error.help().unwrap_or_default());
    assert!(!text.contains("--"), "{text}");
    text
}

#[test]
fn memory_and_a_directory_give_the_same_draws_and_summary() {
    let root = tempfile::tempdir().unwrap();
    let thinned = request(60).set_json(r#"{"thin": 2, "kernel": "nuts", "max_depth": 2}"#).unwrap();
    let held = thinned.clone().sample().unwrap();
    let stored = thinned.store(directory(root.path(), Existing::Refuse)).sample().unwrap();
    assert_eq!(values(&held), values(&stored));
    for burn_in in [0, 10] {
        let summary = |fit: &Fit| {
            let draws = fit.select(Selection { burn_in, ..Selection::default() }).unwrap();
            assert_eq!(draws.column("twice").unwrap().dim(), (4, 30 - burn_in as usize));
            serde_json::json!(draws.summary().unwrap())
        };
        assert_eq!(summary(&held), summary(&stored));
        assert!(summary(&held).to_string().contains("max_depth"), "{}", summary(&held));
    }
    assert!(held.draws().unwrap().report().unwrap().html().contains("twice"));
}

#[test]
fn memory_and_a_directory_export_the_same_files() {
    let root = tempfile::tempdir().unwrap();
    let options = r#"{"save_warmup": true, "adapt": "independent", "first_chain": 3}"#;
    let export = |storage, name: &str| {
        let fit = request(10).set_json(options).unwrap().store(storage).sample().unwrap();
        let (folder, mut outputs) = (root.path().join(name), Outputs::new(false));
        fit.export().unwrap().csv(&folder.join("all.txt"), &mut outputs).unwrap();
        fit.export().unwrap().stan_csv(&folder, &mut outputs).unwrap();
        outputs.publish().unwrap();
        assert_eq!(values(&Fit::open([folder.join("all.txt")])), values(&fit));
        ["all.txt", "model_4.csv", "model_4_config.json"].map(|file| {
            let text = std::fs::read_to_string(folder.join(file)).unwrap();
            Vec::from_iter(text.lines().filter(|line| !line.contains("seconds")).map(String::from))
        })
    };
    let stored = export(directory(root.path(), Existing::Refuse), "stored");
    assert_eq!(export(Storage::Memory, "held"), stored);
}

#[test]
fn a_run_on_data_from_memory_resumes_by_itself() {
    let root = tempfile::tempdir().unwrap();
    let started = |draws| request(draws).starts([Values::new().scalar("sigma", 2.0)]);
    let short = started(20).store(directory(root.path(), Existing::Refuse)).sample().unwrap();
    let longer = short.resume(Length::default()).unwrap().set("draws", "50").unwrap();
    assert!(refusal(longer.clone().set("chains", "8")).contains("keeps its own options"));
    assert!(refusal(longer.clone().assign("N=3").sample()).contains("its own data"));
    assert_eq!(values(&longer.sample().unwrap()), values(&started(50).sample().unwrap()));
    assert_ne!(values(&short), values(&request(50).sample().unwrap()));

    let again = |existing| started(50).store(directory(root.path(), existing));
    assert!(refusal(again(Existing::Refuse).sample()).contains("`overwrite`"));
    let other = again(Existing::Resume).set("step_size", "0.5").unwrap();
    assert!(refusal(other.sample()).contains("`step_size` was not given and is now 0.5"));
    assert!(again(Existing::Resume).sample().unwrap().outcome().is_none());
}

#[test]
fn automatic_chains_fill_the_threads_and_a_run_keeps_their_number() {
    let root = tempfile::tempdir().unwrap();
    let on = |request: Request<'static>, threads| {
        request.set("chains", "Auto").unwrap().set("threads", threads).unwrap()
    };
    let expected = values(&request(9).set("chains", "24").unwrap().sample().unwrap());
    let file = Storage::Checkpointed(root.path().join("checkpoint"));
    for storage in [file, directory(root.path(), Existing::Resume)] {
        on(request(5), "3").store(storage.clone()).sample().unwrap();
        assert_eq!(values(&on(request(9), "5").store(storage).sample().unwrap()), expected);
    }
    assert_eq!(Manifest::read(&root.path().join("run")).unwrap().settings.chains, 24);
    let job = on(request(5), "1").set("first_chain", "9").unwrap();
    assert!(refusal(job.sample()).contains("needs a number of `chains`"));

    let normal = Density::new(1, |x| -x[0] * x[0]);
    for (threads, chains) in [(1, 8), (3, 9), (11, 11)] {
        let options = format!(r#"{{"chains": "auto", "threads": {threads}, "draws": 1}}"#);
        let fit = Request::target(&normal).set_json(&options).unwrap().sample().unwrap();
        assert_eq!(values(&fit).dim().1, chains);
    }
}

#[test]
fn a_run_that_stopped_before_it_had_a_number_of_chains_gets_one() {
    struct Impatient;
    impl Observer for Impatient {
        fn during<T>(
            &mut self,
            stage: Stage,
            work: impl FnOnce() -> T,
            abandon: impl FnOnce() -> mcmc_fit::Result<Abandoned> + Send,
        ) -> T {
            if matches!(stage, Stage::Compiling) {
                assert!(abandon().unwrap().can_resume);
            }
            work()
        }

        fn start(&mut self, _: Start<'_>) -> mcmc_fit::Result {
            Err(mcmc_fit::Error::bad_input("stopped"))
        }
    }
    let root = tempfile::tempdir().unwrap();
    let first = request(5).set("chains", "auto").unwrap();
    let first = first.store(directory(root.path(), Existing::Refuse));
    refusal(first.sample_with(&Alone, &mut Impatient, &mut Discard));
    let resumed = Request::resume(root.path().join("run"), Length::default());
    assert_eq!(values(&resumed.set("threads", "3").unwrap().sample().unwrap()).dim().1, 24);
}

#[test]
fn costly_generated_quantities_are_the_same_on_any_threads() {
    let model = "
        parameters { real mu; }
        model { mu ~ std_normal(); }
        generated quantities {
          real noise = 0;
          real twice = 2 * mu;
          for (i in 1:20000) noise += sin(normal_rng(mu, 1) - mu) / 100;
        }";
    for kernel in ["nuts", "mh"] {
        let [alone, shared] = [1, 7].map(|threads| {
            let options =
                format!(r#"{{"seed": 1, "chains": 11, "draws": 20, "threads": {threads}}}"#);
            let request = Request::text(model).set_json(&options).unwrap();
            values(&request.set("kernel", kernel).unwrap().sample().unwrap())
        });
        assert_eq!(alone, shared);
        let columns: Vec<_> = shared.outer_iter().collect();
        let [.., mu, noise, twice] = &columns[..] else { panic!() };
        assert_eq!(mu * 2.0, twice);
        let distinct: BTreeSet<_> = noise.iter().map(|value| (value * 1e9) as i64).collect();
        assert_eq!(distinct.len(), noise.len());
    }
}

#[test]
fn a_checkpoint_file_goes_on_only_with_its_own_data() {
    let root = tempfile::tempdir().unwrap();
    let saved = |draws| request(draws).store(Storage::Checkpointed(root.path().join("saved")));
    saved(20).sample().unwrap();
    assert!(refusal(saved(50).assign("y=[1,2,3,4]").sample()).contains("other data"));
    assert_eq!(values(&saved(50).sample().unwrap()), values(&request(50).sample().unwrap()));
}

#[test]
fn arrays_from_memory_keep_every_bit_and_their_shape() {
    let model = "data { matrix[2, 3] X; array[0, 2] real none; array[3] int<lower=1> g; real big; }
        parameters { matrix[2, 3] b; vector[2] c; }
        model { target += sum(X .* b) + c[g[1]] + c[g[3]] * is_inf(big); }";
    let x = [0.1 + 0.2, -1.0 / 3.0, 1e300, 2.5e-300, 7.0, 123456789.12345679];
    let data = Values::new().array("X", &[2, 3], &x).array("none", &[0, 2], &[]);
    let data = data.labels("g", ["a \"quoted\"", "b", "b"]).scalar("big", f64::NEG_INFINITY);
    let origin = [vec![0.0; 8]];
    let at = Request::text(model).data(data.clone()).log_density(Points::Values(&origin)).unwrap();
    assert_eq!(at[0].grad, [x[0], x[3], x[1], x[4], x[2], x[5], 1.0, 1.0]);
    let short = Request::text(model).data(data.array("X", &[2, 3], &x[1..]));
    assert!(refusal(short.check()).contains("`X` has 5 values"));
}

#[test]
fn a_target_gets_the_kernel_that_suits_it_and_a_run_directory() {
    let plain = Density::named(["x"], |x| -0.5 * x[0] * x[0]);
    let smooth = Differentiable::named(["x"], |x, gradient| {
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    });
    assert_eq!(Request::target(&plain).check().unwrap().parameters[0].kernel, "ensemble");
    assert!(Request::target(&smooth).check().unwrap().parameters[0].kernel.contains("nuts"));
    for kernel in [Kernel::Auto, Kernel::Gibbs] {
        let root = tempfile::tempdir().unwrap();
        let request = |draws, start: f64| {
            let options = Options { seed: Some(2), kernel, draws, ..Options::default() };
            Request::target(&plain).options(options).start_points([[start]])
        };
        let stored = |draws, start| {
            request(Some(draws), start).store(directory(root.path(), Existing::Resume)).sample()
        };
        stored(10, 0.5).unwrap();
        assert!(refusal(stored(30, 0.25)).contains("differs"));
        let whole = request(Some(30), 0.5).sample().unwrap();
        assert_eq!(values(&stored(30, 0.5).unwrap()), values(&whole));
    }
    assert!(refusal(Request::target(&plain).start_points([[0.0, 1.0]]).sample()).contains('2'));
}

#[test]
fn options_are_set_by_name_from_text_or_json() {
    let mut options = Options::default();
    options.set("Max-Draws", "1e5").unwrap();
    options.set("kernel", "NUTS").unwrap();
    options.set_value("keep", &serde_json::json!(["mu", "S[1,2]"])).unwrap();
    options.set_value("chains", &4.0.into()).unwrap();
    options.set_value("thin", &5.into()).unwrap();
    options.set_value("thin", &serde_json::Value::Null).unwrap();
    let (max_draws, keep) = (Some(100_000), vec!["mu".into(), "S[1,2]".into()]);
    let kernel = Kernel::Nuts;
    assert_eq!(
        options,
        Options { max_draws, keep, kernel, chains: Chains::Count(4), ..Options::default() }
    );

    let fit = request(5).set_json(r#"{"chains": 2, "keep": ["mu"], "threads": 1}"#).unwrap();
    let fit = fit.sample().unwrap();
    let draws = fit.draws().unwrap();
    assert_eq!(draws.column("mu").unwrap().dim(), (2, 5));
    assert!(refusal(draws.column("sigma")).contains("sigma"));
    assert!(refusal(request(5).set("chain", "2")).contains("did you mean `chains`"));
    assert!(refusal(request(5).set("chains", "0")).contains("from 1 up"));
    assert!(refusal(request(5).set_json(r#"{"chains": [1, 2]}"#)).contains("`chains`"));
}

#[test]
fn a_field_is_refused_like_the_same_value_by_name() {
    let root = tempfile::tempdir().unwrap();
    let stored = request(5).store(directory(root.path(), Existing::Refuse));
    for (name, options) in [
        ("`target_ess`", Options { target_ess: 0.0, draws: Some(5), ..Options::default() }),
        ("`max_draws`", Options { max_draws: Some(0), ..Options::default() }),
        ("`first_chain`", Options { first_chain: Some(0), seed: Some(1), ..Options::default() }),
        ("`keep`", Options { keep: vec![String::new()], ..Options::default() }),
    ] {
        assert!(refusal(stored.clone().options(options).sample()).contains(name));
    }
    let length = Length { max_draws: Some(0), ..Length::default() };
    let longer = stored.sample().unwrap().resume(length).unwrap();
    assert!(refusal(longer.sample()).contains("`max_draws`"));
}

#[test]
fn a_stored_run_that_keeps_no_variable_resumes() {
    let root = tempfile::tempdir().unwrap();
    let (folder, mut settings) = (root.path().join("run"), mcmc_store::Settings::default());
    (settings.keep, settings.draws) = (Some(Vec::new()), Some(5));
    let model = "parameters { real x; } model { x ~ std_normal(); }";
    let inputs = [mcmc_store::Input::new(mcmc_store::InputKind::Model, "model.stan", model)];
    let mut run = RunDirectory::create(&folder, 1, settings, inputs.into(), false).unwrap();
    assert!(run.postpone().unwrap());
    drop(run);
    let draws = Request::resume(folder, Length::default()).sample().unwrap().draws().unwrap();
    assert_eq!(draws.column("lp__").unwrap().dim(), (16, 5));
    assert!(refusal(draws.column("x")).contains("`x`"));
}

#[test]
fn the_defaults_are_the_engines() {
    let (options, engine) = (Options::default(), mcmc_engine::Sampler::new(0));
    let theirs = engine.settings();
    assert_eq!(
        (options.chains.count(), options.adapt, options.target_ess),
        (Some(theirs.chains), theirs.adapt, theirs.target_ess)
    );
}

#[test]
fn every_ending_has_its_kind() {
    let kind = |request: Request| request.sample().and_then(|fit| fit.ending()).unwrap_err().kind();
    let endless = request(0).set_json(r#"{"draws": null, "target_ess": 1e6, "max_draws": 50}"#);
    assert_eq!(kind(endless.unwrap()), ErrorKind::NotConverged);
    let handle = Handle::new();
    handle.cancel();
    assert_eq!(kind(request(10).handle(handle.clone())), ErrorKind::Stopped);
    assert_eq!(request(10).handle(handle).sample().unwrap().status(), Some(Status::Stopped));
    assert_eq!(kind(Request::text("model {")), ErrorKind::BadInput);
    let fatal = Density::new(1, |_| Err(mcmc_fit::target::Failure::Fatal("no".into())));
    assert_eq!(kind(Request::target(&fatal)), ErrorKind::Failed);

    let mixed = request(10).set_json(r#"{"kernel": "mh", "max_depth": 3}"#).unwrap();
    let error = mixed.sample().unwrap_err();
    assert_eq!(error.to_string(), "`max_depth` does not apply to `kernel` mh");
    assert_eq!(
        error.respell(str::to_uppercase).to_string(),
        "MAX_DEPTH does not apply to KERNEL mh"
    );
}
