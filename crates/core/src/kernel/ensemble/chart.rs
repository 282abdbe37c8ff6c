//! The coordinates in which the chains move after their climbs.
//!
//! A target stretches a bounded parameter over the whole line. A ridge that runs into the bound
//! then ends in a long, bent spur, which no mixture learns in time. In the parameter's own units it
//! just ends, and a proposal beyond the bound costs no call.

use mcmc_numerics::special::{inv_phi, phi};
use serde::{Deserialize, Serialize};

use super::mixture::Component;
use super::policy::chart as policy;
use crate::target::Probit;

/// The target's coordinates, of which those with a probit are folded into the unit interval.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Chart(pub Vec<Option<Probit>>);

/// The log derivative of a folded coordinate.
fn log_slope(probit: Probit, free: f64) -> f64 {
    libm::log(probit.scale) - (free * free + libm::log(std::f64::consts::TAU)) / 2.0
}

impl Chart {
    /// This, without the folds in which one of the `peaks` is close to a bound.
    pub fn suited_to<'a>(&self, peaks: impl Iterator<Item = &'a Component>) -> Self {
        let mut folds = self.0.clone();
        for peak in peaks {
            for (fold, x) in folds.iter_mut().zip(&peak.centre) {
                fold.take_if(|probit| (probit.shift + probit.scale * x).abs() > policy::INTERIOR);
            }
        }
        Self(folds)
    }

    /// The point that stands for the target's `coordinates`.
    pub fn fold(&self, coordinates: &[f64]) -> Vec<f64> {
        let inside = |share: f64| share.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON);
        let each = self.0.iter().zip(coordinates);
        each.map(|(fold, &x)| fold.map_or(x, |one| inside(phi(one.shift + one.scale * x))))
            .collect()
    }

    pub fn fold_peak(&self, peak: &Component) -> Component {
        let slope = |i: usize| {
            let at = |one: Probit| log_slope(one, one.shift + one.scale * peak.centre[i]);
            libm::exp(self.0[i].map_or(0.0, at))
        };
        let entry = |i: usize, j: usize| slope(i) * peak.factor.row(i)[j];
        Component { log_weight: peak.log_weight, ..Component::new(self.fold(&peak.centre), entry) }
    }

    /// Writes the target's `coordinates` of a point, and returns the log Jacobian of the folds, or
    /// nothing if the point is beyond a bound.
    pub fn unfold(&self, point: &[f64], coordinates: &mut [f64]) -> Option<f64> {
        let mut log_jacobian = 0.0;
        for ((fold, &value), x) in self.0.iter().zip(point).zip(coordinates) {
            *x = value;
            if let Some(probit) = *fold {
                let free = (0.0 < value && value < 1.0).then(|| inv_phi(value))?;
                *x = (free - probit.shift) / probit.scale;
                log_jacobian += log_slope(probit, free);
            }
        }
        Some(log_jacobian)
    }
}
