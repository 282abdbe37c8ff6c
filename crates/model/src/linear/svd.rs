//! The thin singular value decomposition, by one-sided Jacobi rotations (Hestenes 1958) of the
//! triangle from a QR decomposition, and the pseudo-inverse.

use mcmc_graph::Expr;
use mcmc_numerics::lanes::SimdLevel;

use super::dense::{self, Dense};
use super::kernel::{Call, Kernel};
use super::product::multiply;
use super::qr::dense_qr;
use super::{is_unused, product, recip_or_zero, transpose, zip};
use crate::value::Matrix;

/// About ten sweeps are usual.
const MAX_SWEEPS: usize = 100;

// Both kernels take a matrix that is at least as tall as it is wide.
static SVD: Kernel = Kernel {
    value: |simd, inputs| decompose(simd, &inputs[0]).into(),
    adjoint: |call, _| svd_adjoint(call),
};

static PSEUDO_INVERSE: Kernel = Kernel {
    value: |simd, inputs| {
        let [u, sizes, v] = decompose(simd, &inputs[0]);
        let negligible = sizes.magnitude() * f64::EPSILON * u.rows as f64;
        let invert = |size: f64| if size <= negligible { 0.0 } else { 1.0 / size };
        let v = Dense::from_fn(v.rows, v.cols, |i, j| v[(i, j)] * invert(sizes.elements[j]));
        vec![multiply(simd, &v, &u.transpose())]
    },
    adjoint: |call, _| pseudo_inverse_adjoint(call),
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

fn decompose(simd: SimdLevel, a: &Dense) -> [Dense; 3] {
    let (size, magnitude) = (a.cols, a.magnitude());
    let scale = if magnitude < f64::MIN_POSITIVE { 1.0 } else { magnitude };
    let [q, mut columns] = dense_qr(simd, a.scaled(1.0 / scale), size);
    let mut v = Dense::identity(size);
    let converged = !scale.is_nan() && (0..MAX_SWEEPS).any(|_| !sweep(&mut columns, &mut v));
    if !converged {
        return [(a.rows, size), (size, 1), (size, size)]
            .map(|(m, n)| Dense::filled(m, n, f64::NAN));
    }
    let length = |j| dense::dot(columns.column(j), columns.column(j)).sqrt();
    let lengths: Vec<f64> = (0..size).map(length).collect();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&i, &j| lengths[j].total_cmp(&lengths[i]));
    let sorted = |a: &Dense| Dense::from_fn(size, size, |i, j| a[(i, order[j])]);
    // This normalises the columns, and completes the basis where they are zero.
    let [u, _] = dense_qr(simd, sorted(&columns), size);
    let sizes = Dense::from_fn(size, 1, |i, _| lengths[order[i]] * scale);
    [multiply(simd, &q, &u), sizes, sorted(&v)]
}

/// Makes each pair of columns orthogonal in turn. Returns whether any was not.
fn sweep(a: &mut Dense, v: &mut Dense) -> bool {
    const NEGLIGIBLE_SQUARE: f64 = 1e-280;
    let tolerance = f64::EPSILON * (a.rows as f64 + 4.0).sqrt();
    let (size, mut rotated) = (a.cols, false);
    let mut squares: Vec<f64> = (0..size).map(|j| dense::dot(a.column(j), a.column(j))).collect();
    for (i, j) in (0..size).flat_map(|i| (i + 1..size).map(move |j| (i, j))) {
        let overlap = dense::dot(a.column(i), a.column(j));
        if squares[i].min(squares[j]) < NEGLIGIBLE_SQUARE
            || overlap.abs() <= tolerance * squares[i].sqrt() * squares[j].sqrt()
        {
            continue;
        }
        let cotangent = (squares[j] - squares[i]) / (2.0 * overlap);
        let tangent = 1.0 / (cotangent + libm::hypot(1.0, cotangent).copysign(cotangent));
        let c = 1.0 / (1.0 + tangent * tangent).sqrt();
        a.rotate((i, j), c, c * tangent);
        v.rotate((i, j), c, c * tangent);
        squares[i] -= tangent * overlap;
        squares[j] += tangent * overlap;
        rotated = true;
    }
    rotated
}
