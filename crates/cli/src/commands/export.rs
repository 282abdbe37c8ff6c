//! `export`: a run's draws as text.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use mcmc_store::{Error, Run, Status};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::log;

#[derive(Args)]
pub struct Arguments {
    /// A run directory
    run: PathBuf,

    /// The format
    #[arg(long, default_value = "csv", ignore_case = true)]
    format: Format,

    /// The file for `csv` [default: standard output], or the folder for `stan-csv`
    #[arg(long, short, value_name = "PATH", required_if_eq("format", "stan-csv"))]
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
}

pub fn run(Arguments { run: folder, format, output, overwrite }: Arguments) -> Result {
    let run = Run::open(&folder)?;
    if !matches!(run.manifest().status, Status::Done | Status::NotConverged) {
        let cut =
            if format == Format::StanCsv { "; its chains are cut to the shortest" } else { "" };
        log::warning("unfinished_run", &format!("{} has not finished{cut}.", folder.display()));
    }
    let Some(output) = output else {
        return match run.write_csv(io::stdout().lock(), Path::new("to standard output")) {
            Err(Error::Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => Ok(result?),
        };
    };
    let files =
        if format == Format::Csv { vec![output.clone()] } else { run.stan_csv_files(&output) };
    let has_content =
        |file: &&PathBuf| fs::metadata(file).is_ok_and(|file| file.is_file() && file.len() > 0);
    if let Some(file) = files.iter().find(has_content).filter(|_| !overwrite) {
        let refusal = Failure::refused(format!("{} exists", file.display()));
        return Err(refusal.with_help("replace it with --overwrite"));
    }
    match format {
        Format::StanCsv => run.write_stan_csv(&output)?,
        Format::Csv => {
            let file = fs::create_dir_all(output.parent().unwrap_or(&output))
                .and_then(|()| File::create(&output));
            run.write_csv(file.map_err(Failure::writing(&output))?, &output)?;
        }
    }
    let output = output.display().to_string();
    log::info("end", format!("Wrote {output}"), json!({"output": output}));
    Ok(())
}
