//! `loo`: leave-one-out cross-validation of a run, or the comparison of several.

use clap::Args;
use mcmc_fit::{Draws, LooComparison, Result};

use crate::log;
use crate::rivals::Rivals;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    rivals: Rivals,

    /// Leave observations with a high Pareto k as they are
    #[arg(long)]
    no_moment_matching: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { rivals, no_moment_matching, json }: Arguments) -> Result {
    let all = rivals.score(if no_moment_matching { Draws::loo_unmatched } else { Draws::loo })?;
    if let [(_, loo)] = &all[..] {
        log::remarks(None, &loo.notes);
        log::warnings(&loo.warnings);
        return if json { log::output_json(loo) } else { log::output(loo) };
    }
    let comparison = LooComparison::new(all)?;
    comparison.models.iter().for_each(|model| log::remarks(Some(&model.name), &model.loo.notes));
    log::warnings(&comparison.warnings);
    if json { log::output_json(&comparison) } else { log::output(&comparison) }
}
