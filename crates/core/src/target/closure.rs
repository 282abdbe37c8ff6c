//! Targets made of a closure.

use super::{Failure, Target, Variable};

/// What a density closure may return: `f64`, or `Result<f64, Failure>` to give a reason.
pub trait DensityValue {
    /// The log density, or why there is none.
    fn into_result(self) -> Result<f64, Failure>;
}

impl DensityValue for f64 {
    fn into_result(self) -> Result<f64, Failure> {
        Ok(self)
    }
}

impl DensityValue for Result<f64, Failure> {
    fn into_result(self) -> Self {
        self
    }
}

/// A log density without a gradient, for the ensemble, Metropolis and slice sampling.
///
/// ```
/// use mcmc_core::target::{Density, LaneTarget};
///
/// let laplace = Density::named(["location"], |x| -x[0].abs());
/// assert_eq!(laplace.variables()[0].name, "location");
/// ```
#[derive(Clone)]
pub struct Density<F> {
    parameters: Vec<Variable>,
    log_density: F,
}

fn scalars_named(names: impl IntoIterator<Item: Into<String>>) -> Vec<Variable> {
    names.into_iter().map(Variable::scalar).collect()
}

impl<V: DensityValue, F: FnMut(&[f64]) -> V + Clone + Send + Sync> Density<F> {
    /// A density over the vector `x` of length `dim`.
    pub fn new(dim: usize, log_density: F) -> Self {
        Self { parameters: vec![Variable::array("x", [dim])], log_density }
    }

    /// A density over one scalar for each name.
    pub fn named(names: impl IntoIterator<Item: Into<String>>, log_density: F) -> Self {
        Self { parameters: scalars_named(names), log_density }
    }
}

impl<V: DensityValue, F: FnMut(&[f64]) -> V + Clone + Send + Sync> Target for Density<F> {
    fn parameters(&self) -> Vec<Variable> {
        self.parameters.clone()
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        (self.log_density)(point).into_result()
    }
}

/// A log density whose closure also writes the gradient to its second argument.
///
/// ```
/// use mcmc_core::target::{Differentiable, LaneTarget};
///
/// let normal = Differentiable::new(1, |x, gradient| {
///     gradient[0] = -x[0];
///     -0.5 * x[0] * x[0]
/// });
/// assert!(normal.has_gradient());
/// ```
#[derive(Clone)]
pub struct Differentiable<F> {
    parameters: Vec<Variable>,
    log_density: F,
    unused_gradient: Vec<f64>,
}

impl<V: DensityValue, F: FnMut(&[f64], &mut [f64]) -> V + Clone + Send + Sync> Differentiable<F> {
    /// A density over the vector `x` of length `dim`.
    pub fn new(dim: usize, log_density: F) -> Self {
        let parameters = vec![Variable::array("x", [dim])];
        Self { parameters, log_density, unused_gradient: Vec::new() }
    }

    /// A density over one scalar for each name.
    pub fn named(names: impl IntoIterator<Item: Into<String>>, log_density: F) -> Self {
        Self { parameters: scalars_named(names), log_density, unused_gradient: Vec::new() }
    }
}

impl<V: DensityValue, F: FnMut(&[f64], &mut [f64]) -> V + Clone + Send + Sync> Target
    for Differentiable<F>
{
    const HAS_GRADIENT: bool = true;

    fn parameters(&self) -> Vec<Variable> {
        self.parameters.clone()
    }

    fn log_density(&mut self, point: &[f64]) -> Result<f64, Failure> {
        self.unused_gradient.clear();
        self.unused_gradient.resize(point.len(), 0.0);
        (self.log_density)(point, &mut self.unused_gradient).into_result()
    }

    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        (self.log_density)(point, gradient).into_result()
    }
}
