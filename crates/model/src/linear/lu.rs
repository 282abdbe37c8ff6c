//! Gaussian elimination with partial pivoting: general solves, inverses and determinants.

use mcmc_graph::Expr;
use mcmc_numerics::linear::{Dense, Lu};

use super::kernel::Kernel;
use super::{diagonal, identity, product, solve_lower_transposed, transpose};
use crate::value::Matrix;

/// The most rows for which elimination is unrolled, with each exchange of rows as a selection.
const UNROLLED_ROWS: usize = 10;

static SOLVE: Kernel = Kernel {
    value: |simd, inputs| vec![Lu::of(simd, &inputs[0]).solve(simd, &inputs[1])],
    adjoint: |call, place| {
        let of_right_side = solve(&transpose(&call.inputs[0]), &call.seeds[0]);
        match place {
            0 => product(&of_right_side.map(|x| -x), &transpose(&call.outputs[0])),
            _ => of_right_side,
        }
    },
    first_order_only: None,
};

/// The logarithm of the determinant's size, and its sign.
static DETERMINANT: Kernel = Kernel {
    value: |simd, inputs| {
        vec![Dense::from_column(Lu::of(simd, &inputs[0]).log_determinant().into())]
    },
    adjoint: |call, _| inverse(&transpose(&call.inputs[0])).map(|x| x * call.seeds[0][(0, 0)]),
    first_order_only: None,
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
