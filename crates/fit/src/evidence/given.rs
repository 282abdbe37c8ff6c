//! A density that the caller computes, as the evidence integrates it.

use std::sync::OnceLock;

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::{Evaluator, Fault, LaneTarget};
use mcmc_numerics::linear::{Matrix, median};

use crate::{Error, Result};

/// The draws at which the target must give the stored log density, and the relative error that
/// mapping them back to coordinates may cause.
const COMPARED: usize = 9;
const TOLERANCE: f64 = 1e-8;

pub struct Given<'t> {
    pub target: &'t dyn LaneTarget,
    /// Those that the run stored with its draws, which so cost no second call.
    pub log_densities: Vec<f64>,
    fault: OnceLock<Fault>,
}

impl<'t> Given<'t> {
    /// Refuses another target than the one that has these `log_densities` at the `points`.
    pub fn new(
        target: &'t dyn LaneTarget,
        points: &Matrix,
        log_densities: Vec<f64>,
    ) -> Result<Self> {
        let given = Self { target, log_densities, fault: OnceLock::new() };
        let mut evaluator = target.evaluator(SimdLevel::detect());
        let miss = |row: usize| {
            let point = Vec::from_iter(points.row(row).iter().copied().map(Lanes::splat));
            let (mut found, stored) = ([Lanes::ZERO], given.log_densities[row]);
            given.evaluate(&mut *evaluator, &point, Mask::first(1), &mut found);
            ((found[0][0] - stored).abs() / (1.0 + stored.abs())).min(f64::INFINITY)
        };
        let miss = median((0..COMPARED).map(|at| at * points.height() / COMPARED).map(miss));
        given.check()?;
        if miss > TOLERANCE {
            let message = "this is not the target that the run sampled: its log density at the \
                           draws is not their `lp__`";
            return Err(Error::bad_input(message));
        }
        Ok(given)
    }

    /// Writes the log density to `outputs`, and then the gradient if they have room. After a fault
    /// the target is called no more, and all is NaN.
    pub fn evaluate(
        &self,
        evaluator: &mut dyn Evaluator,
        point: &[Lanes],
        lanes: Mask,
        outputs: &mut [Lanes],
    ) {
        let (value, gradient) = outputs.split_at_mut(1);
        value[0] = Lanes::splat(f64::NAN);
        let found = match gradient {
            _ if self.fault.get().is_some() => return,
            [] => evaluator.log_density(point, lanes),
            gradient => evaluator.gradient(point, lanes, gradient),
        };
        match found {
            Ok(found) => value[0] = found,
            Err(fault) => drop(self.fault.set(fault)),
        }
    }

    /// The fault of an evaluation, if there was one.
    pub fn check(&self) -> Result {
        self.fault.get().map_or(Ok(()), |fault| Err(Error::failed(fault.clone())))
    }
}
