//! The diagnostics that `sample`, `resume`, `summary` and `report` share.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Assessment, Draws, Fit, Result, Selection};

use crate::failure::flag;
use crate::log;

/// Without `--vars`, a longer table folds its long variables.
pub const TABLE_ROWS: usize = 50;

#[derive(Args)]
pub struct Inputs {
    /// Run directories, Stan CSV files, CODA files, or tables of one chain or with a `chain` column
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    #[command(flatten)]
    pub selection: Selection,
}

/// Unless only some variables are asked for, it also checks what no diagnostic reads.
pub fn open(fit: &Fit, selection: Selection, is_whole: bool) -> Result<Draws> {
    let draws = fit.select(selection)?;
    if is_whole {
        draws.verify()?;
    }
    Ok(draws)
}

/// Prints the table, the notes, the warnings and the verdict.
pub fn print(assessment: &Assessment, vars: &[String]) -> Result {
    let rows = if vars.is_empty() { TABLE_ROWS } else { usize::MAX };
    let help = if assessment.summaries().count() > rows { " See --vars." } else { "" };
    log::output(format!("{}{help}", assessment.table(rows).trim_end()))?;
    warn(assessment);
    log::output(format!("\n{}", assessment.verdict_line()))
}

pub fn warn(assessment: &Assessment) {
    for note in assessment.notes() {
        log::remark(&note.code, &note.message);
    }
    for warning in assessment.warnings() {
        log::warning(&warning.code, &warning.with_help(|setting| flag(setting.name())));
    }
}
