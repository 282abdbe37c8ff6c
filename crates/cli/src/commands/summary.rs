//! `summary`: diagnostics as a table or as JSON.

use clap::Args;
use mcmc_fit::options::values;
use mcmc_fit::{Fit, Result};

use crate::assess::{self, Inputs};
use crate::log;

const PLOT_WIDTH: usize = 80;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,

    /// Draw the trace and autocorrelation of these variables
    #[arg(long, value_name = "NAME,...", conflicts_with = "json")]
    plot: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { inputs, plot, json }: Arguments) -> Result {
    let (fit, mut selection) = (Fit::open(inputs.paths), inputs.selection);
    let is_whole = selection.vars.is_empty();
    if is_whole {
        selection.vars.clone_from(&plot);
    }
    let draws = assess::open(&fit, selection.clone(), is_whole)?;
    let plot_of = |name: &String| draws.plot(name, PLOT_WIDTH);
    let plots = values::names(&plot).iter().map(plot_of).collect::<Result<Vec<_>>>()?;
    let assessment = draws.summary()?;
    if json {
        assess::warn(&assessment);
        return log::output_json(&assessment);
    }
    assess::print(&assessment, &selection.vars)?;
    plots.iter().try_for_each(|plot| log::output(format!("\n{plot}")))
}
