//! A parameter as the caller declares it.

use std::ffi::c_char;

use mcmc_fit::target::{self, Prior};
use mcmc_fit::{Error, Result};

use crate::boundary::required_text;

/// A flat prior, which is improper unless both bounds are finite.
pub const MCMC_UNIFORM: i64 = 0;
/// A prior that is flat in the logarithm.
pub const MCMC_LOG_UNIFORM: i64 = 1;
/// A normal prior.
pub const MCMC_NORMAL: i64 = 2;
/// A prior that is normal in the logarithm.
pub const MCMC_LOG_NORMAL: i64 = 3;

/// A real parameter. These stand in an array, so they have no size and will gain no fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Parameter {
    /// Its name in the draws.
    pub name: *const c_char,
    /// It stays above this, which may be `-INFINITY`.
    pub lower: f64,
    /// It stays below this, which may be `INFINITY`.
    pub upper: f64,
    /// `MCMC_UNIFORM`, `MCMC_LOG_UNIFORM`, `MCMC_NORMAL` or `MCMC_LOG_NORMAL`, cut at the bounds.
    pub prior: i64,
    /// The mean of a normal prior, or of the logarithm under a log-normal one.
    pub mean: f64,
    /// The standard deviation that goes with `mean`.
    pub sd: f64,
    /// Not 0 if chains should start near `reference`, and not all over the prior.
    pub has_reference: i64,
    /// A plausible value.
    pub reference: f64,
}

impl Parameter {
    /// # Safety
    /// `name` is null or a C string.
    pub(crate) unsafe fn read(&self) -> Result<target::Parameter> {
        let prior = match self.prior {
            MCMC_UNIFORM => Prior::Uniform,
            MCMC_LOG_UNIFORM => Prior::LogUniform,
            MCMC_NORMAL => Prior::Normal(self.mean, self.sd),
            MCMC_LOG_NORMAL => Prior::LogNormal(self.mean, self.sd),
            other => return Err(Error::bad_input(format!("there is no prior {other}"))),
        };
        // SAFETY: the caller's promise.
        let name = unsafe { required_text(self.name, "a parameter's name") }?;
        let parameter = target::Parameter::new(name).bounds(self.lower, self.upper).prior(prior);
        Ok(if self.has_reference == 0 { parameter } else { parameter.reference(self.reference) })
    }
}
