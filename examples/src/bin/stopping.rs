//! Measures whether stopping at convergence is honest, over many seeds.
//!
//! Usage: `stopping [SEEDS]`. It fails if an interval covers the truth too seldom, or if a
//! posterior that cannot be sampled gets a clean verdict.

#![allow(clippy::print_stdout)]

use std::error::Error;

use mcmc_engine::algorithm::Algorithm;
use mcmc_engine::kernel::{Auto, Metropolis, Nuts};
use mcmc_engine::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_engine::random::Stream;
use mcmc_engine::rayon::prelude::*;
use mcmc_engine::target::builtin::{Component, Funnel, Mixture};
use mcmc_engine::target::{Block, Differentiable, Evaluator, Fault, LaneTarget, Variable};
use mcmc_engine::{Run, Sampler};

/// An exponential variable, sampled as its logarithm. Their skewnesses are 2 and -1.14.
struct Exponential;

/// The means of the logarithm and of the variable.
const MEANS: [f64; 2] = [-std::f64::consts::EULER_GAMMA, 1.0];

impl LaneTarget for Exponential {
    fn dim(&self) -> usize {
        1
    }

    fn variables(&self) -> Vec<Variable> {
        let x = Variable { block: Block::TransformedParameters, ..Variable::scalar("x") };
        vec![Variable::scalar("log_x"), x]
    }

    fn evaluator(&self, _: SimdLevel) -> Box<dyn Evaluator + '_> {
        Box::new(Exponential)
    }
}

impl Evaluator for Exponential {
    fn log_density(&mut self, point: &[Lanes], _: Mask) -> Result<Lanes, Fault> {
        Ok(point[0].map(|log_x| log_x - libm::exp(log_x)))
    }

    fn gradient(
        &mut self,
        point: &[Lanes],
        lanes: Mask,
        gradient: &mut [Lanes],
    ) -> Result<Lanes, Fault> {
        gradient[0] = point[0].map(|log_x| 1.0 - libm::exp(log_x));
        self.log_density(point, lanes)
    }

    fn outputs(
        &mut self,
        point: &[Lanes],
        _: Mask,
        _: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Result<(), Fault> {
        out.copy_from_slice(&[point[0], point[0].map(libm::exp)]);
        Ok(())
    }
}

/// Runs with the default settings from each seed, and keeps what `judge` says.
fn over_seeds<T: Send>(
    seeds: u64,
    algorithm: &impl Algorithm,
    judge: impl Fn(&Run) -> T + Sync,
) -> Result<Vec<T>, mcmc_engine::Error> {
    (0..seeds).into_par_iter().map(|seed| Ok(judge(&Sampler::new(seed).run(algorithm)?))).collect()
}

fn covers(kernel: &str, algorithm: &impl Algorithm, seeds: u64) -> Result<bool, Box<dyn Error>> {
    let runs = over_seeds(seeds, algorithm, |run| {
        let covered = |at: usize| {
            let summary = &run.summary()[at];
            (summary.mean - MEANS[at]).abs() <= 1.96 * summary.mcse_mean
        };
        ([covered(0), covered(1)], run.outcome().iterations)
    })?;
    let percent =
        |at: usize| 100.0 * runs.iter().filter(|run| run.0[at]).count() as f64 / seeds as f64;
    let length = runs.iter().map(|run| run.1).sum::<u64>() / seeds;
    println!(
        "{kernel}: covers log x {:.1}%, x {:.1}%; {length} draws a chain",
        percent(0),
        percent(1)
    );
    Ok(percent(0).min(percent(1)) >= 93.0)
}

fn warns(case: &str, algorithm: &impl Algorithm, seeds: u64) -> Result<bool, Box<dyn Error>> {
    let verdicts = over_seeds(seeds, algorithm, |run| run.warnings().is_empty())?;
    let clean = verdicts.iter().filter(|&&clean| clean).count();
    println!("{case}: {clean} clean verdicts in {seeds} runs");
    Ok(clean == 0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let seeds = std::env::args().nth(1).map_or(Ok(5000), |seeds| seeds.parse::<u64>())?.max(1);
    let mode = |mean| Component { weight: 0.5, mean, scale: 1.0 };
    let (modes, funnel) = (Mixture::new(2, [mode(-8.0), mode(8.0)]), Funnel::new(10));
    let starts = || vec![vec![Some(-8.0); 2], vec![Some(8.0); 2]];
    let ridge = Differentiable::new(2, |x, gradient| {
        gradient.fill(-(x[0] + x[1]));
        -0.5 * (x[0] + x[1]) * (x[0] + x[1])
    });
    // These run to the cap.
    let few = seeds.div_ceil(1000);
    let passed = [
        covers("Metropolis", &Metropolis::new(&Exponential), seeds)?,
        covers("NUTS", &Nuts::new(&Exponential), seeds)?,
        warns("two modes, Metropolis", &Metropolis::new(&modes).starts(starts()), few)?,
        warns("two modes, NUTS", &Nuts::new(&modes).starts(starts()), few)?,
        warns("funnel, Metropolis", &Metropolis::new(&funnel), few)?,
        warns("funnel, auto", &Auto::new(&funnel), few)?,
        warns("improper, Metropolis", &Metropolis::new(&ridge), few)?,
        warns("improper, auto", &Auto::new(&ridge).max_depth(5), few)?,
    ];
    if passed.contains(&false) { Err("stopping is not honest".into()) } else { Ok(()) }
}
