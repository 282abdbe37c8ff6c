//! A run's model with all its constants, and its draws as points of that.

use mcmc_compile::Model;
use mcmc_core::target::LaneTarget;
use mcmc_diag::words::list;
use mcmc_model::factor::Joint;
use mcmc_numerics::linear::Matrix;

use super::NAMED;
use super::comparison::Observed;
use super::given::Given;
use crate::fitted::{Fitted, Matched};
use crate::sources::{Sources, Subject};
use crate::{Draws, Error, Result, Warning};

const JOB: &str = "the evidence";

/// The density whose integral is the evidence.
pub enum Integrand<'t> {
    Stan(Box<StanModel>),
    Given(Given<'t>),
}

pub struct StanModel {
    pub model: Model,
    pub joint: Joint,
    /// One draw, in all of the model's coordinates.
    pub sample: Vec<f64>,
}

pub struct Posterior<'t> {
    pub integrand: Integrand<'t>,
    /// The draws of the integrand's coordinates, one chain after another.
    pub points: Matrix,
    pub chains: usize,
    pub observed: Observed,
    lost: Option<Warning>,
}

impl<'t> Posterior<'t> {
    pub fn of(draws: &Draws) -> Result<Self> {
        let Fitted { model, sources, manifest } = Fitted::of(draws, JOB)?;
        let thinned = Matched::new(draws, &model, JOB)?.thinned()?;
        let rows: Vec<&[f64]> = thinned.points.rows().collect();
        let joint = model.joint(&rows).map_err(Error::located)?;
        let reals = rows.iter().map(|row| joint.coordinates.iter().map(|&at| row[at]));
        Ok(Self {
            points: Matrix::from_rows(joint.coordinates.len(), reals),
            observed: Observed::new(&sources, &manifest.settings.set, joint.outcomes.as_deref()),
            chains: thinned.chains,
            integrand: Integrand::Stan(StanModel { model, joint, sample: rows[0].to_vec() }.into()),
            lost: thinned.lost_draws(),
        })
    }

    pub fn of_target(draws: &Draws, target: &'t dyn LaneTarget) -> Result<Self> {
        let (dim, improper) = (target.dim(), target.improper_parameters());
        if !improper.is_empty() {
            let names = list(&improper, NAMED, |name| format!("`{name}`"));
            let message = format!("the prior of {names} is improper, so there is no evidence");
            return Err(
                Error::bad_input(message).with_help("give two finite bounds, or a normal prior")
            );
        }
        let sources = Sources::new(Subject::Target(target), draws.origin()?.1);
        let thinned = Matched::of_target(draws, target, JOB)?.thinned()?;
        let rows = || thinned.points.rows();
        let points = Matrix::from_rows(dim, rows().map(|row| row[..dim].iter().copied()));
        let given = Given::new(target, &points, rows().map(|row| row[dim]).collect())?;
        Ok(Self {
            integrand: Integrand::Given(given),
            points,
            chains: thinned.chains,
            observed: Observed::new(&sources, &[], None),
            lost: thinned.lost_draws(),
        })
    }

    pub fn lost_draws(&self) -> Option<Warning> {
        self.lost.clone()
    }
}
