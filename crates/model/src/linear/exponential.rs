//! The matrix exponential and its adjoint.

use mcmc_graph::Expr;
use mcmc_numerics::linear as dense;

use super::block;
use super::kernel::Kernel;
use super::small_exponential::{MAX_ROWS, small_exponential};
use crate::value::Matrix;

static EXPONENTIAL: Kernel = Kernel {
    value: |simd, inputs| vec![dense::exponential(simd, &inputs[0])],
    adjoint: |call, _| adjoint(&call.inputs[0], &call.seeds[0]),
    first_order_only: Some("a matrix exponential"),
};

/// The exponential of a square matrix.
pub fn exponential(a: &Matrix) -> Matrix {
    if a.rows <= MAX_ROWS {
        return small_exponential(a);
    }
    let [result] = EXPONENTIAL.apply(&[a], [(a.rows, a.rows)]);
    result
}

/// The derivative in a direction is a corner of the exponential of a block-triangular matrix
/// (Najfeld and Havel 1995). The direction is scaled down, so that it adds no squarings.
pub(super) fn adjoint(a: &Matrix, seed: &Matrix) -> Matrix {
    let size = a.rows;
    let scale = Expr::dot(seed.elements.iter().map(|x| (Expr::ONE, x.abs())));
    let scale = scale.max(f64::MIN_POSITIVE).shift();
    let doubled = Matrix::from_fn(2 * size, 2 * size, |i, j| match (i < size, j < size) {
        (true, false) => seed[(i, j - size)] / scale,
        (false, true) => Expr::ZERO,
        _ => a[(j % size, i % size)],
    });
    block(&exponential(&doubled), (0, size), size, size).map(|x| x * scale)
}
