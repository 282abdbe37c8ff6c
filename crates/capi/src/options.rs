//! The options of a run.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};
use std::time::Duration;

use mcmc_engine::{Adapt, Sampler, SamplerSettings};

use crate::Handle;
use crate::boundary::{Refusal, Versioned, bad_input, enter, text, write_struct};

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

/// Takes one kept draw after warm-up: `count` values, in the order of `mcmc_run_name`. `chain` and
/// `draw` count from 0, and each chain's draws come in order. After a crash, the draws since the
/// last checkpoint come again. A return value other than 0 ends the run.
pub type DrawFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        chain: i64,
        draw: i64,
        values: *const f64,
        count: i64,
    ) -> i32,
>;

/// The options of a run. Begin with `mcmc_options_init`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Options {
    /// `sizeof(mcmc_options)`.
    pub size: usize,
    /// Fixes the draws. Default: 0.
    pub seed: u64,
    /// `MCMC_NUTS`, `MCMC_HMC`, `MCMC_MH` or `MCMC_GIBBS`. Default: `MCMC_AUTO`.
    pub kernel: i64,
    /// Default: 16.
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
}

impl Versioned for Options {
    const NAME: &'static str = "mcmc_options";
    const FIRST_SIZE: usize = offset_of!(Self, context) + size_of::<*mut c_void>();
}

impl Default for Options {
    fn default() -> Self {
        let defaults = SamplerSettings::new(0);
        Self {
            size: size_of::<Self>(),
            seed: 0,
            kernel: MCMC_AUTO,
            chains: defaults.chains as i64,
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
            return Err(bad_input("pass a pointer to an mcmc_options, and its size"));
        }
        // SAFETY: the caller's promise, as `size` covers the first field.
        unsafe {
            options.cast::<usize>().write(size);
            write_struct(options, Options::default())
        }
    })
}

impl Options {
    /// # Safety
    /// The pointers are as their fields are documented.
    pub(crate) unsafe fn sampler(&self) -> Result<Sampler, Refusal> {
        let mut settings = SamplerSettings::new(self.seed);
        settings.chains = count(self.chains, "chains")?.unwrap_or(settings.chains);
        settings.first_chain = count(self.first_chain, "first_chain")?.unwrap_or(0);
        settings.adapt = if self.independent == 0 { Adapt::Pooled } else { Adapt::Independent };
        settings.superchains = count(self.superchains, "superchains")?;
        settings.warmup = count(self.warmup, "warmup")?;
        settings.draws = count(self.draws, "draws")?;
        settings.thin = count(self.thin, "thin")?.unwrap_or(1);
        settings.target_ess = real(self.target_ess).unwrap_or(settings.target_ess);
        settings.max_draws = count(self.max_draws, "max_draws")?;

        let mut sampler = Sampler::from(settings);
        if let Some(threads) = count(self.threads, "threads")? {
            sampler = sampler.threads(threads as usize);
        }
        if let Some(limit) = duration(self.max_seconds, "max_seconds")? {
            sampler = sampler.max_time(limit);
        }
        // SAFETY: the caller's promise.
        if let Some(path) = unsafe { text(self.checkpoint_path, "checkpoint_path") }? {
            sampler = sampler.checkpoint_file(path);
            if let Some(interval) = duration(self.checkpoint_seconds, "checkpoint_seconds")? {
                sampler = sampler.checkpoint_every(interval);
            }
        }
        // SAFETY: the caller's promise.
        if let Some(handle) = unsafe { self.handle.as_ref() } {
            sampler = sampler.handle(handle.0.clone());
        }
        Ok(sampler)
    }
}

fn count(value: i64, name: &str) -> Result<Option<u64>, Refusal> {
    let given = (value != MCMC_AUTO).then(|| u64::try_from(value));
    given.transpose().map_err(|_| bad_input(format!("{name} is negative")))
}

pub(crate) fn real(value: f64) -> Option<f64> {
    (value != MCMC_AUTO as f64).then_some(value)
}

fn duration(seconds: f64, name: &str) -> Result<Option<Duration>, Refusal> {
    let given = real(seconds).map(Duration::try_from_secs_f64);
    given.transpose().map_err(|_| bad_input(format!("{name} is not a number of seconds")))
}
