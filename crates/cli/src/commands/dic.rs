//! `dic`: the deviance information criterion of a run, or the comparison of several.

use clap::Args;
use mcmc_fit::{DicComparison, Draws, Result};

use crate::log;
use crate::rivals::Rivals;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    rivals: Rivals,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { rivals, json }: Arguments) -> Result {
    let all = rivals.score(Draws::dic)?;
    if let [(_, dic)] = &all[..] {
        log::remarks(None, &dic.notes);
        log::warnings(&dic.warnings);
        return if json { log::output_json(dic) } else { log::output(dic) };
    }
    let comparison = DicComparison::new(all);
    comparison.models.iter().for_each(|model| log::remarks(Some(&model.name), &model.dic.notes));
    log::warnings(&comparison.warnings);
    if json { log::output_json(&comparison) } else { log::output(&comparison) }
}
