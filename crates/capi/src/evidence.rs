//! The marginal likelihood of a run's model.

use std::ffi::c_char;
use std::mem::offset_of;

use mcmc_fit::{Error, Result, Selection};

use crate::boundary::{Versioned, enter, null_error, read_struct, write_struct};
use crate::target::Foreign;
use crate::{Density, MCMC_AUTO, Results};

/// The probability of the data under a model.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Evidence {
    /// `sizeof(mcmc_evidence)`, which the caller sets.
    pub size: usize,
    /// Its natural logarithm, with all constants.
    pub log_evidence: f64,
    /// The Monte Carlo standard error of that.
    pub mcse: f64,
    /// The number of warnings. With any, the estimate may be further off than its error says.
    pub warnings: i64,
    /// The JSON of the command's `evidence`, which has them. It is valid until the run is freed.
    pub json: *const c_char,
}

impl Default for Evidence {
    fn default() -> Self {
        let (size, json) = (size_of::<Self>(), std::ptr::null());
        Self { size, log_evidence: f64::NAN, mcse: f64::NAN, warnings: 0, json }
    }
}

impl Evidence {
    fn of(found: &mcmc_fit::Evidence, run: &Results) -> Result<Self> {
        Ok(Self {
            size: 0,
            log_evidence: found.log_evidence,
            mcse: found.mcse,
            warnings: found.warnings.len() as i64,
            json: run.keep(&serde_json::to_string(found).map_err(Error::failed)?),
        })
    }
}

impl Versioned for Evidence {
    const NAME: &'static str = "mcmc_evidence";
    const FIRST_SIZE: usize = offset_of!(Self, json) + size_of::<*const c_char>();
}

/// Fills in the `evidence` for a run of a Stan model. The `seed` fixes every bit of it.
///
/// # Safety
/// `run` has not been freed, and `evidence` has its size set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_evidence(
    run: *const Results,
    seed: u64,
    evidence: *mut Evidence,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        let run = run.as_ref().ok_or_else(|| null_error("run"))?;
        write_struct(evidence, Evidence::of(&run.draws.evidence(seed)?, run)?)
    })
}

/// The same for a run of `mcmc_sample`, given the `density` that it sampled, which must keep all its
/// constants. That is called from so many `threads` at once, or with `MCMC_AUTO` from one a core.
///
/// # Safety
/// As for `mcmc_run_evidence`, and `density` is as its fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_run_density_evidence(
    run: *const Results,
    density: *const Density,
    threads: i64,
    seed: u64,
    evidence: *mut Evidence,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        let run = run.as_ref().ok_or_else(|| null_error("run"))?;
        let threads = match threads {
            MCMC_AUTO => None,
            1.. => Some(threads as u64),
            _ => return Err(Error::bad_input("threads must be positive or MCMC_AUTO")),
        };
        let draws = run.fit.select(Selection { threads, ..Selection::default() })?;
        let density = read_struct(density, Density::default())?;
        let target = Foreign::new(&density)?;
        let found = match density.parameters.is_null() {
            true => draws.evidence_of(&target, seed),
            false => draws.evidence_of(&target.declared(&density)?, seed),
        };
        write_struct(evidence, Evidence::of(&found?, run)?)
    })
}
