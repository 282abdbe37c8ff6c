//! Assessments and reports of simulated runs.

mod assessment;
mod page;

use mcmc_diag::{Column, InMemory};
use mcmc_report::{Assessment, RunFacts};
use ndarray::{Array2, Axis, stack};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Independent standard normal draws.
fn noise(chains: usize, draws: usize) -> Array2<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    Array2::from_shape_simple_fn((chains, draws), || rng.sample(StandardNormal))
}

fn source(columns: &[(&str, Array2<f64>)]) -> InMemory {
    let views: Vec<_> = columns.iter().map(|(_, draws)| draws.view()).collect();
    let names = columns.iter().map(|(name, _)| Column::named(*name)).collect();
    InMemory::new(names, stack(Axis(0), &views).unwrap())
}

fn assess(source: &InMemory) -> Assessment {
    Assessment::new(source, &RunFacts::default()).unwrap()
}
