//! Latent blocks are found however they are written, and whitening them changes no posterior.

mod sampling;
mod transport;

use mcmc_stan::{Data, Model, Program};

fn compile(text: &str, data: &str) -> Model {
    let (program, data) = (Program::parse(text, "m.stan"), Data::from_json(data, "d.json"));
    Model::compile(&program.unwrap(), &data.unwrap(), 1).unwrap()
}

/// One of the models that simulate their own data, and have both texts.
fn family(name: &str, centred: u8, strong: u8, times: u8) -> Model {
    let path = format!("{}/tests/whitening/families/{name}.stan", env!("CARGO_MANIFEST_DIR"));
    let data = format!(r#"{{"centred": {centred}, "strong": {strong}, "times": {times}}}"#);
    compile(&std::fs::read_to_string(path).unwrap(), &data)
}

const FAMILIES: [&str; 8] =
    ["autoregression", "basis", "crossed", "groups", "horseshoe", "lattice", "slopes", "trend"];
