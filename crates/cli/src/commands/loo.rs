//! `loo`: leave-one-out cross-validation of a run, or the comparison of several.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Draws, Error, Fit, LooComparison, Result, Selection, Source};

use crate::log;

#[derive(Args)]
pub struct Arguments {
    /// For each model a run directory, or a file or a folder of files that have `log_lik`
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,

    /// Leave observations with a high Pareto k as they are
    #[arg(long)]
    no_moment_matching: bool,

    /// Drop the first N draws of each chain
    #[arg(long, value_name = "N", default_value_t = 0)]
    burn_in: u64,

    /// The threads to use [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    threads: Option<u64>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { runs, no_moment_matching, burn_in, threads, json }: Arguments) -> Result {
    let selection = Selection { threads, burn_in, ..Selection::default() };
    let (mut all, mut lone_chain) = (Vec::new(), None);
    for run in &runs {
        let draws = Fit::open([run]).select(selection.clone())?;
        if run.is_file() && draws.chain_ids().len() == 1 {
            let columns = draws.columns().to_vec();
            if lone_chain.replace(columns).is_some_and(|earlier| earlier == draws.columns()) {
                let message = format!(
                    "{} may be one more chain of the model before it, or another model",
                    run.display()
                );
                return Err(Error::bad_input(message).with_help(
                    "put each model's files in a folder of their own, and name the folders",
                ));
            }
        }
        all.push(if no_moment_matching { Draws::loo_unmatched } else { Draws::loo }(&draws)?);
    }
    if let [loo] = &all[..] {
        log::remarks(None, &loo.notes);
        log::warnings(&loo.warnings);
        return if json { log::output_json(loo) } else { log::output(loo) };
    }
    let comparison = LooComparison::new(runs.iter().map(|run| run.to_string_lossy()).zip(all))?;
    comparison.models.iter().for_each(|model| log::remarks(Some(&model.name), &model.loo.notes));
    log::warnings(&comparison.warnings);
    if json { log::output_json(&comparison) } else { log::output(&comparison) }
}
