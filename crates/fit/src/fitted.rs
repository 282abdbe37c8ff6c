//! The model that made a run, and any draws as unconstrained points of a model.

use std::collections::HashMap;
use std::ops::Range;

use mcmc_compile::Model;
use mcmc_core::target::{Block, LaneTarget, Variable};
use mcmc_diag::Source;
use mcmc_diag::words::list;
use mcmc_model::factor::Compiled;
use mcmc_numerics::linear::Matrix;
use mcmc_store::{Derivation, Manifest};
use ndarray::{Array3, Axis, s};
use rayon::iter::Either;

use crate::generate::has_density_of;
use crate::sources::{self, Sources};
use crate::{Draws, Error, Result, Warning};

/// The stored numbers that are read at once (16 MiB), unless the shortest block has more.
const BLOCK_NUMBERS: usize = 1 << 21;
const SHORTEST_BLOCK: usize = 8;
/// A longer run is thinned to so many draws, and a wide one to so many numbers, if that leaves
/// it the least number of draws.
const MOST_DRAWS: usize = 40_000;
const MOST_NUMBERS: usize = 20_000_000;
const LEAST_DRAWS: usize = 1000;
/// With fewer draws in a chain, or in all, no error can be estimated.
const SHORTEST: [usize; 2] = [8, 64];
/// A larger share of draws without coordinates could show in an estimate.
const HARMLESS_LOSS: f64 = 0.002;
/// The parameters that a message names.
const NAMED: usize = 6;

/// A run's own model, on its own data. An integer parameter is its own coordinate.
pub struct Fitted<'a> {
    pub model: Model,
    pub sources: Sources<'static>,
    pub manifest: &'a Manifest,
}

impl<'a> Fitted<'a> {
    /// Messages name the `job` that needs it, such as "the evidence".
    pub fn of(draws: &'a Draws, job: &str) -> Result<Self> {
        let fitted = Self::unproven(draws, job)?;
        let unproven = fitted.manifest.derived.as_ref().filter(|derived| !derived.is_posterior);
        if let Some(Derivation { method, .. }) = unproven
            && !(method == Derivation::GENERATE && has_density_of(draws, &fitted.model, job)?)
        {
            return Err(other_posterior(job, method));
        }
        Ok(fitted)
    }

    /// Refuses generated draws whose `lp__` shows that they were fitted to other data. Those that
    /// cannot be tested pass.
    pub fn refuse_other_data(draws: &'a Draws, job: &str) -> Result {
        let is_new = |one: &Derivation| one.method == Derivation::GENERATE && !one.is_posterior;
        // Gibbs stores another `lp__` than the model's density, and so does a sum over integers.
        let is_summed = |one: &Variable| one.integer && one.block == Block::Parameters;
        let is_testable = |run: &&Manifest| {
            run.kernel != "gibbs"
                && !run.variables.iter().any(is_summed)
                && run.derived.as_ref().is_some_and(is_new)
        };
        if draws.manifests().first().is_some_and(is_testable)
            && draws.index_of("lp__").is_ok()
            && let Ok(Self { model, .. }) = Self::unproven(draws, job)
            && matches!(has_density_of(draws, &model, job), Ok(false))
            && model.factors().is_ok_and(|factors| factors.observations() > 0)
        {
            return Err(other_posterior(job, Derivation::GENERATE));
        }
        Ok(())
    }

    fn unproven(draws: &'a Draws, job: &str) -> Result<Self> {
        let (manifest, inputs) = draws.origin()?;
        if inputs.is_empty() {
            return Err(Error::bad_input(format!("{job} needs a model, and this run has none")));
        }
        let sources = Sources::new(sources::stored_subject(&inputs)?, inputs);
        let mut data = sources.data(&manifest.settings.set)?;
        if manifest.derived.is_some() {
            data.code_as(&manifest.labels);
        }
        let model =
            Model::for_evidence(sources.instance(&data, manifest.seed)?).map_err(Error::located)?;
        Ok(Self { model, sources, manifest })
    }
}

fn other_posterior(job: &str, method: &str) -> Error {
    Error::bad_input(format!(
        "{job} needs draws that were sampled from the run's model and data, and these, from \
         `{method}`, are not known to be"
    ))
}

/// Draws, matched by name to the parameters of a model.
pub struct Matched<'a> {
    draws: &'a Draws,
    job: &'a str,
    /// The column of each scalar of the parameters.
    columns: Vec<usize>,
    unconstraining: Unconstraining<'a>,
}

/// The map from stored values to a point.
enum Unconstraining<'a> {
    Model(Box<Compiled>),
    /// The last value is `lp__`, which follows the point.
    Target(&'a dyn LaneTarget, usize),
}

impl Unconstraining<'_> {
    fn outputs(&self) -> usize {
        match self {
            Self::Model(compiled) => compiled.outputs(),
            Self::Target(_, dim) => dim + 1,
        }
    }

    fn at_each(&self, rows: impl Iterator<Item = Vec<f64>>) -> impl Iterator<Item = Vec<f64>> {
        match self {
            Self::Model(compiled) => Either::Left(compiled.at_each(rows)),
            &Self::Target(target, dim) => Either::Right(rows.map(move |mut values| {
                let log_density = values.pop();
                let point = target.point_of_values(&values).filter(|point| point.len() == dim);
                let mut point = point.unwrap_or_else(|| vec![f64::NAN; dim]);
                point.extend(log_density);
                point
            })),
        }
    }
}

/// The same consecutive draws of every chain.
pub struct Stretch<'a> {
    /// Which draws they are.
    pub draws: Range<usize>,
    /// The parameters as they were stored, as scalars by chains by draws.
    pub stored: Array3<f64>,
    unconstraining: &'a Unconstraining<'a>,
}

impl Stretch<'_> {
    /// One chain's points at some places in the stretch. A draw that breaks a constraint gives NaN,
    /// and one on a bound an infinity.
    pub fn points(
        &self,
        chain: usize,
        places: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Vec<f64>> {
        let row = move |place| self.stored.slice(s![.., chain, place]).to_vec();
        self.unconstraining.at_each(places.map(row))
    }
}

/// As many evenly spaced draws as are worth holding in memory, as finite points.
pub struct Thinned {
    /// One chain after another.
    pub points: Matrix,
    pub chains: usize,
    /// The draws that were stored on a bound, for which their predecessors stand.
    lost: usize,
}

impl<'a> Matched<'a> {
    /// Refuses draws that lack a parameter, which it names.
    pub fn new(draws: &'a Draws, model: &Model, job: &'a str) -> Result<Self> {
        let columns = Self::columns(draws, model, job)?;
        let compiled = model.unconstraining().map_err(Error::located)?;
        Ok(Self { draws, job, columns, unconstraining: Unconstraining::Model(compiled.into()) })
    }

    /// The same for a caller's target. Each point is followed by its stored log density.
    pub fn of_target(draws: &'a Draws, target: &'a dyn LaneTarget, job: &'a str) -> Result<Self> {
        let mut columns = Self::columns(draws, target, job)?;
        columns.push(draws.index_of("lp__")?);
        Ok(Self {
            draws,
            job,
            columns,
            unconstraining: Unconstraining::Target(target, target.dim()),
        })
    }

    fn columns(draws: &Draws, model: &dyn LaneTarget, job: &str) -> Result<Vec<usize>> {
        let places: HashMap<&str, usize> =
            draws.columns().iter().map(|column| &*column.name).zip(0..).collect();
        let (mut columns, mut missing) = (Vec::new(), Vec::new());
        for variable in model.variables().iter().filter(|one| one.block == Block::Parameters) {
            let found = variable.element_names().map(|name| places.get(&*name).copied());
            match found.collect::<Option<Vec<_>>>() {
                Some(found) => columns.extend(found),
                None => missing.push(variable.name.clone()),
            }
        }
        if !missing.is_empty() {
            return Err(Error::bad_input(format!(
                "{job} needs draws of every parameter, and the run did not keep all of {}",
                list(&missing, NAMED, |name| format!("`{name}`"))
            )));
        }
        Ok(columns)
    }

    /// All draws in order, in memory that does not grow with their number.
    pub fn stretches(&self) -> impl Iterator<Item = Result<Stretch<'_>>> {
        let (width, length) =
            (self.columns.len() * self.draws.chain_ids().len(), self.draws.draws());
        let size = (BLOCK_NUMBERS / width.max(1)).max(SHORTEST_BLOCK);
        (0..length).step_by(size).map(move |first| {
            let draws = first..length.min(first + size);
            let stored = self.draws.read_within(&self.columns, draws.clone());
            let stored = stored.map_err(Error::failed)?;
            Ok(Stretch { draws, stored, unconstraining: &self.unconstraining })
        })
    }

    pub fn thinned(&self) -> Result<Thinned> {
        let (job, chains, length) = (self.job, self.draws.chain_ids().len(), self.draws.draws());
        if self.columns.is_empty() {
            return Err(Error::bad_input(format!("{job} needs a model with parameters")));
        }
        if length < SHORTEST[0] || chains * length < SHORTEST[1] {
            let [each, all] = SHORTEST;
            let message = format!("{job} needs {each} draws of each chain, and {all} in all");
            return Err(Error::bad_input(message));
        }
        let most = (MOST_NUMBERS / self.columns.len()).clamp(LEAST_DRAWS, MOST_DRAWS);
        let step = (chains * length).div_ceil(most).min(length / SHORTEST[0]);
        let kept = length.div_ceil(step);
        let mut points = Matrix::zeros(chains * kept, self.unconstraining.outputs());
        for stretch in self.stretches() {
            let stretch = stretch?;
            let Range { start, end } = stretch.draws;
            let taken = start.div_ceil(step)..end.div_ceil(step);
            for chain in 0..stretch.stored.len_of(Axis(1)) {
                let places = taken.clone().map(|at| at * step - start);
                for (point, at) in stretch.points(chain, places).zip(taken.clone()) {
                    points.row_mut(chain * kept + at).copy_from_slice(&point);
                }
            }
        }
        let is_usable = |point: &[f64]| point.iter().all(|x| x.is_finite());
        let mut last = points.rows().position(is_usable).ok_or_else(|| {
            Error::bad_input("no stored draw lies strictly within the parameters' constraints")
        })?;
        let mut lost = 0;
        for at in 0..points.height() {
            if is_usable(points.row(at)) {
                last = at;
            } else {
                let standing = points.row(last).to_vec();
                points.row_mut(at).copy_from_slice(&standing);
                lost += 1;
            }
        }
        Ok(Thinned { points, chains, lost })
    }
}

impl Thinned {
    pub fn lost_draws(&self) -> Option<Warning> {
        let message = format!(
            "{} of the draws lie on a bound, to the last digit, and could not be used.",
            self.lost
        );
        let is_felt = self.lost as f64 > HARMLESS_LOSS * self.points.height() as f64;
        is_felt.then(|| Warning::new("draws_on_bound", message))
    }
}
