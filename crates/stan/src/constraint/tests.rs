use mcmc_core::lanes::SimdLevel;
use mcmc_graph::{Expr, Graph, Substitution, gradient};
use miette::Diagnostic;

use super::Transform;
use crate::Data;
use crate::context::{Context, Halt};
use crate::data::bind;
use crate::ir::Structure::{self, *};
use crate::library::probe::{PROGRAM, cases, compile, is_near, measure, point};
use crate::linear;
use crate::value::{Matrix, Shape, Value};

/// A model whose density is the digest of `x`, after these declarations.
fn model(parameters: &str, transformed: &str) -> crate::Model {
    let functions = &PROGRAM[..PROGRAM.find("  matrix fixed").unwrap()];
    let source = format!(
        "{functions} }} parameters {{ {parameters} }} transformed parameters {{ {transformed} }} \
         model {{ target += digest(x); }}"
    );
    compile(&source).unwrap_or_else(|message| panic!("{parameters} {transformed}: {message}"))
}

fn bounds(lower: Option<f64>, upper: Option<f64>) -> Transform {
    let value = |x: f64| Value::Real(x.into());
    Transform::Bounds { lower: lower.map(value), upper: upper.map(value) }
}

fn array(size: usize, element: Shape) -> Shape {
    Shape::Array(size, Box::new(element))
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
fn parameters_match_stan_in_value_order_and_jacobian() {
    for (case, value, slope) in cases(include_str!("../../tests/fixtures/constraints.txt")) {
        let found = measure(&model(&format!("real s; {case} x;"), ""), SimdLevel::detect());
        assert!(found.matches(value, slope), "{case}: {found:?}, not {value}, {slope}");
    }
}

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
fn jacobian_functions_act_as_declarations_do() {
    for (declared, free, call) in [
        ("vector<lower=1>[2]", "vector[2]", "lower_bound_jacobian(y, 1)"),
        ("real<upper=1>", "real", "upper_bound_jacobian(y, 1)"),
        ("array[2] real<lower=1, upper=4>", "array[2] real", "lower_upper_bound_jacobian(y, 1, 4)"),
        ("real<offset=1, multiplier=4>", "real", "offset_multiplier_jacobian(y, 1, 4)"),
        ("ordered[3]", "vector[3]", "ordered_jacobian(y)"),
        ("positive_ordered[3]", "vector[3]", "positive_ordered_jacobian(y)"),
        ("array[2] simplex[3]", "array[2] vector[2]", "simplex_jacobian(y)"),
        ("unit_vector[3]", "vector[3]", "unit_vector_jacobian(y)"),
        ("sum_to_zero_matrix[3, 4]", "matrix[2, 3]", "sum_to_zero_jacobian(y)"),
        ("row_stochastic_matrix[3, 4]", "matrix[3, 3]", "stochastic_row_jacobian(y)"),
        ("column_stochastic_matrix[3, 4]", "matrix[2, 4]", "stochastic_column_jacobian(y)"),
        ("cholesky_factor_corr[3]", "vector[3]", "cholesky_factor_corr_jacobian(y, 3)"),
        ("cholesky_factor_cov[3, 2]", "vector[5]", "cholesky_factor_cov_jacobian(y, 3, 2)"),
        ("corr_matrix[3]", "vector[3]", "corr_matrix_jacobian(y, 3)"),
        ("cov_matrix[2]", "vector[3]", "cov_matrix_jacobian(y, 2)"),
    ] {
        let expected = measure(&model(&format!("{declared} x;"), ""), SimdLevel::detect());
        let by_call = model(&format!("{free} y;"), &format!("{declared} x = {call};"));
        let found = measure(&by_call, SimdLevel::detect());
        assert!(found.matches(expected.value, expected.slope), "{call}: {found:?}, {expected:?}");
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

#[test]
fn data_errors_name_the_file_the_place_and_both_values() {
    let kind = Transform::Structure;
    let (square, pair) = (Shape::Matrix(2, 2), Shape::Tuple(vec![Shape::Int, Shape::Vector(2)]));
    let positive = || bounds(Some(0.0), None);
    let cases = [
        ("[1, -2]", array(2, Shape::Int), positive(), "`x[2]`: expected at least 0, found -2"),
        ("[1, 2.5]", array(2, Shape::Int), positive(), "`x[2]`: expected an integer, found 2.5"),
        ("NaN", Shape::Real, bounds(None, Some(1.0)), "`x`: expected at most 1, found NaN"),
        (
            "[[[0, 0], [0, 0]], [[0, 7], [0, 0]]]",
            array(2, square.clone()),
            bounds(Some(0.0), Some(1.0)),
            "`x[2, 1, 2]`: expected a value from 0 to 1, found 7",
        ),
        (
            "[1, 2]",
            Shape::Vector(3),
            Transform::None,
            "`x`: expected an array of 3 numbers, found an array of 2 numbers",
        ),
        (
            "[[0.5, 0.5], [0.5, 0.4]]",
            array(2, Shape::Vector(2)),
            kind(Simplex),
            "`x[2]`: expected a sum of 1 (to within 1e-8), found 0.9",
        ),
        (
            "[2, 2]",
            Shape::Vector(2),
            kind(Ordered),
            "`x[2]`: expected more than the element before",
        ),
        ("[-1, 2]", Shape::Vector(2), kind(PositiveOrdered), "`x[1]`: expected at least 0"),
        ("[1, 1]", Shape::Vector(2), kind(UnitVector), "`x`: expected a sum of squares of 1"),
        ("[1, 1]", Shape::Vector(2), kind(SumToZeroVector), "`x`: expected a sum of 0"),
        ("[[1, -1], [1, -1]]", square.clone(), kind(SumToZeroMatrix), "`x[:, 1]`: expected a sum"),
        ("[[1, 0], [1, 1]]", square.clone(), kind(RowStochasticMatrix), "`x[2]`: expected a sum"),
        ("[[1, 0], [1, 0]]", square.clone(), kind(ColumnStochasticMatrix), "`x[:, 1]`"),
        (
            "[[1, 3], [0, 1]]",
            square.clone(),
            kind(CholeskyFactorCov),
            "`x[1, 2]`: expected 0 above",
        ),
        (
            "[[1, 0], [1, 1]]",
            square.clone(),
            kind(CholeskyFactorCorr),
            "`x[2]`: expected a sum of sq",
        ),
        ("[[1, 0], [0, 2]]", square.clone(), kind(CorrMatrix), "`x[2, 2]`: expected 1 on the"),
        ("[[1, 0], [0.5, 1]]", square.clone(), kind(CovMatrix), "`x[1, 2]`: expected symmetry"),
        ("[[1, 2], [2, 1]]", square.clone(), kind(CovMatrix), "`x`: expected a positive definite"),
        (
            r#"[{"1": 1, "2": [1, 2]}, {"1": 1, "2": [3, -4]}]"#,
            array(2, pair),
            Transform::Tuple(vec![Transform::None, positive()]),
            "`x[2].2[2]`: expected at least 0, found -4",
        ),
    ];
    for (text, shape, transform, expected) in cases {
        let data = Data::from_json(&format!(r#"{{"x": {text}}}"#), "d.json").unwrap();
        let message = bind(&data, "x", &shape, &transform).unwrap_err().to_string();
        assert!(message.starts_with(&format!("d.json: {expected}")), "{text}: {message}");
    }
}

#[test]
fn data_are_read_by_rows_and_only_empty_ones_may_be_absent() {
    let data = Data::from_json(r#"{"rates": [[1, 2, 3], [4, 5, 6]], "e": []}"#, "d.json").unwrap();
    let read = |name, shape| bind(&data, name, &shape, &Transform::None);
    assert_eq!(read("rates", Shape::Matrix(2, 3)).unwrap().to_string(), "[[1,2,3],[4,5,6]]");
    assert_eq!(read("e", Shape::Matrix(0, 3)).unwrap().dims(), [0, 3]);
    assert_eq!(read("absent", array(2, Shape::Vector(0))).unwrap().dims(), [2, 0]);
    let missing = read("Rate", Shape::Real).unwrap_err();
    assert!(missing.help().unwrap().to_string().contains("`rates`"));
}
