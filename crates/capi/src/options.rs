//! The options of a run.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use mcmc_fit::{Error, Existing, Request, Result, Storage};

use crate::boundary::{Versioned, enter, text, write_struct};
use crate::{DrawFn, Handle};

/// Leaves an option to the engine.
pub const MCMC_AUTO: i64 = -1;
/// The no-U-turn sampler, which needs a gradient.
pub const MCMC_NUTS: i64 = 1;
/// Hamiltonian Monte Carlo with a tuned trajectory length, which needs a gradient.
pub const MCMC_HMC: i64 = 2;
/// Random-walk Metropolis.
pub const MCMC_MH: i64 = 3;
/// One coordinate at a time.
pub const MCMC_GIBBS: i64 = 4;
/// Parallel tempering.
pub const MCMC_TEMPERING: i64 = 5;
/// Proposals fitted to all chains, for the fewest calls without a gradient.
pub const MCMC_ENSEMBLE: i64 = 6;

/// A run that is in the directory already stays, and the call is refused.
pub const MCMC_REFUSE: i64 = 0;
/// It goes on, if the call is the same but for the length.
pub const MCMC_CONTINUE: i64 = 1;
/// It is replaced.
pub const MCMC_OVERWRITE: i64 = 2;

/// The options of a run. Begin with `mcmc_options_init`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Options {
    /// `sizeof(mcmc_options)`.
    pub size: usize,
    /// Fixes the draws. Default: 0.
    pub seed: u64,
    /// `MCMC_NUTS`, `MCMC_HMC`, `MCMC_MH`, `MCMC_ENSEMBLE`, `MCMC_GIBBS` or `MCMC_TEMPERING`.
    /// Default: `MCMC_AUTO`.
    pub kernel: i64,
    /// For as many as fill the threads, give `{"chains": "auto"}` in `by_name`. Default: 16.
    pub chains: i64,
    /// The number of the first chain. Default: 0.
    pub first_chain: i64,
    /// Not 0 if chains are not to learn from each other in warm-up. Default: 0.
    pub independent: i64,
    /// The number of runs of chains that share a starting point. Default: `MCMC_AUTO`.
    pub superchains: i64,
    /// The warm-up iterations of each chain. Default: `MCMC_AUTO`.
    pub warmup: i64,
    /// The iterations of each chain after warm-up. Default: `MCMC_AUTO`, until converged.
    pub draws: i64,
    /// Keeps every `thin`-th iteration. Default: 1.
    pub thin: i64,
    /// The bulk ESS at which a run has converged. Default: 1000.
    pub target_ess: f64,
    /// The iterations at which a run gives up on convergence. Default: `MCMC_AUTO`.
    pub max_draws: i64,
    /// The acceptance rate that NUTS and HMC tune to. Default: `MCMC_AUTO`.
    pub target_accept: f64,
    /// Default: `MCMC_AUTO`, one for each core that the process may use.
    pub threads: i64,
    /// A file to save checkpoints to, and to resume from if it exists. Default: null.
    pub checkpoint_path: *const c_char,
    /// The time between checkpoints. Default: 60.
    pub checkpoint_seconds: f64,
    /// The time after which the run stops. Default: `MCMC_AUTO`, no limit.
    pub max_seconds: f64,
    /// Lets the run be cancelled. Default: null.
    pub handle: *const Handle,
    /// Receives draws as they are made. Default: null.
    pub on_draw: DrawFn,
    /// The first argument of `on_draw`.
    pub context: *mut c_void,
    /// Any options by the command's names, as a JSON object such as `{"max_depth": 12}`. They take
    /// the place of the fields above. Default: null.
    pub by_name: *const c_char,
    /// A run directory to write, in place of keeping the draws in memory. Default: null.
    pub directory: *const c_char,
    /// What becomes of a run that is there already. Default: `MCMC_REFUSE`.
    pub existing: i64,
}

impl Versioned for Options {
    const NAME: &'static str = "mcmc_options";
    const FIRST_SIZE: usize = offset_of!(Self, context) + size_of::<*mut c_void>();
}

impl Default for Options {
    fn default() -> Self {
        let defaults = mcmc_fit::Options::default();
        Self {
            size: size_of::<Self>(),
            seed: 0,
            kernel: MCMC_AUTO,
            chains: defaults.chains.count().map_or(MCMC_AUTO, |count| count as i64),
            first_chain: 0,
            independent: 0,
            superchains: MCMC_AUTO,
            warmup: MCMC_AUTO,
            draws: MCMC_AUTO,
            thin: 1,
            target_ess: defaults.target_ess,
            max_draws: MCMC_AUTO,
            target_accept: MCMC_AUTO as f64,
            threads: MCMC_AUTO,
            checkpoint_path: null(),
            checkpoint_seconds: 60.0,
            max_seconds: MCMC_AUTO as f64,
            handle: null(),
            on_draw: None,
            context: null_mut(),
            by_name: null(),
            directory: null(),
            existing: MCMC_REFUSE,
        }
    }
}

/// Sets the options to their defaults. `size` is `sizeof(mcmc_options)`.
///
/// # Safety
/// `options` has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_options_init(options: *mut Options, size: usize) -> i32 {
    enter(|| {
        if options.is_null() || size < Options::FIRST_SIZE {
            return Err(Error::bad_input("pass a pointer to an mcmc_options, and its size"));
        }
        // SAFETY: the caller's promise, as `size` covers the first field.
        unsafe {
            options.cast::<usize>().write(size);
            write_struct(options, Options::default())
        }
    })
}

impl Options {
    /// Sets on `request` the options that differ from their defaults, but for the storage.
    ///
    /// # Safety
    /// The pointers are as their fields are documented.
    pub(crate) unsafe fn apply<'a>(&self, mut request: Request<'a>) -> Result<Request<'a>> {
        // A field at its default must leave a stored run's own value alone.
        for (given, default) in self.named()?.into_iter().zip(Self::default().named()?) {
            if let (name, Some(value)) = &given
                && given != default
            {
                request = request.set(name, value)?;
            }
        }
        // SAFETY: the caller's promise.
        let (by_name, handle) = unsafe { (text(self.by_name, "by_name")?, self.handle.as_ref()) };
        if let Some(handle) = handle {
            request = request.handle(handle.0.clone());
        }
        match by_name {
            Some(object) => request.set_json(object),
            None => Ok(request),
        }
    }

    /// Each field under its option's name, unless it is left to the engine.
    fn named(&self) -> Result<Vec<(&'static str, Option<String>)>> {
        let kernel = match self.kernel {
            MCMC_AUTO => "auto",
            MCMC_NUTS => "nuts",
            MCMC_HMC => "hmc",
            MCMC_MH => "mh",
            MCMC_ENSEMBLE => "ensemble",
            MCMC_GIBBS => "gibbs",
            MCMC_TEMPERING => "tempering",
            other => return Err(Error::bad_input(format!("there is no kernel {other}"))),
        };
        let counted = |name: &'static str, value| {
            count(value, name).map(|count| (name, count.map(|count| count.to_string())))
        };
        // The header counts chains from 0, and the command from 1.
        let first_chain = count(self.first_chain, "first_chain")?.map(|first| first + 1);
        Ok(vec![
            ("seed", Some(self.seed.to_string())),
            ("kernel", Some(kernel.into())),
            ("first_chain", first_chain.map(|first| first.to_string())),
            ("adapt", (self.independent != 0).then(|| "independent".into())),
            counted("chains", self.chains)?,
            counted("superchains", self.superchains)?,
            counted("warmup", self.warmup)?,
            counted("draws", self.draws)?,
            counted("thin", self.thin)?,
            counted("max_draws", self.max_draws)?,
            counted("threads", self.threads)?,
            ("target_ess", real(self.target_ess)),
            ("target_accept", real(self.target_accept)),
            ("checkpoint_every", seconds(self.checkpoint_seconds, "checkpoint_seconds")?),
            ("max_time", seconds(self.max_seconds, "max_seconds")?),
        ])
    }

    /// Where the draws go, given whether the caller `wants_draws` back.
    ///
    /// # Safety
    /// The pointers are as their fields are documented.
    pub(crate) unsafe fn storage(&self, wants_draws: bool) -> Result<Storage> {
        // SAFETY: the caller's promise.
        let (checkpoint, directory) = unsafe {
            (text(self.checkpoint_path, "checkpoint_path")?, text(self.directory, "directory")?)
        };
        let existing = match self.existing {
            MCMC_REFUSE => Existing::Refuse,
            MCMC_CONTINUE => Existing::Resume,
            MCMC_OVERWRITE => Existing::Overwrite,
            other => return Err(Error::bad_input(format!("existing cannot be {other}"))),
        };
        match (checkpoint.map(Into::into), directory) {
            (Some(_), Some(_)) => Err(Error::bad_input(
                "a directory has its own checkpoints: leave checkpoint_path null",
            )),
            (_, Some(folder)) => Ok(Storage::Directory(folder.into(), existing)),
            (checkpoint, None) if !wants_draws => Ok(Storage::Nowhere { checkpoint }),
            (checkpoint, None) => Ok(checkpoint.map_or(Storage::Memory, Storage::Checkpointed)),
        }
    }
}

fn count(value: i64, name: &str) -> Result<Option<u64>> {
    let given = (value != MCMC_AUTO).then(|| u64::try_from(value));
    given.transpose().map_err(|_| Error::bad_input(format!("{name} is negative")))
}

fn real(value: f64) -> Option<String> {
    (value != MCMC_AUTO as f64).then(|| value.to_string())
}

/// These fields are not named as their options are, so a refusal must name them here.
fn seconds(value: f64, name: &str) -> Result<Option<String>> {
    match real(value) {
        Some(text) if mcmc_fit::options::values::seconds(&text).is_err() => {
            Err(Error::bad_input(format!("{name} is not a number of seconds")))
        }
        text => Ok(text),
    }
}
