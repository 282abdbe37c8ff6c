//! Matrix products.

use mcmc_graph::Expr;
use mcmc_numerics::linear::multiply;

use super::kernel::Kernel;
use super::{NARROW, low_rank, symmetric, transpose, unrolls};
use crate::value::Matrix;

/// A product of at least so many terms, rows and columns is not unrolled, however narrow.
const LOW_RANK_TERMS: usize = 4;
const LOW_RANK_SIDE: usize = 40;

static PRODUCT: Kernel = Kernel {
    value: |simd, inputs| vec![multiply(simd, &inputs[0], &inputs[1])],
    adjoint: |call, place| match place {
        0 => product(&call.seeds[0], &transpose(&call.inputs[1])),
        _ => product(&transpose(&call.inputs[0]), &call.seeds[0]),
    },
    first_order_only: None,
};

fn is_dense(a: &Matrix, b: &Matrix) -> bool {
    !a.elements.iter().chain(&b.elements).any(|x| x.is_constant())
}

fn product_unrolls(a: &Matrix, b: &Matrix, cols: usize) -> bool {
    let (work, width) = (a.elements.len().saturating_mul(cols), a.rows.min(a.cols).min(cols));
    // Without constants there is nothing to fold, and the kernel wins at a third of the size.
    unrolls(if is_dense(a, b) { work.saturating_mul(3) } else { work }, width, &[a, b])
}

/// The matrix product.
pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let is_low_rank = (LOW_RANK_TERMS..2 * NARROW).contains(&a.cols);
    if is_low_rank && a.rows.min(b.cols) >= LOW_RANK_SIDE && is_dense(a, b) {
        return low_rank::product(a, b);
    }
    if product_unrolls(a, b, b.cols) {
        let element = |i, j| Expr::dot(a.row(i).zip(b.column(j).iter().copied()));
        return Matrix::from_fn(a.rows, b.cols, element);
    }
    let [result] = PRODUCT.apply(&[a, b], [(a.rows, b.cols)]);
    result
}

/// `a aᵀ`, exactly symmetric.
pub fn gram(a: &Matrix) -> Matrix {
    if product_unrolls(a, a, a.rows) {
        return symmetric(a.rows, |i, j| Expr::dot(a.row(i).zip(a.row(j))));
    }
    let whole = product(a, &transpose(a));
    symmetric(a.rows, |i, j| whole[(i, j)])
}

/// The correlation matrix with this Cholesky factor. Its diagonal is exactly 1.
pub fn correlation(factor: &Matrix) -> Matrix {
    let mut correlation = gram(factor);
    (0..factor.rows).for_each(|i| correlation[(i, i)] = Expr::ONE);
    correlation
}
