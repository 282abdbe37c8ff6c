//! Division by matrices, inverses, determinants and exponentials.

use std::sync::Arc;

use super::checked_cholesky;
use crate::constraint::Structure;
use crate::constraint::require_structure;
use crate::context::{Context, Outcome};
use crate::library::operators::{checked_product, like};
use crate::library::sizes::{require_product, require_square};
use crate::library::{Builtin, builtin};
use crate::linear::{self, transpose};
use crate::value::{Matrix, Value};

const LEFT: &str = "(matrix, T: vector|matrix) -> T";
const RIGHT: &str = "(T: row_vector|matrix, matrix) -> T";
const MATRIX: &str = "(matrix) -> matrix";

pub static TABLE: &[Builtin] = &[
    builtin("mdivide_left", LEFT, |_, x| divide_left(x, |a, b| Ok(linear::solve(a, b)))),
    builtin("left_divide", LEFT, |_, x| divide_left(x, |a, b| Ok(linear::solve(a, b)))),
    builtin("mdivide_right", RIGHT, |_, x| divide_by_matrix(x)),
    builtin("mdivide_left_tri_low", LEFT, |_, x| {
        divide_left(x, |a, b| Ok(linear::solve_lower(a, b)))
    }),
    builtin("mdivide_right_tri_low", RIGHT, |_, x| {
        divide_right(x, |a, b| Ok(linear::solve_lower_transposed(a, b)))
    }),
    builtin("mdivide_left_spd", LEFT, |context, x| divide_left(x, |a, b| solve_spd(context, a, b))),
    builtin("mdivide_right_spd", RIGHT, |context, x| {
        divide_right(x, |a, b| solve_spd(context, a, b))
    }),
    builtin("inverse", MATRIX, |_, x| Ok(linear::inverse(&*square(&x[0])?).into())),
    builtin("inverse_spd", MATRIX, |context, x| {
        Ok(inverse_from_factor(&checked_cholesky(context, "the matrix", &x[0].matrix())?))
    }),
    builtin("chol2inv", MATRIX, |context, x| {
        let factor = square(&x[0])?;
        require_structure(context, "the factor", Structure::CholeskyFactorCov, &x[0])?;
        Ok(inverse_from_factor(&factor))
    }),
    builtin(
        "generalized_inverse",
        MATRIX,
        |_, x| Ok(linear::pseudo_inverse(&x[0].matrix()).into()),
    ),
    builtin("determinant", "(matrix) -> real", |_, x| {
        Ok(linear::determinant(&*square(&x[0])?).into())
    }),
    builtin("log_determinant", "(matrix) -> real", |_, x| {
        Ok(linear::log_determinant(&*square(&x[0])?).into())
    }),
    builtin("log_determinant_spd", "(matrix) -> real", |context, x| {
        let factor = checked_cholesky(context, "the matrix", &x[0].matrix())?;
        Ok((2.0 * linear::log_diagonal(&factor)).into())
    }),
    builtin("matrix_exp", MATRIX, |_, x| Ok(linear::exponential(&*square(&x[0])?).into())),
    builtin("matrix_exp_multiply", "(matrix, matrix) -> matrix", |_, x| {
        exponential_times(&*square(&x[0])?, &x[1])
    }),
    builtin("scale_matrix_exp_multiply", "(real, matrix, matrix) -> matrix", |_, x| {
        let time = x[0].scalar();
        exponential_times(&square(&x[1])?.map(|a| if a.is(0.0) { a } else { time * a }), &x[2])
    }),
];

fn square(x: &Value) -> Outcome<Arc<Matrix>> {
    let a = x.matrix();
    require_square(&a).map(|()| a)
}

fn divide_left(x: &[Value], solve: impl FnOnce(&Matrix, &Matrix) -> Outcome<Matrix>) -> Outcome {
    let (a, b) = (square(&x[0])?, x[1].matrix());
    require_product(&a, &b)?;
    Ok(like(&x[1], solve(&a, &b)?))
}

/// `solve` divides on the left by the transpose of its first argument.
fn divide_right(x: &[Value], solve: impl FnOnce(&Matrix, &Matrix) -> Outcome<Matrix>) -> Outcome {
    let (b, a) = (x[0].matrix(), square(&x[1])?);
    require_product(&b, &a)?;
    Ok(like(&x[0], transpose(&solve(&a, &transpose(&b))?)))
}

/// `b / a`
pub fn divide_by_matrix(x: &[Value]) -> Outcome {
    divide_right(x, |a, b| Ok(linear::solve(&transpose(a), b)))
}

fn solve_spd(context: &mut Context, a: &Matrix, b: &Matrix) -> Outcome<Matrix> {
    Ok(linear::solve_with_factor(&checked_cholesky(context, "the divisor", a)?, b))
}

fn inverse_from_factor(factor: &Matrix) -> Value {
    let inverse = linear::solve_lower(factor, &linear::identity(factor.rows));
    linear::gram(&transpose(&linear::lower_triangle(&inverse))).into()
}

fn exponential_times(a: &Matrix, b: &Value) -> Outcome {
    checked_product(&linear::exponential(a), &b.matrix()).map(Value::from)
}
