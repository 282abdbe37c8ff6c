//! The matrix exponential, by scaling and squaring a Padé approximant (Higham 2005).

use super::{Dense, Lu, multiply};
use crate::lanes::SimdLevel;

/// The approximant's degree, and the greatest 1-norm at which it is exact to rounding.
const DEGREE: usize = 13;
const REACH: f64 = 5.37;

/// The exponential of a square matrix.
pub fn exponential(simd: SimdLevel, a: &Dense) -> Dense {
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
    let root = Lu::of(simd, &polynomial(-1.0)).solve(simd, &polynomial(1.0));
    (0..squarings).fold(root, |root, _| multiply(simd, &root, &root))
}
