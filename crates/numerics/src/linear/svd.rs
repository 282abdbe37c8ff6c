//! The thin singular value decomposition, by one-sided Jacobi rotations (Hestenes 1958) of the
//! triangle from a QR decomposition.

use super::product::{dot, multiply};
use super::{Dense, qr};
use crate::lanes::SimdLevel;

/// About ten sweeps are usual.
const MAX_SWEEPS: usize = 100;

/// `u`, the singular values in descending order as a column, and `v`, of a matrix that is at least
/// as tall as it is wide.
pub fn svd(simd: SimdLevel, a: &Dense) -> [Dense; 3] {
    let (size, magnitude) = (a.cols, a.magnitude());
    let scale = if magnitude < f64::MIN_POSITIVE { 1.0 } else { magnitude };
    let [q, mut columns] = qr(simd, a.scaled(1.0 / scale), size);
    let mut v = Dense::identity(size);
    let converged = !scale.is_nan() && (0..MAX_SWEEPS).any(|_| !sweep(&mut columns, &mut v));
    if !converged {
        return [(a.rows, size), (size, 1), (size, size)]
            .map(|(m, n)| Dense::filled(m, n, f64::NAN));
    }
    let length = |j| dot(columns.column(j), columns.column(j)).sqrt();
    let lengths: Vec<f64> = (0..size).map(length).collect();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&i, &j| lengths[j].total_cmp(&lengths[i]));
    let sorted = |a: &Dense| Dense::from_fn(size, size, |i, j| a[(i, order[j])]);
    // This normalises the columns, and completes the basis where they are zero.
    let [u, _] = qr(simd, sorted(&columns), size);
    let sizes = Dense::from_fn(size, 1, |i, _| lengths[order[i]] * scale);
    [multiply(simd, &q, &u), sizes, sorted(&v)]
}

/// Makes each pair of columns orthogonal in turn. Returns whether any was not.
fn sweep(a: &mut Dense, v: &mut Dense) -> bool {
    const NEGLIGIBLE_SQUARE: f64 = 1e-280;
    let tolerance = f64::EPSILON * (a.rows as f64 + 4.0).sqrt();
    let (size, mut rotated) = (a.cols, false);
    let mut squares: Vec<f64> = (0..size).map(|j| dot(a.column(j), a.column(j))).collect();
    for (i, j) in (0..size).flat_map(|i| (i + 1..size).map(move |j| (i, j))) {
        let overlap = dot(a.column(i), a.column(j));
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
