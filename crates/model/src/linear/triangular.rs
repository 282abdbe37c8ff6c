//! The Cholesky decomposition, and solves with triangular matrices.

use mcmc_graph::Expr;
use mcmc_numerics::lanes::SimdLevel;

use super::dense::{self, Dense, STRIP, add_columns};
use super::kernel::Kernel;
use super::{diagonal, lower_triangle, product, transpose, unrolls};
use crate::value::Matrix;

static CHOLESKY: Kernel = Kernel {
    value: |simd, inputs| vec![factorise(simd, &inputs[0])],
    adjoint: |call, _| {
        let (factor, size) = (lower_triangle(&call.outputs[0]), call.seeds[0].rows);
        let [adjoint] = CHOLESKY_ADJOINT.apply(&[&factor, &call.seeds[0]], [(size, size)]);
        adjoint
    },
};

/// A sixth of the work of Murray's (2016) formula in solves, but it has no derivative itself.
static CHOLESKY_ADJOINT: Kernel = Kernel {
    value: |simd, inputs| vec![factorise_in_reverse(simd, &inputs[0], &inputs[1])],
    adjoint: |call, place| call.inputs[place].map(|_| Expr::NAN),
};

static SOLVE_LOWER: Kernel = Kernel {
    value: |simd, inputs| vec![substitute(simd, &inputs[0], &inputs[1])],
    adjoint: |call, place| {
        let of_right_side = solve_lower_transposed(&call.inputs[0], &call.seeds[0]);
        match place {
            0 => lower_triangle(&product(&of_right_side, &transpose(&call.outputs[0]))).map(|x| -x),
            _ => of_right_side,
        }
    },
};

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

fn factorise(simd: SimdLevel, a: &Dense) -> Dense {
    let (size, mut factor, mut weights) = (a.rows, a.clone(), Vec::new());
    for j in 0..size {
        weights.clear();
        weights.extend((0..j).map(|k| -factor[(j, k)]));
        let (done, column) = factor.split_at_column(j);
        add_columns(simd, &mut column[j..], &done[j..], size, &weights);
        let pivot = column[j].sqrt();
        column[j..].iter_mut().for_each(|x| *x /= pivot);
    }
    factor
}

/// The steps of [`factorise`] backwards (Smith 1995). The adjoint of the part that is done is kept
/// as a symmetric matrix with its diagonal doubled, so that each step is one product with it.
fn factorise_in_reverse(simd: SimdLevel, factor: &Dense, seed: &Dense) -> Dense {
    let size = factor.rows;
    let mut adjoint = Dense::filled(size, size, 0.0);
    for j in (0..size).rev() {
        let (pivot, below) = (factor[(j, j)], &factor.column(j)[j + 1..]);
        let (column, done) = adjoint.elements[j * size..].split_at_mut(size);
        let sums = &mut column[j + 1..];
        add_columns(simd, sums, done.get(j + 1..).unwrap_or(&[]), size, below);
        sums.iter_mut()
            .zip(&seed.column(j)[j + 1..])
            .for_each(|(x, seed)| *x = (seed - *x) / pivot);
        column[j] = (seed[(j, j)] - dense::dot(below, sums)) / pivot;
        (j + 1..size).for_each(|i| adjoint[(j, i)] = adjoint[(i, j)]);
    }
    (0..size).for_each(|j| adjoint[(j, j)] *= 0.5);
    adjoint
}

/// Forward substitution. It runs on the transpose, so that the right sides fill the vectors.
pub(super) fn substitute(simd: SimdLevel, l: &Dense, b: &Dense) -> Dense {
    let (weights, mut x) = (Dense::from_fn(l.rows, l.rows, |k, i| -l[(i, k)]), b.transpose());
    for first_row in (0..x.rows).step_by(STRIP) {
        let mut strip = x.strip(first_row);
        for i in 0..l.rows {
            let (done, column) = strip.split_at_column(i);
            add_columns(simd, column, done, column.len(), &weights.column(i)[..i]);
            let pivot = l[(i, i)];
            column.iter_mut().for_each(|x| *x /= pivot);
            x.write_strip(first_row, i, column);
        }
    }
    x.transpose()
}
