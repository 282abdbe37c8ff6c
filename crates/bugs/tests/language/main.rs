//! The language from the outside: text and data in, a density or a refusal out.

mod limits;
mod properties;

use mcmc_bugs::Program;
use mcmc_compile::Model;
use mcmc_data::Data;

/// The `data` are an R dump.
fn compile(text: &str, data: &str) -> Result<Model, String> {
    let program = Program::parse(text, "m.bug").map_err(|error| error.to_string())?;
    Model::compile(&program, &Data::parse(data, "d.R").unwrap(), 1)
        .map_err(|error| error.to_string())
}
