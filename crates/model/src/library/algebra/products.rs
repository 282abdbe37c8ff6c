//! Dot products, quadratic forms and other special products.

use mcmc_graph::Expr;

use crate::constraint::require_symmetric;
use crate::context::{Context, Outcome, check_size};
use crate::library::operators::{checked_product, dot_product};
use crate::library::sizes::{require_equal, require_product, require_same_sizes, require_square};
use crate::library::{Builtin, builtin};
use crate::linear::{self, dot, transpose};
use crate::value::{Matrix, Value};

const QUADRATIC: &str = "(matrix, vector) -> real; (matrix, matrix) -> matrix";
const MATRIX: &str = "(matrix) -> matrix";

pub static TABLE: &[Builtin] = &[
    builtin(
        "dot_product",
        "(vector|row_vector, vector|row_vector) -> real; (real[], real[]) -> real",
        dot_product,
    ),
    builtin("dot_self", "(vector|row_vector) -> real", |_, x| {
        Ok(Expr::sum(x[0].elements().iter().map(|x| x.square())).into())
    }),
    builtin("columns_dot_product", "(T: vector|row_vector|matrix, T) -> row_vector", |_, x| {
        by_columns(&x[0], &x[1])
    }),
    builtin("columns_dot_self", "(vector|row_vector|matrix) -> row_vector", |_, x| {
        by_columns(&x[0], &x[0])
    }),
    builtin("rows_dot_product", "(T: vector|row_vector|matrix, T) -> vector", |_, x| {
        by_rows(&x[0], &x[1])
    }),
    builtin("rows_dot_self", "(vector|row_vector|matrix) -> vector", |_, x| by_rows(&x[0], &x[0])),
    builtin("tcrossprod", MATRIX, |_, x| gram(&x[0].matrix())),
    builtin("crossprod", MATRIX, |_, x| gram(&transpose(&x[0].matrix()))),
    builtin("multiply_lower_tri_self_transpose", MATRIX, |_, x| {
        gram(&linear::lower_triangle(&x[0].matrix()))
    }),
    builtin("quad_form", QUADRATIC, |_, x| Ok(scalar_for_vector(&x[1], quad_form(&x[0], &x[1])?))),
    builtin("quad_form_sym", QUADRATIC, quad_form_sym),
    builtin("quad_form_diag", "(matrix, vector|row_vector) -> matrix", |_, x| {
        let (a, scales) = (x[0].matrix(), x[1].elements());
        require_square(&a)?;
        require_equal(("the size of the vector", scales.len()), ("that of the matrix", a.rows))?;
        // With the scales multiplied first, a symmetric matrix stays exactly so.
        Ok(Matrix::from_fn(a.rows, a.rows, |i, j| scale(scales[i] * scales[j], a[(i, j)])).into())
    }),
    builtin("diag_pre_multiply", "(vector|row_vector, matrix) -> matrix", |_, x| {
        let (scales, a) = (x[0].elements(), x[1].matrix());
        require_equal(("the size of the vector", scales.len()), ("the matrix's rows", a.rows))?;
        Ok(Matrix::from_fn(a.rows, a.cols, |i, j| scale(scales[i], a[(i, j)])).into())
    }),
    builtin("diag_post_multiply", "(matrix, vector|row_vector) -> matrix", |_, x| {
        let (a, scales) = (x[0].matrix(), x[1].elements());
        require_equal(("the size of the vector", scales.len()), ("the matrix's columns", a.cols))?;
        Ok(Matrix::from_fn(a.rows, a.cols, |i, j| scale(scales[j], a[(i, j)])).into())
    }),
    builtin("trace", "(matrix) -> real", |_, x| {
        Ok(Expr::sum(linear::diagonal(&x[0].matrix())).into())
    }),
    builtin("trace_dot", "(matrix, matrix) -> real", |_, x| {
        trace_dot(&x[0].matrix(), &x[1].matrix())
    }),
    builtin("trace_quad_form", "(matrix, matrix|vector) -> real", |_, x| {
        let (a, b) = (x[0].matrix(), x[1].matrix());
        require_square(&a)?;
        Ok(dot(&b.elements, &checked_product(&a, &b)?.elements).into())
    }),
    builtin("trace_gen_quad_form", "(matrix, matrix, matrix) -> real", |_, x| {
        trace_dot(&x[0].matrix(), &quad_form(&x[1], &x[2])?)
    }),
    builtin("matrix_power", "(matrix, int) -> matrix", matrix_power),
];

/// A product that keeps the zeros of a triangular matrix constant.
fn scale(factor: Expr, element: Expr) -> Expr {
    if element.is(0.0) && !factor.is_constant() { element } else { factor * element }
}

fn by_columns(a: &Value, b: &Value) -> Outcome {
    require_same_sizes(a, b)?;
    let (a, b) = (a.matrix(), b.matrix());
    Ok(Value::row_vector((0..a.cols).map(|j| dot(a.column(j), b.column(j)))))
}

fn by_rows(a: &Value, b: &Value) -> Outcome {
    require_same_sizes(a, b)?;
    let (a, b) = (a.matrix(), b.matrix());
    Ok(Value::vector((0..a.rows).map(|i| Expr::dot(a.row(i).zip(b.row(i))))))
}

fn gram(a: &Matrix) -> Outcome {
    check_size(&[a.rows, a.rows])?;
    Ok(linear::gram(a).into())
}

fn quad_form(a: &Value, b: &Value) -> Outcome<Matrix> {
    let (a, b) = (a.matrix(), b.matrix());
    require_square(&a)?;
    checked_product(&transpose(&b), &checked_product(&a, &b)?)
}

fn scalar_for_vector(outer: &Value, form: Matrix) -> Value {
    if let Value::Vector(_) = outer { form[(0, 0)].into() } else { form.into() }
}

fn quad_form_sym(context: &mut Context, x: &[Value]) -> Outcome {
    require_symmetric(context, "the first matrix", &x[0].matrix())?;
    let form = quad_form(&x[0], &x[1])?;
    Ok(scalar_for_vector(&x[1], linear::symmetric(form.rows, |i, j| form[(i, j)])))
}

fn trace_dot(a: &Matrix, b: &Matrix) -> Outcome {
    require_product(a, b)?;
    require_equal(("the rows on the left", a.rows), ("the columns on the right", b.cols))?;
    Ok(dot(&a.elements, &transpose(b).elements).into())
}

fn matrix_power(context: &mut Context, x: &[Value]) -> Outcome {
    let (a, exponent) = (x[0].matrix(), context.known(x[1].scalar())?);
    require_square(&a)?;
    context.require((exponent >= 0.0).into(), || {
        format!("the exponent must not be negative, but is {exponent}")
    })?;
    let exponent = exponent as u32;
    let Some(top_bit) = exponent.checked_ilog2() else {
        return Ok(linear::identity(a.rows).into());
    };
    let power = (0..top_bit).rev().fold(Matrix::clone(&a), |power, bit| {
        let square = linear::product(&power, &power);
        if exponent >> bit & 1 == 1 { linear::product(&square, &a) } else { square }
    });
    Ok(power.into())
}
