//! Parts of containers, and containers joined.

use std::ops::Range;

use mcmc_graph::Expr;

use super::{length, rows_and_cols};
use crate::context::{Context, Outcome, check_size};
use crate::library::sizes::{require, require_equal, require_same_sizes};
use crate::library::{Builtin, builtin};
use crate::linear;
use crate::value::{Matrix, Value};

const END: &str = "(T: vector|row_vector|any[], int) -> T";

pub static TABLE: &[Builtin] = &[
    builtin("head", END, |context, x| segment(context, &x[0], Expr::ONE, &x[1])),
    builtin("tail", END, |context, x| {
        segment(context, &x[0], (length(&x[0]) + 1) as f64 - x[1].scalar(), &x[1])
    }),
    builtin("segment", "(T: vector|row_vector|any[], int, int) -> T", |context, x| {
        segment(context, &x[0], x[1].scalar(), &x[2])
    }),
    builtin("row", "(matrix, int) -> row_vector", |context, x| {
        let a = x[0].matrix();
        line(context, &x[1], ("row", a.rows), a.cols, |i, j| a[(i, j)]).map(Value::row_vector)
    }),
    builtin("col", "(matrix, int) -> vector", |context, x| {
        let a = x[0].matrix();
        line(context, &x[1], ("column", a.cols), a.rows, |j, i| a[(i, j)]).map(Value::vector)
    }),
    builtin("block", "(matrix, int, int, int, int) -> matrix", |context, x| {
        block(context, x, &x[3], &x[4]).map(Value::from)
    }),
    builtin("sub_col", "(matrix, int, int, int) -> vector", |context, x| {
        Ok(Value::vector(block(context, x, &x[3], &Value::int(1))?.elements))
    }),
    builtin("sub_row", "(matrix, int, int, int) -> row_vector", |context, x| {
        Ok(Value::row_vector(block(context, x, &Value::int(1), &x[3])?.elements))
    }),
    builtin("diagonal", "(matrix) -> vector", |_, x| {
        Ok(Value::vector(linear::diagonal(&x[0].matrix())))
    }),
    builtin("append_array", "(T: any[], T) -> T", |_, x| {
        let (first, second) = (x[0].items(), x[1].items());
        if let (Some(a), Some(b)) = (first.first(), second.first()) {
            require_same_sizes(a, b)?;
        }
        let items = first.len() + second.len();
        let one = first.iter().chain(second).next().map_or(1, |item| item.dims().iter().product());
        check_size(&[items, one.max(1)])?;
        Ok(Value::array([first, second].concat()))
    }),
    builtin(
        "append_row",
        "(vector, vector) -> vector; (real, vector) -> vector; (vector, real) -> vector; \
         (matrix|row_vector, matrix|row_vector) -> matrix",
        |_, x| append_row(x),
    ),
    builtin(
        "append_col",
        "(row_vector, row_vector) -> row_vector; (real, row_vector) -> row_vector; \
         (row_vector, real) -> row_vector; (matrix|vector, matrix|vector) -> matrix",
        |_, x| append_col(x),
    ),
];

/// The places of `count` things from `first`, counted from 1, among `size`.
fn span(
    context: &mut Context,
    first: Expr,
    count: &Value,
    (things, size): (&str, usize),
) -> Outcome<Range<usize>> {
    let (count, first) = (context.size(count)?, context.known(first)?);
    let last = first + count as f64 - 1.0;
    require(first >= 1.0 && last <= size as f64, || {
        format!("{things} {first} to {last} were asked for, but there are {size}")
    })?;
    Ok(first as usize - 1..last as usize)
}

fn segment(context: &mut Context, x: &Value, first: Expr, count: &Value) -> Outcome {
    let part = span(context, first, count, ("elements", length(x)))?;
    Ok(match x {
        Value::Array(items) => Value::array(items[part].to_vec()),
        Value::Vector(elements) => Value::vector(elements[part].to_vec()),
        _ => Value::row_vector(x.elements()[part].to_vec()),
    })
}

fn block(context: &mut Context, x: &[Value], rows: &Value, cols: &Value) -> Outcome<Matrix> {
    let a = x[0].matrix();
    let rows = span(context, x[1].scalar(), rows, ("rows", a.rows))?;
    let cols = span(context, x[2].scalar(), cols, ("columns", a.cols))?;
    Ok(linear::block(&a, (rows.start, cols.start), rows.len(), cols.len()))
}

/// One of several rows or columns, whose number may depend on parameters.
fn line(
    context: &mut Context,
    number: &Value,
    (kind, count): (&str, usize),
    length: usize,
    element: impl Fn(usize, usize) -> Expr,
) -> Outcome<Vec<Expr>> {
    let number = number.scalar();
    let exists = number.ge(1.0).and(number.le(count as f64));
    require(!exists.is(0.0), || format!("{kind} {number} was asked for, but there are {count}"))?;
    context.require(exists, String::new)?;
    let chosen = |at| match number.as_constant() {
        Some(number) => element(number as usize - 1, at),
        None => number.pick(&(0..count).map(|line| element(line, at)).collect::<Vec<_>>()),
    };
    Ok((0..length).map(chosen).collect())
}

fn joined(x: &[Value]) -> Outcome<Vec<Expr>> {
    check_size(&[length(&x[0]) + length(&x[1])])?;
    Ok([x[0].elements(), x[1].elements()].concat())
}

fn append_row(x: &[Value]) -> Outcome {
    if !matches!(x[0], Value::Matrix(_) | Value::RowVector(_)) {
        return joined(x).map(Value::vector);
    }
    let (top, bottom) = (x[0].matrix(), x[1].matrix());
    require_equal(("the columns of the first", top.cols), ("those of the second", bottom.cols))?;
    check_size(&[top.rows + bottom.rows, top.cols])?;
    let elements = (0..top.cols).flat_map(|j| top.column(j).iter().chain(bottom.column(j)));
    Ok(Matrix::new(top.rows + bottom.rows, top.cols, elements.copied().collect()).into())
}

fn append_col(x: &[Value]) -> Outcome {
    if !matches!(x[0], Value::Matrix(_) | Value::Vector(_)) {
        return joined(x).map(Value::row_vector);
    }
    let ((rows, left), (other_rows, right)) = (rows_and_cols(&x[0]), rows_and_cols(&x[1]));
    require_equal(("the rows of the first", rows), ("those of the second", other_rows))?;
    Ok(Matrix::new(rows, left + right, joined(x)?).into())
}
