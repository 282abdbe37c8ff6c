//! `resume`: continue a run from its own copies of the model and data.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Length, Request, Result};

use crate::execution::Running;

#[derive(Args)]
pub struct Arguments {
    /// A run directory
    run: PathBuf,

    #[command(flatten)]
    length: Length,

    #[command(flatten)]
    running: Running,
}

pub fn run(Arguments { run, length, running }: Arguments) -> Result {
    running.run(Request::resume(run, length), false)
}
