//! Functions that measure, fill, cut, join, reorder and reduce arrays, vectors and matrices.

pub mod conversions;
pub mod filling;
pub mod ordering;
pub mod reductions;
pub mod slices;

use mcmc_graph::Expr;

use crate::value::Value;

/// A value of the type and sizes of `model`, with other scalars.
fn refilled(model: &Value, scalars: impl IntoIterator<Item = Expr>) -> Value {
    let mut scalars = scalars.into_iter();
    model.map_keeping_type(&mut |_| scalars.next().expect("there is a scalar for each place"))
}

/// The rows and columns of a vector, a row vector or a matrix.
fn rows_and_cols(x: &Value) -> (usize, usize) {
    match x {
        Value::Matrix(a) => (a.rows, a.cols),
        Value::RowVector(row) => (1, row.len()),
        _ => (x.elements().len(), 1),
    }
}

/// Stan's `size`.
fn length(x: &Value) -> usize {
    match x {
        Value::Array(items) | Value::Tuple(items) => items.len(),
        _ => x.elements().len(),
    }
}
