//! A compiled density that a caller keeps, for methods of its own such as importance sampling.

use mcmc_compile::Model;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Evaluator, Fault, LaneTarget, Variable};
use mcmc_model::factor::Compiled;

use crate::{Error, Request, Result};

/// A model with its data, compiled once, and the maps between its draws and unconstrained points.
pub struct Density {
    model: Model,
    unconstraining: Compiled,
    simd: SimdLevel,
    seed: u64,
}

impl Request<'_> {
    /// Compiles the model, which must have no integer parameters.
    ///
    /// ```
    /// let model = "parameters { real<lower=0> x; } model { target += exponential_lpdf(x | 3); }";
    /// let density = mcmc_fit::Request::text(model).density()?;
    /// let points = density.unconstrain(&[[2.0]])?;
    /// assert!((density.constrain(&points)?[0][0] - 2.0).abs() < 1e-12);
    /// assert!((density.log_density(&points)?[0] - (6_f64.ln() - 6.0)).abs() < 1e-12);
    /// assert!(density.log_density(&[[0.0, 1.0]]).is_err());
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn density(mut self) -> Result<Density> {
        let (seed, sources) = (self.options.seed.unwrap_or(0), self.read()?);
        let instance = sources.continuous(&self.assignments, seed, "be evaluated at a point")?;
        let model = Model::new(instance).map_err(Error::located)?;
        let unconstraining = model.unconstraining().map_err(Error::located)?;
        Ok(Density { model, unconstraining, simd: self.execution.simd, seed })
    }
}

impl Density {
    /// The scalars of a draw, such as `beta[2]`.
    pub fn names(&self) -> Vec<String> {
        self.model.variables().iter().flat_map(Variable::element_names).collect()
    }

    /// The point of each draw's parameters, which are the first of its scalars.
    pub fn unconstrain(&self, parameters: &[impl AsRef<[f64]>]) -> Result<Vec<Vec<f64>>> {
        check_sizes(parameters, self.unconstraining.inputs())?;
        Ok(self.unconstraining.at_each(parameters).collect())
    }

    /// The whole draw at each point. Each call starts its random numbers anew.
    pub fn constrain(&self, points: &[impl AsRef<[f64]>]) -> Result<Vec<Vec<f64>>> {
        let mut streams = Stream::group(self.seed, 0, Purpose::Output);
        let width = self.model.variables().iter().map(Variable::len).sum();
        self.map(points, width, |evaluator, position, active, out| {
            evaluator.outputs(position, active, &mut streams, out)
        })
    }

    /// The log density at each point, with the Jacobian. Only `~` and `_lupdf` drop constants.
    pub fn log_density(&self, points: &[impl AsRef<[f64]>]) -> Result<Vec<f64>> {
        let each = self.map(points, 1, |evaluator, position, active, out| {
            evaluator.log_density(position, active).map(|value| out[0] = value)
        });
        Ok(each?.concat())
    }

    fn map(
        &self,
        points: &[impl AsRef<[f64]>],
        width: usize,
        mut apply: impl FnMut(
            &mut dyn Evaluator,
            &[Lanes],
            Mask,
            &mut [Lanes],
        ) -> std::result::Result<(), Fault>,
    ) -> Result<Vec<Vec<f64>>> {
        check_sizes(points, self.model.dim())?;
        let (mut evaluator, mut all) = (self.model.evaluator(self.simd), Vec::new());
        let mut out = vec![Lanes::ZERO; width];
        for group in points.chunks(LANES) {
            let position = in_lanes(group, self.model.dim());
            apply(&mut *evaluator, &position, Mask::first(group.len()), &mut out)
                .map_err(Error::failed)?;
            all.extend((0..group.len()).map(|lane| out.iter().map(|lanes| lanes[lane]).collect()));
        }
        Ok(all)
    }
}

/// A group of points, repeated to fill the lanes.
pub(crate) fn in_lanes(group: &[impl AsRef<[f64]>], dim: usize) -> Vec<Lanes> {
    let coordinate = |at| Lanes(std::array::from_fn(|lane| group[lane % group.len()].as_ref()[at]));
    (0..dim).map(coordinate).collect()
}

fn check_sizes(rows: &[impl AsRef<[f64]>], size: usize) -> Result {
    match rows.iter().map(|row| row.as_ref().len()).find(|&length| length != size) {
        Some(length) => Err(Error::bad_input(format!(
            "{length} numbers were given, but the model takes {size}"
        ))),
        None => Ok(()),
    }
}
