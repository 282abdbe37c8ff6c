//! The choice of a kernel for a model.

use mcmc_compile::{Attempt, GibbsModel, Model, ModelError};
use mcmc_core::algorithm::{Algorithm, Notice};
use mcmc_core::kernel::{
    Auto, Ensemble, Hamiltonian, Hmc, Metropolis, Nuts, Rule, Slice, Tempering,
};
use mcmc_core::target::{Block, LaneTarget};
use mcmc_data::Data;
use mcmc_engine::{Outcome, Plan, Ranks, Sampler, Sink};
use mcmc_gibbs::{Method, Update};
use mcmc_store::{Input, RunDirectory};

use crate::beginning::Beginning;
use crate::sources::{self, Sources, Subject};
use crate::summing::{self, Summing};
use crate::{Error, Kernel, Options, Result};

/// An [`Algorithm`] of any type.
pub trait AnyAlgorithm {
    fn chains_to_fill(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<u64>;

    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan>;

    /// Without a `directory`, the `sink` alone gets the draws.
    fn run(
        &self,
        directory: Option<&mut RunDirectory>,
        sampler: &Sampler,
        sink: &mut dyn Sink,
        ranks: &dyn Ranks,
    ) -> mcmc_store::Result<Outcome>;
}

impl<A: Algorithm> AnyAlgorithm for A {
    fn chains_to_fill(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<u64> {
        Ok(sampler.chains_to_fill(self, ranks)?)
    }

    fn plan(&self, sampler: &Sampler, ranks: &dyn Ranks) -> Result<Plan> {
        Ok(sampler.plan_across(self, ranks)?)
    }

    fn run(
        &self,
        directory: Option<&mut RunDirectory>,
        sampler: &Sampler,
        sink: &mut dyn Sink,
        ranks: &dyn Ranks,
    ) -> mcmc_store::Result<Outcome> {
        match directory {
            Some(directory) => directory.run(sampler, self, sink, ranks),
            None => Ok(sampler.run_across(self, sink, ranks)?),
        }
    }
}

/// A model, compiled as its kernel needs it.
pub enum Compiled<'a> {
    /// All parameters move together, in unconstrained coordinates.
    Whole(Box<Model>),
    /// Parameters are updated one or a few at a time.
    InParts(Box<GibbsModel>),
    /// The caller computes the density.
    Given(&'a dyn LaneTarget),
}

impl<'a> Compiled<'a> {
    /// Compiles for the kernel that the `options` ask for. The seed serves transformed data.
    pub fn new(
        sources: &Sources<'a>,
        set: &[String],
        seed: u64,
        options: &Options,
        beginning: Beginning,
    ) -> Result<Self> {
        if let Subject::Target(target) = sources.subject {
            return Ok(Self::Given(target));
        }
        let (kernel, summing) = (options.kernel, Summing::new(options, beginning));
        let mut instance = sources.instance(&sources.data(set)?, seed)?;
        if let Some(effort) = summing.effort(kernel).filter(|_| instance.has_integer_parameters()) {
            instance = match Model::summed(instance, effort).map_err(Error::located)? {
                Attempt::Summed(model) => return Self::noted(Ok(*model)),
                Attempt::Declined(instance, _) if kernel == Kernel::Auto => instance,
                Attempt::Declined(_, why) => return Err(summing::refusal(kernel, Some(why))),
            };
        }
        let method = match (kernel, instance.has_integer_parameters()) {
            (Kernel::Gibbs, _) => Method::Gibbs,
            (Kernel::Auto, true) => Method::GibbsAndNuts,
            (Kernel::Auto, false) if may_sweep(&sources.subject, options) => match beginning {
                Beginning::Hamiltonian => return Self::noted(Model::new(instance)),
                _ => match GibbsModel::if_quicker(instance).map_err(Error::located)? {
                    Ok(model) => return Ok(Self::noted_parts(model)),
                    Err(unused) if beginning == Beginning::NotYet => {
                        return Self::noted(Model::new(unused));
                    }
                    Err(unused) => {
                        instance = unused;
                        Method::GibbsAndNuts
                    }
                },
            },
            (Kernel::Mh, true) => Method::Metropolis,
            (_, false) => return Self::noted(Model::new(instance)),
            (Kernel::Tempering, true) => return Self::noted(Model::with_integers(instance)),
            (_, true) => return Err(summing::refusal(kernel, None)),
        };
        GibbsModel::new(instance, method).map(Self::noted_parts).map_err(Error::located)
    }

    /// Compiles one density of all the parameters, for a `job` such as "be optimised".
    pub fn whole(sources: &Sources<'a>, set: &[String], seed: u64, job: &str) -> Result<Self> {
        if let Subject::Target(target) = sources.subject {
            return Ok(Self::Given(target));
        }
        Self::noted(Model::new(sources.continuous(set, seed, job)?))
    }

    fn noted(model: std::result::Result<Model, ModelError>) -> Result<Self> {
        let model = model.map_err(Error::located)?;
        model.slow_path_notes().for_each(|note| sources::note(&note));
        Ok(Self::Whole(Box::new(model)))
    }

    fn noted_parts(model: GibbsModel) -> Self {
        model.slow_path_notes().for_each(|note| sources::note(&note));
        Self::InParts(Box::new(model))
    }

    pub fn target(&self) -> &dyn LaneTarget {
        match self {
            Self::Whole(model) => &**model,
            Self::InParts(model) => model.target(),
            Self::Given(target) => *target,
        }
    }

    pub fn labels(&self) -> &[mcmc_data::Coding] {
        match self {
            Self::Whole(model) => model.labels(),
            Self::InParts(model) => model.labels(),
            Self::Given(_) => &[],
        }
    }

    pub fn point_of(&self, draw: &Data) -> Option<Vec<f64>> {
        match self {
            Self::Whole(model) => model.point_of(draw),
            Self::InParts(model) => model.point_of(draw),
            Self::Given(_) => None,
        }
    }

    /// The warnings on the inputs. A run keeps them as notes, since its verdict is on the sampling.
    pub fn input_notices(&self) -> Vec<Notice> {
        let remarks = match self {
            Self::Whole(model) => model.remarks(),
            Self::InParts(model) => model.remarks(),
            Self::Given(_) => Vec::new(),
        };
        let notes =
            remarks.into_iter().filter_map(|one| Some(Notice::note(one.code?, one.message)));
        notes.chain(summing::note(&self.summed_out())).collect()
    }

    /// The parameters that are not in the density that is sampled.
    fn summed_out(&self) -> Vec<String> {
        let is_summed = matches!(self, Self::Whole(model) if model.is_summed());
        let variables = if is_summed { self.target().variables() } else { Vec::new() };
        let summed =
            variables.into_iter().filter(|one| one.integer && one.block == Block::Parameters);
        summed.map(|one| one.name).collect()
    }

    /// The algorithm that `options` ask for, with chains that cycle through the `starts`.
    pub fn algorithm(
        &self,
        options: &Options,
        starts: &[&Input],
    ) -> Result<Box<dyn AnyAlgorithm + '_>> {
        if let Self::InParts(model) = self {
            let sets = read_starts(starts, named_starts)?;
            warn_of_unused(sets.len(), options);
            return in_parts(model, options, &sets);
        }
        let points = self.starts(starts)?;
        warn_of_unused(points.len(), options);
        whole(self.target(), options, points)
    }

    /// The starting points in some files, for a model whose parameters move together.
    pub fn starts(&self, files: &[&Input]) -> Result<Vec<Vec<Option<f64>>>> {
        let Self::Whole(model) = self else {
            return read_starts(files, |file| sources::parse_points(&file.text, &file.name));
        };
        let unconstrain = |values| model.unconstrain(values).map_err(Error::located);
        read_starts(files, named_starts)?.iter().map(unconstrain).collect()
    }

    /// The latent normal block that `kernel` would whiten, in words.
    pub fn latent_block(&self, kernel: Kernel) -> Option<String> {
        match (self, kernel) {
            (Self::Whole(model), Kernel::Auto | Kernel::Nuts | Kernel::Hmc) => model.latent_block(),
            (Self::InParts(model), _) => model.latent_block(),
            _ => None,
        }
    }

    /// The update that a parameter would get, in words.
    pub fn describe(&self, kernel: Kernel, parameter: &str) -> String {
        match (self, resolved(kernel, self.target())) {
            (Self::InParts(model), _) => {
                // The members of a tuple, such as `pair.2`, are one parameter.
                let whole = parameter.split('.').next().unwrap_or(parameter);
                let declared = if model.updates(parameter).is_empty() { whole } else { parameter };
                let updates: Vec<_> =
                    model.updates(declared).iter().map(Update::to_string).collect();
                if updates.is_empty() { "none".into() } else { updates.join("; ") }
            }
            _ if self.summed_out().iter().any(|name| name == parameter) => {
                "summed out, then drawn exactly".into()
            }
            (_, Kernel::Auto) => "nuts or hmc, as warm-up finds".into(),
            (_, kernel) => kernel.name().into(),
        }
    }
}

/// Whether `auto` may give a sweep to real parameters alone. What reads a Stan model's draws expects
/// the statistics of NUTS, and so does a user who tunes it.
fn may_sweep(subject: &Subject<'_>, options: &Options) -> bool {
    subject.is_bugs() && check_untuned(options.kernel, options).is_ok()
}

fn read_starts<T>(files: &[&Input], parse: impl Fn(&Input) -> Result<Vec<T>>) -> Result<Vec<T>> {
    let sets = files.iter().map(|file| parse(file)).collect::<Result<Vec<_>>>()?;
    Ok(sets.into_iter().flatten().collect())
}

fn named_starts(file: &Input) -> Result<Vec<Data>> {
    Ok(Data::parse_starts(&file.text, &file.name)?)
}

fn warn_of_unused(sets: usize, options: &Options) {
    // The jobs of an array may share one file.
    if let Some(chains) = options.superchains.or(options.chains.count())
        && sets as u64 > chains
        && options.first_chain.is_none_or(|first| first == 1)
    {
        tracing::warn!(
            code = "unused_starts",
            "only the first {chains} of the {sets} sets of starting values are used"
        );
    }
}

fn resolved(kernel: Kernel, target: &dyn LaneTarget) -> Kernel {
    match kernel {
        Kernel::Auto if !target.has_gradient() && Ensemble::suits(target) => Kernel::Ensemble,
        Kernel::Auto if !target.has_gradient() => Kernel::Mh,
        _ => kernel,
    }
}

fn whole<'m>(
    target: &'m dyn LaneTarget,
    options: &Options,
    starts: Vec<Vec<Option<f64>>>,
) -> Result<Box<dyn AnyAlgorithm + 'm>> {
    let (kernel, radius) = (resolved(options.kernel, target), options.radius().into_iter());
    Ok(match kernel {
        Kernel::Auto => Box::new(tuned(Auto::new(target), options)?.starts(starts)),
        Kernel::Nuts => Box::new(tuned(Nuts::new(target), options)?.starts(starts)),
        Kernel::Hmc => Box::new(tuned(Hmc::new(target), options)?.starts(starts)),
        Kernel::Ensemble => {
            check_untuned(kernel, options)?;
            Box::new(radius.fold(Ensemble::new(target).starts(starts), Ensemble::start_radius))
        }
        Kernel::Mh => {
            check_untuned(kernel, options)?;
            Box::new(radius.fold(Metropolis::new(target).starts(starts), Metropolis::start_radius))
        }
        Kernel::Gibbs => {
            check_untuned(kernel, options)?;
            Box::new(radius.fold(Slice::new(target).starts(starts), Slice::start_radius))
        }
        Kernel::Tempering => {
            check_untuned(kernel, options)?;
            Box::new(radius.fold(Tempering::new(target).starts(starts), Tempering::start_radius))
        }
    })
}

fn in_parts<'m>(
    model: &'m GibbsModel,
    options: &Options,
    starts: &[Data],
) -> Result<Box<dyn AnyAlgorithm + 'm>> {
    let mut gibbs = model.sampler(starts).map_err(Error::located)?;
    if let Some(radius) = options.radius() {
        gibbs = gibbs.start_radius(radius);
    }
    if options.kernel != Kernel::Auto {
        check_untuned(options.kernel, options)?;
    }
    if options.step_size.is_some() || options.metric.is_some() {
        let reason = "`step_size` and `metric` do not apply to a model with integer parameters";
        return Err(Error::bad_input(reason).naming(["step_size", "metric"]));
    }
    if let Some(rate) = options.target_accept {
        gibbs = gibbs.target_accept(rate);
    }
    if let Some(depth) = options.max_depth {
        gibbs = gibbs.max_depth(depth);
    }
    Ok(Box::new(gibbs.whiten(!options.no_whitening)))
}

fn tuned<'m, R: Rule>(
    mut kernel: Hamiltonian<'m, R>,
    options: &Options,
) -> Result<Hamiltonian<'m, R>> {
    if let Some(radius) = options.radius() {
        kernel = kernel.start_radius(radius);
    }
    if let Some(rate) = options.target_accept {
        kernel = kernel.target_accept(rate);
    }
    if let Some(depth) = options.max_depth {
        kernel = kernel.max_depth(depth);
    }
    if let Some(size) = options.step_size {
        kernel = kernel.step_size(size);
    }
    if let Some(metric) = &options.metric {
        kernel = kernel.metric(metric.parse().map_err(Error::bad_input)?);
    }
    Ok(kernel.whiten(!options.no_whitening))
}

/// Refuses the overrides that only Hamiltonian kernels take.
fn check_untuned(kernel: Kernel, options: &Options) -> Result {
    let overrides = [
        ("target_accept", options.target_accept.is_some()),
        ("max_depth", options.max_depth.is_some()),
        ("step_size", options.step_size.is_some()),
        ("metric", options.metric.is_some()),
    ];
    overrides.iter().find(|(_, given)| *given).map_or(Ok(()), |&(option, _)| {
        let message = format!("`{option}` does not apply to `kernel` {}", kernel.name());
        Err(Error::bad_input(message).naming([option, "kernel"]))
    })
}
