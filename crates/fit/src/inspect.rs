//! What a model says without being sampled.

use std::path::Path;

use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::target::{Block, Variable};
use mcmc_data::Data;
use serde::Serialize;

use crate::beginning::Beginning;
use crate::density::in_lanes;
use crate::kernel::Compiled;
use crate::{Error, Request, Result, sources};

/// A model that is valid with its data.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The number of coordinates to sample.
    pub dimension: usize,
    /// Its parameters.
    pub parameters: Vec<Parameter>,
    /// The latent normal block that warm-up would whiten, and how.
    pub whitening: Option<String>,
}

/// A parameter, and how it would move.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its sizes, of which a scalar has none.
    pub shape: Vec<usize>,
    /// Whether it holds integers.
    pub integer: bool,
    /// Its update, in words.
    pub kernel: String,
}

/// Unconstrained points, each in Stan's order.
#[derive(Clone, Copy, Debug)]
pub enum Points<'a> {
    /// In memory.
    Values(&'a [Vec<f64>]),
    /// A JSON array of arrays.
    File(&'a Path),
}

/// The density at a point. In JSON, a value that is not finite becomes `null`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The log density, with the Jacobian and up to a constant.
    pub lp: f64,
    /// Its gradient, unless the target has none.
    pub grad: Vec<f64>,
}

impl Request<'_> {
    /// Compiles the model with its data, for the kernel that the options ask for.
    pub fn check(mut self) -> Result<Check> {
        let (seed, kernel) = (self.options.seed.unwrap_or(0), self.options.kernel);
        let sources = self.read()?;
        let model =
            Compiled::new(&sources, &self.assignments, seed, &self.options, Beginning::NotYet)?;
        let variables = model.target().variables().into_iter();
        let parameters = variables.filter(|variable| variable.block == Block::Parameters).map(
            |Variable { name, shape, integer, .. }| Parameter {
                kernel: model.describe(kernel, &name),
                name,
                shape,
                integer,
            },
        );
        Ok(Check {
            parameters: parameters.collect(),
            dimension: model.target().dim(),
            whitening: model.latent_block(kernel),
        })
    }

    /// The log density and its gradient at each point. A warning says why one is rejected.
    pub fn log_density(mut self, points: Points<'_>) -> Result<Vec<Evaluation>> {
        let seed = self.options.seed.unwrap_or(0);
        let model =
            Compiled::whole(&self.read()?, &self.assignments, seed, "be evaluated at a point")?;
        let read;
        let (points, place) = match points {
            Points::Values(points) => (points, String::new()),
            Points::File(path) => {
                read = sources::parse_points(&Data::read_text(path)?, &path.to_string_lossy())?;
                (&read[..], format!(" in {}", path.display()))
            }
        };
        let target = model.target();
        let dim = target.dim();
        if let Some((point, number)) = points.iter().zip(1..).find(|(one, _)| one.len() != dim) {
            return Err(Error::bad_input(format!(
                "point {number}{place} has {} coordinates, but the model has {dim}",
                point.len()
            )));
        }
        let (mut evaluator, mut all) = (target.evaluator(self.execution.simd), Vec::new());
        let mut gradient = vec![Lanes::ZERO; if target.has_gradient() { dim } else { 0 }];
        for group in points.chunks(LANES) {
            let position = in_lanes(group, dim);
            let lp = match target.has_gradient() {
                true => evaluator.gradient(&position, Mask::first(group.len()), &mut gradient),
                false => evaluator.log_density(&position, Mask::first(group.len())),
            };
            let lp = lp.map_err(|fault| {
                Error::failed(format!("point {}: {fault}", all.len() + fault.lane + 1))
            })?;
            for (lane, point) in group.iter().enumerate() {
                let grad = gradient.iter().map(|lanes| lanes[lane]).collect();
                all.push(Evaluation { lp: lp[lane], grad });
                if !lp[lane].is_finite()
                    && let Some(reason) = target.explain_rejection(point)
                {
                    tracing::warn!(code = "rejected", "point {}: {reason}", all.len());
                }
            }
        }
        Ok(all)
    }
}
