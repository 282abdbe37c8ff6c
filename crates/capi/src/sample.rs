//! The entry points that make a run, or open one.

use std::ffi::c_char;
use std::ptr::null_mut;

use mcmc_fit::ranks::Alone;
use mcmc_fit::{Error, Fit, Init, Length, Request, Result};

use crate::boundary::{enter, null_error, read_struct, required_text, text};
use crate::stream::Forward;
use crate::target::Foreign;
use crate::{Density, Model, Options, Results};

/// Samples a density that the caller computes.
///
/// `*run` is set to the result, to be freed with `mcmc_run_free`, or to null after `MCMC_FAILED`
/// and `MCMC_BAD_INPUT`. If `run` is null and `draws` is set, the library keeps no draws in memory.
///
/// # Safety
/// The structs are as their fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_sample(
    density: *const Density,
    options: *const Options,
    run: *mut *mut Results,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        let call = Call::read(options, run)?;
        let density = read_struct(density, Density::default())?;
        let target = Foreign::new(&density)?;
        let starts = target.starts(&density)?;
        if density.parameters.is_null() {
            return call.start(Request::target(&target).start_points(starts));
        }
        let target = target.declared(&density)?;
        let starts = starts.map(|values| target.coordinates(values).map_err(Error::bad_input));
        let starts = starts.collect::<Result<Vec<_>>>()?;
        call.start(Request::target(&target).start_points(starts.iter().map(Vec::as_slice)))
    })
}

/// Samples a Stan model whose text, data or starting values may come from memory. `run` is as for
/// `mcmc_sample`.
///
/// # Safety
/// The structs are as their fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_sample_model(
    model: *const Model,
    options: *const Options,
    run: *mut *mut Results,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        Call::read(options, run)?.start(read_struct(model, Model::default())?.request()?)
    })
}

/// Samples a Stan model. The data and the starting values are files as the `mcmc-engine` command
/// takes them, and either may be null. `run` is as for `mcmc_sample`.
///
/// # Safety
/// The paths are C strings, and the options are as their fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_sample_stan(
    model_path: *const c_char,
    data_path: *const c_char,
    init_path: *const c_char,
    options: *const Options,
    run: *mut *mut Results,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        let call = Call::read(options, run)?;
        required_text(model_path, "model_path")?;
        let request = Model { path: model_path, data_path, ..Model::default() }.request()?;
        let init = text(init_path, "init_path")?.map(|path| Init::File(path.into()));
        call.start(request.options(mcmc_fit::Options { init, ..Default::default() }))
    })
}

/// Continues or extends the run of a Stan model in `directory`, with its own model, data and
/// options. Of `options`, leave at their defaults `directory`, `checkpoint_path` and all that
/// decide the draws, but for `draws`, `target_ess` and `max_draws`. `run` is as for `mcmc_sample`.
///
/// # Safety
/// `directory` is a C string, and the options are as their fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_resume(
    directory: *const c_char,
    options: *const Options,
    run: *mut *mut Results,
) -> i32 {
    // SAFETY: the caller's promise.
    enter(|| unsafe {
        let call = Call::read(options, run)?;
        let request = Request::resume(required_text(directory, "directory")?, Length::default());
        let storage = call.options.storage(true)?;
        call.carry_out(request.store(storage))
    })
}

/// Opens a run directory, or a file of draws that the command's `summary` reads. `*run` is set to
/// it, to be freed with `mcmc_run_free`, or to null if the status is not `MCMC_OK`.
///
/// # Safety
/// `path` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_open(path: *const c_char, run: *mut *mut Results) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let (run, path) = unsafe { (cleared(run), required_text(path, "path")?) };
        *run.ok_or_else(|| null_error("run"))? = Results::of(Fit::open([path]))?;
        Ok(())
    })
}

/// The place for a result, which holds null until there is one.
///
/// # Safety
/// `run` is null, or is writable during `'a`. It may be uninitialised.
unsafe fn cleared<'a>(run: *mut *mut Results) -> Option<&'a mut *mut Results> {
    // SAFETY: the caller's promise.
    (!run.is_null()).then(|| unsafe {
        run.write(null_mut());
        &mut *run
    })
}

/// The arguments that every call to sample has.
struct Call<'a> {
    options: Options,
    result: Option<&'a mut *mut Results>,
}

impl Call<'_> {
    /// # Safety
    /// As for [`mcmc_sample`], for as long as the call lives.
    unsafe fn read(options: *const Options, run: *mut *mut Results) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            Ok(Self { result: cleared(run), options: read_struct(options, Options::default())? })
        }
    }

    fn start(self, request: Request<'_>) -> Result {
        // SAFETY: the promise to `read`.
        let storage = unsafe { self.options.storage(self.result.is_some()) }?;
        // A seed of 0 is a seed too, where the request's default is a random one.
        self.carry_out(request.set("seed", "0")?.store(storage))
    }

    fn carry_out(self, request: Request<'_>) -> Result {
        let Options { on_draw, context, .. } = self.options;
        // SAFETY: the promise to `read`.
        let (request, mut sink) =
            unsafe { (self.options.apply(request)?, Forward::new(on_draw, context)) };
        let fit = request.sample_with(&Alone, &mut (), &mut sink)?;
        let ending = fit.ending();
        if let Some(result) = self.result {
            *result = Results::of(fit).map_err(Error::late)?;
        }
        ending
    }
}
