//! A normal density fitted to draws, by the estimators with which warm-up fits a metric.

use mcmc_numerics::linear::{Matrix, add_scaled, dot};

use super::metric::{Metric, MetricKind};
use super::warmup::{Costs, Sample, covariance_metric};
use crate::lanes::SimdLevel;
use crate::random::Stream;

/// A normal that can be evaluated and drawn from.
#[derive(Clone, Debug)]
pub struct FittedNormal {
    centre: Vec<f64>,
    metric: Metric,
    /// The log density at the centre.
    peak: f64,
}

impl FittedNormal {
    /// With the mean and the variances of the `draws`, and perhaps their correlations.
    pub fn of_moments(draws: &Matrix, is_dense: bool) -> Self {
        let metric = covariance_metric(draws.centred(), &Metric::unit(draws.width()), is_dense);
        Self::new(draws.column_means(), metric)
    }

    /// With the least Fisher divergence from a density that has these `gradients` at its `draws`.
    pub fn of_gradients(
        draws: &Matrix,
        gradients: &Matrix,
        kind: MetricKind,
        simd: SimdLevel,
    ) -> Self {
        let Self { mut centre, metric: rough, .. } = Self::of_moments(draws, false);
        let mut forces = gradients.centred();
        forces.scale_columns(&rough.scales);
        let sample = Sample::new([vec![draws.centred()], vec![forces]], &rough);
        let metric = sample.fit(kind, &rough, Costs { step: 1.0, steps: 0.0 }, simd);

        // The mean gradient, times the covariance, is how far the draws' mean is off.
        let mut shift = gradients.column_means();
        metric.force_of(&mut shift);
        metric.unstandardise(&mut shift);
        add_scaled(&mut centre, 1.0, &shift);
        Self::new(centre, metric)
    }

    fn new(centre: Vec<f64>, metric: Metric) -> Self {
        let volume = 0.5 * centre.len() as f64 * libm::log(std::f64::consts::TAU);
        Self { peak: -volume - metric.log_determinant(), centre, metric }
    }

    /// The log density at `point`. The `buffer` is workspace.
    pub fn log_density(&self, point: &[f64], buffer: &mut Vec<f64>) -> f64 {
        buffer.clear();
        buffer.extend(point.iter().zip(&self.centre).map(|(x, centre)| x - centre));
        self.metric.standardise(buffer);
        self.peak - 0.5 * dot(buffer, buffer)
    }

    /// Overwrites `point` with a draw.
    pub fn draw(&self, stream: &mut Stream, point: &mut [f64]) {
        stream.fill_normal(&mut *point);
        self.metric.unstandardise(point);
        add_scaled(point, 1.0, &self.centre);
    }

    /// Roughly how many operations an evaluation or a draw takes.
    pub fn cost(&self) -> usize {
        self.centre.len() * (2 + self.metric.rank())
    }
}
