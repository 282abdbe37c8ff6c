//! A likelihood in its user's units, with parameters that are declared.

use std::collections::BTreeSet;

use super::parameter::{Parameter, Transform};
use super::{Block, Evaluator, Fault, LaneTarget, Probit, Variable};
use crate::algorithm::AlgorithmError;
use crate::lanes::{LANES, Lanes, Mask, SimdLevel};
use crate::random::Stream;

/// The posterior of some [`Parameter`]s, given a target that is their log likelihood.
///
/// The likelihood, its gradient and the draws are in the parameters' own units, and the likelihood
/// is never called outside the bounds. Transforms, priors and starts come from the declarations.
///
/// ```
/// use mcmc_core::target::{Declared, Density, Parameter, Prior};
///
/// let rate = Parameter::new("rate").bounds(1e-3, 1e3).prior(Prior::LogUniform);
/// let posterior = Declared::new([rate], Density::new(1, |x| 7.0 * x[0].ln() - 2.0 * x[0]))?;
/// # Ok::<(), mcmc_core::algorithm::AlgorithmError>(())
/// ```
pub struct Declared<L> {
    likelihood: L,
    transforms: Vec<Transform>,
    variables: Vec<Variable>,
}

impl<L: LaneTarget> Declared<L> {
    /// The likelihood takes one number for each parameter, in order. Its derived outputs are kept.
    pub fn new(
        parameters: impl IntoIterator<Item = Parameter>,
        likelihood: L,
    ) -> Result<Self, AlgorithmError> {
        let (parameters, refusal) = (Vec::from_iter(parameters), AlgorithmError::Settings);
        let (count, dim) = (parameters.len(), likelihood.dim());
        if count != dim {
            return Err(refusal(format!(
                "{count} parameters are declared, but the likelihood takes {dim}"
            )));
        }
        let transform = |one: &Parameter| {
            Transform::new(one).map_err(|why| refusal(format!("parameter `{}`: {why}", one.name)))
        };
        let transforms = parameters.iter().map(transform).collect::<Result<_, _>>()?;
        let mut variables: Vec<_> =
            parameters.into_iter().map(|one| Variable::scalar(one.name)).collect();
        variables.extend(
            likelihood.variables().into_iter().filter(|one| one.block != Block::Parameters),
        );
        let mut names = BTreeSet::new();
        if let Some(one) =
            variables.iter().find(|one| one.name.is_empty() || !names.insert(&one.name))
        {
            return Err(refusal(format!("the name `{}` is empty or is declared twice", one.name)));
        }
        Ok(Self { likelihood, transforms, variables })
    }

    /// The sampled coordinates of these `values` of the parameters, as a kernel's `starts` takes them.
    pub fn coordinates(&self, values: &[f64]) -> Result<Vec<f64>, AlgorithmError> {
        let (count, dim) = (values.len(), self.dim());
        if count != dim {
            return Err(AlgorithmError::Settings(format!(
                "{count} values are given for {dim} parameters"
            )));
        }
        let coordinate = |((transform, &value), variable): ((&Transform, &f64), &Variable)| {
            let outside =
                || format!("{value} is not strictly within the bounds of `{}`", variable.name);
            transform.coordinate(value).ok_or_else(|| AlgorithmError::Settings(outside()))
        };
        self.transforms.iter().zip(values).zip(&self.variables).map(coordinate).collect()
    }
}

impl<L: LaneTarget> LaneTarget for Declared<L> {
    fn dim(&self) -> usize {
        self.transforms.len()
    }

    fn variables(&self) -> Vec<Variable> {
        self.variables.clone()
    }

    fn evaluator(&self, simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        let zeros = vec![Lanes::ZERO; self.dim()];
        Box::new(Posterior {
            transforms: &self.transforms,
            likelihood: self.likelihood.evaluator(simd),
            values: zeros.clone(),
            slopes: zeros.iter().map(|&zero| (zero, zero)).collect(),
        })
    }

    fn explain_rejection(&self, point: &[f64]) -> Option<String> {
        let values: Vec<f64> =
            self.transforms.iter().zip(point).map(|(one, &x)| one.image(x).value).collect();
        match self.coordinates(&values) {
            Ok(_) => self.likelihood.explain_rejection(&values),
            Err(outside) => Some(outside.to_string()),
        }
    }

    fn draw_from_prior(&self, stream: &mut Stream, point: &mut [f64]) -> bool {
        let proper = self.transforms.iter().zip(point).filter(|(one, _)| one.is_proper());
        proper.for_each(|(transform, x)| *x = transform.quantile(stream.uniform()));
        self.transforms.iter().any(Transform::is_proper)
    }

    fn log_prior(&self, point: &[f64], gradient: &mut [f64]) -> Option<f64> {
        let (mut sum, mut slopes) = (0.0, gradient.iter_mut());
        for (transform, &x) in self.transforms.iter().zip(point) {
            let image = transform.is_proper().then(|| transform.image(x))?;
            slopes.next().into_iter().for_each(|slope| *slope = image.prior_slope);
            sum += image.log_prior;
        }
        Some(sum)
    }

    fn probit(&self, coordinate: usize) -> Option<Probit> {
        self.transforms[coordinate].probit()
    }

    fn improper_parameters(&self) -> Vec<String> {
        let named = self.transforms.iter().zip(&self.variables);
        named.filter(|(one, _)| !one.is_proper()).map(|(_, one)| one.name.clone()).collect()
    }

    fn point_of_values(&self, values: &[f64]) -> Option<Vec<f64>> {
        self.coordinates(values).ok()
    }

    fn lanes_per_group(&self) -> usize {
        self.likelihood.lanes_per_group()
    }

    fn threads_per_group(&self) -> usize {
        self.likelihood.threads_per_group()
    }

    fn has_gradient(&self) -> bool {
        self.likelihood.has_gradient()
    }

    fn has_automatic_gradient(&self) -> bool {
        self.likelihood.has_automatic_gradient()
    }

    fn gradient_cost(&self) -> Option<usize> {
        self.likelihood.gradient_cost()
    }
}

struct Posterior<'a> {
    transforms: &'a [Transform],
    likelihood: Box<dyn Evaluator + 'a>,
    values: Vec<Lanes>,
    /// Those of each value, and of the log prior.
    slopes: Vec<(Lanes, Lanes)>,
}

impl Posterior<'_> {
    /// Finds the values. Returns the log prior, and the lanes that are within the bounds.
    fn place(&mut self, position: &[Lanes], active: Mask) -> (Lanes, Mask) {
        let (mut log_prior, mut inside) = (Lanes::ZERO, active);
        for (i, transform) in self.transforms.iter().enumerate() {
            for lane in active.iter() {
                let (image, slopes) = (transform.image(position[i][lane]), &mut self.slopes[i]);
                (slopes.0[lane], slopes.1[lane]) = (image.slope, image.prior_slope);
                self.values[i][lane] = image.value;
                log_prior[lane] += image.log_prior;
                if !transform.admits(image.value) {
                    inside.set(lane, false);
                }
            }
        }
        (log_prior, inside)
    }
}

fn joined(log_prior: Lanes, log_likelihood: Lanes, inside: Mask) -> Lanes {
    let sum = |lane| log_prior[lane] + log_likelihood[lane];
    Lanes::from_fn(|lane| if inside.contains(lane) { sum(lane) } else { f64::NEG_INFINITY })
}

impl Evaluator for Posterior<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Result<Lanes, Fault> {
        let (log_prior, inside) = self.place(position, active);
        Ok(joined(log_prior, self.likelihood.log_density(&self.values, inside)?, inside))
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        let (log_prior, inside) = self.place(position, active);
        let log_likelihood = self.likelihood.gradient(&self.values, inside, gradient)?;
        for (total, (of_value, of_prior)) in gradient.iter_mut().zip(&self.slopes) {
            *total = Lanes::from_fn(|lane| total[lane] * of_value[lane] + of_prior[lane]);
        }
        Ok(joined(log_prior, log_likelihood, inside))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        self.place(position, active);
        self.likelihood.outputs(&self.values, active, streams, out)
    }

    fn limit_work(&mut self, limit: Option<Lanes>) {
        self.likelihood.limit_work(limit);
    }

    fn work(&self) -> Lanes {
        self.likelihood.work()
    }
}
