//! The thin singular value decomposition and the pseudo-inverse.

use mcmc_graph::Expr;
use mcmc_numerics::linear::{self as dense, Dense, multiply};

use super::kernel::{Call, Kernel};
use super::{is_unused, product, recip_or_zero, transpose, zip};
use crate::value::Matrix;

// Both kernels take a matrix that is at least as tall as it is wide.
static SVD: Kernel = Kernel {
    value: |simd, inputs| dense::svd(simd, &inputs[0]).into(),
    adjoint: |call, _| svd_adjoint(call),
    first_order_only: Some("a singular value decomposition"),
};

static PSEUDO_INVERSE: Kernel = Kernel {
    value: |simd, inputs| {
        let [u, sizes, v] = dense::svd(simd, &inputs[0]);
        let negligible = sizes.magnitude() * f64::EPSILON * u.rows as f64;
        let invert = |size: f64| if size <= negligible { 0.0 } else { 1.0 / size };
        let v = Dense::from_fn(v.rows, v.cols, |i, j| v[(i, j)] * invert(sizes.elements[j]));
        vec![multiply(simd, &v, &u.transpose())]
    },
    adjoint: |call, _| pseudo_inverse_adjoint(call),
    first_order_only: Some("a generalised inverse"),
};

/// `u`, the singular values in descending order as a column, and `v`.
pub fn svd(a: &Matrix) -> [Matrix; 3] {
    if a.rows < a.cols {
        let [v, sizes, u] = svd(&transpose(a));
        return [u, sizes, v];
    }
    SVD.apply(&[a], [(a.rows, a.cols), (a.cols, 1), (a.cols, a.cols)])
}

/// The Moore-Penrose inverse.
pub fn pseudo_inverse(a: &Matrix) -> Matrix {
    if a.rows < a.cols {
        return transpose(&pseudo_inverse(&transpose(a)));
    }
    let [inverse] = PSEUDO_INVERSE.apply(&[a], [(a.cols, a.rows)]);
    inverse
}

/// Townsend (2016), "Differentiating the singular value decomposition".
fn svd_adjoint(call: &Call) -> Matrix {
    let (u, s, v) = (&call.outputs[0], &call.outputs[1].elements, &call.outputs[2]);
    let (seeds, size) = (&call.seeds, s.len());
    let turn = |basis: &Matrix, seed: &Matrix| match is_unused(seed) {
        true => Matrix::filled(size, size, Expr::ZERO),
        false => product(&transpose(basis), seed),
    };
    let (left, right) = (turn(u, &seeds[0]), turn(v, &seeds[2]));
    let over_size = |x: Expr, j: usize| Expr::dot([(x, recip_or_zero(s[j]))]);
    let middle = Matrix::from_fn(size, size, |i, j| {
        let skew = |turn: &Matrix| turn[(i, j)] - turn[(j, i)];
        let within = if i == j {
            seeds[1].elements[i]
        } else {
            let both = Expr::dot([(skew(&left), s[j]), (skew(&right), s[i])]);
            Expr::dot([(both, recip_or_zero((s[j] - s[i]) * (s[j] + s[i])))])
        };
        within - over_size(left[(i, j)], j)
    });
    let outside = Matrix::from_fn(u.rows, size, |i, j| over_size(seeds[0][(i, j)], j));
    product(&zip(&product(u, &middle), &outside, |a, b| a + b), &transpose(v))
}

/// Golub and Pereyra (1973), for a rank that is locally constant.
fn pseudo_inverse_adjoint(call: &Call) -> Matrix {
    let (a, p, seed) = (&call.inputs[0], &call.outputs[0], &call.seeds[0]);
    let minus = |a: &Matrix, b: &Matrix| zip(a, b, |a, b| a - b);
    let (p_t, mixed) = (transpose(p), product(p, &transpose(seed)));
    let off_columns = product(&minus(&transpose(seed), &product(a, &mixed)), &product(p, &p_t));
    let off_rows = minus(&mixed, &product(&mixed, &product(p, a)));
    zip(&off_columns, &product(&p_t, &minus(&off_rows, &transpose(&mixed))), |a, b| a + b)
}
