//! The part of the page that compares the model with its data.

use mcmc_diag::Influence;
use mcmc_diag::digits::{magnitude, plain, to_place};
use mcmc_diag::words::{grouped, shortened};
use minijinja::{Value, context};
use rayon::prelude::*;

use super::gallery::{Figure, FileNames};
use super::{figure, left_out, values};
use crate::checks::spread;
use crate::{Assessment, Checks, OutcomeCheck, ParameterCheck, Row, order, plot, table};

/// The rows of the summary among which parameters get a plot, as do that many in conflict.
const MOST_PRIORS: usize = 48;
/// The characters of a statement that head its check.
const LONGEST_STATEMENT: usize = 120;

/// The plots of some [`Checks`].
#[derive(Default)]
pub(super) struct Plots<'a> {
    priors: Vec<(&'a ParameterCheck, &'a Row, Figure)>,
    outcomes: Vec<Vec<Figure>>,
}

impl<'a> Plots<'a> {
    pub fn draw(checks: &'a Checks, run: &'a Assessment, names: &mut FileNames) -> Self {
        let rows = run.rows();
        let leading = order::digest(rows, MOST_PRIORS);
        let all = || checks.parameters.iter().flatten();
        let torn: Vec<_> = all().filter(|one| one.is_in_conflict()).take(MOST_PRIORS).collect();
        let shown = all().filter_map(|one| {
            let is_shown = leading.iter().any(|entry| entry.row.column == one.column)
                || torn.iter().any(|other| other.column == one.column);
            let at = rows.binary_search_by_key(&one.column, |row| row.column).ok()?;
            (is_shown && one.posterior.iter().any(|x| x.is_finite())).then(|| (one, &rows[at]))
        });
        let prior = |(one, row): (&'a ParameterCheck, &'a Row)| {
            let prior = one.prior.as_deref().unwrap_or_default();
            let svg = plot::prior(&table::name(row), &one.posterior, prior, row.summary.integer);
            (one, row, names.figure(&one.name, "prior", svg))
        };
        let priors = shown.map(prior).collect();
        let plots = |one: &OutcomeCheck| match &one.replicates {
            Ok(own) => {
                vec![("replicates", plot::distribution(own)), ("intervals", plot::intervals(own))]
            }
            Err(_) => Vec::new(),
        };
        let drawn: Vec<_> =
            checks.outcomes.as_deref().unwrap_or_default().par_iter().map(plots).collect();
        let name = |(plots, number): (Vec<(&str, String)>, usize)| {
            let name = |(kind, svg)| names.figure(&format!("outcome {number}"), kind, svg);
            plots.into_iter().map(name).collect()
        };
        Self { priors, outcomes: drawn.into_iter().zip(1..).map(name).collect() }
    }

    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.outcomes.iter().flatten().chain(self.priors.iter().map(|one| &one.2))
    }

    /// What the template needs.
    pub fn context(&self, checks: &Checks) -> Value {
        let outcomes = checks.outcomes.iter().flatten().zip(&self.outcomes);
        let examined = checks.parameters.as_ref().map_or(0, Vec::len);
        context! {
            is_prior_only => checks.is_prior_only,
            no_outcomes => checks.outcomes.as_ref().err().map_or("", String::as_str),
            outcomes => values(outcomes, |(one, figures)| outcome(one, figures)),
            no_priors => checks.parameters.as_ref().err().map_or("", String::as_str),
            priors => values(&self.priors, |(one, row, _)| parameter(one, row)),
            priors_left_out => left_out(examined - self.priors.len(), "more parameter"),
            prior_figures => values(&self.priors, |one| figure(&one.2)),
        }
    }
}

/// `values` with the digits that a range from `low` to `high` needs, or two of their own.
fn to_range(values: &[f64], [low, _, high]: [f64; 3]) -> Vec<String> {
    let show = |&x: &f64| {
        if !(high > low && (high - low + x).is_finite()) || x == 0.0 {
            return plain(x);
        }
        let of_range = magnitude(high - low) - 1;
        to_place(x, (magnitude(x) - 1).clamp(of_range - 1, of_range))
    };
    values.iter().map(show).collect()
}

fn range(draws: &[f64]) -> String {
    let spread = spread(draws);
    to_range(&[spread[0], spread[2]], spread).join(" to ")
}

fn parameter(one: &ParameterCheck, row: &Row) -> Value {
    let rates = one.sensitivity.map_or([f64::NAN; 2], |rates| [rates.prior, rates.likelihood]);
    let posterior = [row.summary.q5, row.summary.q50, row.summary.q95];
    let ranges = [
        one.prior.as_deref().map_or_else(String::clone, range),
        to_range(&[posterior[0], posterior[2]], posterior).join(" to "),
    ];
    context! {
        name => table::name(row),
        cells => values(ranges.into_iter().chain(rates.map(|x| to_place(x, -2))), Value::from),
        remark => match one.sensitivity.map(|rates| rates.influence) {
            _ if one.is_in_conflict() => "prior and data may conflict",
            Some(Influence::Prior | Influence::Conflict) => "sensitive to the priors",
            Some(Influence::Data) | None => "",
        },
        short => one.is_in_conflict(),
    }
}

fn outcome(one: &OutcomeCheck, figures: &[Figure]) -> Value {
    let statistics = one.replicates.iter().flat_map(|own| own.statistics());
    context! {
        text => shortened(&one.text, LONGEST_STATEMENT),
        remark => match &one.replicates {
            Err(reason) => format!("Not checked: {reason}."),
            Ok(own) if own.observed.len() == own.total => left_out(own.total, "value"),
            Ok(own) => format!("{} of {}", grouped(own.observed.len() as u64), left_out(own.total, "value")),
        },
        figures => values(figures, figure),
        statistics => values(statistics, |one| {
            let [low, _, high] = one.replicated;
            let cells = to_range(&[one.observed, low, high], one.replicated);
            context! {
                name => one.name,
                observed => cells[0].as_str(),
                replicated => cells[1..].join(" to "),
                short => one.is_unusual(),
            }
        }),
    }
}
