//! `markov`: the analysis of a finite chain's transition matrix.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::Result;
use mcmc_fit::markov::{Analysis, Questions};

use crate::log;

#[derive(Args)]
pub struct Arguments {
    /// A square table, such as a CSV file; row i holds the probabilities of leaving state i
    matrix: PathBuf,

    #[command(flatten)]
    questions: Questions,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { matrix, questions, json }: Arguments) -> Result {
    let analysis = Analysis::of_file(&matrix, &questions)?;
    if json { log::output_json(&analysis) } else { log::output(analysis) }
}
