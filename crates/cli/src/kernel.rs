//! The choice of a kernel for a model.

use mcmc_core::algorithm::{Algorithm, Notice};
use mcmc_core::kernel::{Auto, Hamiltonian, Hmc, Metropolis, Nuts, Rule};
use mcmc_core::target::LaneTarget;
use mcmc_engine::{Discard, Outcome, Plan, Ranks, Sampler};
use mcmc_stan::gibbs::{Method, Update};
use mcmc_stan::{Data, GibbsModel, Model};
use mcmc_store::{RunDirectory, Settings};

use crate::failure::{Failure, Result};
use crate::log;
use crate::model::Sources;

/// The values of `--kernel`.
pub const NAMES: [&str; 5] = ["auto", "nuts", "hmc", "mh", "gibbs"];

/// An [`Algorithm`] of any type.
pub trait Kernel {
    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan>;

    fn run(
        &self,
        directory: &mut RunDirectory,
        sampler: &Sampler,
        ranks: &dyn Ranks,
    ) -> mcmc_store::Result<Outcome>;
}

impl<A: Algorithm> Kernel for A {
    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan> {
        Ok(sampler.plan_across(self, ranks)?)
    }

    fn run(
        &self,
        directory: &mut RunDirectory,
        sampler: &Sampler,
        ranks: &dyn Ranks,
    ) -> mcmc_store::Result<Outcome> {
        directory.run(sampler, self, &mut Discard, ranks)
    }
}

/// A model, compiled as its kernel needs it.
pub enum Compiled {
    /// All parameters move together, in unconstrained coordinates.
    Whole(Box<Model>),
    /// Parameters are updated one or a few at a time.
    InParts(Box<GibbsModel>),
}

impl Compiled {
    /// Compiles for the `kernel` that the user asked for.
    pub fn new(sources: &Sources, set: &[String], seed: u64, kernel: &str) -> Result<Self> {
        let method = match (kernel, sources.program.has_integer_parameters()) {
            ("gibbs", _) => Method::Gibbs,
            ("auto", true) => Method::GibbsAndNuts,
            ("mh", true) => Method::Metropolis,
            (_, false) => return Ok(Self::Whole(Box::new(sources.compile(set, seed)?))),
            (_, true) => {
                let refusal =
                    Failure::refused(format!("--kernel {kernel} cannot move integer parameters"));
                return Err(refusal.with_help("use --kernel auto, gibbs or mh"));
            }
        };
        let model = GibbsModel::compile(&sources.program, &sources.data(set)?, seed, method);
        let model = model.map_err(Failure::located)?;
        model.slow_path_notes().for_each(|note| log::note(&note));
        Ok(Self::InParts(Box::new(model)))
    }

    pub fn target(&self) -> &dyn LaneTarget {
        match self {
            Self::Whole(model) => &**model,
            Self::InParts(model) => model.target(),
        }
    }

    pub fn labels(&self) -> &[mcmc_data::Coding] {
        match self {
            Self::Whole(model) => model.labels(),
            Self::InParts(model) => model.labels(),
        }
    }

    pub fn point_of(&self, draw: &Data) -> Option<Vec<f64>> {
        match self {
            Self::Whole(model) => model.point_of(draw),
            Self::InParts(model) => model.point_of(draw),
        }
    }

    /// The warnings on the inputs. A run keeps them as notes, since its verdict is on the sampling.
    pub fn input_notices(&self) -> Vec<Notice> {
        let remarks = match self {
            Self::Whole(model) => model.remarks(),
            Self::InParts(model) => model.remarks(),
        };
        remarks.into_iter().filter_map(|one| Some(Notice::note(one.code?, one.message))).collect()
    }

    /// The kernel that `settings` ask for, with chains that cycle through the `starts`.
    pub fn kernel(&self, settings: &Settings, starts: &[Data]) -> Result<Box<dyn Kernel + '_>> {
        // The jobs of an array may share one file.
        let (sets, chains) = (starts.len() as u64, settings.superchains.unwrap_or(settings.chains));
        if sets > chains && settings.first_chain == 1 {
            let message =
                format!("only the first {chains} of the {sets} sets of starting values are used");
            log::warning("unused_starts", &message);
        }
        match self {
            Self::Whole(model) => whole(model, settings, starts),
            Self::InParts(model) => in_parts(model, settings, starts),
        }
    }

    /// What `check` says of the update that a parameter would get.
    pub fn describe(&self, kernel: &str, parameter: &str) -> String {
        match self {
            Self::Whole(_) if kernel == "auto" => "nuts or hmc, as warm-up finds".into(),
            Self::Whole(_) => kernel.into(),
            Self::InParts(model) => {
                // The members of a tuple, such as `pair.2`, are one parameter.
                let declared = parameter.split('.').next().unwrap_or(parameter);
                let updates: Vec<_> =
                    model.updates(declared).iter().map(Update::to_string).collect();
                if updates.is_empty() { "none".into() } else { updates.join("; ") }
            }
        }
    }
}

fn whole<'m>(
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
        "mh" => {
            let kernel = untuned(Metropolis::new(model), settings)?.starts(starts);
            Box::new(settings.init.into_iter().fold(kernel, Metropolis::start_radius))
        }
        other => return Err(Failure::refused(format!("there is no kernel called `{other}`"))),
    })
}

fn in_parts<'m>(
    model: &'m GibbsModel,
    settings: &Settings,
    starts: &[Data],
) -> Result<Box<dyn Kernel + 'm>> {
    let mut gibbs = model.sampler(starts).map_err(Failure::located)?;
    if let Some(radius) = settings.init {
        gibbs = gibbs.start_radius(radius);
    }
    if settings.kernel != "auto" {
        return Ok(Box::new(untuned(gibbs, settings)?));
    }
    if settings.step_size.is_some() || settings.metric.is_some() {
        let reason = "--step-size and --metric do not apply to a model with integer parameters";
        return Err(Failure::refused(reason));
    }
    if let Some(rate) = settings.target_accept {
        gibbs = gibbs.target_accept(rate);
    }
    if let Some(depth) = settings.max_depth {
        gibbs = gibbs.max_depth(depth);
    }
    Ok(Box::new(gibbs))
}

fn tuned<'m, R: Rule>(
    mut kernel: Hamiltonian<'m, R>,
    settings: &Settings,
) -> Result<Hamiltonian<'m, R>> {
    if let Some(radius) = settings.init {
        kernel = kernel.start_radius(radius);
    }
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
