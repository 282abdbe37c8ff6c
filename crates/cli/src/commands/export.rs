//! `export`: a run's draws as text.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use mcmc_fit::{Fit, Result};

use crate::{log, outputs, terminal};

#[derive(Args)]
pub struct Arguments {
    /// A run directory
    run: PathBuf,

    /// The format
    #[arg(long, default_value = "csv", ignore_case = true)]
    format: Format,

    /// The file for `csv` [default: standard output], or the folder for `stan-csv` or `coda`
    #[arg(long, short, value_name = "PATH", required_if_eq_any([("format", "stan-csv"), ("format", "coda")]))]
    output: Option<PathBuf>,

    /// Replace files that are there
    #[arg(long)]
    overwrite: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// One table, sorted by chain and draw
    Csv,
    /// CmdStan's files, one for each chain
    StanCsv,
    /// JAGS's files: an index, and one for each chain
    Coda,
}

pub fn run(Arguments { run: folder, format, output, overwrite }: Arguments) -> Result {
    let fit = Fit::open([&folder]);
    let run = fit.export()?;
    if !run.is_finished() {
        let cut = if format == Format::Csv { "" } else { "; its chains are cut to the shortest" };
        log::warning("unfinished_run", &format!("{} has not finished{cut}.", folder.display()));
    }
    let Some(output) = output else {
        let (stdout, name) = (io::stdout().lock(), "to standard output");
        return match stdout.is_terminal() {
            true => run.csv_to(terminal::Escaping(stdout), name),
            false => run.csv_to(stdout, name),
        };
    };
    outputs::publish(&output, overwrite, |outputs| match format {
        Format::StanCsv => run.stan_csv(&output, outputs),
        Format::Coda => run.coda(&output, outputs),
        Format::Csv => run.csv(&output, outputs),
    })
}
