//! `evidence`: the marginal likelihood of a run's model, or Bayes factors between several.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Comparison, Fit, Result, Selection};

use crate::log;

#[derive(Args)]
pub struct Arguments {
    /// Run directories, one for each model
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,

    /// Fixes the random numbers of the estimate
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// The threads to use [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    threads: Option<u64>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { runs, seed, threads, json }: Arguments) -> Result {
    let selection = Selection { threads, ..Selection::default() };
    let estimate = |run: &PathBuf| Fit::open([run]).select(selection.clone())?.evidence(seed);
    let all = runs.iter().map(estimate).collect::<Result<Vec<_>>>()?;
    if let [evidence] = &all[..] {
        log::remarks(None, &evidence.notes);
        log::warnings(&evidence.warnings);
        return if json { log::output_json(evidence) } else { log::output(evidence) };
    }
    let comparison = Comparison::new(runs.iter().map(|run| run.to_string_lossy()).zip(all));
    comparison.models.iter().for_each(|one| log::remarks(Some(&one.name), &one.evidence.notes));
    log::warnings(&comparison.warnings);
    if json { log::output_json(&comparison) } else { log::output(&comparison) }
}
