//! `check`: compile a model with its data, and list its parameters.

use clap::Args;
use mcmc_fit::{Kernel, Options, Parameter, Result};

use crate::log;
use crate::model::ModelFiles;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// The kernel that `sample` would be asked for
    #[arg(long, default_value = "auto", value_parser = Kernel::parser(), ignore_case = true)]
    kernel: Kernel,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { files, kernel, json }: Arguments) -> Result {
    let check = files.request().options(Options { kernel, ..Options::default() }).check()?;
    if json {
        return log::output_json(&check);
    }
    let mut rows = vec![["parameter".into(), "type".into(), "kernel".into()]];
    rows.extend(
        check.parameters.iter().map(|of| [of.name.clone(), type_name(of), of.kernel.clone()]),
    );
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let (names, types) = (width(0), width(1));
    let line =
        |[name, kind, kernel]: &[String; 3]| format!("{name:names$}  {kind:types$}  {kernel}\n");
    let mut table: String = rows.iter().map(line).collect();
    table.extend(check.whitening.iter().map(|block| format!("\nWhitened: {block}.")));
    log::output(format!(
        "{table}\n{} is valid. Coordinates to sample: {}.",
        files.model.display(),
        check.dimension
    ))
}

fn type_name(variable: &Parameter) -> String {
    let scalar = if variable.integer { "int" } else { "real" };
    if variable.shape.is_empty() { scalar.into() } else { format!("{scalar}{:?}", variable.shape) }
}
