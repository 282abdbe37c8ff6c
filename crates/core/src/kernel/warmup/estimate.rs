//! Estimates a metric from a window's draws.
//!
//! With gradients, the metric minimises the Fisher divergence from a standard normal, as
//! nutpie does. For a normal posterior that is exact from any few points, even
//! before the chains have mixed.

use std::iter::repeat;

use mcmc_numerics::linear::{Matrix, dot, median};

use super::Stack;
use super::policy::metric as policy;
use crate::kernel::chains::lane_of;
use crate::kernel::metric::{MIXING_COST, Metric, MetricKind};
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::work::share;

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

impl Costs {
    /// Whether a dense estimate would take less than the window did.
    pub fn affords_dense(&self, dim: f64) -> bool {
        dim <= policy::ALWAYS_DENSE || policy::DENSE_COST * dim * dim * dim < self.steps * self.step
    }
}

/// Each chain's centred draws and their gradients.
pub(in crate::kernel) struct Sample {
    positions: Vec<Matrix>,
    gradients: Vec<Matrix>,
    /// The degrees of freedom.
    freedom: f64,
}

impl Sample {
    /// From each chain's centred positions, and its centred forces under `metric`.
    pub fn new([draws, forces]: [Vec<Matrix>; 2], metric: &Metric) -> Self {
        let size = |forces: &Matrix| forces.rows().map(|row| dot(row, row)).sum::<f64>();
        let (sizes, cost) = (Stack::of(&forces).map(size), Stack::of(&forces).part_size());
        let usual = median(sizes.iter().copied());
        let chains = draws.into_iter().zip(forces).zip(sizes).filter(|(_, size)| size.is_finite());
        let weighted = share(chains, cost * (1 + metric.rank()), |((draws, forces), size)| {
            // One chain on a steep slope must not decide for all.
            let weight = if usual > 0.0 {
                (policy::LARGEST_WEIGHT * usual / size).sqrt().min(1.0)
            } else {
                1.0
            };
            let mut gradients = forces.scale_rows(repeat(weight));
            gradients.rows_mut().for_each(|force| metric.gradient_of(force));
            (draws.scale_rows(repeat(weight)), gradients)
        });
        let (positions, gradients): (Vec<_>, _) = weighted.into_iter().unzip();
        let freedom = positions.iter().map(|own| own.height().saturating_sub(1) as f64).sum();
        Self { positions, gradients, freedom }
    }

    /// A result for each chain, from its positions and gradients, which it reads `passes` times.
    fn map<R: Send>(
        &self,
        passes: usize,
        work: impl Fn((&Matrix, &Matrix)) -> R + Send + Sync,
    ) -> Vec<R> {
        let cost = 2 * passes * Stack::of(&self.positions).part_size();
        share(self.positions.iter().zip(&self.gradients), cost, work)
    }

    /// How far the sample is from a standard normal under `metric`: about `(λ + 1/λ - 2) / 2`,
    /// averaged over the variances `λ` along its axes.
    pub fn misfit(&self, metric: &Metric) -> f64 {
        let sums = self.map(2 + metric.rank(), |(positions, gradients)| {
            let (mut squares, mut products) = (0.0, 0.0);
            let mut buffer = vec![0.0; metric.scales.len()];
            for (position, gradient) in positions.rows().zip(gradients.rows()) {
                products -= dot(position, gradient);
                squares += metric.squares(position, gradient, &mut buffer);
            }
            [squares, products]
        });
        let [squares, products] = [0, 1].map(|at| sums.iter().map(|own| own[at]).sum::<f64>());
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
        let (positions, gradients) = (Stack::of(&self.positions), Stack::of(&self.gradients));
        let squares = positions.squares().into_iter().zip(gradients.squares());
        let scales = squares.zip(&previous.scales).map(|((x, g), &old)| balanced_scale(x, g, old));
        let diagonal = Metric::diagonal(scales.collect());
        let dim = diagonal.scales.len() as f64;
        if kind == MetricKind::Diagonal || dim < 2.0 {
            return diagonal;
        }
        let scales = &diagonal.scales;
        let inverses: Vec<f64> = scales.iter().map(|scale| 1.0 / scale).collect();

        let affordable = costs.affords_dense(dim);
        let whole = kind == MetricKind::Dense
            || (kind == MetricKind::Auto && affordable && self.freedom > policy::DENSE_DRAWS * dim);
        let (variances, axes) = if whole {
            let scaled = |parts: &[Matrix], factors: &[f64]| {
                let mut whole = Matrix::stacked(parts);
                whole.scale_columns(factors);
                whole
            };
            balance(&scaled(&self.positions, &inverses), &scaled(&self.gradients, scales))
        } else {
            let basis = self.worst_directions(scales, simd);
            let projected = |stack: &Stack<'_>, factors: &[f64]| {
                let mut scaled = basis.clone();
                scaled.scale_columns(factors);
                let along = stack.along(simd, &in_lanes(&scaled));
                Matrix::from_rows(
                    basis.height(),
                    along.iter().map(|row| row.0.into_iter().take(basis.height())),
                )
            };
            let (variances, axes) =
                balance(&projected(&positions, &inverses), &projected(&gradients, scales));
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

    /// An orthonormal basis of the few directions in which gradients differ most from those of a
    /// standard normal under `scales`, by subspace iteration. Both wide and narrow directions show
    /// in `x + g`, and the well-scaled ones cancel, so far fewer draws than dimensions will do.
    fn worst_directions(&self, scales: &[f64], simd: SimdLevel) -> Matrix {
        let residuals = self.map(1, |(positions, gradients)| {
            let mut sums = positions.clone();
            for (row, gradient) in sums.rows_mut().zip(gradients.rows()) {
                for ((x, g), scale) in row.iter_mut().zip(gradient).zip(scales) {
                    *x = *x / scale + g * scale;
                }
            }
            sums
        });
        let residuals = Stack::of(&residuals);
        let (dim, spacing) = (residuals.width(), residuals.height().div_ceil(LANES));
        let seeds = residuals.rows().step_by(spacing).map(|row| row.iter().copied());
        let mut basis = Matrix::from_rows(dim, seeds).orthonormal();
        for _ in 0..policy::SUBSPACE_ITERATIONS {
            let image = residuals.combined(simd, &residuals.along(simd, &in_lanes(&basis)));
            let directions = (0..basis.height()).map(|lane| lane_of(&image, lane));
            basis = Matrix::from_rows(dim, directions).orthonormal();
        }
        basis
    }
}

/// Up to eight directions, one in each lane.
fn in_lanes(directions: &Matrix) -> Vec<Lanes> {
    let rows: Vec<&[f64]> = directions.rows().collect();
    let element = |i: usize| Lanes::from_fn(|lane| rows.get(lane).map_or(0.0, |row| row[i]));
    (0..directions.width()).map(element).collect()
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
