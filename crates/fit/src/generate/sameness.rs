//! Whether a new model or new data have left the posterior as it was.

use mcmc_compile::Model;
use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_diag::Source;
use mcmc_numerics::linear::median;

use crate::fitted::Matched;
use crate::{Draws, Error, Result};

/// The draws of the first chain that are looked at, and the distinct ones that prove anything.
const DRAWS: usize = 32;
const FEWEST: usize = 4;
/// Above the errors of solvers and of draws written to six digits.
const TOLERANCE: f64 = 0.01;
const RELATIVE_TOLERANCE: f64 = 1e-5;

/// Whether the stored `lp__` is the log density of `model`, but for a constant.
pub fn has_density_of(draws: &Draws, model: &Model, job: &str) -> Result<bool> {
    let matched = Matched::new(draws, model, job)?;
    let (Ok(column), Some(stretch)) = (draws.index_of("lp__"), matched.stretches().next()) else {
        return Ok(false);
    };
    let stretch = stretch?;
    let stored = draws.read_within(&[column], stretch.draws.clone()).map_err(Error::failed)?;
    let places = stretch.draws.clone().step_by(stretch.draws.len().div_ceil(DRAWS));
    let (mut evaluator, mut pairs) = (model.evaluator(SimdLevel::detect()), Vec::new());
    for (point, place) in stretch.points(0, places.clone()).zip(places) {
        // A draw on a bound has no coordinates.
        if !point.iter().any(|x| x.is_infinite()) {
            let position: Vec<Lanes> = point.into_iter().map(Lanes::splat).collect();
            let now = evaluator.log_density(&position, Mask::first(1)).map_err(Error::failed)?;
            pairs.push((stored[(0, 0, place)], now[0]));
        }
    }
    pairs.dedup();
    let constant = median(pairs.iter().map(|(then, now)| now - then));
    let agrees = |(then, now): &(f64, f64)| {
        (now - then - constant).abs() <= TOLERANCE + RELATIVE_TOLERANCE * then.abs()
    };
    Ok(pairs.len() >= FEWEST && pairs.iter().all(agrees))
}
