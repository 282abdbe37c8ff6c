//! The mcmc-engine command: arguments and printing.

#![allow(dead_code)]

mod assess;
mod commands;
mod failure;
mod log;
mod model;
mod progress;
mod ranks;
mod signals;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{export, log_density, report, summary};

/// Many MCMC chains at once, for models in the Stan language.
#[derive(Parser)]
#[command(name = "mcmc-engine", version, after_help = failure::STATUS_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    log: log::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Print diagnostics for run directories, Stan CSV files or tables of draws
    Summary(summary::Arguments),
    /// Write the diagnostics, with plots, as one HTML file
    Report(report::Arguments),
    /// Write a run's draws as CSV or Stan CSV
    Export(export::Arguments),
    /// Print the log density and its gradient at unconstrained points
    LogDensity(log_density::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, log } = Arguments::parse();
    log::start(log);
    let result = match command {
        Command::Summary(arguments) => summary::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::LogDensity(arguments) => log_density::run(arguments),
    };
    result.map_or_else(failure::Failure::exit, |()| ExitCode::SUCCESS)
}
