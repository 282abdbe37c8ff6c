//! A density near the posterior that can be drawn from: a mixture of normals, some of whose
//! coordinates are warped.

use mcmc_core::internal::FittedNormal;
use mcmc_core::kernel::MetricKind;
use mcmc_core::lanes::SimdLevel;
use mcmc_core::random::Stream;
use mcmc_numerics::linear::Matrix;

use super::clusters::{clusters, pick};
use super::space::{Evaluated, selected, thinned};
use super::warp::Warp;

/// The draws that a proposal is fitted to. More would only slow the search.
const DRAWS: usize = 4000;
/// The operations that a normal variate, a component's weight or a warp is worth.
const FUNCTION_COST: usize = 20;

/// How each component is fitted.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub correlations: MetricKind,
    pub uses_gradients: bool,
}

/// Training draws with their gradients, after the warps.
pub struct Lesson {
    pub warps: Vec<Warp>,
    points: Matrix,
    gradients: Matrix,
}

impl Lesson {
    pub fn new(training: &Evaluated, warps: Vec<Warp>) -> Self {
        let mut points = thinned(&training.points, DRAWS);
        let mut gradients = thinned(&training.gradients, DRAWS);
        for (point, gradient) in points.rows_mut().zip(gradients.rows_mut()) {
            for warp in &warps {
                let at = warp.coordinate;
                gradient[at] = warp.gradient(point[at], gradient[at]);
                point[at] = warp.apply(point[at]).0;
            }
        }
        Self { warps, points, gradients }
    }

    /// The draws of each of at most `count` components.
    pub fn clusters(&self, count: usize, stream: &mut Stream) -> Vec<Vec<usize>> {
        clusters(&self.points, count, stream)
    }
}

pub struct Proposal {
    dim: usize,
    pub warps: Vec<Warp>,
    /// Each with its weight.
    components: Vec<(f64, FittedNormal)>,
}

impl Proposal {
    pub fn fit(lesson: &Lesson, members: &[Vec<usize>], recipe: Recipe, simd: SimdLevel) -> Self {
        let total: usize = members.iter().map(Vec::len).sum();
        let component = |rows: &Vec<usize>| {
            let points = selected(&lesson.points, rows);
            let normal = if recipe.uses_gradients {
                let gradients = selected(&lesson.gradients, rows);
                FittedNormal::of_gradients(&points, &gradients, recipe.correlations, simd)
            } else {
                FittedNormal::of_moments(&points, recipe.correlations == MetricKind::Dense)
            };
            (rows.len() as f64 / total as f64, normal)
        };
        let components = members.iter().map(component).collect();
        Self { dim: lesson.points.width(), warps: lesson.warps.clone(), components }
    }

    /// Roughly how many operations it takes to make and evaluate a draw.
    pub fn cost(&self) -> usize {
        let normals: usize = self.components.iter().map(|one| one.1.cost()).sum();
        2 * normals + FUNCTION_COST * (self.dim + 8 * self.warps.len() + 4 * self.components.len())
    }

    pub fn draw(&self, count: usize, stream: &mut Stream) -> Matrix {
        let mut points = Matrix::zeros(count, self.dim);
        for point in points.rows_mut() {
            let chosen = pick(self.components.iter().map(|one| one.0), stream);
            self.components[chosen].1.draw(stream, point);
            for warp in &self.warps {
                point[warp.coordinate] = warp.undo(point[warp.coordinate]);
            }
        }
        points
    }

    /// The logarithm of the joint density over this one, at each point.
    pub fn log_ratios(&self, evaluated: &Evaluated) -> Vec<f64> {
        let log_weights: Vec<f64> = self.components.iter().map(|one| libm::log(one.0)).collect();
        let (mut image, mut buffer, mut parts) = (vec![0.0; self.dim], Vec::new(), Vec::new());
        let log_ratio = |(point, log_density): (&[f64], &f64)| {
            image.copy_from_slice(point);
            let mut log_jacobian = 0.0;
            for warp in &self.warps {
                let slope;
                (image[warp.coordinate], slope) = warp.apply(point[warp.coordinate]);
                log_jacobian += libm::log(slope);
            }
            parts.clear();
            let weighted = self.components.iter().zip(&log_weights);
            parts.extend(weighted.map(|(one, log)| log + one.1.log_density(&image, &mut buffer)));
            log_density - log_jacobian - log_sum_exp(&parts)
        };
        evaluated.points.rows().zip(&evaluated.log_densities).map(log_ratio).collect()
    }
}

pub fn log_sum_exp(terms: &[f64]) -> f64 {
    let most = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    most + libm::log(terms.iter().map(|term| libm::exp(term - most)).sum())
}
