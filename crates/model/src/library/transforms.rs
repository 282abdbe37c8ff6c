//! The constraint transforms as functions: `X_constrain`, `X_jacobian` and `X_unconstrain`.

use mcmc_graph::Expr;

use super::sizes::require_equal;
use super::{Builtin, builtin};
use crate::constraint::Structure::{self, *};
use crate::constraint::Transform;
use crate::context::{Context, Outcome, check_size};
use crate::value::{Matrix, Shape, Value};

const ONE_LIMIT: &str = "(numbers, numbers) -> each real";
const TWO_LIMITS: &str = "(numbers, numbers, numbers) -> each real";
const VECTORS: &str = "(T: vector|vector[]|vector[,]|vector[,,]) -> T";
const MATRICES: &str = "(T: matrix|matrix[]|matrix[,]|matrix[,,]) -> T";
const EITHER: &str =
    "(T: vector|vector[]|vector[,]|vector[,,]|matrix|matrix[]|matrix[,]|matrix[,,]) -> T";
const TO_SQUARES: &str = "(vector, int) -> matrix; (vector[], int) -> matrix[]; \
    (vector[,], int) -> matrix[,]; (vector[,,], int) -> matrix[,,]";
const TO_MATRICES: &str = "(vector, int, int) -> matrix; (vector[], int, int) -> matrix[]; \
    (vector[,], int, int) -> matrix[,]; (vector[,,], int, int) -> matrix[,,]";
const TO_VECTORS: &str = "(matrix) -> vector; (matrix[]) -> vector[]; (matrix[,]) -> vector[,]; \
    (matrix[,,]) -> vector[,,]";

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Constrain,
    Jacobian,
    Unconstrain,
}

macro_rules! table {
    ($($name:literal, $forward:ident, $backward:ident, $body:ident($which:expr);)*) => {&[$(
        builtin(concat!($name, "_constrain"), $forward, |c, x| $body(c, x, Form::Constrain, $which)),
        builtin(concat!($name, "_jacobian"), $forward, |c, x| $body(c, x, Form::Jacobian, $which)),
        builtin(concat!($name, "_unconstrain"), $backward, |c, x| {
            $body(c, x, Form::Unconstrain, $which)
        }),
    )*]};
}

pub static TABLE: &[Builtin] = table! {
    "lower_bound", ONE_LIMIT, ONE_LIMIT, scalars(|lower, upper| Transform::Bounds { lower, upper });
    "upper_bound", ONE_LIMIT, ONE_LIMIT, scalars(|upper, lower| Transform::Bounds { lower, upper });
    "lower_upper_bound", TWO_LIMITS, TWO_LIMITS,
        scalars(|lower, upper| Transform::Bounds { lower, upper });
    "offset_multiplier", TWO_LIMITS, TWO_LIMITS,
        scalars(|offset, multiplier| Transform::Affine { offset, multiplier });
    "ordered", VECTORS, VECTORS, structured(Ordered);
    "positive_ordered", VECTORS, VECTORS, structured(PositiveOrdered);
    "simplex", VECTORS, VECTORS, structured(Simplex);
    "unit_vector", VECTORS, VECTORS, structured(UnitVector);
    "sum_to_zero", EITHER, EITHER, structured(SumToZeroVector);
    "stochastic_row", MATRICES, MATRICES, structured(RowStochasticMatrix);
    "stochastic_column", MATRICES, MATRICES, structured(ColumnStochasticMatrix);
    "cholesky_factor_corr", TO_SQUARES, TO_VECTORS, structured(CholeskyFactorCorr);
    "cholesky_factor_cov", TO_MATRICES, TO_VECTORS, structured(CholeskyFactorCov);
    "corr_matrix", TO_SQUARES, TO_VECTORS, structured(CorrMatrix);
    "cov_matrix", TO_SQUARES, TO_VECTORS, structured(CovMatrix);
};

fn real_shape(x: &Value) -> Shape {
    match x {
        Value::Vector(elements) => Shape::Vector(elements.len()),
        Value::RowVector(elements) => Shape::RowVector(elements.len()),
        Value::Matrix(a) => Shape::Matrix(a.rows, a.cols),
        Value::Array(items) => {
            Shape::Array(items.len(), Box::new(items.first().map_or(Shape::Real, real_shape)))
        }
        _ => Shape::Real,
    }
}

fn constrain(
    context: &mut Context,
    form: Form,
    transform: &Transform,
    shape: &Shape,
    free: &[Expr],
) -> Outcome {
    check_size(&[shape.count()])?;
    let needed = ("the number that the result needs", transform.free_size(shape));
    require_equal(("the number of coordinates", free.len()), needed)?;
    let (value, log_jacobian) = transform.constrain(context, shape, free)?;
    if form == Form::Jacobian {
        context.add_to_target(log_jacobian);
    }
    Ok(value)
}

fn scalars(
    context: &mut Context,
    x: &[Value],
    form: Form,
    transform: fn(Option<Value>, Option<Value>) -> Transform,
) -> Outcome {
    let transform = transform(x.get(1).cloned(), x.get(2).cloned());
    if form != Form::Unconstrain {
        return constrain(context, form, &transform, &real_shape(&x[0]), &x[0].scalars());
    }
    let reals = x[0].map(&mut |x| x);
    let mut free = transform.coordinates(context, &reals)?.into_iter();
    Ok(reals.map(&mut |_| free.next().expect("each scalar has a coordinate")))
}

fn structured(context: &mut Context, x: &[Value], form: Form, structure: Structure) -> Outcome {
    if let Value::Array(items) = &x[0] {
        let each = |item: &Value| {
            structured(context, &[std::slice::from_ref(item), &x[1..]].concat(), form, structure)
        };
        return items.iter().map(each).collect::<Outcome<Vec<_>>>().map(Value::array);
    }
    let is_matrix = matches!(x[0], Value::Matrix(_));
    let structure =
        if structure == SumToZeroVector && is_matrix { SumToZeroMatrix } else { structure };
    let (transform, given) = (Transform::Structure(structure), x[0].matrix());
    // The rows and columns that the value has beyond those of its coordinates.
    let (more_rows, more_cols) = match structure {
        Simplex | SumToZeroVector | ColumnStochasticMatrix => (1, 0),
        RowStochasticMatrix => (0, 1),
        SumToZeroMatrix => (1, 1),
        _ => (0, 0),
    };
    if form == Form::Unconstrain {
        let free = transform.coordinates(context, &x[0])?;
        if !is_matrix || (more_rows, more_cols) == (0, 0) {
            return Ok(Value::vector(free));
        }
        let (rows, cols) =
            (given.rows.saturating_sub(more_rows), given.cols.saturating_sub(more_cols));
        return Ok(Matrix::new(rows, cols, free).into());
    }
    let shape = match &x[1..] {
        [] if is_matrix => Shape::Matrix(given.rows + more_rows, given.cols + more_cols),
        [] => Shape::Vector(given.rows + more_rows),
        sizes => Shape::Matrix(context.size(&sizes[0])?, context.size(&sizes[sizes.len() - 1])?),
    };
    constrain(context, form, &transform, &shape, &given.elements)
}
