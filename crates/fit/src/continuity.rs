//! Whether this version samples the posterior of which another version stored draws.

use std::path::Path;

use mcmc_core::lanes::{Lanes, Mask, SimdLevel};
use mcmc_core::target::{Block, Variable};
use mcmc_data::Data;
use mcmc_diag::{Role, Source};
use mcmc_store::Draws;
use ndarray::{ArrayView1, ArrayViewD, Axis, ShapeBuilder};

use crate::kernel::Compiled;
use crate::{Error, Result};

/// Enough for a random walk to move a dozen times. The first draws are the oldest version's.
const CHAINS: usize = 4;
const DRAWS: usize = 32;

/// Above the errors of rounding and of solvers, and below a change that would show in a summary.
const TOLERANCE: f64 = 0.01;
const RELATIVE_TOLERANCE: f64 = 1e-11;

/// Refuses a run at whose draws the log density has changed by more than a constant.
pub fn check(folder: &Path, model: &Compiled<'_>, simd: SimdLevel) -> Result {
    let chains = densities(folder, model, simd).unwrap_or_default();
    let moves = || chains.iter().flat_map(|chain| chain.windows(2));
    let agrees = |pair: &&[Density]| {
        let (from, to) = (&pair[0], &pair[1]);
        let tolerance = TOLERANCE + RELATIVE_TOLERANCE * from.stored.abs();
        let mut rises = from.now.iter().zip(to.now).map(|(from, to)| to - from);
        rises.any(|rise| (rise - (to.stored - from.stored)).abs() <= tolerance)
    };
    let (all, changed) = (moves().count(), moves().filter(|pair| !agrees(pair)).count());
    if all == 0 {
        let message = "Another version began this run, and its draws do not show whether it had \
                       the same posterior. The changelog lists the models and files that differ.";
        tracing::warn!(code = "other_version", "{message}");
    }
    // Each chain's constant may change where an earlier resume went on, and a solver may slip.
    if changed <= chains.len().max(all / 8) {
        return Ok(());
    }
    let refusal = Error::bad_input(format!(
        "cannot resume {}: the version that made its draws read the data or computed the density \
         otherwise, so draws of two posteriors would be mixed",
        folder.display()
    ));
    Err(refusal.with_help("the stored draws are probably wrong; start the run anew"))
}

struct Density {
    stored: f64,
    /// Without the gradient and with it, for which a solver takes other steps.
    now: [f64; 2],
}

/// For some chains, the log densities at those early draws whose points can be recovered.
fn densities(folder: &Path, model: &Compiled<'_>, simd: SimdLevel) -> Option<Vec<Vec<Density>>> {
    // Damage is left to the resume itself, which knows the rows that it needs.
    let draws = Draws::open(&[folder]).ok()?.first(DRAWS);
    let mut parameters = draws.runs().next()?.manifest().variables.clone();
    parameters.retain(|variable| variable.block == Block::Parameters);
    let columns = draws.columns();
    let mut wanted = vec![columns.iter().position(|column| column.name == "lp__")?];
    wanted.extend((0..columns.len()).filter(|&at| columns[at].role == Role::Parameter));
    let values = draws.read(&wanted).ok()?;
    let mut evaluator = model.target().evaluator(simd);
    let mut density = |row: ArrayView1<f64>| {
        let row = row.to_vec();
        let point = model.point_of(&named(&parameters, &row[1..])?)?;
        let position: Vec<Lanes> = point.into_iter().map(Lanes::splat).collect();
        let (lane, mut gradient) = (Mask::first(1), position.clone());
        let without = evaluator.log_density(&position, lane).ok()?[0];
        let with = evaluator.gradient(&position, lane, &mut gradient).ok()?[0];
        Some(Density { stored: row[0], now: [without, with] })
    };
    let chains = values.axis_iter(Axis(1)).take(CHAINS).map(|chain| {
        let mut found: Vec<_> = chain.axis_iter(Axis(1)).filter_map(&mut density).collect();
        found.dedup_by(|a, b| (a.stored, a.now[0]) == (b.stored, b.now[0]));
        found
    });
    Some(chains.collect())
}

/// In a stored row the first index runs fastest, and in data the last.
fn named(variables: &[Variable], mut row: &[f64]) -> Option<Data> {
    let mut data = Data::new();
    for variable in variables {
        let own = row.split_off(..variable.len())?;
        let array = ArrayViewD::from_shape(variable.shape.as_slice().f(), own).ok()?;
        data.set_array(&variable.name, &variable.shape, array.iter().copied().collect());
    }
    Some(data)
}
