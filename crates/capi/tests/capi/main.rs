//! The C interface, called as a C program would call it.

mod callbacks;
mod models;

use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use mcmc::*;

/// A normal with means 1 and -2 and unit variances. The context, if any, is a status to return.
unsafe extern "C" fn normal(
    context: *mut c_void,
    x: *const f64,
    lp: *mut f64,
    gradient: *mut f64,
) -> i32 {
    // SAFETY: the pointers are as `DensityFn` promises.
    unsafe {
        let (a, b) = (*x - 1.0, *x.add(1) + 2.0);
        *lp = -0.5 * (a * a + b * b);
        if !gradient.is_null() {
            gradient.cast::<[f64; 2]>().write([-a, -b]);
        }
    }
    context.addr() as i32
}

fn density() -> Density {
    Density {
        dim: 2,
        evaluate: Some(normal),
        has_gradient: 1,
        names: c"a, b".as_ptr(),
        ..Density::default()
    }
}

/// A status, its message and the run that came with it.
struct Result(i32, String, *mut Results);

impl Result {
    fn of(call: impl FnOnce(*mut *mut Results) -> i32) -> Self {
        let mut run = std::ptr::dangling_mut();
        let status = call(&mut run);
        // SAFETY: the library returns a C string.
        Self(status, unsafe { CStr::from_ptr(mcmc_last_error()) }.to_str().unwrap().into(), run)
    }

    #[track_caller]
    fn info(&self) -> Info {
        let mut info = Info { size: size_of::<Info>(), ..Info::default() };
        // SAFETY: the run lives as long as `self`.
        assert_eq!(unsafe { mcmc_run_info(self.2, &mut info) }, MCMC_OK, "{}", self.1);
        info
    }

    #[track_caller]
    fn draws(&self, name: &CStr) -> &[f64] {
        let info = self.info();
        // SAFETY: the run lives as long as `self`, and has that many draws.
        unsafe {
            let first = mcmc_run_draws(self.2, name.as_ptr());
            assert!(!first.is_null(), "{name:?}");
            std::slice::from_raw_parts(first, (info.chains * info.draws) as usize)
        }
    }

    #[track_caller]
    fn assert_mean(&self, scalar: i64, truth: f64) {
        let mut summary = Summary { size: size_of::<Summary>(), ..Summary::default() };
        // SAFETY: the run lives as long as `self`.
        let status = unsafe { mcmc_run_summary(self.2, scalar, &mut summary) };
        assert_eq!(status, MCMC_OK, "{}", self.1);
        assert!((summary.mean - truth).abs() < 4.0 * summary.mcse_mean);
        assert!(summary.ess_bulk >= 1000.0 && summary.rhat <= 1.01);
    }
}

impl Drop for Result {
    fn drop(&mut self) {
        // SAFETY: the run is null or ours.
        unsafe { mcmc_run_free(self.2) };
    }
}

fn sample(density: Density, options: Options) -> Result {
    // SAFETY: the structs are valid.
    Result::of(|run| unsafe { mcmc_sample(&density, &options, run) })
}

fn c_path(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

#[test]
fn every_kernel_finds_the_means() {
    for (kernel, has_gradient) in [
        (MCMC_AUTO, 1),
        (MCMC_AUTO, 0),
        (MCMC_NUTS, 1),
        (MCMC_HMC, 1),
        (MCMC_MH, 1),
        (MCMC_GIBBS, 0),
    ] {
        let options = Options { kernel, chains: 4, ..Options::default() };
        let result = sample(Density { has_gradient, ..density() }, options);
        assert_eq!((result.0, &result.1[..]), (MCMC_OK, ""));
        result.assert_mean(0, 1.0);
        result.assert_mean(1, -2.0);
    }
}

#[test]
fn bad_input_and_failures_come_back_as_statuses() {
    let (good, options) = (density(), Options::default());
    for (density, options, status, cause) in [
        (Density { size: 0, ..good }, options, MCMC_BAD_INPUT, "size set"),
        (good, Options { size: 4096, ..options }, MCMC_BAD_INPUT, "larger than"),
        (Density { evaluate: None, ..good }, options, MCMC_BAD_INPUT, "evaluate is null"),
        (Density { dim: 3, ..good }, options, MCMC_BAD_INPUT, "3 different names"),
        (Density { dim: -2, ..good }, options, MCMC_BAD_INPUT, "dim must be"),
        (Density { start_count: 1, ..good }, options, MCMC_BAD_INPUT, "start_count"),
        (good, Options { chains: 0, ..options }, MCMC_BAD_INPUT, "`chains` cannot be"),
        (good, Options { draws: -5, ..options }, MCMC_BAD_INPUT, "draws is negative"),
        (
            good,
            Options { by_name: c"{\"max_dept\": 3}".as_ptr(), ..options },
            MCMC_BAD_INPUT,
            "mean `max_depth`",
        ),
        (
            good,
            Options { by_name: c"max_depth=3".as_ptr(), ..options },
            MCMC_BAD_INPUT,
            "JSON object",
        ),
        (good, Options { existing: 7, ..options }, MCMC_BAD_INPUT, "existing cannot be 7"),
        (Density { derived_names: c"c".as_ptr(), ..good }, options, MCMC_BAD_INPUT, "or neither"),
        (Density { derived_names: c"a".as_ptr(), ..good }, options, MCMC_BAD_INPUT, "must differ"),
        (good, Options { kernel: 9, ..options }, MCMC_BAD_INPUT, "no kernel 9"),
        (good, Options { max_seconds: f64::NAN, ..options }, MCMC_BAD_INPUT, "max_seconds"),
        (
            Density { has_gradient: 0, ..good },
            Options { kernel: MCMC_NUTS, ..options },
            MCMC_BAD_INPUT,
            "gradient",
        ),
        (
            Density { context: std::ptr::without_provenance_mut(7), ..good },
            options,
            MCMC_FAILED,
            "chain 1: the density returned 7",
        ),
        (good, Options { max_draws: 10, ..options }, MCMC_NOT_CONVERGED, "did not converge"),
    ] {
        let result = sample(density, options);
        assert!(result.0 == status && result.1.contains(cause), "{cause}: {}", result.1);
        assert_eq!(result.2.is_null(), status != MCMC_NOT_CONVERGED);
    }
    // SAFETY: null is refused.
    unsafe {
        assert_eq!(mcmc_sample(null(), null(), null_mut()), MCMC_BAD_INPUT);
        assert_eq!(mcmc_options_init(null_mut(), size_of::<Options>()), MCMC_BAD_INPUT);
        assert!(mcmc_run_name(null(), 0).is_null() && mcmc_run_report(null()).is_null());
    }
}

#[test]
fn the_callback_gets_the_draws_of_the_run() {
    unsafe extern "C" fn keep(
        context: *mut c_void,
        chain: i64,
        draw: i64,
        values: *const f64,
        count: i64,
    ) -> i32 {
        // SAFETY: the context is the array below, and calls come one at a time.
        unsafe {
            (*context.cast::<[[f64; 20]; 3]>())[chain as usize][draw as usize] = *values.add(1)
        };
        i32::from(count != 2)
    }
    let mut kept = [[f64::NAN; 20]; 3];
    let options = Options { chains: 3, draws: 40, thin: 2, ..Options::default() };
    let options = Options { by_name: c"{\"save_warmup\": true}".as_ptr(), ..options };
    let streaming = Options { on_draw: Some(keep), context: (&raw mut kept).cast(), ..options };
    // SAFETY: the structs are valid.
    assert_eq!(unsafe { mcmc_sample(&density(), &streaming, null_mut()) }, MCMC_OK);
    assert_eq!(kept.as_flattened(), sample(density(), options).draws(c"b"));
}

#[test]
fn a_cancelled_run_resumes_from_its_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (path, handle) = (c_path(&folder.path().join("checkpoint")), mcmc_handle_new());
    let plain = Options { chains: 3, draws: 100, ..Options::default() };
    let saving = Options { checkpoint_path: path.as_ptr(), ..plain };
    assert_eq!(sample(density(), Options { draws: 30, ..saving }).0, MCMC_OK);
    // SAFETY: the handle is ours.
    unsafe { mcmc_handle_cancel(handle) };
    let stopped = sample(density(), Options { handle, ..saving });
    assert_eq!((stopped.0, stopped.draws(c"a").len()), (MCMC_STOPPED, 90));
    // SAFETY: the handle is not used again.
    unsafe { mcmc_handle_free(handle) };
    assert_eq!(sample(density(), saving).draws(c"a"), sample(density(), plain).draws(c"a"));
    assert_eq!(sample(density(), Options { seed: 1, ..saving }).0, MCMC_BAD_INPUT);
}

#[test]
fn a_stan_model_is_sampled_or_refused_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        c_path(&folder.path().join(name))
    };
    let sample = |text: &str| {
        let (model, data) = (write("model.stan", text), write("data.json", r#"{"hits": 7}"#));
        let options = Options::default();
        // SAFETY: the paths and the options are valid.
        Result::of(|run| unsafe {
            mcmc_sample_stan(model.as_ptr(), data.as_ptr(), null(), &options, run)
        })
    };
    let text = "data { int hits; } parameters { real<lower=0, upper=1> p; }\n\
                model { hits ~ binomial(10, p); }";
    sample(text).assert_mean(0, 8.0 / 12.0);
    let discrete = "data { int hits; } parameters { int<lower=0, upper=hits> k; }\n\
                    model { k ~ binomial(hits, 0.4); }";
    sample(discrete).assert_mean(0, 2.8);
    let refused = sample(&text.replace("10, p", "10, q"));
    assert!(refused.0 == MCMC_BAD_INPUT && refused.1.contains("model.stan:2:"), "{}", refused.1);
}

#[test]
fn a_stan_checkpoint_is_refused_once_the_data_have_changed() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["model.stan", "data.json", "checkpoint"].map(|name| folder.path().join(name));
    let text = "data { real y; } parameters { real x; } model { x ~ normal(y, 1); }";
    std::fs::write(&paths[0], text).unwrap();
    let [model, data, checkpoint] = paths.each_ref().map(|path| c_path(path));
    for (y, draws, status) in [(1, 10, MCMC_OK), (2, 20, MCMC_BAD_INPUT), (1, 20, MCMC_OK)] {
        std::fs::write(&paths[1], format!(r#"{{"y": {y}}}"#)).unwrap();
        let options = Options { draws, checkpoint_path: checkpoint.as_ptr(), ..Options::default() };
        // SAFETY: the paths and the options are valid.
        let result = Result::of(|run| unsafe {
            mcmc_sample_stan(model.as_ptr(), data.as_ptr(), null(), &options, run)
        });
        assert_eq!(result.0, status, "{}", result.1);
    }
}

#[test]
fn a_name_may_have_several_indices() {
    let named = Density { names: c"S[1,2], b".as_ptr(), ..density() };
    let options = Options { chains: 2, draws: 5, ..Options::default() };
    assert_eq!(sample(named, options).draws(c"S[1,2]"), sample(density(), options).draws(c"a"));
}

#[test]
fn a_density_is_sampled_into_a_directory_and_goes_on_there() {
    let folder = tempfile::tempdir().unwrap();
    let (path, handle) = (c_path(&folder.path().join("run")), mcmc_handle_new());
    let plain = Options { chains: 3, first_chain: 4, draws: 100, ..Options::default() };
    let stored = Options { directory: path.as_ptr(), ..plain };
    // SAFETY: the handle is ours.
    unsafe { mcmc_handle_cancel(handle) };
    let stopped = sample(density(), Options { handle, ..stored });
    assert_eq!((stopped.0, stopped.info().draws), (MCMC_STOPPED, 0));
    // SAFETY: the handle is not used again.
    unsafe { mcmc_handle_free(handle) };
    let refused = sample(density(), stored);
    assert!(refused.0 == MCMC_BAD_INPUT && refused.1.contains("MCMC_CONTINUE"), "{}", refused.1);

    let continued = Options { existing: MCMC_CONTINUE, ..stored };
    let whole = sample(density(), plain);
    assert_eq!(sample(density(), continued).draws(c"a"), whole.draws(c"a"));
    assert_eq!(sample(density(), Options { seed: 1, ..continued }).0, MCMC_BAD_INPUT);
    let replaced = sample(density(), Options { seed: 1, existing: MCMC_OVERWRITE, ..stored });
    assert_ne!(replaced.draws(c"a"), whole.draws(c"a"));
}
