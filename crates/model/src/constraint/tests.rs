use mcmc_graph::{Expr, Graph, Substitution, gradient};

use super::Transform;
use crate::constraint::Structure::{self, *};
use crate::context::{Context, Halt};
use crate::linear;
use crate::value::{Matrix, Shape, Value};

fn bounds(lower: Option<f64>, upper: Option<f64>) -> Transform {
    let value = |x: f64| Value::Real(x.into());
    Transform::Bounds { lower: lower.map(value), upper: upper.map(value) }
}

fn array(size: usize, element: Shape) -> Shape {
    Shape::Array(size, Box::new(element))
}

fn point(size: usize) -> Vec<f64> {
    (1..=size).map(|i| 0.7 * libm::sin(i as f64)).collect()
}

fn is_near(found: f64, expected: f64, tolerance: f64) -> bool {
    (found - expected).abs() <= tolerance * expected.abs().max(1.0)
}

fn constants(values: &[f64]) -> Vec<Expr> {
    values.iter().copied().map(Expr::constant).collect()
}

/// Whether an element is one of a set that fixes the others.
type Independent = fn(usize, usize) -> bool;

/// All but the unit vector, whose map is not one to one.
const STRUCTURES: [(Structure, Shape, Independent); 11] = [
    (Ordered, Shape::Vector(4), |_, _| true),
    (PositiveOrdered, Shape::Vector(4), |_, _| true),
    (Simplex, Shape::Vector(5), |i, _| i > 0),
    (SumToZeroVector, Shape::Vector(5), |i, _| i > 0),
    (SumToZeroMatrix, Shape::Matrix(3, 4), |i, j| i > 0 && j > 0),
    (RowStochasticMatrix, Shape::Matrix(3, 4), |_, j| j > 0),
    (ColumnStochasticMatrix, Shape::Matrix(3, 4), |i, _| i > 0),
    (CholeskyFactorCorr, Shape::Matrix(4, 4), |i, j| i > j),
    (CholeskyFactorCov, Shape::Matrix(4, 3), |i, j| i >= j),
    (CorrMatrix, Shape::Matrix(4, 4), |i, j| i > j),
    (CovMatrix, Shape::Matrix(3, 3), |i, j| i >= j),
];

#[test]
fn log_jacobians_are_the_determinants_of_the_derivatives() {
    for (structure, shape, independent) in STRUCTURES {
        let transform = Transform::Structure(structure);
        let size = transform.free_size(&shape);
        let [stated, found] = Graph::new().record(|| {
            let free: Vec<Expr> = (0..size).map(Expr::input).collect();
            let (value, stated) =
                transform.constrain(&mut Context::default(), &shape, &free).unwrap();
            let a = value.matrix();
            let places = (0..a.cols).flat_map(|j| (0..a.rows).map(move |i| (i, j)));
            let rows =
                places.filter(|&(i, j)| independent(i, j)).flat_map(|at| gradient(a[at], &free));
            let found = linear::log_determinant(&Matrix::new(size, size, rows.collect()));
            let mut at_point = Substitution::new(free.iter().copied().zip(constants(&point(size))));
            [stated, found].map(|x| at_point.apply(&[x])[0].as_constant().unwrap())
        });
        // Stan leaves out the constant of the linear maps.
        let omitted = match structure {
            SumToZeroVector => -0.5 * libm::log(5.0),
            SumToZeroMatrix => -1.5 * libm::log(3.0) - libm::log(4.0),
            _ => 0.0,
        };
        assert!(is_near(stated + omitted, found, 1e-12), "{structure:?}: {stated}, {found}");
    }
}

#[test]
fn unconstraining_gives_the_coordinates_back() {
    let (offset, multiplier) = (Value::Real(2.0.into()), Value::vector(constants(&[3.0, 0.5])));
    let mut members = vec![
        (bounds(Some(1.0), None), Shape::Real),
        (bounds(None, Some(1.0)), Shape::Matrix(2, 3)),
        (bounds(Some(-2.0), Some(1.0)), array(2, Shape::RowVector(2))),
        (bounds(Some(f64::NEG_INFINITY), Some(f64::INFINITY)), Shape::Real),
        (
            Transform::Affine { offset: Some(offset), multiplier: Some(multiplier) },
            Shape::Vector(2),
        ),
        (Transform::None, array(0, Shape::Real)),
    ];
    members
        .extend(STRUCTURES.map(|(kind, shape, _)| (Transform::Structure(kind), array(2, shape))));
    let (transforms, shapes) = members.into_iter().unzip();
    let (transform, shape) = (Transform::Tuple(transforms), array(2, Shape::Tuple(shapes)));
    for scale in [1e-3, 1.0, 3.0] {
        let free: Vec<f64> = point(transform.free_size(&shape)).iter().map(|x| scale * x).collect();
        let (value, _) =
            transform.constrain(&mut Context::default(), &shape, &constants(&free)).unwrap();
        let back = transform.unconstrain(&value).unwrap();
        assert_eq!(back.len(), free.len());
        assert!(back.iter().zip(&free).all(|(&a, &b)| is_near(a, b, 1e-8)), "{back:?}");
    }
}

#[test]
fn extreme_coordinates_keep_a_finite_jacobian() {
    let unit = (bounds(Some(0.0), Some(1.0)), Shape::Vector(2));
    let others = STRUCTURES.map(|(kind, shape, _)| (Transform::Structure(kind), shape));
    for (transform, shape) in others.into_iter().chain([unit]) {
        let free = constants(&[800.0, -800.0].repeat(9)[..transform.free_size(&shape)]);
        let (_, jacobian) = transform.constrain(&mut Context::default(), &shape, &free).unwrap();
        assert!(jacobian.is_finite().is(1.0), "{transform:?}: {jacobian}");
    }
}

#[test]
fn impossible_declarations_are_refused() {
    let refusal = |transform: Transform, shape: Shape| {
        let free = vec![Expr::ZERO; transform.free_size(&shape)];
        match transform.constrain(&mut Context::default(), &shape, &free) {
            Err(Halt::Invalid(message) | Halt::Reject(message)) => message,
            other => panic!("{transform:?} gave {other:?}"),
        }
    };
    assert!(
        refusal(bounds(Some(2.0), Some(2.0)), Shape::Real).contains("less than the upper bound")
    );
    assert!(refusal(bounds(Some(f64::NAN), None), Shape::Real).contains("NaN"));
    assert!(refusal(Transform::Structure(Simplex), Shape::Vector(0)).contains("one element"));
    let wide = Shape::Matrix(2, 3);
    assert!(refusal(Transform::Structure(CholeskyFactorCov), wide).contains("as many rows"));
}
