//! Gaussian elimination with partial pivoting: general solves, inverses and determinants.

use mcmc_graph::Expr;
use mcmc_numerics::lanes::SimdLevel;

use super::dense::{Dense, add_columns};
use super::kernel::Kernel;
use super::triangular::substitute;
use super::{diagonal, identity, product, solve_lower_transposed, transpose};
use crate::value::Matrix;

/// The most rows for which elimination is unrolled, with each exchange of rows as a selection.
const UNROLLED_ROWS: usize = 10;

static SOLVE: Kernel = Kernel {
    value: |simd, inputs| vec![Factors::of(simd, &inputs[0]).solve(simd, &inputs[1])],
    adjoint: |call, place| {
        let of_right_side = solve(&transpose(&call.inputs[0]), &call.seeds[0]);
        match place {
            0 => product(&of_right_side.map(|x| -x), &transpose(&call.outputs[0])),
            _ => of_right_side,
        }
    },
};

/// The logarithm of the determinant's size, and its sign.
static DETERMINANT: Kernel = Kernel {
    value: |simd, inputs| {
        let factors = Factors::of(simd, &inputs[0]);
        let pivots = (0..factors.lu.rows).map(|i| factors.lu[(i, i)]);
        let log_size = pivots.clone().map(|x| libm::log(x.abs())).sum();
        let sign = factors.sign * pivots.map(f64::signum).product::<f64>();
        vec![Dense::from_column(vec![log_size, sign])]
    },
    adjoint: |call, _| inverse(&transpose(&call.inputs[0])).map(|x| x * call.seeds[0][(0, 0)]),
};

/// `a⁻¹ b`
pub fn solve(a: &Matrix, b: &Matrix) -> Matrix {
    if a.rows > UNROLLED_ROWS {
        let [x] = SOLVE.apply(&[a, b], [(b.rows, b.cols)]);
        return x;
    }
    let mut both = Matrix::new(a.rows, a.cols + b.cols, [&a.elements[..], &b.elements].concat());
    eliminate(&mut both);
    let right_side = Matrix::new(b.rows, b.cols, both.elements.split_off(a.elements.len()));
    solve_lower_transposed(&transpose(&Matrix::new(a.rows, a.cols, both.elements)), &right_side)
}

/// The inverse of a square matrix.
pub fn inverse(a: &Matrix) -> Matrix {
    solve(a, &identity(a.rows))
}

/// The determinant of a square matrix.
pub fn determinant(a: &Matrix) -> Expr {
    if a.rows > UNROLLED_ROWS {
        let [parts] = DETERMINANT.apply(&[a], [(2, 1)]);
        return parts[(1, 0)] * parts[(0, 0)].exp();
    }
    let mut upper = a.clone();
    eliminate(&mut upper) * diagonal(&upper).product::<Expr>()
}

/// The logarithm of the determinant's absolute value.
pub fn log_determinant(a: &Matrix) -> Expr {
    if a.rows > UNROLLED_ROWS {
        return DETERMINANT.apply(&[a], [(2, 1)])[0][(0, 0)];
    }
    let mut upper = a.clone();
    eliminate(&mut upper);
    Expr::sum(diagonal(&upper).map(|pivot| pivot.abs().log()))
}

/// Makes the square at the left upper triangular, but for the zeros, and returns the sign of the
/// exchanges of rows.
fn eliminate(a: &mut Matrix) -> Expr {
    let mut sign = Expr::ONE;
    for k in 0..a.rows {
        for i in k + 1..a.rows {
            if a[(i, k)].is(0.0) {
                continue;
            }
            let exchange = a[(i, k)].abs().gt(a[(k, k)].abs());
            sign = exchange.select(-sign, sign);
            for j in k..a.cols {
                let (top, low) = (a[(k, j)], a[(i, j)]);
                (a[(k, j)], a[(i, j)]) = (exchange.select(low, top), exchange.select(top, low));
            }
        }
        // A column of zeros needs no elimination, and must leave the determinant 0, not NaN.
        let pivot = a[(k, k)].is_zero().select(1.0, a[(k, k)]);
        for i in (k + 1..a.rows).filter(|&i| !a[(i, k)].is(0.0)).collect::<Vec<_>>() {
            let ratio = -a[(i, k)] / pivot;
            for j in k + 1..a.cols {
                a[(i, j)] = Expr::offset_dot(a[(i, j)], [(ratio, a[(k, j)])]);
            }
        }
    }
    sign
}

/// A matrix with its rows reordered, as a unit lower triangle times an upper triangle.
pub(super) struct Factors {
    lu: Dense,
    order: Vec<usize>,
    sign: f64,
}

impl Factors {
    pub fn of(simd: SimdLevel, a: &Dense) -> Factors {
        let (size, mut lu, mut sign) = (a.rows, a.clone(), 1.0);
        let mut order: Vec<usize> = (0..size).collect();
        for k in 0..size {
            let largest = |best, i| if lu[(i, k)].abs() > lu[(best, k)].abs() { i } else { best };
            let best = (k..size).fold(k, largest);
            if best != k {
                (0..size).for_each(|j| lu.column_mut(j).swap(k, best));
                order.swap(k, best);
                sign = -sign;
            }
            let pivot = if lu[(k, k)] == 0.0 { 1.0 } else { lu[(k, k)] };
            lu.column_mut(k)[k + 1..].iter_mut().for_each(|x| *x /= pivot);
            for j in k + 1..size {
                let (done, column) = lu.split_at_column(j);
                let weight = [-column[k]];
                add_columns(simd, &mut column[k + 1..], &done[k * size + k + 1..], size, &weight);
            }
        }
        Factors { lu, order, sign }
    }

    pub fn solve(&self, simd: SimdLevel, b: &Dense) -> Dense {
        let (size, last) = (b.rows, b.rows.saturating_sub(1));
        let lower = Dense::from_fn(size, size, |i, j| if i == j { 1.0 } else { self.lu[(i, j)] });
        let reversed_upper = Dense::from_fn(size, size, |i, j| self.lu[(last - i, last - j)]);
        let upside_down = |a: Dense| Dense::from_fn(size, a.cols, |i, j| a[(last - i, j)]);
        let reordered = Dense::from_fn(size, b.cols, |i, j| b[(self.order[i], j)]);
        let half_solved = upside_down(substitute(simd, &lower, &reordered));
        upside_down(substitute(simd, &reversed_upper, &half_solved))
    }
}
