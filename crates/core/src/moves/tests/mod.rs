mod continuous;
mod exact_matrices;
mod running;

use crate::algorithm::{SerialRun, Setup, sample_serially};
use crate::moves::MarkovChain;

/// Enough independent chains for the spread of their means to give a standard error.
const CHAINS: u64 = 32;

fn run<const N: usize>(chain: &MarkovChain<'_, [f64; N]>, draws: u64) -> SerialRun
where
    [f64; N]: serde::Serialize + serde::de::DeserializeOwned,
{
    let setup = Setup { warmup: Some(draws.min(1000)), ..Setup::new(1, CHAINS) };
    sample_serially(chain, &setup, draws, None).unwrap()
}

/// Whether the mean of a column is within five standard errors of `exact`.
fn has_mean(run: &SerialRun, name: &str, exact: f64) -> bool {
    let mean = |values: &Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let means: Vec<f64> = run.column(name).unwrap().iter().map(mean).collect();
    let overall = mean(&means);
    let spread = mean(&means.iter().map(|m| (m - overall) * (m - overall)).collect());
    let error = (spread / (CHAINS - 1) as f64).sqrt();
    assert!(error < 0.03 * exact.abs().max(1.0), "{name} mixes too badly to judge: {error}");
    (overall - exact).abs() < 5.0 * error
}

/// The acceptance rate of the block at `place`, over all chains.
fn acceptance(run: &SerialRun, place: usize) -> f64 {
    run.tallies.iter().map(|chain| chain[place].mean()).sum::<f64>() / run.tallies.len() as f64
}
