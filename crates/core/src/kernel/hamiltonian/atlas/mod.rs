//! The modes that chains jump between, each with coordinates of its own (after Pompe, Holmes and
//! Łatuszyński 2020).
//!
//! Each chart is a Student's t. A point belongs to the charts in proportion to their densities
//! there, which splits the posterior into parts that add up to it, however poor the charts are.

mod travel;

use mcmc_numerics::linear::{add_scaled, dot};
use serde::{Deserialize, Serialize};
pub(in crate::kernel) use travel::Traveller;

use crate::kernel::metric::Metric;
use crate::kernel::warmup::policy::atlas as policy;

/// One mode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::kernel) struct Chart {
    pub centre: Vec<f64>,
    pub metric: Metric,
    pub step_size: f64,
    /// Up to a constant that all regions share.
    pub log_mass: f64,
}

impl Chart {
    /// A point in the chart's standard coordinates.
    pub fn offset(&self, point: &[f64]) -> Vec<f64> {
        let mut offset = point.to_vec();
        add_scaled(&mut offset, -1.0, &self.centre);
        self.metric.standardise(&mut offset);
        offset
    }

    /// The inverse of [`offset`](Self::offset).
    pub fn place(&self, mut offset: Vec<f64>) -> Vec<f64> {
        self.metric.unstandardise(&mut offset);
        add_scaled(&mut offset, 1.0, &self.centre);
        offset
    }

    pub fn squared_distance(&self, point: &[f64]) -> f64 {
        let offset = self.offset(point);
        dot(&offset, &offset)
    }

    /// Whether a point could be a draw from this mode.
    pub fn holds(&self, point: &[f64]) -> bool {
        self.squared_distance(point) < policy::REACH.of(point.len()) as f64
    }

    /// The mass for each unit of the standard coordinates' volume.
    fn log_height(&self) -> f64 {
        self.log_mass - self.metric.log_determinant()
    }
}

/// The charts of a posterior. There are none unless the chains jump.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::kernel) struct Atlas {
    charts: Vec<Chart>,
    log_heights: Vec<f64>,
    shares: Vec<f64>,
}

impl Atlas {
    pub fn new(charts: Vec<Chart>) -> Self {
        let log_heights = charts.iter().map(Chart::log_height).collect();
        let shares = normalised(charts.iter().map(|chart| chart.log_mass).collect());
        Self { charts, log_heights, shares }
    }

    pub fn charts(&self) -> &[Chart] {
        &self.charts
    }

    /// Each chart's estimated share of the mass.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// The probability that a point belongs to each chart.
    pub fn responsibilities(&self, point: &[f64]) -> Vec<f64> {
        let freedom = policy::FREEDOM.of(point.len()) as f64;
        let log_density = |(chart, height): (&Chart, &f64)| {
            let depth = libm::log1p(chart.squared_distance(point) / freedom);
            height - (freedom + point.len() as f64) / 2.0 * depth
        };
        normalised(self.charts.iter().zip(&self.log_heights).map(log_density).collect())
    }

    /// The chart that a point most probably belongs to, or 0 if there are none.
    pub fn likeliest(&self, point: &[f64]) -> usize {
        let chances = self.responsibilities(point);
        (0..chances.len()).max_by(|&a, &b| chances[a].total_cmp(&chances[b])).unwrap_or(0)
    }

    /// Where a point lands that keeps its standard coordinates, or their negatives, on the way
    /// from one chart to another, and the log of the Hastings ratio but for the target's densities.
    fn jump(&self, point: &[f64], [from, to]: [usize; 2], mirrors: bool) -> (Vec<f64>, f64) {
        let mut offset = self.charts[from].offset(point);
        offset.iter_mut().filter(|_| mirrors).for_each(|x| *x = -*x);
        let landing = self.charts[to].place(offset);
        let belonging = self.responsibilities(&landing)[to] / self.responsibilities(point)[from];
        // The heights hold both the Jacobian and the chances of proposing each chart.
        (landing, libm::log(belonging) + self.log_heights[from] - self.log_heights[to])
    }
}

/// Probabilities in proportion to the exponentials.
fn normalised(mut values: Vec<f64>) -> Vec<f64> {
    let largest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values.iter_mut().for_each(|value| *value = libm::exp(*value - largest));
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
    values
}

/// The outcome at this `rank`, between 0 and 1, of a distribution with these probabilities.
pub(super) fn quantile(probabilities: &[f64], mut rank: f64) -> usize {
    let is_reached = |probability: &f64| {
        rank -= probability;
        rank < 0.0
    };
    probabilities.iter().position(is_reached).unwrap_or(0)
}
