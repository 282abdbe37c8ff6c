//! A run's model held against its data: priors, power-scaling and replicates.

use std::collections::HashMap;

use mcmc_core::lanes::LANES;
use mcmc_core::target::{Block, LaneTarget};
use mcmc_diag::{PowerScaling, Sensitivity, Source};
use mcmc_model::factor::{self, Compiled, Replicator};
use mcmc_report::{Assessment, Checks, OutcomeCheck, ParameterCheck, Replicates, Row};
use mcmc_store::Input;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::fitted::{Fitted, Matched};
use crate::{Draws, Error, Result};

const JOB: &str = "this";
const TOO_LARGE: &str = "the model is too large for them to be quick";

/// Past either, compiling the model's factors would take longer than anyone waits for a report.
const MOST_INPUT_BYTES: usize = 10_000_000;
const MOST_COLUMNS: usize = 200_000;
/// The vector operations that the likelihood may take at all draws: a few seconds.
const BUDGET: usize = 4_000_000_000;
/// The leading rows of the summary, whose parameters are examined.
const MOST_ROWS: usize = 500;
/// Enough draws for a smooth density, and for sensitivities well within their threshold.
const MOST_DRAWS: usize = 4000;
/// Enough to see a statistic that one replicate in a hundred reaches.
const REPLICATES: usize = 200;
/// If more draws fail, those that are left may be no fair sample.
const HARMLESS_LOSS: f64 = 0.05;
/// With fewer draws within its bounds, a prior has no shape.
const LEAST_PRIOR_DRAWS: usize = 200;

impl Draws {
    /// The checks of a [report](Self::report), for the parameters that `summary` shows. What cannot
    /// be checked says why. The run's seed fixes every bit.
    pub fn checks(&self, summary: &Assessment) -> Checks {
        let found = self.on_pool(|| self.try_checks(summary));
        found.unwrap_or_else(|error| Checks::none(&error.to_string(), self.is_prior_only()))
    }

    fn try_checks(&self, summary: &Assessment) -> Result<Checks> {
        let size = |input: &Input| match &input.values {
            Some(values) => values.count() * size_of::<f64>(),
            None => input.text.len(),
        };
        let bytes: usize = self.origin()?.1.iter().map(size).sum();
        if bytes > MOST_INPUT_BYTES || self.columns().len() > MOST_COLUMNS {
            return Err(Error::bad_input(TOO_LARGE));
        }
        let (Fitted { model, manifest, .. }, is_prior_only) =
            (Fitted::of(self, JOB)?, self.is_prior_only());
        let affordable = LANES * BUDGET / model.gradient_cost().unwrap_or(0).max(1);
        if affordable < 2 * REPLICATES {
            return Err(Error::bad_input(TOO_LARGE));
        }
        let thinned = Matched::new(self, &model, JOB)?.thinned()?.points;
        let step = thinned.height().div_ceil(affordable.min(MOST_DRAWS));
        let points: Vec<&[f64]> = thinned.rows().step_by(step).collect();

        let variables = model.variables();
        let parameters = variables.iter().filter(|one| one.block == Block::Parameters);
        let places: HashMap<String, usize> =
            parameters.flat_map(|one| one.element_names()).zip(0..).collect();
        let mut rows = summary.leading_rows(if is_prior_only { 0 } else { MOST_ROWS });
        rows.retain(|row| places.contains_key(&row.summary.name) && row.summary.sd > 0.0);
        let wanted: Vec<usize> = rows.iter().map(|row| places[&row.summary.name]).collect();
        let checks = model.checks(&wanted).map_err(Error::located)?;

        let outcomes = checks.outcomes.par_iter().enumerate().map(|(at, outcome)| OutcomeCheck {
            text: model.excerpt(outcome.span),
            replicates: match &outcome.replicator {
                Ok(own) => replicate(own, &points, (manifest.seed, at as u64 + 1)),
                Err(reason) => Err(reason.to_string()),
            },
        });
        let outcomes: Vec<_> = outcomes.collect();
        Ok(Checks {
            parameters: match rows.is_empty() {
                true => Err("no parameter is shown".into()),
                false => Ok(compare(&checks, &rows, &points, manifest.seed)),
            },
            outcomes: if outcomes.is_empty() {
                Err("the model has no likelihood".into())
            } else {
                Ok(outcomes)
            },
            is_prior_only,
        })
    }
}

/// The results for some points, with a row for each.
fn table(function: &Compiled, rows: impl Iterator<Item = Vec<f64>>) -> Array2<f64> {
    let mut table = Array2::zeros((0, function.outputs()));
    rows.for_each(|row| table.push(Axis(0), (&row).into()).expect("each has all outputs"));
    table
}

fn compare(
    checks: &factor::Checks,
    rows: &[&Row],
    points: &[&[f64]],
    seed: u64,
) -> Vec<ParameterCheck> {
    let scaling = |density: &Compiled| {
        PowerScaling::new(&density.at_each(points).map(|found| found[0]).collect::<Vec<_>>())
    };
    let (prior, likelihood) =
        rayon::join(|| scaling(&checks.log_prior), || scaling(&checks.log_likelihood));
    let scalings = prior.zip(likelihood);
    let posteriors = table(&checks.values, checks.values.at_each(points));
    let anywhere = std::iter::repeat_n(points[0], MOST_DRAWS);
    let priors = table(&checks.prior_draws, checks.prior_draws.drawn_at_each(anywhere, (seed, 0)));
    let check = |(at, row): (usize, &&Row)| {
        let posterior = posteriors.column(at).to_vec();
        let prior: Vec<f64> = priors.column(at).iter().copied().filter(|x| x.is_finite()).collect();
        ParameterCheck {
            name: row.summary.name.clone(),
            column: row.column,
            sensitivity: scalings
                .as_ref()
                .map(|both| Sensitivity::new(&posterior, &both.0, &both.1)),
            prior: match checks.undrawn[at] {
                Some(reason) => Err(reason.to_string()),
                None if prior.len() < LEAST_PRIOR_DRAWS => Err("mostly beyond its bounds".into()),
                None => Ok(prior),
            },
            posterior,
        }
    };
    rows.par_iter().enumerate().map(check).collect()
}

fn replicate(
    outcome: &Replicator,
    points: &[&[f64]],
    stream: (u64, u64),
) -> std::result::Result<Replicates, String> {
    let Replicator { total, observed, is_integer, replicates } = outcome;
    let taken = (0..REPLICATES).map(|at| points[at * points.len() / REPLICATES]);
    let drawn = table(replicates, replicates.drawn_at_each(taken, stream));
    let lost = drawn.iter().filter(|x| !x.is_finite()).count();
    if observed.is_empty() || !observed.iter().all(|x| x.is_finite()) {
        return Err("its data are not all finite numbers".into());
    } else if lost as f64 > HARMLESS_LOSS * drawn.len() as f64 {
        return Err("too many of its replicates overflow, or miss their truncation".into());
    }
    Ok(Replicates { observed: observed.clone(), total: *total, drawn, is_integer: *is_integer })
}
