//! Applies a function of two scalars to containers.

use mcmc_graph::Expr;

use crate::context::Outcome;
use crate::library::operators::elementwise;
use crate::value::{Matrix, Value};

/// Pairs the elements of equal shapes. A scalar goes with every element, and an array of ints with
/// a vector or a matrix of its sizes.
pub fn zip(a: &Value, b: &Value, function: fn(Expr, Expr) -> Expr) -> Outcome {
    match (a, b) {
        (Value::Array(xs), Value::Array(ys)) if xs.len() == ys.len() => {
            let items = xs.iter().zip(ys.iter()).map(|(x, y)| zip(x, y, function));
            items.collect::<Outcome<Vec<_>>>().map(Value::array)
        }
        _ => elementwise(&shaped_like(a, b), &shaped_like(b, a), &function),
    }
}

/// An array as the vector or matrix that it is paired with, and anything else as it is.
fn shaped_like(value: &Value, other: &Value) -> Value {
    match (value, other) {
        (Value::Array(_), Value::Vector(_)) => Value::vector(value.scalars()),
        (Value::Array(_), Value::RowVector(_)) => Value::row_vector(value.scalars()),
        (Value::Array(rows), Value::Matrix(matrix)) => {
            let cols = rows.first().map_or(matrix.cols, |row| row.items().len());
            Matrix::from_fn(rows.len(), cols, |i, j| rows[i].items()[j].scalar()).into()
        }
        _ => value.clone(),
    }
}

/// A whole real, or an array of them, as ints.
pub fn into_ints(value: &Value) -> Value {
    match value {
        Value::Array(items) => Value::array(items.iter().map(into_ints)),
        _ => Value::Int(value.scalar()),
    }
}
