//! A run's model with all its constants, and its draws as points of that.

use mcmc_core::target::{Block, LaneTarget};
use mcmc_diag::{Role, Source, batch_columns};
use mcmc_numerics::linear::Matrix;
use mcmc_stan::Model;
use mcmc_stan::factor::Joint;
use ndarray::{Axis, s};

use super::comparison::Observed;
use crate::sources::{self, Sources, Subject};
use crate::{Draws, Error, Result, Warning};

/// A longer run is thinned to so many draws, and a wide one to so many numbers, if that leaves
/// it the least number of draws.
const MOST_DRAWS: usize = 40_000;
const MOST_NUMBERS: usize = 20_000_000;
const LEAST_DRAWS: usize = 1000;
/// With fewer draws in a chain, or in all, no error can be estimated.
const SHORTEST: [usize; 2] = [8, 64];
/// A larger share of draws without coordinates could show in the estimate.
const HARMLESS_LOSS: f64 = 0.002;

pub struct Posterior {
    pub model: Model,
    pub joint: Joint,
    /// The draws of the joint density's coordinates, one chain after another.
    pub points: Matrix,
    pub chains: usize,
    /// One draw, in all of the model's coordinates.
    pub sample: Vec<f64>,
    pub observed: Observed,
    /// The draws that were stored on a bound, for which their predecessors stand.
    lost: usize,
}

impl Posterior {
    pub fn of(draws: &Draws) -> Result<Self> {
        let (manifest, inputs) = draws.origin()?;
        let program =
            sources::stored_program(&inputs).map_err(|error| match inputs.is_empty() {
                true => Error::bad_input("the evidence needs a Stan model, and this run has none"),
                false => error,
            })?;
        let sources = Sources { subject: Subject::Stan(program.clone().into()), inputs };
        let data = sources.data(&manifest.settings.set)?;
        let model = Model::for_evidence(&program, &data, manifest.seed);
        let model = model.map_err(Error::located)?;

        let stored = parameters(draws, &model)?;
        let unconstraining = model.unconstraining().map_err(Error::located)?;
        let mut all: Vec<Vec<f64>> = unconstraining.at_each(stored.rows()).collect();
        drop(stored);
        let is_usable = |point: &Vec<f64>| point.iter().all(|x| x.is_finite());
        let mut last = all.iter().position(is_usable).ok_or_else(|| {
            Error::bad_input("no stored draw lies strictly within the parameters' constraints")
        })?;
        let mut lost = 0;
        for at in 0..all.len() {
            match is_usable(&all[at]) {
                true => last = at,
                false => (all[at], lost) = (all[last].clone(), lost + 1),
            }
        }
        let rows: Vec<&[f64]> = all.iter().map(Vec::as_slice).collect();
        let joint = model.joint(&rows).map_err(Error::located)?;
        let reals = rows.iter().map(|row| joint.coordinates.iter().map(|&at| row[at]));
        Ok(Self {
            points: Matrix::from_rows(joint.coordinates.len(), reals),
            observed: Observed::new(&sources, &manifest.settings.set, joint.outcomes.as_deref()),
            chains: draws.chain_ids().len(),
            sample: all[0].clone(),
            model,
            joint,
            lost,
        })
    }

    pub fn lost_draws(&self) -> Option<Warning> {
        let message = format!(
            "{} of the draws lie on a bound, to the last digit, and could not be used.",
            self.lost
        );
        let is_felt = self.lost as f64 > HARMLESS_LOSS * self.points.height() as f64;
        is_felt.then(|| Warning::new("draws_on_bound", message))
    }
}

/// The stored scalars of the parameters, with a row for each draw that is kept.
fn parameters(draws: &Draws, model: &Model) -> Result<Matrix> {
    let is_parameter = |&at: &usize| draws.columns()[at].role == Role::Parameter;
    let columns: Vec<usize> = (0..draws.columns().len()).filter(is_parameter).collect();
    let declared = model.variables().into_iter().filter(|one| one.block == Block::Parameters);
    if columns.is_empty() || declared.map(|one| one.len()).sum::<usize>() != columns.len() {
        let message = "the evidence needs draws of every parameter, and the run did not keep them";
        return Err(Error::bad_input(message));
    }
    let (chains, length) = (draws.chain_ids().len(), draws.draws());
    if length < SHORTEST[0] || chains * length < SHORTEST[1] {
        let [each, all] = SHORTEST;
        let message = format!("the evidence needs {each} draws of each chain, and {all} in all");
        return Err(Error::bad_input(message));
    }
    let most = (MOST_NUMBERS / columns.len()).clamp(LEAST_DRAWS, MOST_DRAWS);
    let step = (chains * length).div_ceil(most).min(length / SHORTEST[0]);
    let mut rows = Matrix::zeros(chains * length.div_ceil(step), columns.len());
    let size = batch_columns(chains * length);
    for (batch, first) in columns.chunks(size).zip((0..).step_by(size)) {
        let values = draws.read(batch).map_err(Error::failed)?;
        for (column, at) in values.slice(s![.., .., ..;step]).axis_iter(Axis(0)).zip(first..) {
            rows.rows_mut().zip(column).for_each(|(row, &value)| row[at] = value);
        }
    }
    Ok(rows)
}
