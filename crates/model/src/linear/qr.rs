//! The QR decomposition by Householder reflections (Golub and Van Loan 2013, section 5.2).

use mcmc_graph::Expr;
use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear as dense;

use super::kernel::{constants_of, to_matrix};
use super::{dot, is_constant};
use crate::value::Matrix;

/// `q` with `width` orthonormal columns and upper-triangular `r`, whose diagonal is not negative.
pub fn qr(a: &Matrix, width: usize) -> [Matrix; 2] {
    if is_constant(a) {
        return dense::qr(SimdLevel::detect(), constants_of(a), width).each_ref().map(to_matrix);
    }
    let steps = a.rows.min(a.cols);
    let (mut r, mut reflections) = (a.clone(), Vec::new());
    for k in 0..steps.min(a.rows - 1) {
        let mut direction = r.column(k)[k..].to_vec();
        let (first, rest) = (direction[0], dot(&direction[1..], &direction[1..]));
        let image = first.ge(0.0).select(-1.0, 1.0) * (first.square() + rest).sqrt();
        direction[0] -= image;
        let weight = rest.is_zero().select(0.0, (image * direction[0]).recip());
        reflect(&mut r, k, &direction, weight);
        reflections.push((direction, weight));
    }
    let mut q = Matrix::from_fn(a.rows, width, |i, j| (i == j).into());
    for (k, (direction, weight)) in reflections.iter().enumerate().rev() {
        reflect(&mut q, k, direction, *weight);
    }
    let sign = |k| if k < steps { r[(k, k)].lt(0.0).select(-1.0, 1.0) } else { Expr::ONE };
    [
        Matrix::from_fn(a.rows, width, |i, j| sign(j) * q[(i, j)]),
        Matrix::from_fn(width, a.cols, |i, j| if i > j { Expr::ZERO } else { sign(i) * r[(i, j)] }),
    ]
}

/// Applies `I + weight v vᵀ` to the rows and columns from `k` on.
fn reflect(a: &mut Matrix, k: usize, direction: &[Expr], weight: Expr) {
    for j in k..a.cols {
        let amount = weight * dot(direction, &a.column(j)[k..]);
        (k..).zip(direction).for_each(|(i, &along)| a[(i, j)] += amount * along);
    }
}
