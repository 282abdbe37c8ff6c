//! Linear algebra on matrices of expressions. Callers check sizes; a failure gives NaN.
//!
//! A small problem is unrolled into the graph, where the optimiser sees through it and all lanes
//! advance at once. A large or iterative one becomes a kernel on plain numbers, with a formula
//! for its adjoints.

pub(crate) mod complex;
mod data;
mod eigen;
mod exponential;
mod fusion;
mod kernel;
pub(crate) mod lane_lu;
mod low_rank;
mod lu;
mod product;
mod qr;
mod small_exponential;
mod sort;
mod svd;
mod triangular;

pub use data::DataMatrices;
pub use eigen::eigen;
pub use exponential::exponential;
pub use fusion::Factorisations;
pub use lu::{determinant, inverse, log_determinant, solve};
use mcmc_graph::Expr;
pub use product::{correlation, gram, product};
pub use qr::qr;
pub use sort::reorder;
pub use svd::{pseudo_inverse, svd};
pub use triangular::{
    cholesky, log_diagonal, solve_lower, solve_lower_transposed, solve_with_factor, succeeded,
};

use crate::value::Matrix;

/// The most multiplications that are unrolled where a kernel would be smaller.
const UNROLLED_WORK: usize = 50_000;

/// Below this width, the unrolled work is a small multiple of a kernel's inputs and outputs.
const NARROW: usize = 16;

/// Rows become columns.
pub fn transpose(a: &Matrix) -> Matrix {
    Matrix::from_fn(a.cols, a.rows, |row, column| a[(column, row)])
}

/// Ones on the diagonal, and zeros elsewhere.
pub fn identity(size: usize) -> Matrix {
    Matrix::from_fn(size, size, |row, column| (row == column).into())
}

/// The elements of the diagonal.
pub fn diagonal(a: &Matrix) -> impl Iterator<Item = Expr> {
    (0..a.rows.min(a.cols)).map(|i| a[(i, i)])
}

/// Zeros above the diagonal.
pub fn lower_triangle(a: &Matrix) -> Matrix {
    Matrix::from_fn(a.rows, a.cols, |i, j| if i >= j { a[(i, j)] } else { Expr::ZERO })
}

/// The symmetric matrix whose element at a row and a column not past it is `lower`.
pub fn symmetric(size: usize, mut lower: impl FnMut(usize, usize) -> Expr) -> Matrix {
    let mut a = Matrix::filled(size, size, Expr::ZERO);
    for (i, j) in (0..size).flat_map(|j| (j..size).map(move |i| (i, j))) {
        a[(i, j)] = lower(i, j);
        a[(j, i)] = a[(i, j)];
    }
    a
}

/// The elements on and below the diagonal, row by row.
pub fn triangle(a: &Matrix) -> Vec<Expr> {
    (0..a.rows).flat_map(|i| a.row(i).take(i + 1)).collect()
}

/// The symmetric matrix with this [`triangle`].
pub fn from_triangle(size: usize, triangle: &[Expr]) -> Matrix {
    symmetric(size, |i, j| triangle[i * (i + 1) / 2 + j])
}

/// The trace of `a b` for a symmetric `a`, given the elements of a symmetric `b`. It is linear in the
/// lower triangle of `a`, which shows a Gibbs sampler that a Wishart matrix is conjugate.
pub fn trace_of_product(a: &Matrix, b: impl Fn(usize, usize) -> Expr) -> Expr {
    let places = (0..a.rows).flat_map(|i| (0..=i).map(move |j| (i, j)));
    Expr::dot(places.map(|(i, j)| (a[(i, j)], if i == j { 1.0 } else { 2.0 } * b(i, j))))
}

/// Combines the elements of two matrices of the same size.
pub fn zip(a: &Matrix, b: &Matrix, join: impl Fn(Expr, Expr) -> Expr) -> Matrix {
    let elements = a.elements.iter().zip(&b.elements).map(|(&a, &b)| join(a, b));
    Matrix::new(a.rows, a.cols, elements.collect())
}

/// The block of this size whose first element is at `corner`.
pub fn block(a: &Matrix, corner: (usize, usize), rows: usize, cols: usize) -> Matrix {
    Matrix::from_fn(rows, cols, |i, j| a[(corner.0 + i, corner.1 + j)])
}

/// The sum of the products.
pub fn dot(a: &[Expr], b: &[Expr]) -> Expr {
    Expr::dot(a.iter().copied().zip(b.iter().copied()))
}

/// `1 / x`, or 0 where a repeated eigenvalue or singular value leaves no derivative.
fn recip_or_zero(x: Expr) -> Expr {
    x.is_zero().select(0.0, x.recip())
}

/// Whether nothing depends on the output with this adjoint.
fn is_unused(adjoint: &Matrix) -> bool {
    adjoint.elements.iter().all(|x| x.is(0.0))
}

fn is_constant(a: &Matrix) -> bool {
    a.elements.iter().all(|x| x.is_constant())
}

/// Whether to unroll `work` multiplications on these matrices, whose narrowest side is `width`.
fn unrolls(work: usize, width: usize, operands: &[&Matrix]) -> bool {
    const QUICK_TO_FOLD: usize = 1000;
    if operands.iter().all(|a| is_constant(a)) {
        return work <= QUICK_TO_FOLD || width <= 1;
    }
    work <= UNROLLED_WORK || width < NARROW
}
