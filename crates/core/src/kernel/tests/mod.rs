mod declared;
mod ensemble;
mod invariance;
mod jumps;
mod modes;
mod packing;
mod parts;
mod reproducibility;
mod starts;
mod tempering;
mod warmup;
mod warped;

use mcmc_numerics::linear::mean;

use crate::algorithm::{Algorithm, SerialRun, Setup, sample_serially};

fn run(algorithm: &impl Algorithm, setup: &Setup, draws: u64) -> SerialRun {
    sample_serially(algorithm, setup, draws, None).unwrap()
}

fn with_warmup(mut setup: Setup, warmup: u64) -> Setup {
    setup.warmup = Some(warmup);
    setup
}

fn column_mean(run: &SerialRun, name: &str) -> f64 {
    mean(run.column(name).unwrap().iter().flatten().copied())
}

fn chain_means(run: &SerialRun, name: &str, function: fn(f64) -> f64) -> Vec<f64> {
    run.column(name).unwrap().iter().map(|chain| mean(chain.iter().map(|&x| function(x)))).collect()
}

fn has_notice(run: &SerialRun, code: &str) -> bool {
    run.tuning.notices.iter().any(|notice| notice.code == code)
}

/// By how many standard errors independent estimates miss `exact`.
pub(super) fn z_score(estimates: &[f64], exact: f64) -> f64 {
    let centre = mean(estimates.iter().copied());
    let spread = mean(estimates.iter().map(|estimate| (estimate - centre) * (estimate - centre)));
    (centre - exact).abs() / (spread / (estimates.len() - 1) as f64).sqrt()
}
