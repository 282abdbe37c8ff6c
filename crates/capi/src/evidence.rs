//! The marginal likelihood of a run's model.

use std::ffi::c_char;
use std::mem::offset_of;

use mcmc_fit::Error;

use crate::Results;
use crate::boundary::{Versioned, enter, null_error, write_struct};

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
    enter(|| {
        // SAFETY: the caller's promise.
        let run = unsafe { run.as_ref() }.ok_or_else(|| null_error("run"))?;
        let found = run.draws.evidence(seed)?;
        let filled = Evidence {
            size: 0,
            log_evidence: found.log_evidence,
            mcse: found.mcse,
            warnings: found.warnings.len() as i64,
            json: run.keep(&serde_json::to_string(&found).map_err(Error::failed)?),
        };
        // SAFETY: the caller's promise.
        unsafe { write_struct(evidence, filled) }
    })
}
