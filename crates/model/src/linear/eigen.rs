//! Eigenvalues and eigenvectors of a symmetric matrix.

use mcmc_graph::Expr;
use mcmc_numerics::linear as dense;

use super::kernel::{Call, Kernel};
use super::{is_unused, lower_triangle, product, recip_or_zero, symmetric, transpose};
use crate::value::Matrix;

static EIGEN: Kernel = Kernel {
    value: |simd, inputs| dense::eigen(simd, &inputs[0]).into(),
    adjoint: |call, _| adjoint(call),
    first_order_only: Some("an eigendecomposition"),
};

/// The eigenvalues in ascending order, as a column, and the eigenvectors, from the lower triangle.
pub fn eigen(a: &Matrix) -> [Matrix; 2] {
    EIGEN.apply(&[&lower_triangle(a)], [(a.rows, 1), (a.rows, a.rows)])
}

/// Giles (2008), "Collected matrix derivative results", for a lower-triangular input.
fn adjoint(call: &Call) -> Matrix {
    let (values, vectors) = (&call.outputs[0].elements, &call.outputs[1]);
    let (size, seeds) = (vectors.rows, &call.seeds);
    let turn = (!is_unused(&seeds[1])).then(|| product(&transpose(vectors), &seeds[1]));
    let middle = symmetric(size, |i, j| match &turn {
        _ if i == j => 2.0 * seeds[0].elements[i],
        Some(turn) => (turn[(i, j)] - turn[(j, i)]) * recip_or_zero(values[j] - values[i]),
        None => Expr::ZERO,
    });
    let mut adjoint = product(&product(vectors, &middle), &transpose(vectors));
    (0..size).for_each(|i| adjoint[(i, i)] *= 0.5);
    adjoint
}
