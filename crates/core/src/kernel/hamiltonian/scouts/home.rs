//! The part of the posterior that the chains are in, against which scouts compare what they find.

use mcmc_numerics::linear::{Matrix, add_scaled, dot, mean};
use serde::{Deserialize, Serialize};

use crate::kernel::hamiltonian::report::{Report, stacks};
use crate::kernel::metric::Metric;
use crate::kernel::warmup::policy::scouts as policy;
use crate::kernel::warmup::{Region, Stack, standardised};
use crate::work::share;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::kernel::hamiltonian) struct Home {
    pub region: Region,
    pub centre: Vec<f64>,
    pub examples: Matrix,
    /// The metric of the window, and the draws' standard deviations under it.
    metric: Metric,
    spreads: Vec<f64>,
    /// The greatest squared distance from the centre.
    radius: f64,
    /// The furthest that a log density lies from the mean.
    density_range: f64,
}

/// The mean and the standard deviation.
fn moments(values: &[f64]) -> (f64, f64) {
    let centre = mean(values.iter().copied());
    (centre, mean(values.iter().map(|value| (value - centre) * (value - centre))).sqrt())
}

impl Home {
    /// From a window that the chains spent under `metric`.
    pub fn new(reports: &[&Report], metric: &Metric) -> Self {
        let (draws, forces) = stacks(reports);
        let densities: Vec<f64> =
            reports.iter().flat_map(|one| one.log_densities.iter().copied()).collect();
        let (centre, count) = (draws.means(), draws.height() as f64);
        let standard = standardised(&draws, &centre, metric);
        let spreads: Vec<f64> =
            Stack::of(&standard).squares().iter().map(|sum| (sum / count).sqrt()).collect();
        let factors: Vec<f64> = spreads.iter().map(|spread| spread.recip()).collect();
        let distances = share(standard, draws.part_size(), |mut part| {
            part.scale_columns(&factors);
            Vec::from_iter(part.rows().map(|row| dot(row, row)))
        });
        let (usual, deviation) = moments(&distances.concat());
        let examples = draws.rows().step_by(draws.height().div_ceil(policy::EXAMPLES).max(1));
        Self {
            region: Region::weigh(&draws, &forces, &densities, metric),
            centre,
            examples: Matrix::from_rows(draws.width(), examples.map(|row| row.iter().copied())),
            metric: metric.clone(),
            spreads,
            // A new point lies further out than those that the centre and spreads were fitted to.
            radius: usual * (1.0 + 4.0 / count) + policy::ENVELOPE * deviation,
            density_range: policy::ENVELOPE * moments(&densities).1,
        }
    }

    /// Whether a point lies among the chains' draws, or inside them as their peak does.
    pub fn surrounds(&self, point: &[f64]) -> bool {
        let mut offset = point.to_vec();
        add_scaled(&mut offset, -1.0, &self.centre);
        self.metric.standardise(&mut offset);
        offset.iter_mut().zip(&self.spreads).for_each(|(x, spread)| *x /= spread);
        // The largest of so many standard normals is about sqrt(2 log d).
        let furthest = policy::ENVELOPE.max(1.0 + (2.0 * libm::log(offset.len() as f64)).sqrt());
        dot(&offset, &offset) <= self.radius && offset.iter().all(|x| x.abs() <= furthest)
    }

    /// Whether a point with this log density could be one of the chains' draws.
    pub fn holds(&self, point: &[f64], log_density: f64) -> bool {
        (log_density - self.region.log_density).abs() <= self.density_range && self.surrounds(point)
    }

    /// The greatest log density that the chains' own peak may have.
    pub fn ceiling(&self) -> f64 {
        self.region.log_density + self.centre.len() as f64 / 2.0 + self.density_range
    }
}
