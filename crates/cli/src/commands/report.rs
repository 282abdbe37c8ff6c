//! `report`: diagnostics and plots as one HTML file.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Fit, Outputs, Report, Result};

use crate::assess::{self, Inputs};
use crate::{log, outputs};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,

    /// The HTML file
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    /// Also save each plot in this folder, as SVG
    #[arg(long, value_name = "DIR")]
    svg: Option<PathBuf>,

    /// Replace files that are there; an earlier report's page is replaced anyway
    #[arg(long)]
    overwrite: bool,
}

pub fn run(Arguments { inputs, output, svg, overwrite }: Arguments) -> Result {
    Report::claim(&output, &Outputs::new(overwrite))?;
    let (fit, is_whole) = (Fit::open(inputs.paths), inputs.selection.vars.is_empty());
    let report = assess::open(&fit, inputs.selection, is_whole)?.report()?;
    outputs::publish(&output, overwrite, |outputs| {
        svg.map_or(Ok(()), |folder| report.write_plots(&folder, outputs))?;
        report.write(&output, outputs)
    })?;
    assess::warn(report.summary());
    for warning in report.checks().iter().flat_map(|checks| checks.warnings()) {
        log::warning(&warning.code, &warning.message);
    }
    log::output(report.summary().verdict_line())
}
