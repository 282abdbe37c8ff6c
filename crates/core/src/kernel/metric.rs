//! The linear map under which a posterior looks like a standard normal.
//!
//! Kernels move in standard coordinates: a step `p` there is the step `A p` of the position, and a
//! gradient `g` is the force `Aᵀ g`. What Stan calls the inverse metric is `A Aᵀ`.

use std::str::FromStr;

use mcmc_numerics::linear::{Matrix, add_scaled, dot};
use serde::{Deserialize, Serialize};

/// Which correlations warm-up may learn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MetricKind {
    /// Those that stand out from the noise and save more work than they cost.
    #[default]
    Auto,
    /// None, and no scales either.
    Unit,
    /// None: only a scale for each coordinate.
    Diagonal,
    /// Those along a few directions.
    LowRank,
    /// All.
    Dense,
}

/// A name that is not a [`MetricKind`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` is not a metric; choose from auto, unit, diagonal, low-rank, dense")]
pub struct UnknownMetric(String);

impl FromStr for MetricKind {
    type Err = UnknownMetric;

    /// Also accepts Stan's names, such as `diag_e`.
    fn from_str(name: &str) -> Result<Self, UnknownMetric> {
        match name.to_ascii_lowercase().replace('-', "_").as_str() {
            "auto" => Ok(Self::Auto),
            "unit" | "unit_e" => Ok(Self::Unit),
            "diagonal" | "diag" | "diag_e" => Ok(Self::Diagonal),
            "low_rank" | "lowrank" => Ok(Self::LowRank),
            "dense" | "dense_e" => Ok(Self::Dense),
            _ => Err(UnknownMetric(name.into())),
        }
    }
}

/// The vector operations that one direction adds to a leapfrog step, for each coordinate.
pub(super) const MIXING_COST: f64 = 3.0;

/// `A = diag(scales) (I + Σ (stretch - 1) u uᵀ)`, over orthonormal directions `u`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Metric {
    pub scales: Vec<f64>,
    pub directions: Matrix,
    pub stretches: Vec<f64>,
}

impl Metric {
    pub fn diagonal(scales: Vec<f64>) -> Self {
        Self { directions: Matrix::zeros(0, scales.len()), scales, stretches: Vec::new() }
    }

    pub fn unit(dim: usize) -> Self {
        Self::diagonal(vec![1.0; dim])
    }

    pub fn rank(&self) -> usize {
        self.stretches.len()
    }

    pub fn name(&self) -> &'static str {
        match self.rank() {
            0 if self.scales.iter().all(|&scale| scale == 1.0) => "unit",
            0 => "diagonal",
            rank if rank == self.scales.len() => "dense",
            _ => "low_rank",
        }
    }

    /// The diagonal of `A Aᵀ`.
    pub fn variances(&self) -> Vec<f64> {
        let mut variances = vec![1.0; self.scales.len()];
        for (direction, stretch) in self.directions.rows().zip(&self.stretches) {
            let excess = stretch * stretch - 1.0;
            variances.iter_mut().zip(direction).for_each(|(sum, u)| *sum += excess * u * u);
        }
        variances.iter().zip(&self.scales).map(|(sum, scale)| sum * scale * scale).collect()
    }

    /// `A⁻¹ step`.
    pub fn standardise(&self, step: &mut [f64]) {
        step.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
        self.stretch(step, f64::recip);
    }

    /// `A step`.
    pub fn unstandardise(&self, step: &mut [f64]) {
        self.stretch(step, |stretch| stretch);
        step.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
    }

    /// `log det A`.
    pub fn log_determinant(&self) -> f64 {
        self.scales.iter().chain(&self.stretches).map(|&factor| libm::log(factor)).sum()
    }

    /// `|A⁻¹ step|² + |Aᵀ gradient|²`.
    pub fn squares(&self, step: &[f64], gradient: &[f64], buffer: &mut [f64]) -> f64 {
        let mixed = |vector: &[f64], factor: fn(f64) -> f64| {
            let excess = |(direction, stretch): (&[f64], &f64)| {
                let along = dot(vector, direction);
                (factor(stretch * stretch) - 1.0) * along * along
            };
            dot(vector, vector)
                + self.directions.rows().zip(&self.stretches).map(excess).sum::<f64>()
        };
        buffer
            .iter_mut()
            .zip(step)
            .zip(&self.scales)
            .for_each(|((out, x), scale)| *out = x / scale);
        let of_step = mixed(buffer, f64::recip);
        buffer
            .iter_mut()
            .zip(gradient)
            .zip(&self.scales)
            .for_each(|((out, g), scale)| *out = g * scale);
        of_step + mixed(buffer, |variance| variance)
    }

    /// The force of a gradient: `Aᵀ gradient`.
    pub fn force_of(&self, gradient: &mut [f64]) {
        gradient.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
        self.stretch(gradient, |stretch| stretch);
    }

    /// The gradient whose force is given: `A⁻ᵀ force`.
    pub fn gradient_of(&self, force: &mut [f64]) {
        self.stretch(force, f64::recip);
        force.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
    }

    fn stretch(&self, vector: &mut [f64], factor: fn(f64) -> f64) {
        for (direction, &stretch) in self.directions.rows().zip(&self.stretches) {
            add_scaled(vector, (factor(stretch) - 1.0) * dot(vector, direction), direction);
        }
    }
}
