//! The Cholesky, eigenvalue, QR and singular value decompositions.

use super::checked_cholesky;
use crate::constraint::require_symmetric;
use crate::context::{Context, Outcome, check_size};
use crate::library::{Builtin, builtin};
use crate::linear;
use crate::value::{Matrix, Value};

const MATRIX: &str = "(matrix) -> matrix";
const VECTOR: &str = "(matrix) -> vector";
const PAIR: &str = "(matrix) -> tuple(matrix, matrix)";

pub static TABLE: &[Builtin] = &[
    builtin("cholesky_decompose", MATRIX, |context, x| {
        checked_cholesky(context, "the matrix", &x[0].matrix()).map(Value::from)
    }),
    builtin("eigendecompose_sym", "(matrix) -> tuple(matrix, vector)", eigen),
    builtin("eigenvectors_sym", MATRIX, |context, x| member(eigen(context, x), 0)),
    builtin("eigenvalues_sym", VECTOR, |context, x| member(eigen(context, x), 1)),
    builtin("qr_thin", PAIR, |_, x| thin_qr(x)),
    builtin("qr_thin_Q", MATRIX, |_, x| member(thin_qr(x), 0)),
    builtin("qr_thin_R", MATRIX, |_, x| member(thin_qr(x), 1)),
    builtin("qr", PAIR, |_, x| full_qr(x)),
    builtin("qr_Q", MATRIX, |_, x| member(full_qr(x), 0)),
    builtin("qr_R", MATRIX, |_, x| {
        let (a, r) = (x[0].matrix(), member(thin_qr(x), 1)?.matrix());
        let element = |i, j| if i < r.rows { r[(i, j)] } else { 0.0.into() };
        Ok(Matrix::from_fn(a.rows, a.cols, element).into())
    }),
    builtin("svd", "(matrix) -> tuple(matrix, vector, matrix)", |_, x| svd(x)),
    builtin("svd_U", MATRIX, |_, x| member(svd(x), 0)),
    builtin("singular_values", VECTOR, |_, x| member(svd(x), 1)),
    builtin("svd_V", MATRIX, |_, x| member(svd(x), 2)),
];

pub fn member(tuple: Outcome, place: usize) -> Outcome {
    Ok(tuple?.items()[place].clone())
}

fn eigen(context: &mut Context, x: &[Value]) -> Outcome {
    require_symmetric(context, "the matrix", &x[0].matrix())?;
    let [values, vectors] = linear::eigen(&x[0].matrix());
    Ok(Value::tuple([vectors.into(), Value::vector(values.elements)]))
}

fn thin_qr(x: &[Value]) -> Outcome {
    let a = x[0].matrix();
    Ok(Value::tuple(linear::qr(&a, a.rows.min(a.cols)).map(Value::from)))
}

fn full_qr(x: &[Value]) -> Outcome {
    let a = x[0].matrix();
    check_size(&[a.rows, a.rows])?;
    Ok(Value::tuple(linear::qr(&a, a.rows).map(Value::from)))
}

fn svd(x: &[Value]) -> Outcome {
    let [u, sizes, v] = linear::svd(&x[0].matrix());
    Ok(Value::tuple([u.into(), Value::vector(sizes.elements), v.into()]))
}
