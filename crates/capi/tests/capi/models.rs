//! Stan models from memory, and their run directories.

use std::ffi::CStr;
use std::ptr::null;

use mcmc::*;

use crate::{Result, c_path};

const MODEL: &CStr = c"
data { int N; matrix[2, N] m; }
parameters { real x; }
model { x ~ normal(m[1, 2], 1); }
generated quantities { real corner = m[1, 2]; }";

/// Samples with the numbers 1 to 6 as `m`, and frees the data.
fn sample(order: i64, options: Options) -> Result {
    let (data, start) = (mcmc_values_new(), mcmc_values_new());
    let (numbers, starts) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [start.cast_const()]);
    let model = Model {
        text: MODEL.as_ptr(),
        data,
        starts: starts.as_ptr(),
        start_count: 1,
        ..Model::default()
    };
    // SAFETY: the arrays have the sizes given, and the values are ours.
    unsafe {
        let statuses = [
            mcmc_values_set(data, c"N".as_ptr(), &3.0, 0, null(), order),
            mcmc_values_set(data, c"m".as_ptr(), numbers.as_ptr(), 2, [2, 3].as_ptr(), order),
            mcmc_values_set(start, c"x".as_ptr(), &50.0, 0, null(), order),
        ];
        assert_eq!(statuses, [MCMC_OK; 3]);
        let result = Result::of(|run| mcmc_sample_model(&model, &options, run));
        mcmc_values_free(data);
        mcmc_values_free(start);
        result
    }
}

#[test]
fn data_come_from_memory_in_either_order() {
    for (order, corner) in [(MCMC_ROW_MAJOR, 2.0), (MCMC_COLUMN_MAJOR, 3.0)] {
        let run = sample(order, Options::default());
        assert_eq!((run.draws(c"corner")[0], run.info().verdict), (corner, MCMC_VERDICT_CONVERGED));
        run.assert_mean(0, corner);
    }
    let one_step = Options { kernel: MCMC_MH, warmup: 0, draws: 1, ..Options::default() };
    assert!(sample(MCMC_ROW_MAJOR, one_step).draws(c"x").iter().all(|&x| x > 25.0));
}

#[test]
fn a_run_in_memory_has_an_evidence() {
    let run = sample(MCMC_ROW_MAJOR, Options { seed: 1, ..Options::default() });
    let mut evidence = Evidence::default();
    // SAFETY: the run is alive, and so then is the text.
    let json = unsafe {
        assert_eq!(mcmc_run_evidence(run.2, 1, &mut evidence), MCMC_OK);
        CStr::from_ptr(evidence.json).to_str().unwrap()
    };
    // The model is a normal prior alone, which the proposal matches exactly.
    assert!(evidence.log_evidence.abs() < 1e-6 && evidence.warnings == 0, "{json}");
}

#[test]
fn impossible_arrays_are_refused() {
    let values = mcmc_values_new();
    for (numbers, rank, shape, order) in [
        (std::ptr::from_ref(&1.0), 1, [1, 1], 0),
        (&1.0, -1, [1, 1], MCMC_ROW_MAJOR),
        (&1.0, 2, [-1, -1], MCMC_ROW_MAJOR),
        (&1.0, 2, [i64::MAX, 2], MCMC_ROW_MAJOR),
        (null(), 1, [1, 1], MCMC_ROW_MAJOR),
    ] {
        // SAFETY: each is refused before its numbers are read.
        let status =
            unsafe { mcmc_values_set(values, c"y".as_ptr(), numbers, rank, shape.as_ptr(), order) };
        assert_eq!(status, MCMC_BAD_INPUT);
    }
    // SAFETY: the values are not used again.
    unsafe { mcmc_values_free(values) };
}

#[test]
fn a_run_with_data_from_memory_is_resumed_and_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = c_path(&folder.path().join("run"));
    // SAFETY: the path and the options are valid.
    let resume = |options| Result::of(|run| unsafe { mcmc_resume(path.as_ptr(), &options, run) });
    // SAFETY: the path is valid.
    let open = || Result::of(|run| unsafe { mcmc_open(path.as_ptr(), run) });
    assert!(open().0 == MCMC_BAD_INPUT && open().2.is_null());

    let plain = Options { seed: 5, chains: 4, draws: 80, ..Options::default() };
    let short = sample(MCMC_ROW_MAJOR, Options { draws: 30, directory: path.as_ptr(), ..plain });
    assert_eq!(short.0, MCMC_OK, "{}", short.1);
    let longer = Options { draws: 80, ..Options::default() };
    assert_eq!(resume(Options { chains: 2, ..longer }).0, MCMC_BAD_INPUT);
    let whole = sample(MCMC_ROW_MAJOR, plain);
    assert_eq!(resume(longer).draws(c"x"), whole.draws(c"x"));
    assert_eq!(open().draws(c"x"), whole.draws(c"x"));
    assert_eq!(open().info().warmup, whole.info().warmup);
    // What was returned earlier is still the run as it was then.
    assert_eq!(short.draws(c"x")[..30], whole.draws(c"x")[..30]);
    assert_eq!(short.info().draws, 30);
}
