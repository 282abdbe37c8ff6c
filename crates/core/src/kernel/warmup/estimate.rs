//! Estimates a metric from a window's draws.
//!
//! With gradients, the metric minimises the Fisher divergence from a standard normal, as
//! nutpie does. For a normal posterior that is exact from any few points, even
//! before the chains have mixed.

use mcmc_numerics::linear::{Matrix, add_scaled, dot, median};

use super::policy::metric as policy;
use crate::kernel::metric::{MIXING_COST, Metric, MetricKind};
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::simd::{dispatch, f64x8};

/// The scale at which a coordinate and its gradient vary equally, from their sums of squared
/// deviations. It stays near `previous`, which matters where either does not vary.
pub(in crate::kernel) fn balanced_scale(position: f64, gradient: f64, previous: f64) -> f64 {
    let scale = (position / gradient).sqrt().sqrt();
    if !(position > 0.0 && gradient.is_finite()) || scale.is_nan() {
        previous
    } else if gradient * position < 1e-20 {
        // Too flat to show a curvature: the draws alone tell how far the chain can go.
        position.sqrt().clamp(previous, 10.0 * previous).min(1e100)
    } else {
        scale
            .clamp(previous / policy::LARGEST_CHANGE, previous * policy::LARGEST_CHANGE)
            .clamp(1e-100, 1e100)
    }
}

/// Work in vector operations, which decides how rich a metric pays.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct Costs {
    /// One leapfrog step under a diagonal metric.
    pub step: f64,
    /// The steps that one chain took in the window.
    pub steps: f64,
}

/// Centred draws and their gradients.
pub(in crate::kernel) struct Sample {
    positions: Matrix,
    gradients: Matrix,
    /// The degrees of freedom.
    freedom: f64,
}

impl Sample {
    /// From each chain's centred positions and forces under `metric`.
    pub fn new(chains: &[(Matrix, Matrix)], metric: &Metric) -> Self {
        let dim = metric.scales.len();
        let (mut positions, mut gradients) = (Matrix::zeros(0, dim), Matrix::zeros(0, dim));
        let size = |forces: &Matrix| forces.rows().map(|row| dot(row, row)).sum::<f64>();
        let sizes: Vec<f64> = chains.iter().map(|(_, forces)| size(forces)).collect();
        let usual = median(sizes.iter().copied());
        let mut freedom = 0.0;
        for ((draws, forces), size) in chains.iter().zip(sizes).filter(|(_, size)| size.is_finite())
        {
            // One chain on a steep slope must not decide for all.
            let weight = if usual > 0.0 {
                (policy::LARGEST_WEIGHT * usual / size).sqrt().min(1.0)
            } else {
                1.0
            };
            draws.rows().for_each(|row| positions.push(row.iter().map(|x| weight * x)));
            forces.rows().for_each(|row| gradients.push(row.iter().map(|g| weight * g)));
            freedom += draws.height().saturating_sub(1) as f64;
        }
        gradients.rows_mut().for_each(|force| metric.gradient_of(force));
        Self { positions, gradients, freedom }
    }

    /// How far the sample is from a standard normal under `metric`: about `(λ + 1/λ - 2) / 2`,
    /// averaged over the variances `λ` along its axes.
    pub fn misfit(&self, metric: &Metric) -> f64 {
        let (mut squares, mut products) = (0.0, 0.0);
        let mut buffer = vec![0.0; metric.scales.len()];
        for (position, gradient) in self.positions.rows().zip(self.gradients.rows()) {
            products -= dot(position, gradient);

            squares += metric.squares(position, gradient, &mut buffer);
        }
        if products > 0.0 { (squares / (2.0 * products) - 1.0).max(0.0) } else { f64::INFINITY }
    }

    pub fn fit(
        &self,
        kind: MetricKind,
        previous: &Metric,
        costs: Costs,
        simd: SimdLevel,
    ) -> Metric {
        if kind == MetricKind::Unit || self.freedom < 2.0 {
            return previous.clone();
        }
        let squares =
            self.positions.column_squares().into_iter().zip(self.gradients.column_squares());
        let scales = squares.zip(&previous.scales).map(|((x, g), &old)| balanced_scale(x, g, old));
        let diagonal = Metric::diagonal(scales.collect());
        let dim = diagonal.scales.len() as f64;
        if kind == MetricKind::Diagonal || dim < 2.0 {
            return diagonal;
        }
        let (mut positions, mut gradients) = (self.positions.clone(), self.gradients.clone());
        positions
            .scale_columns(&diagonal.scales.iter().map(|scale| 1.0 / scale).collect::<Vec<_>>());
        gradients.scale_columns(&diagonal.scales);

        let affordable = dim <= policy::ALWAYS_DENSE
            || policy::DENSE_COST * dim * dim * dim < costs.steps * costs.step;
        let whole = kind == MetricKind::Dense
            || (kind == MetricKind::Auto && affordable && self.freedom > policy::DENSE_DRAWS * dim);
        let (variances, axes) = if whole {
            balance(&positions, &gradients)
        } else {
            let basis = worst_directions(&positions, &gradients, simd);
            let (variances, axes) =
                balance(&positions.times_transpose(&basis), &gradients.times_transpose(&basis));
            (variances, axes.times_transpose(&basis.transposed()))
        };
        if !variances.iter().all(|&variance| variance > 0.0 && variance.is_finite()) {
            return diagonal;
        }
        let mut order: Vec<usize> = (0..variances.len()).collect();
        let oddness = |axis: usize| variances[axis].max(1.0 / variances[axis]);
        order.sort_by(|&a, &b| oddness(b).total_cmp(&oddness(a)));
        let of_rank = |rank: usize| with_axes(&diagonal.scales, &variances, &axes, &order[..rank]);
        let richest = of_rank(order.len());
        if kind == MetricKind::Dense {
            return richest;
        }
        // What no metric explains is the noise in the estimate of each variance.
        let misfit = self.misfit(&richest);
        let noise =
            policy::NOISE_MARGIN * (2.0 * misfit * variances.len() as f64 / self.freedom).sqrt();
        let work = |rank: usize| {
            let left = order.get(rank).map_or(1.0, |&axis| oddness(axis));
            let mixing =
                if kind == MetricKind::Auto { MIXING_COST * dim * rank as f64 } else { 0.0 };
            left.max(1.0 + noise.min(1.0)).sqrt() * (costs.step + mixing)
        };
        let rank = (0..=order.len()).min_by(|&a, &b| work(a).total_cmp(&work(b))).unwrap_or(0);
        of_rank(rank)
    }
}

fn with_axes(scales: &[f64], variances: &[f64], axes: &Matrix, chosen: &[usize]) -> Metric {
    let directions = chosen.iter().map(|&axis| axes.row(axis).iter().copied());
    Metric {
        scales: scales.to_vec(),
        directions: Matrix::from_rows(scales.len(), directions),
        stretches: chosen.iter().map(|&axis| variances[axis].sqrt()).collect(),
    }
}

/// The eigenvalues and axes of the geometric mean of the positions' covariance and the inverse of
/// the gradients' covariance.
fn balance(positions: &Matrix, gradients: &Matrix) -> (Vec<f64>, Matrix) {
    // The ridge leaves alone the directions in which nothing has moved.
    let size: f64 = positions.column_squares().iter().sum();
    let ridge = 1e-9 * size / positions.width() as f64;
    let (stiffness, frame) = gradients.gram(ridge).eigen();
    let roots = || stiffness.iter().map(|value| value.max(ridge).sqrt());
    let into = frame.clone().scale_rows(roots());
    let back = frame.scale_rows(roots().map(f64::recip)).transposed();
    let (products, axes) =
        into.times_transpose(&positions.gram(ridge)).times_transpose(&into).eigen();
    let floor = f64::EPSILON * products.iter().copied().fold(0.0, f64::max);
    let fourth_roots = products.iter().map(|value| value.max(floor).sqrt().sqrt());
    axes.times_transpose(&back).scale_rows(fourth_roots).gram(0.0).eigen()
}

/// An orthonormal basis of the few directions in which gradients differ most from those of a
/// standard normal, by subspace iteration. Both wide and narrow directions show in `x + g`, and
/// the well-scaled ones cancel, so far fewer draws than dimensions will do.
fn worst_directions(positions: &Matrix, gradients: &Matrix, level: SimdLevel) -> Matrix {
    let mut residuals = positions.clone();
    residuals.rows_mut().zip(gradients.rows()).for_each(|(x, g)| add_scaled(x, 1.0, g));
    let (dim, spacing) = (residuals.width(), residuals.height().div_ceil(LANES));
    let seeds = residuals.rows().step_by(spacing).map(|row| row.iter().copied());
    let mut basis = Matrix::from_rows(dim, seeds).orthonormal();
    for _ in 0..policy::SUBSPACE_ITERATIONS {
        // Here a lane is a direction.
        let mut block = vec![Lanes::ZERO; dim];
        for (lane, direction) in basis.rows().enumerate() {
            crate::kernel::chains::set_lane(&mut block, lane, direction);
        }
        let mut image = vec![Lanes::ZERO; dim];
        dispatch!(level.level(), simd => for row in residuals.rows() {
            let mut along = f64x8::splat(simd, 0.0);
            for (&value, unit) in row.iter().zip(&block) {
                along += unit.load(simd) * value;
            }
            for (&value, sum) in row.iter().zip(&mut image) {
                *sum = (sum.load(simd) + along * value).into();
            }
        });
        let directions =
            (0..basis.height()).map(|lane| crate::kernel::chains::lane_of(&image, lane));
        basis = Matrix::from_rows(dim, directions).orthonormal();
    }
    basis
}

/// The metric whose `A Aᵀ` is the covariance of centred `draws`, with or without correlations.
pub(in crate::kernel) fn covariance_metric(
    mut draws: Matrix,
    previous: &Metric,
    dense: bool,
) -> Metric {
    let (count, dim) = (draws.height() as f64, draws.width());
    let scale = |(squares, old): (f64, &f64)| match (squares / count).sqrt() {
        scale if scale > 0.0 && scale < 1e100 => scale,
        _ => *old,
    };
    let scales: Vec<f64> =
        draws.column_squares().into_iter().zip(&previous.scales).map(scale).collect();
    if !dense || dim < 2 || count < 4.0 * dim as f64 {
        return Metric::diagonal(scales);
    }
    draws.scale_columns(
        &scales.iter().map(|scale| 1.0 / (scale * count.sqrt())).collect::<Vec<_>>(),
    );
    let (variances, axes) = draws.gram(1e-10).eigen();
    if !variances.iter().all(|&variance| variance > 0.0 && variance.is_finite()) {
        return Metric::diagonal(scales);
    }
    with_axes(&scales, &variances, &axes, &(0..dim).collect::<Vec<_>>())
}
