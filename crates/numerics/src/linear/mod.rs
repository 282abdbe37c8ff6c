//! Dense linear algebra whose rounding is the same on every machine.

mod complex;
mod correlated;
mod dense;
mod eigen;
mod exponential;
mod lane_product;
mod lu;
mod normal;
mod panels;
mod product;
mod qr;
mod rows;
mod schur;
mod svd;
#[cfg(test)]
mod tests;
mod tile;
mod triangular;

pub use complex::complex_svd;
pub use correlated::Correlated;
pub use dense::Dense;
pub use eigen::eigen;
pub use exponential::exponential;
pub use lane_product::multiply_lanes;
pub use lu::Lu;
pub use normal::Normal;
pub use panels::Panels;
pub use product::{dot, multiply};
pub use qr::{hessenberg, qr, triangularise};
pub use rows::Matrix;
pub use schur::{Spectrum, eigenvalue_moduli, schur};
pub use svd::svd;
pub use triangular::{cholesky, cholesky_adjoint, solve_lower};

/// `sum += factor * term`.
#[inline]
pub fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// The upper median, or NaN of nothing.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len() / 2;
    if values.is_empty() {
        return f64::NAN;
    }
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// The arithmetic mean, or NaN of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}
