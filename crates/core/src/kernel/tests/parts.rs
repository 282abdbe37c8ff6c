//! The metric and the built-in targets.

use mcmc_numerics::linear::Matrix;

use crate::kernel::chains::lane_of;
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::metric::{Metric, MetricKind};
use crate::kernel::shape::Shape;
use crate::kernel::warmup::{Costs, Sample};
use crate::lanes::{Lanes, Mask, SimdLevel};
use crate::random::{Purpose, Stream};
use crate::target::LaneTarget;
use crate::target::builtin::{Banana, Component, CorrelatedNormal, Funnel, Mixture};

fn random_matrix(height: usize, width: usize) -> Matrix {
    let (mut matrix, mut stream) =
        (Matrix::zeros(height, width), Stream::new(1, width as u64, Purpose::Shared));
    stream.fill_normal(matrix.rows_mut().flatten());
    matrix
}

#[test]
fn a_few_points_give_the_exact_covariance_of_a_normal() {
    let (positions, precision) = (random_matrix(12, 6).centred(), random_matrix(9, 6).gram(0.1));
    let gradients = positions.times_transpose(&precision).scale_rows(std::iter::repeat(-1.0));
    let (unit, simd) = (Metric::unit(6), SimdLevel::detect());
    let sample = Sample::new([vec![positions], vec![gradients]], &unit);
    let metric = sample.fit(MetricKind::Dense, &unit, Costs { step: 1.0, steps: 1.0 }, simd);
    assert!(sample.misfit(&unit) > 1.0 && sample.misfit(&metric) < 1e-9);

    // On lanes, A Aᵀ must turn each row of the precision into a unit vector.
    let mut rows: Vec<Lanes> = (0..6)
        .map(|i| Lanes::from_fn(|lane| precision.row(lane % 6)[i] * metric.scales[i]))
        .collect();
    let lanes = LaneMetric::new(Shape::lanes(6), &[&metric]);
    (0..2).for_each(|_| lanes.mix(simd, &mut rows));
    for lane in 0..6 {
        for (i, value) in lane_of(&rows, lane).enumerate() {
            assert!((value * metric.scales[i] - f64::from(i == lane)).abs() < 1e-6);
        }
    }
}

#[test]
fn built_in_gradients_match_finite_differences() {
    let parts = [(1.0, -1.0, 0.5), (2.0, 1.0, 2.0)].map(|(weight, mean, scale)| Component {
        weight,
        mean,
        scale,
    });
    let targets: [&dyn LaneTarget; 4] = [
        &CorrelatedNormal::new(4, -0.7),
        &Banana::new(1.0),
        &Funnel::new(3),
        &Mixture::new(3, parts),
    ];
    for target in targets {
        let point: Vec<Lanes> = random_matrix(target.dim(), 8)
            .rows()
            .map(|row| Lanes::from_fn(|lane| row[lane]))
            .collect();
        let (mut evaluator, mut gradient) = (target.evaluator(SimdLevel::detect()), point.clone());
        evaluator.gradient(&point, Mask::ALL, &mut gradient).unwrap();
        for (i, slope) in gradient.iter().enumerate() {
            let [above, below] = [1e-6, -1e-6].map(|shift| {
                let mut shifted = point.clone();
                shifted[i] = shifted[i].map(|x| x + shift);
                evaluator.log_density(&shifted, Mask::ALL).unwrap()
            });
            assert!(
                (0..8).all(|lane| ((above[lane] - below[lane]) / 2e-6 - slope[lane]).abs() < 1e-6)
            );
        }
    }
}

#[test]
fn metrics_are_named_as_here_or_as_in_stan() {
    let kinds = ["Diag_E", "low-rank", "dense"].map(|name| name.parse::<MetricKind>().unwrap());
    assert_eq!(kinds, [MetricKind::Diagonal, MetricKind::LowRank, MetricKind::Dense]);
    assert!("full".parse::<MetricKind>().unwrap_err().to_string().contains("choose from"));
}
