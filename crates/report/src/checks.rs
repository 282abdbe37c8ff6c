//! How a model compares with its data: priors beside posteriors, and outcomes beside replicates.

use mcmc_diag::words::{label, list};
use mcmc_diag::{Influence, Sensitivity, Warning, quantiles};
use ndarray::{Array2, ArrayView1, Axis};

/// The parameters that a warning names.
const NAMED: usize = 5;
/// A statistic of the data is unusual if no greater share of the replicates reaches it.
const UNUSUAL: f64 = 0.01;

/// The standard deviations from a normal's 5% quantile to its 95% one.
const NORMAL_WIDTH: f64 = 3.29;
/// A move from the prior to the posterior is surprising from so many standard deviations on.
const SURPRISING: f64 = 2.0;

/// What a [`Page`](crate::Page) shows beyond the draws. A part that could not be made holds the
/// reason, as the end of a sentence.
#[derive(Clone, Debug)]
pub struct Checks {
    /// The parameters, in the order of the summary.
    pub parameters: Result<Vec<ParameterCheck>, String>,
    /// The outcomes, in the order of the model.
    pub outcomes: Result<Vec<OutcomeCheck>, String>,
    /// Whether the draws, and so the replicates, come from the prior.
    pub is_prior_only: bool,
}

/// One scalar's prior and posterior.
#[derive(Clone, Debug)]
pub struct ParameterCheck {
    /// Its name.
    pub name: String,
    /// Its place among the columns of the draws.
    pub column: usize,
    /// Draws of its posterior.
    pub posterior: Vec<f64>,
    /// Finite draws of its prior, or in a few words why there are none.
    pub prior: Result<Vec<f64>, String>,
    /// What power-scaling shows, if the densities were finite.
    pub sensitivity: Option<Sensitivity>,
}

/// The observations of one statement.
#[derive(Clone, Debug)]
pub struct OutcomeCheck {
    /// The statement.
    pub text: String,
    /// Its data and their replicates, or why there are none.
    pub replicates: Result<Replicates, String>,
}

/// Data, and data sets that the model could have made in their place.
#[derive(Clone, Debug)]
pub struct Replicates {
    /// The data, or an evenly spaced part of them.
    pub observed: Vec<f64>,
    /// How many numbers the data have in all.
    pub total: usize,
    /// A row like `observed` for each draw. What could not be drawn is NaN.
    pub drawn: Array2<f64>,
    /// Whether the outcome is an integer.
    pub is_integer: bool,
}

/// A statistic of the data beside its values for the replicates.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Statistic {
    /// Its name, such as `sd`.
    pub name: &'static str,
    /// Its value for the data.
    pub observed: f64,
    /// Its 5%, 50% and 95% quantiles over the replicates.
    pub replicated: [f64; 3],
    /// The shares of the replicates in which it is at most, and at least, what was observed.
    pub tails: [f64; 2],
}

impl Checks {
    /// None could be made.
    pub fn none(reason: &str, is_prior_only: bool) -> Self {
        Self { parameters: Err(reason.into()), outcomes: Err(reason.into()), is_prior_only }
    }

    /// What casts doubt on the model. The verdict is on the sampling, and stays as it is.
    pub fn warnings(&self) -> Vec<Warning> {
        let parameters = self.parameters.iter().flatten();
        let mut torn: Vec<_> = parameters.filter(|one| one.is_in_conflict()).collect();
        let rate = |one: &ParameterCheck| one.sensitivity.map_or(0.0, |rates| rates.prior);
        torn.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
        let message = format!(
            "The prior and the data may conflict: both pull at {}. Check that the priors say what \
             you believe, on the scale of these data.",
            list(&torn, NAMED, |one| label(&one.name))
        );
        Vec::from_iter((!torn.is_empty()).then(|| Warning::new("prior_conflict", message)))
    }
}

impl ParameterCheck {
    /// Whether its posterior is sensitive to both the prior and the likelihood, and has moved further
    /// from its prior than that expected. Any prior that is felt beside the data meets the first.
    pub fn is_in_conflict(&self) -> bool {
        let is_surprising = |prior: &Vec<f64>| {
            let [before, after] = [prior, &self.posterior].map(spread);
            let variance = |[low, _, high]: [f64; 3]| libm::pow((high - low) / NORMAL_WIDTH, 2.0);
            // By the law of total variance, a posterior's centre varies by what it lacks of the prior's.
            let expected = (variance(before) - variance(after)).max(0.0).sqrt();
            (after[1] - before[1]).abs() > SURPRISING * expected
        };
        self.sensitivity.is_some_and(|one| one.influence == Influence::Conflict)
            && self.prior.as_ref().ok().is_none_or(is_surprising)
    }
}

impl Statistic {
    /// Whether the data lie beyond nearly all replicates.
    pub fn is_unusual(&self) -> bool {
        self.tails[0].min(self.tails[1]) <= UNUSUAL
    }
}

/// The numbers among `values`, in ascending order.
pub(crate) fn sorted<'a>(values: impl IntoIterator<Item = &'a f64>) -> Vec<f64> {
    let mut sorted: Vec<f64> = values.into_iter().copied().filter(|x| x.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The 5%, 50% and 95% quantiles of the numbers among `values`.
pub(crate) fn spread<'a>(values: impl IntoIterator<Item = &'a f64>) -> [f64; 3] {
    let numbers = sorted(values);
    let found = quantiles(ArrayView1::from(&numbers).insert_axis(Axis(0)), [0.05, 0.5, 0.95]);
    [found[0], found[1], found[2]]
}

impl Replicates {
    /// The mean, standard deviation and extremes, and of integers the share of zeros.
    pub fn statistics(&self) -> Vec<Statistic> {
        type Measure = fn(ArrayView1<f64>) -> f64;
        let mut measures: Vec<(&str, Measure)> = vec![
            ("mean", |x| x.sum() / x.len() as f64),
            ("sd", |x| if x.len() > 1 { x.std(1.0) } else { f64::NAN }),
            ("least", |x| x.first().copied().unwrap_or(f64::NAN)),
            ("greatest", |x| x.last().copied().unwrap_or(f64::NAN)),
        ];
        if self.is_integer && self.observed.iter().chain(&self.drawn).any(|&x| x == 0.0) {
            measures.push(("zeros", |x| x.mapv(|x| f64::from(x == 0.0)).sum() / x.len() as f64));
        }
        let data = sorted(&self.observed);
        let replicates: Vec<_> = self.drawn.rows().into_iter().map(sorted).collect();
        let statistic = |(name, measure): (&'static str, Measure)| {
            let observed = measure(ArrayView1::from(&data));
            let all = replicates.iter().map(|one| measure(ArrayView1::from(one)));
            let all: Vec<f64> = all.filter(|x| !x.is_nan()).collect();
            let share = |holds: fn(&f64, &f64) -> bool| {
                all.iter().filter(|x| holds(x, &observed)).count() as f64 / all.len() as f64
            };
            let tails = [share(f64::le), share(f64::ge)];
            Statistic { name, observed, replicated: spread(&all), tails }
        };
        measures.into_iter().map(statistic).filter(|one| !one.observed.is_nan()).collect()
    }
}
