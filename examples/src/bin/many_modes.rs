//! The evidence of the egg-box and of two Gaussian shells (Feroz, Hobson and Bridges 2009), by
//! parallel tempering.
//!
//! Usage: `many_modes [PROBLEM [DRAWS [SEED]]]`, where a problem is `eggbox`, `shells2`, `shells5`,
//! `shells10` or `all`.

#![allow(clippy::print_stdout)]

use std::error::Error;
use std::f64::consts::{PI, TAU};

use mcmc_engine::kernel::Tempering;
use mcmc_engine::target::Density;
use mcmc_engine::{Run, Sampler};

/// A likelihood under a prior that is uniform on a cube.
struct Problem {
    name: &'static str,
    dim: usize,
    bounds: (f64, f64),
    log_likelihood: fn(&[f64]) -> f64,
    log_evidence: f64,
}

const fn shells_in(name: &'static str, dim: usize, log_evidence: f64) -> Problem {
    Problem { name, dim, bounds: (-6.0, 6.0), log_likelihood: shells, log_evidence }
}

const PROBLEMS: [Problem; 4] = [
    Problem {
        name: "eggbox",
        dim: 2,
        bounds: (0.0, 10.0 * PI),
        log_likelihood: eggbox,
        log_evidence: 235.856,
    },
    shells_in("shells2", 2, -1.746),
    shells_in("shells5", 5, -5.674),
    shells_in("shells10", 10, -14.591),
];

fn eggbox(x: &[f64]) -> f64 {
    libm::pow(2.0 + libm::cos(x[0] / 2.0) * libm::cos(x[1] / 2.0), 5.0)
}

/// Shells of radius 2 and width 0.1, around -3.5 and 3.5 on the first axis.
fn shells(x: &[f64]) -> f64 {
    let off_axis: f64 = x[1..].iter().map(|x| x * x).sum();
    let [left, right] = [x[0] + 3.5, x[0] - 3.5].map(|along| {
        let z = ((along * along + off_axis).sqrt() - 2.0) / 0.1;
        -z * z / 2.0
    });
    left.max(right) + libm::log1p(libm::exp(-(left - right).abs())) - libm::log(0.01 * TAU) / 2.0
}

fn sample(problem: &Problem, draws: u64, seed: u64) -> Result<Run, Box<dyn Error>> {
    let ((low, high), mut point) = (problem.bounds, vec![0.0; problem.dim]);
    // The coordinates are logits, on which the uniform prior is logistic.
    let target = Density::new(problem.dim, move |logits| {
        let mut prior = 1.0;
        for (x, logit) in point.iter_mut().zip(logits) {
            let share = 1.0 / (1.0 + libm::exp(-logit));
            (*x, prior) = (low + (high - low) * share, prior * share * (1.0 - share));
        }
        libm::log(prior) + (problem.log_likelihood)(&point)
    });
    Ok(Sampler::new(seed).chains(16).draws(draws).run(&Tempering::new(&target))?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let argument = |position| std::env::args().nth(position);
    let number = |position, default| argument(position).map_or(Ok(default), |text| text.parse());
    let name = argument(1).unwrap_or_else(|| "all".into());
    let chosen = Vec::from_iter(PROBLEMS.iter().filter(|one| [one.name, "all"].contains(&&*name)));
    if chosen.is_empty() {
        return Err(format!("there is no problem called {name}").into());
    }
    println!("problem    published  estimate   error      calls  round_trips");
    for problem in chosen {
        let run = sample(problem, number(2, 500)?, number(3, 1)?)?;
        let (outcome, Problem { name, log_evidence, .. }) = (run.outcome(), problem);
        let ladder = outcome.ladder().ok_or("there are no draws")?;
        let calls =
            outcome.evaluations.warmup.log_density + outcome.evaluations.sampling.log_density;
        println!(
            "{name:10} {log_evidence:9.3} {:9.3} {:7.4} {calls:10} {:12}",
            ladder.log_evidence, ladder.mcse, ladder.round_trips
        );
    }
    Ok(())
}

#[test]
fn the_published_values_come_out() {
    for problem in &PROBLEMS {
        // A scan of few dimensions is cheap, and tells less.
        let draws = 5000 / problem.dim as u64;
        let ladder = sample(problem, draws, 1).unwrap().outcome().ladder().unwrap();
        let miss = (ladder.log_evidence - problem.log_evidence).abs();
        assert!(miss < 4.5 * ladder.mcse && ladder.mcse < 0.1, "{}: {ladder:?}", problem.name);
    }
}
