//! Sizes, and changes of type and shape.

use super::{length, rows_and_cols};
use crate::context::{Context, Outcome};
use crate::library::sizes::require_equal;
use crate::library::{Builtin, builtin};
use crate::linear::transpose;
use crate::value::{Matrix, Value};

const DIMENSION: &str = "(vector|row_vector|matrix) -> int";

pub static TABLE: &[Builtin] = &[
    builtin("size", "(numbers) -> int; (any[]) -> int", |_, x| Ok(Value::int(length(&x[0])))),
    builtin("rows", DIMENSION, |_, x| Ok(Value::int(rows_and_cols(&x[0]).0))),
    builtin("cols", DIMENSION, |_, x| Ok(Value::int(rows_and_cols(&x[0]).1))),
    builtin("num_elements", "(any) -> int", |_, x| Ok(Value::int(count(&x[0])))),
    builtin("dims", "(any) -> int[]", |_, x| {
        Ok(Value::array(dims(&x[0]).into_iter().map(Value::int)))
    }),
    builtin("to_vector", "(vector|row_vector|matrix|real[]) -> vector", |_, x| {
        Ok(Value::vector(x[0].scalars()))
    }),
    builtin("to_row_vector", "(vector|row_vector|matrix|real[]) -> row_vector", |_, x| {
        Ok(Value::row_vector(x[0].scalars()))
    }),
    builtin("to_array_1d", "(integers) -> int[]; (numbers) -> real[]", |_, x| {
        let mut items = Vec::new();
        flatten(&x[0], &mut items);
        Ok(Value::array(items))
    }),
    builtin("to_array_2d", "(matrix) -> real[,]", |_, x| {
        let a = x[0].matrix();
        Ok(Value::array((0..a.rows).map(|i| Value::array(a.row(i).map(Value::Real)))))
    }),
    builtin(
        "to_matrix",
        "(vector|row_vector|matrix|real[,]|row_vector[]) -> matrix; \
         (vector|row_vector|matrix|real[], int, int) -> matrix; \
         (vector|row_vector|matrix|real[], int, int, int) -> matrix",
        |context, x| match x {
            [Value::Array(rows)] => from_rows(rows),
            [other] => Ok(Value::Matrix(other.matrix())),
            _ => reshape(context, x),
        },
    ),
];

/// As in Stan, a vector or a row vector has both rows and columns here.
fn dims(x: &Value) -> Vec<usize> {
    match x {
        Value::Array(items) => [vec![items.len()], items.first().map_or(Vec::new(), dims)].concat(),
        Value::Vector(_) | Value::RowVector(_) => <[usize; 2]>::from(rows_and_cols(x)).into(),
        Value::Complex(parts) => dims(&parts[0]),
        _ => x.dims(),
    }
}

/// A complex number counts once.
fn count(x: &Value) -> usize {
    match x {
        Value::Array(items) => items.first().map_or(0, |first| items.len() * count(first)),
        Value::Tuple(members) => members.iter().map(count).sum(),
        Value::Complex(parts) => parts[0].count(),
        _ => x.count(),
    }
}

fn flatten(x: &Value, scalars: &mut Vec<Value>) {
    match x {
        Value::Array(items) => items.iter().for_each(|item| flatten(item, scalars)),
        Value::Int(_) => scalars.push(x.clone()),
        _ => scalars.extend(x.elements().iter().copied().map(Value::Real)),
    }
}

fn from_rows(rows: &[Value]) -> Outcome {
    let cols = rows.first().map_or(0, length);
    let mut elements = Vec::with_capacity(rows.len() * cols);
    for row in rows {
        require_equal(("the size of each row", length(row)), ("that of the first", cols))?;
        row.for_each(&mut |x| elements.push(x));
    }
    Ok(transpose(&Matrix::new(cols, rows.len(), elements)).into())
}

fn reshape(context: &mut Context, x: &[Value]) -> Outcome {
    let (elements, rows, cols) = (x[0].scalars(), context.size(&x[1])?, context.size(&x[2])?);
    require_equal(("rows times columns", rows * cols), ("the number of elements", elements.len()))?;
    let by_columns = x.get(3).map_or(Ok(1.0), |flag| context.known(flag.scalar()))? != 0.0;
    Ok(match by_columns {
        true => Matrix::new(rows, cols, elements).into(),
        false => transpose(&Matrix::new(cols, rows, elements)).into(),
    })
}
