//! `log-density`: the log density and gradient at given points.

use std::path::PathBuf;

use clap::Args;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_stan::Data;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::model::ModelFiles;
use crate::{log, values};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: ModelFiles,

    /// A JSON array of unconstrained points, each an array in Stan's order
    #[arg(long, value_name = "FILE")]
    at: PathBuf,

    /// The seed of random numbers in transformed data
    #[arg(long, value_name = "S", default_value = "0", value_parser = values::count)]
    seed: u64,

    /// The instruction set: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "LEVEL", default_value = "auto")]
    simd: SimdLevel,
}

/// A value that is not finite becomes `null`.
#[derive(Serialize)]
struct Answer {
    lp: f64,
    grad: Vec<f64>,
}

pub fn run(Arguments { files, at, seed, simd }: Arguments) -> Result {
    let model = files.read(None)?.compile(&files.set, seed)?;
    let (name, dim) = (at.display(), model.dim());
    let points: Vec<Vec<f64>> = serde_json::from_str(
        Data::read_text(&at)?.trim_start_matches('\u{feff}'),
    )
    .map_err(|error| {
        Failure::refused(format!(
            "{name} is not an array of points, such as [[0, 1], [2, 3]]: {error}"
        ))
    })?;
    if let Some((point, number)) = points.iter().zip(1..).find(|(point, _)| point.len() != dim) {
        let message = format!(
            "point {number} in {name} has {} coordinates, but the model has {dim}",
            point.len()
        );
        return Err(Failure::refused(message));
    }
    let (mut evaluator, mut answers) = (model.evaluator(simd), Vec::new());
    let mut gradient = vec![Lanes::splat(0.0); dim];
    for group in points.chunks(LANES) {
        let coordinate =
            |index| Lanes(std::array::from_fn(|lane| group[lane % group.len()][index]));
        let position: Vec<Lanes> = (0..dim).map(coordinate).collect();
        let lp = evaluator.gradient(&position, Mask::first(group.len()), &mut gradient).map_err(
            |fault| Failure::failed(format!("point {}: {fault}", answers.len() + fault.lane + 1)),
        )?;
        for (lane, point) in group.iter().enumerate() {
            answers.push(Answer {
                lp: lp[lane],
                grad: gradient.iter().map(|lanes| lanes[lane]).collect(),
            });
            if let Some(reason) =
                (!lp[lane].is_finite()).then(|| model.explain_rejection(point)).flatten()
            {
                log::warning("rejected", &format!("point {}: {reason}", answers.len()));
            }
        }
    }
    log::output(serde_json::to_string(&answers).map_err(Failure::failed)?)
}
