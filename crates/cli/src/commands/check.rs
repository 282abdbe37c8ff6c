//! `check`: compile a model with its data, and list its parameters.

use clap::Args;
use mcmc_core::target::{Block, Variable};
use serde_json::json;

use crate::failure::Result;
use crate::model::ModelFiles;
use crate::{kernel, log};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// The kernel that `sample` would be asked for
    #[arg(long, default_value = "auto", value_parser = kernel::NAMES, ignore_case = true)]
    kernel: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { files, kernel, json }: Arguments) -> Result {
    let kernel = kernel.to_ascii_lowercase();
    let compiled = kernel::Compiled::new(&files.read(None)?, &files.set, 0, &kernel)?;
    let model = compiled.target();
    let mut parameters = model.variables();
    parameters.retain(|variable| variable.block == Block::Parameters);
    let kernel = |of: &Variable| compiled.describe(&kernel, &of.name);
    if json {
        let entry = |of: &Variable| json!({"name": of.name, "shape": of.shape, "integer": of.integer, "kernel": kernel(of)});
        let parameters: Vec<_> = parameters.iter().map(entry).collect();
        return log::output_json(&json!({"parameters": parameters, "dimension": model.dim()}));
    }
    let mut rows = vec![["parameter".into(), "type".into(), "kernel".into()]];
    rows.extend(parameters.iter().map(|of| [of.name.clone(), type_name(of), kernel(of)]));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let (names, types) = (width(0), width(1));
    let line =
        |[name, kind, kernel]: &[String; 3]| format!("{name:names$}  {kind:types$}  {kernel}\n");
    let table: String = rows.iter().map(line).collect();
    log::output(format!(
        "{table}\n{} is valid. Coordinates to sample: {}.",
        files.model.display(),
        model.dim()
    ))
}

fn type_name(variable: &Variable) -> String {
    let scalar = if variable.integer { "int" } else { "real" };
    if variable.shape.is_empty() { scalar.into() } else { format!("{scalar}{:?}", variable.shape) }
}
