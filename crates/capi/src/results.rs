//! The draws and diagnostics of a finished run.

use std::ffi::{CString, c_char};
use std::fmt::Write;
use std::mem::offset_of;
use std::ptr::null;
use std::sync::{Mutex, OnceLock};

use mcmc_fit::{Assessment, Draws, Error, Fit, Result, Role, Source, Verdict};

use crate::boundary::{Versioned, c_string, enter, null_error, required_text, write_struct};

/// Every parameter meets the criteria, and there is no warning.
pub const MCMC_VERDICT_CONVERGED: i64 = 1;
/// Every parameter meets the criteria, but there are warnings.
pub const MCMC_VERDICT_DOUBTFUL: i64 = 2;
/// Some parameter falls short.
pub const MCMC_VERDICT_NOT_CONVERGED: i64 = 3;

/// The draws and diagnostics of a run. What its functions return is valid until it is freed.
pub struct Results {
    pub(crate) fit: Fit,
    pub(crate) draws: Draws,
    /// The column and name of each scalar. The sampler's statistics and `lp__` are none.
    scalars: Vec<(usize, CString)>,
    /// The rest is made when it is first asked for.
    columns: Vec<OnceLock<Vec<f64>>>,
    summary: OnceLock<Assessment>,
    report: OnceLock<CString>,
    json: OnceLock<CString>,
    texts: Mutex<Vec<CString>>,
}

impl Results {
    /// For the caller to free with [`mcmc_run_free`].
    pub(crate) fn of(fit: Fit) -> Result<*mut Self> {
        let draws = fit.draws()?;
        let scalars = draws.columns().iter().enumerate();
        let scalars = scalars.filter(|(_, one)| one.role != Role::Statistic && one.name != "lp__");
        Ok(Box::into_raw(Box::new(Self {
            scalars: scalars.map(|(index, column)| (index, c_string(&column.name))).collect(),
            columns: vec![OnceLock::new(); draws.columns().len()],
            summary: OnceLock::new(),
            report: OnceLock::new(),
            json: OnceLock::new(),
            texts: Mutex::default(),
            fit,
            draws,
        })))
    }

    /// A copy of `text` that lives as long as the run.
    pub(crate) fn keep(&self, text: &str) -> *const c_char {
        let mut texts = self.texts.lock().expect("no holder panics");
        texts.push(c_string(text));
        texts[texts.len() - 1].as_ptr()
    }

    fn scalar(&self, scalar: i64) -> Result<&(usize, CString)> {
        let found = usize::try_from(scalar).ok().and_then(|scalar| self.scalars.get(scalar));
        found.ok_or_else(|| Error::bad_input(format!("there is no scalar {scalar}")))
    }

    fn column(&self, name: &str) -> Result<&[f64]> {
        let read = || Ok(self.draws.column(name)?.iter().copied().collect());
        Ok(kept(&self.columns[self.draws.index_of(name)?], read)?)
    }

    fn summary(&self) -> Result<&Assessment> {
        kept(&self.summary, || self.draws.summary())
    }
}

fn kept<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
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
    /// `MCMC_VERDICT_CONVERGED`, `MCMC_VERDICT_DOUBTFUL` or `MCMC_VERDICT_NOT_CONVERGED`.
    pub verdict: i64,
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

fn required(run: Option<&Results>) -> Result<&Results> {
    run.ok_or_else(|| null_error("the run"))
}

/// What `find` points to in a run, or null, with a message for [`mcmc_last_error`](crate::mcmc_last_error).
fn pointer<T>(run: Option<&Results>, find: impl FnOnce(&Results) -> Result<*const T>) -> *const T {
    let mut found = null();
    enter(|| find(required(run)?).map(|pointer| found = pointer));
    found
}

/// Fills in `info`.
///
/// # Safety
/// `run` has not been freed, and `info` has its size set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_info(run: *const Results, info: *mut Info) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let run = required(unsafe { run.as_ref() })?;
        let (summary, manifests) = (run.summary()?, run.draws.manifests());
        let warmup = manifests.first().and_then(|manifest| manifest.iterations.get("warmup"));
        let evaluations = manifests.iter().flat_map(|manifest| manifest.evaluations.values());
        let filled = Info {
            size: 0,
            chains: summary.chain_ids().len() as i64,
            draws: summary.draws() as i64,
            scalars: run.scalars.len() as i64,
            warmup: warmup.map_or(0, |&iterations| iterations as i64),
            divergences: summary.divergences() as i64,
            warnings: summary.warnings().len() as i64,
            evaluations: evaluations.map(|calls| (calls.log_density + calls.gradient) as i64).sum(),
            notes: summary.notes().len() as i64,
            verdict: match summary.verdict() {
                Verdict::Converged => MCMC_VERDICT_CONVERGED,
                Verdict::Doubtful => MCMC_VERDICT_DOUBTFUL,
                Verdict::NotConverged => MCMC_VERDICT_NOT_CONVERGED,
            },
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
pub unsafe extern "C" fn mcmc_run_name(run: *const Results, scalar: i64) -> *const c_char {
    // SAFETY: the caller's promise.
    let found = unsafe { run.as_ref() }.and_then(|run| run.scalar(scalar).ok());
    found.map_or(null(), |(_, name)| name.as_ptr())
}

/// The draws of a scalar, or of a statistic such as `lp__`, or null if there is none of that name
/// or it cannot be read.
/// Draw `d` of chain `c` is at `c * draws + d`: in Fortran, the array is `(draws, chains)`.
///
/// # Safety
/// `run` has not been freed, and `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_draws(run: *const Results, name: *const c_char) -> *const f64 {
    // SAFETY: the caller's promise.
    unsafe { pointer(run.as_ref(), |run| Ok(run.column(required_text(name, "name")?)?.as_ptr())) }
}

/// Fills in the `summary` of a scalar, counted from 0.
///
/// # Safety
/// `run` has not been freed, and `summary` has its size set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_summary(
    run: *const Results,
    scalar: i64,
    summary: *mut Summary,
) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let run = required(unsafe { run.as_ref() })?;
        let (&(column, _), all) = (run.scalar(scalar)?, run.summary()?.variables());
        let of = &all[all.partition_point(|variable| variable.column < column)].summary;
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

/// The summary of every scalar as a table, followed by the notes, the warnings and the verdict.
/// Null if that fails.
///
/// # Safety
/// `run` has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_report(run: *const Results) -> *const c_char {
    let report = |run: &Results| {
        let summary = run.summary()?;
        let mut text = summary.table(usize::MAX);
        for (kind, all) in [("note", summary.notes()), ("warning", summary.warnings())] {
            for one in all {
                let message = one.with_help(|setting| format!("`{}`", setting.name()));
                writeln!(text, "{kind}: {message}").map_err(Error::failed)?;
            }
        }
        Ok(c_string(&(text + &summary.verdict_line())))
    };
    // SAFETY: the caller's promise.
    pointer(unsafe { run.as_ref() }, |run| Ok(kept(&run.report, || report(run))?.as_ptr()))
}

/// The same as the JSON of the command's `summary`, which has each warning's code. Null if that
/// fails.
///
/// # Safety
/// `run` has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_json(run: *const Results) -> *const c_char {
    let json = |run: &Results| {
        Ok(c_string(&serde_json::to_string(run.summary()?).map_err(Error::failed)?))
    };
    // SAFETY: the caller's promise.
    pointer(unsafe { run.as_ref() }, |run| Ok(kept(&run.json, || json(run))?.as_ptr()))
}

/// Frees a run.
///
/// # Safety
/// `run` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_free(run: *mut Results) {
    if !run.is_null() {
        // SAFETY: it came from `Box::into_raw` when the run ended.
        drop(unsafe { Box::from_raw(run) });
    }
}
