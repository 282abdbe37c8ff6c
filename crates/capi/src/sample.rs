//! The entry points that run chains.

use std::ffi::c_char;
use std::ptr::null_mut;

use mcmc_engine::algorithm::Algorithm;
use mcmc_engine::kernel::{Auto, Hamiltonian, Hmc, Metropolis, Nuts, Rule, Slice};
use mcmc_engine::ndarray::s;
use mcmc_engine::target::LaneTarget;
use mcmc_engine::{Batch, Callback, Memory, Sampler, SinkError, Status};
use mcmc_stan::gibbs::Method;
use mcmc_stan::{Data, DataError, GibbsModel, Model, Program};

use crate::boundary::{Context, Refusal, bad_input, enter, read_struct, text};
use crate::density::{Checked, Starts};
use crate::fingerprint::Fingerprint;
use crate::options::real;
use crate::{
    Density, DrawFn, MCMC_AUTO, MCMC_GIBBS, MCMC_HMC, MCMC_MH, MCMC_NOT_CONVERGED, MCMC_NUTS,
    MCMC_STOPPED, Options, Run,
};

/// Samples a density that the caller computes.
///
/// `*run` is set to the result, to be freed with `mcmc_run_free`, or to null after `MCMC_FAILED`
/// and `MCMC_BAD_INPUT`. If `run` is null and `draws` is set, the library keeps no draws.
///
/// # Safety
/// The structs are as their fields are documented.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcmc_sample(
    density: *const Density,
    options: *const Options,
    run: *mut *mut Run,
) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let (job, density) = unsafe { (Job::read(options, run)?, Checked::read(density)?) };
        if density.has_gradient {
            job.sample(&density.target::<true>(), density.starts.clone())
        } else {
            job.sample(&density.target::<false>(), density.starts.clone())
        }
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
    run: *mut *mut Run,
) -> i32 {
    enter(|| {
        // SAFETY: the caller's promise.
        let (mut job, model, data, init) = unsafe {
            (
                Job::read(options, run)?,
                text(model_path, "model_path")?.ok_or_else(|| bad_input("model_path is null"))?,
                text(data_path, "data_path")?,
                text(init_path, "init_path")?,
            )
        };
        let program = Program::read(model).map_err(bad_input)?;
        let (text, data) = data.map_or(Ok(Default::default()), read_data).map_err(bad_input)?;
        let starts = init.map_or(Ok(Vec::new()), read_starts).map_err(bad_input)?;
        let included = program.included_files().into_iter().map(|(_, text)| text);
        job.inputs = Fingerprint::of(included.chain([program.text(), &text]));
        job.sample_stan(&program, &data, &starts)
    })
}

fn read_data(path: &str) -> Result<(String, Data), DataError> {
    let text = Data::read_text(path)?;
    Data::parse(&text, path).map(|data| (text, data))
}

fn read_starts(path: &str) -> Result<Vec<Data>, DataError> {
    Data::parse_starts(&Data::read_text(path)?, path)
}

struct Job<'a> {
    options: Options,
    sampler: Sampler,
    inputs: Fingerprint,
    result: Option<&'a mut *mut Run>,
}

impl Job<'_> {
    /// # Safety
    /// As for [`mcmc_sample`].
    unsafe fn read(options: *const Options, run: *mut *mut Run) -> Result<Self, Refusal> {
        // SAFETY: the caller's promise. `*run` may be uninitialised until it is written.
        unsafe {
            if !run.is_null() {
                run.write(null_mut());
            }
            let options = read_struct(options, Options::default())?;
            Ok(Self {
                sampler: options.sampler()?,
                options,
                inputs: Fingerprint::default(),
                result: run.as_mut(),
            })
        }
    }

    /// Chooses the kernel as the command does.
    fn sample_stan(self, program: &Program, data: &Data, starts: &[Data]) -> Result<(), Refusal> {
        let seed = self.options.seed;
        let method = match (self.options.kernel, program.has_integer_parameters()) {
            (MCMC_GIBBS, _) => Method::Gibbs,
            (MCMC_AUTO, true) => Method::GibbsAndNuts,
            (MCMC_MH, true) => Method::Metropolis,
            (_, true) => return Err(bad_input("this kernel cannot move integer parameters")),
            (_, false) => {
                let model = Model::compile(program, data, seed).map_err(bad_input)?;
                let starts = starts.iter().map(|values| model.unconstrain(values));
                return self.sample(&model, starts.collect::<Result<_, _>>().map_err(bad_input)?);
            }
        };
        let model = GibbsModel::compile(program, data, seed, method).map_err(bad_input)?;
        let gibbs = model.sampler(starts).map_err(bad_input)?;
        match real(self.options.target_accept) {
            Some(rate) if self.options.kernel == MCMC_AUTO => self.run(&gibbs.target_accept(rate)),
            _ => self.run_untuned(&gibbs),
        }
    }

    fn sample(self, target: &dyn LaneTarget, starts: Starts) -> Result<(), Refusal> {
        match self.options.kernel {
            MCMC_AUTO if target.has_gradient() => self.tune(Auto::new(target).starts(starts)),
            MCMC_NUTS => self.tune(Nuts::new(target).starts(starts)),
            MCMC_HMC => self.tune(Hmc::new(target).starts(starts)),
            MCMC_AUTO | MCMC_MH => self.run_untuned(&Metropolis::new(target).starts(starts)),
            MCMC_GIBBS => self.run_untuned(&Slice::new(target).starts(starts)),
            other => Err(bad_input(format!("there is no kernel {other}"))),
        }
    }

    fn tune<R: Rule>(self, kernel: Hamiltonian<'_, R>) -> Result<(), Refusal> {
        match real(self.options.target_accept) {
            Some(rate) => self.run(&kernel.target_accept(rate)),
            None => self.run(&kernel),
        }
    }

    fn run_untuned(self, algorithm: &impl Algorithm) -> Result<(), Refusal> {
        match real(self.options.target_accept) {
            Some(_) => Err(bad_input("target_accept applies only to NUTS and HMC")),
            None => self.run(algorithm),
        }
    }

    fn run(self, algorithm: &impl Algorithm) -> Result<(), Refusal> {
        // A checkpoint that cannot be read is the caller's input too.
        let plan = self.sampler.plan(algorithm).map_err(bad_input)?;
        let (on_draw, context) = (self.options.on_draw, Context(self.options.context));
        let callback = Callback::new(forward(on_draw, context, plan.statistics.len()));
        let keeps = self.result.is_some() || plan.settings.draws.is_none();
        let mut sink = ((self.inputs, callback), keeps.then(Memory::default));
        let outcome = self.sampler.run_into(algorithm, &mut sink)?;

        let ending = match outcome.status {
            Status::Done => Ok(()),
            Status::NotConverged => {
                Err(Refusal(MCMC_NOT_CONVERGED, "the run did not converge".into()))
            }
            Status::Running | Status::Stopped => {
                Err(Refusal(MCMC_STOPPED, "the run was stopped".into()))
            }
        };
        if let Some((result, memory)) = self.result.zip(sink.1) {
            let run = mcmc_engine::Run::new(&plan, outcome, &memory);
            *result = Box::into_raw(Box::new(Run::new(run)));
        }
        ending
    }
}

/// Hands a batch to the caller draw by draw, without the sampler's `statistics`.
fn forward(
    on_draw: DrawFn,
    context: Context,
    statistics: usize,
) -> impl FnMut(&Batch<'_>) -> Result<(), SinkError> {
    let mut values = Vec::new();
    move |batch| {
        let (on_draw, context) = match on_draw {
            Some(on_draw) => (on_draw, &context),
            None => return Ok(()),
        };
        for (lane, chain) in batch.chains.clone().enumerate() {
            for row in 0..batch.draws() {
                values.clear();
                values.extend(batch.values.slice(s![statistics.., lane, row]));
                let (draw, count) = (batch.first_draw as i64 + row as i64, values.len() as i64);
                // SAFETY: `values` has `count` values.
                match unsafe { on_draw(context.0, chain as i64, draw, values.as_ptr(), count) } {
                    0 => {}
                    status => return Err(format!("on_draw returned {status}").into()),
                }
            }
        }
        Ok(())
    }
}
