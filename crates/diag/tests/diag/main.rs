//! Diagnostics against R's posterior, against theory, and on draws that break other tools.

mod criteria;
mod degenerate;
mod posterior;
mod properties;
mod psis;

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Stationary AR(1) chains with unit variance.
fn ar1(chains: usize, draws: usize, coefficient: f64) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut x = 0.0;
    Array2::from_shape_fn((chains, draws), |(_, draw)| {
        let memory = if draw == 0 { 0.0 } else { coefficient };
        x = memory * x + (1.0 - memory * memory).sqrt() * rng.sample::<f64, _>(StandardNormal);
        x
    })
}
