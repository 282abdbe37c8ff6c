//! The Schur, eigenvalue and singular value decompositions of complex matrices.

use mcmc_graph::Expr;

use super::square;
use crate::constraint::require_symmetric;
use crate::context::{Context, Outcome};
use crate::linear::complex::{self as linear, ComplexMatrix};
use crate::value::Value;

pub fn schur(x: &Value) -> Outcome {
    Ok(Value::tuple(linear::schur(&square(x)?).map(Value::from)))
}

pub fn eigenvalues(x: &Value) -> Outcome {
    Ok(linear::schur(&square(x)?)[1].diagonal())
}

pub fn eigen(x: &Value) -> Outcome {
    let form = linear::schur(&square(x)?);
    Ok(Value::tuple([linear::eigenvectors(&form).into(), form[1].diagonal()]))
}

/// Stan demands a symmetric matrix, and reads its lower triangle as that of a Hermitian one. A
/// matrix that is Hermitian already is taken too.
pub fn hermitian_eigen(context: &mut Context, x: &Value) -> Outcome {
    let a = square(x)?;
    require_symmetric(context, "the real part", &a.re)?;
    require_symmetric(context, "the size of the imaginary part", &a.im.map(Expr::abs))?;
    let [vectors, t] = linear::hermitian_eigen(&a);
    let values = t.diagonal().real_part();
    Ok(Value::tuple([vectors.into(), Value::complex(values.clone(), values.imaginary_part())]))
}

pub fn svd(x: &Value) -> Outcome {
    let (u, sizes, v) = linear::svd(&ComplexMatrix::of(x));
    Ok(Value::tuple([u.into(), sizes, v.into()]))
}
