//! `resume`: continue a run from its own copies of the model and data.

use std::path::PathBuf;

use clap::Args;
use mcmc_store::RunDirectory;

use crate::execution::{Execution, Job};
use crate::failure::Result;
use crate::values;

#[derive(Args)]
pub struct Arguments {
    /// A run directory
    run: PathBuf,

    /// Extend each chain to this total of iterations after warm-up
    #[arg(long, value_name = "N", value_parser = values::count, conflicts_with_all = ["target_ess", "max_draws"])]
    draws: Option<u64>,

    /// Extend the run until it has this bulk ESS
    #[arg(long, value_name = "N", value_parser = values::positive)]
    target_ess: Option<f64>,

    /// Run until converged, and give up at this total of iterations
    #[arg(long, value_name = "N", value_parser = values::positive_count)]
    max_draws: Option<u64>,

    #[command(flatten)]
    execution: Execution,
}

pub fn run(arguments: Arguments) -> Result {
    let Arguments { run: folder, draws, target_ess, max_draws, execution } = arguments;
    execution.run(false, || {
        let run = RunDirectory::open(&folder)?;
        let mut settings = run.manifest().settings.clone();
        if draws.is_some() || target_ess.is_some() || max_draws.is_some() {
            settings.draws = draws;
            settings.target_ess = target_ess.unwrap_or(settings.target_ess);
            settings.max_draws = max_draws.or(settings.max_draws);
        }
        Job::resume(run, &settings)
    })
}
