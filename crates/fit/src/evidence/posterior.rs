//! A run's model with all its constants, and its draws as points of that.

use mcmc_numerics::linear::Matrix;
use mcmc_stan::Model;
use mcmc_stan::factor::Joint;

use super::comparison::Observed;
use crate::fitted::{Fitted, Matched};
use crate::{Draws, Error, Result, Warning};

const JOB: &str = "the evidence";

pub struct Posterior {
    pub model: Model,
    pub joint: Joint,
    /// The draws of the joint density's coordinates, one chain after another.
    pub points: Matrix,
    pub chains: usize,
    /// One draw, in all of the model's coordinates.
    pub sample: Vec<f64>,
    pub observed: Observed,
    lost: Option<Warning>,
}

impl Posterior {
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
            sample: rows[0].to_vec(),
            lost: thinned.lost_draws(),
            model,
            joint,
        })
    }

    pub fn lost_draws(&self) -> Option<Warning> {
        self.lost.clone()
    }
}
