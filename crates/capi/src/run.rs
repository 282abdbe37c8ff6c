//! The draws and diagnostics of a finished run.

use std::ffi::{CString, c_char};
use std::mem::offset_of;
use std::ptr::null;
use std::sync::OnceLock;

use crate::boundary::{Refusal, Versioned, bad_input, c_string, enter, text, write_struct};

/// The draws and diagnostics of a run. What its functions return is valid until it is freed.
pub struct Run {
    run: mcmc_engine::Run,
    names: Vec<CString>,
    report: OnceLock<CString>,
}

impl Run {
    pub(crate) fn new(run: mcmc_engine::Run) -> Self {
        Self { names: run.names().map(c_string).collect(), run, report: OnceLock::new() }
    }
}

/// The size and cost of a run.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Info {
    /// `sizeof(mcmc_info)`, which the caller sets.
    pub size: usize,
    /// The number of chains.
    pub chains: i64,
    /// The kept draws of each chain, after warm-up.
    pub draws: i64,
    /// The number of values in a draw.
    pub scalars: i64,
    /// The warm-up iterations of each chain.
    pub warmup: i64,
    /// The divergent transitions after warm-up.
    pub divergences: i64,
    /// The reasons to distrust the draws, which `mcmc_run_report` lists.
    pub warnings: i64,
    /// The evaluations of the density, with or without its gradient.
    pub evaluations: i64,
    /// What happened without casting doubt on the draws, which `mcmc_run_report` also lists.
    pub notes: i64,
}

impl Versioned for Info {
    const NAME: &'static str = "mcmc_info";
    const FIRST_SIZE: usize = offset_of!(Self, evaluations) + size_of::<i64>();
}

/// The estimates and diagnostics of one scalar. An undefined value is NaN.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Summary {
    /// `sizeof(mcmc_summary)`, which the caller sets.
    pub size: usize,
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse_mean: f64,
    /// The effective sample size for the centre of the distribution.
    pub ess_bulk: f64,
    /// The effective sample size for its tails.
    pub ess_tail: f64,
    /// R-hat: nested with superchains, else split, rank-normalised and folded.
    pub rhat: f64,
}

impl Versioned for Summary {
    const NAME: &'static str = "mcmc_summary";
    const FIRST_SIZE: usize = offset_of!(Self, rhat) + size_of::<f64>();
}

fn required(run: Option<&Run>) -> Result<&Run, Refusal> {
    run.ok_or_else(|| bad_input("the run is null"))
}

/// Fills in `info`.
///
/// # Safety
/// `run` has not been freed, and `info` has its size set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_info(run: *const Run, info: *mut Info) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let run = &required(unsafe { run.as_ref() })?.run;
        let ((chains, draws, scalars), outcome) = (run.draws().dim(), run.outcome());
        let mut evaluations = outcome.evaluations.warmup;
        evaluations += outcome.evaluations.sampling;
        let filled = Info {
            size: 0,
            chains: chains as i64,
            draws: draws as i64,
            scalars: scalars as i64,
            warmup: outcome.warmup as i64,
            divergences: outcome.divergences() as i64,
            warnings: run.warnings().len() as i64,
            evaluations: (evaluations.log_density + evaluations.gradient) as i64,
            notes: run.notes().len() as i64,
        };
        // SAFETY: the caller's promise.
        unsafe { write_struct(info, filled) }
    })
}

/// The name of a scalar, counted from 0, or null if there is none.
///
/// # Safety
/// `run` has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_name(run: *const Run, scalar: i64) -> *const c_char {
    // SAFETY: the caller's promise.
    let name = unsafe { run.as_ref() }.and_then(|run| run.names.get(usize::try_from(scalar).ok()?));
    name.map_or(null(), |name| name.as_ptr())
}

/// The draws of a scalar, or of a statistic such as `lp__`, or null if there is none of that name.
/// Draw `d` of chain `c` is at `c * draws + d`: in Fortran, the array is `(draws, chains)`.
///
/// # Safety
/// `run` has not been freed, and `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_draws(run: *const Run, name: *const c_char) -> *const f64 {
    // SAFETY: the caller's promise.
    let (run, name) = unsafe { (run.as_ref(), text(name, "name").ok().flatten()) };
    let draws = run.zip(name).and_then(|(run, name)| run.run.column(name)?.to_slice());
    draws.map_or(null(), <[f64]>::as_ptr)
}

/// Fills in the `summary` of a scalar, counted from 0.
///
/// # Safety
/// `run` has not been freed, and `summary` has its size set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_summary(
    run: *const Run,
    scalar: i64,
    summary: *mut Summary,
) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let all = required(unsafe { run.as_ref() })?.run.summary();
        let of = usize::try_from(scalar).ok().and_then(|scalar| all.get(scalar));
        let of = of.ok_or_else(|| bad_input(format!("there is no scalar {scalar}")))?;
        let filled = Summary {
            size: 0,
            mean: of.mean,
            sd: of.sd,
            q5: of.q5,
            q50: of.q50,
            q95: of.q95,
            mcse_mean: of.mcse_mean,
            ess_bulk: of.ess_bulk,
            ess_tail: of.ess_tail,
            rhat: of.judged_rhat(),
        };
        // SAFETY: the caller's promise.
        unsafe { write_struct(summary, filled) }
    })
}

/// The summary of every scalar as a table, followed by the notes and warnings. Null if that fails.
///
/// # Safety
/// `run` has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_report(run: *const Run) -> *const c_char {
    let mut report = null();
    enter(|| {
        // SAFETY: the caller's promise.
        let run = required(unsafe { run.as_ref() })?;
        report = run.report.get_or_init(|| c_string(&run.run.to_string())).as_ptr();
        Ok(())
    });
    report
}

/// Frees a run.
///
/// # Safety
/// `run` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_free(run: *mut Run) {
    if !run.is_null() {
        // SAFETY: it came from `Box::into_raw` when the run ended.
        drop(unsafe { Box::from_raw(run) });
    }
}
