//! The mcmc-engine command: arguments and printing.

mod allocator;
mod assess;
mod commands;
mod execution;
mod failure;
mod log;
mod model;
mod outputs;
mod rivals;
mod terminal;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

pub use crate::allocator::Reporting;
use crate::commands::{
    check, dic, evidence, export, generate, log_density, loo, markov, optimize, report, resume,
    sample, summary,
};

/// Many MCMC chains at once, for models in Stan or BUGS.
#[derive(Parser)]
#[command(name = "mcmc-engine", version, after_help = failure::STATUS_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    log: log::Options,
}

// Deferring spares a run the time to build every other command's options.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run chains, write a run directory and print the summary
    Sample(Box<sample::Arguments>),
    /// Continue a stopped run, or extend a finished one
    Resume(resume::Arguments),
    /// Print diagnostics for run directories, Stan CSV files, CODA files or tables of draws
    Summary(summary::Arguments),
    /// Write the diagnostics, with plots, as one HTML file
    Report(report::Arguments),
    /// Cross-validate a model, or compare several by how well they predict
    Loo(loo::Arguments),
    /// Give a model's deviance information criterion, or compare several by it
    Dic(dic::Arguments),
    /// Estimate a model's marginal likelihood, or compare several by Bayes factors
    Evidence(evidence::Arguments),
    /// Compute generated quantities for stored draws, with new data or a new model
    Generate(Box<generate::Arguments>),
    /// Find a model's mode, and draw from the normal approximation there
    Optimize(Box<optimize::Arguments>),
    /// Write a run's draws as CSV, Stan CSV or CODA files
    Export(export::Arguments),
    /// Check a model and its data, and list the parameters with their kernels
    Check(check::Arguments),
    /// Print the log density and its gradient at unconstrained points
    LogDensity(log_density::Arguments),
    /// Analyse the transition matrix of a finite Markov chain
    Markov(markov::Arguments),
}

/// Runs the command, and returns its exit status. The first of the `arguments` is its own name.
///
/// It takes over the signals and may end the process, so it is called once and alone.
pub fn run(arguments: Vec<OsString>) -> u8 {
    allocator::tune();
    let Arguments { command, log } = Arguments::try_parse_from(&arguments)
        .unwrap_or_else(|error| log::usage(&error, &arguments));
    log::start(log);
    let result = match command {
        Command::Sample(arguments) => sample::run(*arguments),
        Command::Resume(arguments) => resume::run(arguments),
        Command::Summary(arguments) => summary::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Loo(arguments) => loo::run(arguments),
        Command::Dic(arguments) => dic::run(arguments),
        Command::Evidence(arguments) => evidence::run(arguments),
        Command::Generate(arguments) => generate::run(*arguments),
        Command::Optimize(arguments) => optimize::run(*arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::LogDensity(arguments) => log_density::run(arguments),
        Command::Markov(arguments) => markov::run(arguments),
    };
    result.map_or_else(failure::report, |()| 0)
}
