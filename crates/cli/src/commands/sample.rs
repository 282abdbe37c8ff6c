//! `sample`: run chains and write a run directory.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Existing, Options, Result, Storage};

use crate::execution::Running;
use crate::model::ModelFiles;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// The run directory [default: a new folder named after the model]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Replace a run that is there
    #[arg(long, requires = "output")]
    overwrite: bool,

    /// Continue the run that is there, or else start it
    #[arg(long, requires = "output", conflicts_with = "overwrite")]
    resume: bool,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    running: Running,
}

pub fn run(Arguments { files, output, overwrite, resume, options, running }: Arguments) -> Result {
    let existing = match (overwrite, resume) {
        (true, _) => Existing::Overwrite,
        (_, true) => Existing::Resume,
        _ => Existing::Refuse,
    };
    let storage =
        output.map_or(Storage::NewDirectory, |folder| Storage::Directory(folder, existing));
    let has_own_chains = options.first_chain.is_some();
    running.run(files.request().options(options).store(storage), has_own_chains)
}
