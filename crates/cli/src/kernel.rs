//! The choice of a kernel for a model.

use mcmc_core::algorithm::Algorithm;
use mcmc_core::kernel::{Auto, Hamiltonian, Hmc, Metropolis, Nuts, Rule, Slice};
use mcmc_engine::{Outcome, Plan, Ranks, Sampler, Sink};
use mcmc_stan::{Data, Model};
use mcmc_store::Settings;

use crate::failure::{Failure, Result};

/// The values of `--kernel`.
pub const NAMES: [&str; 5] = ["auto", "nuts", "hmc", "mh", "gibbs"];

/// An [`Algorithm`] of any type.
pub trait Kernel {
    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan>;

    fn run(&self, sampler: &Sampler, sink: &mut dyn Sink, ranks: &dyn Ranks) -> Result<Outcome>;
}

impl<A: Algorithm> Kernel for A {
    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan> {
        Ok(sampler.plan_across(self, ranks)?)
    }

    fn run(&self, sampler: &Sampler, sink: &mut dyn Sink, ranks: &dyn Ranks) -> Result<Outcome> {
        Ok(sampler.run_across(self, sink, ranks)?)
    }
}

/// The kernel that `settings` ask for, with chains that cycle through the `starts`.
pub fn choose<'m>(
    model: &'m Model,
    settings: &Settings,
    starts: &[Data],
) -> Result<Box<dyn Kernel + 'm>> {
    let unconstrain = |values| model.unconstrain(values).map_err(Failure::located);
    let starts = starts.iter().map(unconstrain).collect::<Result<Vec<_>>>()?;
    Ok(match settings.kernel.as_str() {
        "auto" => Box::new(tuned(Auto::new(model), settings)?.starts(starts)),
        "nuts" => Box::new(tuned(Nuts::new(model), settings)?.starts(starts)),
        "hmc" => Box::new(tuned(Hmc::new(model), settings)?.starts(starts)),
        "mh" => Box::new(untuned(Metropolis::new(model), settings)?.starts(starts)),
        "gibbs" => Box::new(untuned(Slice::new(model), settings)?.starts(starts)),
        other => return Err(Failure::refused(format!("there is no kernel called `{other}`"))),
    })
}

/// What `check` says of the kernel that a parameter would get.
pub fn describe(_model: &Model, kernel: &str, _parameter: &str) -> String {
    match kernel {
        "auto" => "nuts or hmc, as warm-up finds",
        "gibbs" => "slice",
        name => name,
    }
    .into()
}

fn tuned<'m, R: Rule>(
    mut kernel: Hamiltonian<'m, R>,
    settings: &Settings,
) -> Result<Hamiltonian<'m, R>> {
    if let Some(rate) = settings.target_accept {
        kernel = kernel.target_accept(rate);
    }
    if let Some(depth) = settings.max_depth {
        kernel = kernel.max_depth(depth);
    }
    if let Some(size) = settings.step_size {
        kernel = kernel.step_size(size);
    }
    if let Some(metric) = &settings.metric {
        kernel = kernel.metric(metric.parse().map_err(Failure::refused)?);
    }
    Ok(kernel)
}

/// Refuses the overrides that only Hamiltonian kernels take.
fn untuned<K>(kernel: K, settings: &Settings) -> Result<K> {
    let overrides = [
        ("--target-accept", settings.target_accept.is_some()),
        ("--max-depth", settings.max_depth.is_some()),
        ("--step-size", settings.step_size.is_some()),
        ("--metric", settings.metric.is_some()),
    ];
    overrides.iter().find(|(_, given)| *given).map_or(Ok(kernel), |(option, _)| {
        Err(Failure::refused(format!("{option} does not apply to --kernel {}", settings.kernel)))
    })
}
