//! The linear map under which a posterior looks like a standard normal.
//!
//! Kernels move in standard coordinates: a step `p` there is the step `A p` of the position, and a
//! gradient `g` is the force `Aᵀ g`. What Stan calls the inverse metric is `A Aᵀ`.

use std::str::FromStr;

use crate::simd::{Simd, dispatch, f64x8};
use serde::{Deserialize, Serialize};

use super::linear::{Matrix, add_scaled, dot};
use crate::lanes::{Lanes, SimdLevel};
use crate::math::fma;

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
        self.unmix(step);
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

    /// The gradient whose force is given: `A⁻ᵀ force`.
    pub fn gradient_of(&self, force: &mut [f64]) {
        self.unmix(force);
        force.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
    }

    fn unmix(&self, vector: &mut [f64]) {
        for (direction, &stretch) in self.directions.rows().zip(&self.stretches) {
            add_scaled(vector, (1.0 / stretch - 1.0) * dot(vector, direction), direction);
        }
    }
}

/// The metrics of a group's chains, laid out for arithmetic on lanes.
pub(super) struct LaneMetric {
    pub scales: Vec<Lanes>,
    directions: Directions,
}

/// Directions in bundles, so that one pass over a vector serves several.
enum Directions {
    Shared(Vec<Bundle<f64>>),
    ByLane(Vec<Bundle<Lanes>>),
}

const BUNDLE: usize = 4;

struct Bundle<C> {
    components: Vec<[C; BUNDLE]>,
    excess: [C; BUNDLE],
}

impl LaneMetric {
    pub fn diagonal(scales: Vec<Lanes>) -> Self {
        Self { scales, directions: Directions::Shared(Vec::new()) }
    }

    /// From one metric for all lanes, or one for each chain.
    pub fn new(metrics: &[&Metric]) -> Self {
        let of = |lane: usize| metrics[lane.min(metrics.len() - 1)];
        let (dim, rank) = (of(0).scales.len(), metrics.iter().map(|metric| metric.rank()).max());
        let rank = rank.unwrap_or(0);
        let component =
            |lane, k, i| if k < of(lane).rank() { of(lane).directions.row(k)[i] } else { 0.0 };
        let excess = |lane, k| of(lane).stretches.get(k).map_or(0.0, |stretch: &f64| stretch - 1.0);
        let directions = if metrics.len() == 1 {
            Directions::Shared(bundles(dim, rank, |k, i| component(0, k, i), |k| excess(0, k)))
        } else {
            Directions::ByLane(bundles(
                dim,
                rank,
                |k, i| Lanes::from_fn(|lane| component(lane, k, i)),
                |k| Lanes::from_fn(|lane| excess(lane, k)),
            ))
        };
        let scales = (0..dim).map(|i| Lanes::from_fn(|lane| of(lane).scales[i])).collect();
        Self { scales, directions }
    }

    pub fn is_diagonal(&self) -> bool {
        match &self.directions {
            Directions::Shared(bundles) => bundles.is_empty(),
            Directions::ByLane(bundles) => bundles.is_empty(),
        }
    }

    /// Applies all of `A` but its scales.
    pub fn mix(&self, level: SimdLevel, vector: &mut [Lanes]) {
        dispatch!(level.level(), simd => match &self.directions {
            Directions::Shared(bundles) => mix(simd, bundles, vector),
            Directions::ByLane(bundles) => mix(simd, bundles, vector),
        });
    }
}

fn bundles<C>(
    dim: usize,
    rank: usize,
    component: impl Fn(usize, usize) -> C,
    excess: impl Fn(usize) -> C,
) -> Vec<Bundle<C>> {
    let bundle = |first: usize| Bundle {
        components: (0..dim).map(|i| std::array::from_fn(|k| component(first + k, i))).collect(),
        excess: std::array::from_fn(|k| excess(first + k)),
    };
    (0..rank).step_by(BUNDLE).map(bundle).collect()
}

trait Coefficient: Copy {
    fn spread<S: Simd>(self, simd: S) -> f64x8<S>;
}

impl Coefficient for f64 {
    #[inline(always)]
    fn spread<S: Simd>(self, simd: S) -> f64x8<S> {
        f64x8::splat(simd, self)
    }
}

impl Coefficient for Lanes {
    #[inline(always)]
    fn spread<S: Simd>(self, simd: S) -> f64x8<S> {
        self.load(simd)
    }
}

#[inline(always)]
fn mix<S: Simd, C: Coefficient>(simd: S, bundles: &[Bundle<C>], vector: &mut [Lanes]) {
    for Bundle { components, excess } in bundles {
        let mut along = [f64x8::splat(simd, 0.0); BUNDLE];
        for (value, units) in vector.iter().zip(components) {
            for k in 0..BUNDLE {
                along[k] = fma(value.load(simd), units[k].spread(simd), along[k]);
            }
        }
        for k in 0..BUNDLE {
            along[k] *= excess[k].spread(simd);
        }
        for (value, units) in vector.iter_mut().zip(components) {
            let mut sum = value.load(simd);
            for k in 0..BUNDLE {
                sum = fma(along[k], units[k].spread(simd), sum);
            }
            *value = sum.into();
        }
    }
}
