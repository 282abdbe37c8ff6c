//! `summary`: diagnostics as a table or as JSON.

use clap::Args;
use mcmc_report::terminal_plot;

use crate::assess::{self, Selection};
use crate::failure::Result;
use crate::{log, values};

const PLOT_WIDTH: usize = 80;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,

    /// Draw the trace and autocorrelation of these variables
    #[arg(long, value_name = "NAME,...", conflicts_with = "json")]
    plot: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { mut selection, plot, json }: Arguments) -> Result {
    let draws = selection.open_verified()?;
    let plot_of = |name: &String| terminal_plot(&draws, name, PLOT_WIDTH);
    let plots =
        values::names(&plot).iter().map(plot_of).collect::<std::result::Result<Vec<_>, _>>()?;
    if selection.vars.is_empty() {
        selection.vars = plot;
    }
    let assessment = selection.assess(&draws)?;
    if json {
        assess::warn(&assessment);
        return log::output_json(&assessment);
    }
    selection.print(&assessment)?;
    plots.iter().try_for_each(|plot| log::output(format!("\n{plot}")))
}
