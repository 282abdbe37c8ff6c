//! `generate`: generated quantities for stored draws, with new data or a new model.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::options::values;
use mcmc_fit::{Existing, Fit, Options, Request, Result, Selection, Storage};

use crate::execution::Running;

#[derive(Args)]
pub struct Arguments {
    /// Run directories, Stan CSV files, CODA files, or tables of one chain or with a `chain` column
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A model with the parameters of the draws [default: the run's]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,

    /// Data as JSON, CSV or R dump, in place of all the run's; repeatable [default: the run's]
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,

    /// One value of the data, such as N=10 or y=[1,2], in place of any other; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,

    /// A folder in which `#include` looks before the model's own; repeatable
    #[arg(long, value_name = "DIR", requires = "model")]
    include_path: Vec<PathBuf>,

    /// The new run directory
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Replace a run that is there
    #[arg(long)]
    overwrite: bool,

    /// The variables to store [default: all]
    #[arg(long, value_name = "NAME,...", value_parser = values::some_names)]
    keep: Vec<String>,

    /// The seed of the generated quantities [default: the run's, or else random]
    #[arg(long, value_name = "S", value_parser = values::count)]
    seed: Option<u64>,

    /// Drop the first N draws of each chain
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::count)]
    burn_in: u64,

    #[command(flatten)]
    running: Running,
}

pub fn run(arguments: Arguments) -> Result {
    let Arguments {
        paths, model, data, set, output, overwrite, keep, seed, burn_in, running, ..
    } = arguments;
    let selection = Selection { burn_in, threads: running.threads(), ..Selection::default() };
    let draws = Fit::open(paths).select(selection)?;
    let request = model.map_or_else(|| draws.request(), |file| Ok(Request::file(file)))?;
    let request = data.into_iter().fold(request, Request::data_file);
    let request = set.into_iter().fold(request, Request::assign);
    let request = arguments.include_path.into_iter().fold(request, Request::include_path);
    let existing = if overwrite { Existing::Overwrite } else { Existing::Refuse };
    let request = request.options(Options { keep, seed, ..Options::default() });
    running.generate(request.store(Storage::Directory(output, existing)), &draws)
}
