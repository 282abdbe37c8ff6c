//! `export`: a run's draws as text.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use mcmc_store::{Error, InputKind, Nesting, Run};
use serde_json::json;

use crate::failure::Result;
use crate::model::Sources;
use crate::{log, outputs, terminal};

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
    if !run.manifest().is_finished() {
        let cut =
            if format == Format::StanCsv { "; its chains are cut to the shortest" } else { "" };
        log::warning("unfinished_run", &format!("{} has not finished{cut}.", folder.display()));
    }
    let Some(output) = output else { return print(&run) };
    outputs::publish(overwrite, |outputs| {
        match format {
            Format::StanCsv => run.write_stan_csv(&output, &nesting(&run)?, outputs)?,
            Format::Csv => {
                outputs.claim(&output)?;
                outputs.write_named(&output, |file| run.write_csv(file, &output))?;
            }
        }
        Ok(())
    })?;
    let output = output.display().to_string();
    log::info("end", format!("Wrote {output}"), json!({"output": output}));
    Ok(())
}

fn print(run: &Run) -> Result {
    let (stdout, name) = (io::stdout().lock(), Path::new("to standard output"));
    let written = match stdout.is_terminal() {
        true => run.write_csv(terminal::Escaping(stdout), name),
        false => run.write_csv(stdout, name),
    };
    match written {
        Err(Error::Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Only the model says which of a tuple member's dimensions are its own.
fn nesting(run: &Run) -> Result<Nesting> {
    let manifest = run.manifest();
    let has_tuples = manifest.variables.iter().any(|variable| variable.name.contains('.'));
    if !has_tuples || manifest.inputs.iter().all(|input| input.kind != InputKind::Model) {
        return Ok(Nesting::new());
    }
    Ok(Sources::from_stored(run.inputs()?.into())?.program.tuple_nesting())
}
