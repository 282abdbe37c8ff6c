//! The Cholesky decomposition, and solves with triangular matrices.

use mcmc_graph::Expr;
use mcmc_numerics::linear as dense;

use super::kernel::{Call, Kernel};
use super::{diagonal, lower_triangle, product, symmetric, transpose, unrolls, zip};
use crate::value::Matrix;

static CHOLESKY: Kernel = Kernel {
    value: |simd, inputs| vec![dense::cholesky(simd, &inputs[0])],
    adjoint: |call, _| {
        let (factor, size) = (lower_triangle(&call.outputs[0]), call.seeds[0].rows);
        let [adjoint] = CHOLESKY_ADJOINT.apply(&[&factor, &call.seeds[0]], [(size, size)]);
        adjoint
    },
    first_order_only: None,
};

/// A sixth of the work of Murray's (2016) formula in solves.
static CHOLESKY_ADJOINT: Kernel = Kernel {
    value: |simd, inputs| vec![dense::cholesky_adjoint(simd, &inputs[0], &inputs[1])],
    adjoint: second_cholesky_adjoint,
    first_order_only: None,
};

static SOLVE_LOWER: Kernel = Kernel {
    value: |simd, inputs| vec![dense::solve_lower(simd, &inputs[0], &inputs[1])],
    adjoint: |call, place| {
        let of_right_side = solve_lower_transposed(&call.inputs[0], &call.seeds[0]);
        match place {
            0 => lower_triangle(&product(&of_right_side, &transpose(&call.outputs[0]))).map(|x| -x),
            _ => of_right_side,
        }
    },
    first_order_only: None,
};

/// Murray's formula is `Φ(s + sᵀ)` with `s = l⁻ᵀ Φ(lᵀ l̄) l⁻¹`, where `Φ` keeps the lower triangle and
/// halves the diagonal. This is its adjoint by `l` or by `l̄`.
fn second_cholesky_adjoint(call: &Call, place: usize) -> Matrix {
    let (factor, size) = (&call.inputs[0], call.inputs[0].rows);
    let scaled = |a: &Matrix, by: f64, i, j| if i == j { by * a[(i, j)] } else { a[(i, j)] };
    let half_solved =
        transpose(&solve_lower(factor, &symmetric(size, |i, j| call.seeds[0][(i, j)])));
    let solved = solve_lower(factor, &half_solved);
    let inner = lower_triangle(&Matrix::from_fn(size, size, |i, j| scaled(&solved, 0.5, i, j)));
    if place == 1 {
        return lower_triangle(&product(factor, &inner));
    }
    let direct = product(&lower_triangle(&call.inputs[1]), &transpose(&inner));
    let sum = symmetric(size, |i, j| scaled(&call.outputs[0], 2.0, i, j));
    lower_triangle(&zip(&direct, &product(&sum, &half_solved), |a, b| a - b))
}

/// The lower-triangular `l` with `l lᵀ = a`, from the lower triangle of `a`.
pub fn cholesky(a: &Matrix) -> Matrix {
    let size = a.rows;
    if !unrolls(a.elements.len().saturating_mul(size) / 6, size, &[a]) {
        let [factor] = CHOLESKY.apply(&[&lower_triangle(a)], [(size, size)]);
        return lower_triangle(&factor);
    }
    let mut factor = Matrix::filled(size, size, Expr::ZERO);
    for (i, j) in (0..size).flat_map(|j| (j..size).map(move |i| (i, j))) {
        let rest = a[(i, j)] - Expr::dot(factor.row(i).zip(factor.row(j)).take(j));
        factor[(i, j)] = if i == j { rest.sqrt() } else { over(rest, factor[(j, j)]) };
    }
    factor
}

/// A quotient that keeps a structural zero, and shares one division among a column's elements.
fn over(x: Expr, pivot: Expr) -> Expr {
    match pivot.is_constant() {
        true => x / pivot,
        false if x.is(0.0) => x,
        false => x * pivot.recip(),
    }
}

/// Whether the matrix that gave this Cholesky factor was positive definite.
pub fn succeeded(factor: &Matrix) -> Expr {
    diagonal(factor).fold(Expr::ONE, |all, pivot| all.and(pivot.gt(0.0)))
}

/// The log determinant of a triangular matrix with a positive diagonal.
pub fn log_diagonal(factor: &Matrix) -> Expr {
    Expr::sum(diagonal(factor).map(Expr::log))
}

/// `l⁻¹ b`, from the lower triangle of `l`.
pub fn solve_lower(l: &Matrix, b: &Matrix) -> Matrix {
    let work = l.elements.len().saturating_mul(b.cols) / 2;
    if !unrolls(work, l.rows.min(b.cols), &[l, b]) {
        let [x] = SOLVE_LOWER.apply(&[&lower_triangle(l), b], [(b.rows, b.cols)]);
        return x;
    }
    let mut x = b.clone();
    for (i, j) in (0..b.cols).flat_map(|j| (0..b.rows).map(move |i| (i, j))) {
        let known = Expr::dot(l.row(i).zip(x.column(j)[..i].iter().copied()));
        x[(i, j)] = over(b[(i, j)] - known, l[(i, i)]);
    }
    x
}

/// `l⁻ᵀ b`. With its rows and columns reversed, `lᵀ` is lower triangular too.
pub fn solve_lower_transposed(l: &Matrix, b: &Matrix) -> Matrix {
    let last = l.rows.saturating_sub(1);
    let upside_down = |a: &Matrix| Matrix::from_fn(a.rows, a.cols, |i, j| a[(last - i, j)]);
    let reversed = Matrix::from_fn(l.rows, l.rows, |i, j| l[(last - j, last - i)]);
    upside_down(&solve_lower(&reversed, &upside_down(b)))
}

/// `(l lᵀ)⁻¹ b`
pub fn solve_with_factor(l: &Matrix, b: &Matrix) -> Matrix {
    solve_lower_transposed(l, &solve_lower(l, b))
}
