//! The matrix exponential, by scaling and squaring a Padé approximant (Higham 2005).

use mcmc_graph::Expr;
use mcmc_numerics::lanes::SimdLevel;

use super::block;
use super::dense::Dense;
use super::kernel::Kernel;
use super::lu::Factors;
use super::product::multiply;
use super::small_exponential::{MAX_ROWS, small_exponential};
use crate::value::Matrix;

/// The approximant's degree, and the greatest 1-norm at which it is exact to rounding.
const DEGREE: usize = 13;
const REACH: f64 = 5.37;

static EXPONENTIAL: Kernel = Kernel {
    value: |simd, inputs| vec![scale_and_square(simd, &inputs[0])],
    adjoint: |call, _| adjoint(&call.inputs[0], &call.seeds[0]),
};

/// The exponential of a square matrix.
pub fn exponential(a: &Matrix) -> Matrix {
    if a.rows <= MAX_ROWS {
        return small_exponential(a);
    }
    let [result] = EXPONENTIAL.apply(&[a], [(a.rows, a.rows)]);
    result
}

/// The derivative in a direction is a corner of the exponential of a block-triangular matrix
/// (Najfeld and Havel 1995). The direction is scaled down, so that it adds no squarings.
pub(super) fn adjoint(a: &Matrix, seed: &Matrix) -> Matrix {
    let size = a.rows;
    let scale = Expr::dot(seed.elements.iter().map(|x| (Expr::ONE, x.abs())));
    let scale = scale.max(f64::MIN_POSITIVE).shift();
    let doubled = Matrix::from_fn(2 * size, 2 * size, |i, j| match (i < size, j < size) {
        (true, false) => seed[(i, j - size)] / scale,
        (false, true) => Expr::ZERO,
        _ => a[(j % size, i % size)],
    });
    block(&exponential(&doubled), (0, size), size, size).map(|x| x * scale)
}

fn scale_and_square(simd: SimdLevel, a: &Dense) -> Dense {
    let size = a.rows;
    let column_sum = |j| a.column(j).iter().map(|x| x.abs()).sum::<f64>();
    let norm = (0..size).map(column_sum).fold(0.0, f64::max);
    if a.magnitude().is_nan() || norm.is_infinite() {
        return Dense::filled(size, size, f64::NAN);
    }
    let squarings = libm::log2(norm / REACH).ceil().max(0.0) as i32;
    let a = a.scaled(libm::ldexp(1.0, -squarings));

    let square = multiply(simd, &a, &a);
    let (mut power, mut coefficient) = (Dense::identity(size), 1.0);
    let mut parts = [power.clone(), Dense::filled(size, size, 0.0)];
    for k in 1..=DEGREE {
        coefficient *= (DEGREE - k + 1) as f64 / (k * (2 * DEGREE - k + 1)) as f64;
        if k % 2 == 0 {
            power = multiply(simd, &power, &square);
        }
        let sums = parts[k % 2].elements.iter_mut();
        sums.zip(&power.elements).for_each(|(sum, x)| *sum += coefficient * x);
    }
    let (even, odd) = (&parts[0], multiply(simd, &a, &parts[1]));
    let polynomial =
        |sign: f64| Dense::from_fn(size, size, |i, j| even[(i, j)] + sign * odd[(i, j)]);
    let root = Factors::of(simd, &polynomial(-1.0)).solve(simd, &polynomial(1.0));
    (0..squarings).fold(root, |root, _| multiply(simd, &root, &root))
}
