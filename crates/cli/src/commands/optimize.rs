//! `optimize`: the mode of a model, and draws from the normal approximation there.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::options::values;
use mcmc_fit::{
    Assessment, Error, Execution, Existing, Fit, Optimization, Optimum, Options, Result, Selection,
    SimdLevel, Storage,
};
use serde::Serialize;
use serde_json::json;

use crate::model::ModelFiles;
use crate::{assess, log};

/// Without `--keep`, the table shows so many elements of each variable.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    #[command(flatten)]
    how: Optimization,

    /// The run directory for the draws of --laplace [default: a new folder named after the model]
    #[arg(long, short, value_name = "DIR", requires = "laplace")]
    output: Option<PathBuf>,

    /// Replace a run that is there
    #[arg(long, requires = "output")]
    overwrite: bool,

    /// Start within R of zero, unconstrained; or from the constrained values in a file [default: 2]
    #[arg(long, value_name = "R|FILE", allow_negative_numbers = true)]
    init: Option<String>,

    /// The variables to show and store [default: all]
    #[arg(long, value_name = "NAME,...", value_parser = values::some_names)]
    keep: Vec<String>,

    /// The seed of all random numbers [default: random, and printed]
    #[arg(long, value_name = "S", value_parser = values::count)]
    seed: Option<u64>,

    /// The threads to use [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = values::positive_count)]
    threads: Option<u64>,

    /// The instruction set: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "LEVEL", default_value = "auto")]
    simd: SimdLevel,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Closing<'a> {
    #[serde(flatten)]
    optimum: &'a Optimum,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    laplace: Option<&'a Assessment>,
}

pub fn run(arguments: Arguments) -> Result {
    let Arguments { files, how, output, overwrite, init, keep, seed, threads, simd, json } =
        arguments;
    let shown = if keep.is_empty() { SHOWN } else { usize::MAX };
    let mut options = Options { keep, seed, ..Options::default() };
    init.map_or(Ok(()), |init| options.set("init", &init))?;
    let existing = if overwrite { Existing::Overwrite } else { Existing::Refuse };
    let storage =
        output.map_or(Storage::NewDirectory, |folder| Storage::Directory(folder, existing));
    let execution = Execution { threads, simd, ..Execution::default() };
    let optimum =
        files.request().options(options).execution(execution).store(storage).optimize(&how)?;

    let Optimum { starts, seed, gradients, .. } = &optimum;
    let message =
        format!("Climbed from {starts} starts with seed {seed}, in {gradients} gradients.");
    log::info("end", message, json!({"status": optimum.status, "seed": seed}));
    let summarize =
        |fit: &Fit| fit.select(Selection { threads, ..Selection::default() })?.summary();
    let summary = optimum.laplace.as_ref().map(summarize).transpose().map_err(Error::late)?;
    let output =
        optimum.laplace.as_ref().and_then(Fit::path).map(|path| path.display().to_string());
    if !json && optimum.lp.is_some() {
        log::output(optimum.values.table(shown))?;
    }
    optimum.warnings.iter().for_each(|warning| log::warning(&warning.code, &warning.message));
    if json {
        log::output_json(&Closing { optimum: &optimum, output, laplace: summary.as_ref() })?;
    } else {
        log::output(&optimum)?;
        if let Some((summary, output)) = summary.zip(output) {
            let table = summary.table(assess::TABLE_ROWS);
            log::output(format!("\nThe normal approximation, in {output}:\n{}", table.trim_end()))?;
        }
    }
    optimum.ending().map_err(|ending| Error::elsewhere(ending.kind()))
}
