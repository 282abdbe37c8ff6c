//! `log-density`: the log density and gradient at given points.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::options::values;
use mcmc_fit::{Error, Execution, Options, Points, Result, SimdLevel};

use crate::log;
use crate::model::ModelFiles;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// A JSON array of unconstrained points, each an array in Stan's order
    #[arg(long, value_name = "FILE")]
    at: PathBuf,

    /// The seed of random numbers in transformed data
    #[arg(long, value_name = "S", default_value = "0", value_parser = values::count)]
    seed: u64,

    /// The instruction set: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "LEVEL", default_value = "auto")]
    simd: SimdLevel,
}

pub fn run(Arguments { files, at, seed, simd }: Arguments) -> Result {
    let request = files.request().options(Options { seed: Some(seed), ..Options::default() });
    let request = request.execution(Execution { simd, ..Execution::default() });
    let evaluations = request.log_density(Points::File(&at))?;
    log::output(serde_json::to_string(&evaluations).map_err(Error::failed)?)
}
