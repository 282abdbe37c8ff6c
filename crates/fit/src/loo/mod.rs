//! Leave-one-out cross-validation by importance sampling, and the comparison of models by it.

mod comparison;
mod likelihood;
mod matching;
mod result;
mod stacking;

pub use comparison::{LooCompared, LooComparison};
use mcmc_diag::psis::{self, LeftOut};
use mcmc_diag::words::{count, label, list, stem};
use mcmc_diag::{Source, batch_columns, map_columns};
use ndarray::{Array2, Array3, ArrayView2, Axis, s};
use rayon::prelude::*;
pub use result::{Loo, Pointwise, Terms};

use self::likelihood::Likelihood;
use self::matching::{GOOD_K, Matcher};
use crate::evidence::doubts;
use crate::fitted::{Fitted, Matched, Thinned};
use crate::{Draws, Error, ErrorKind, Result, Warning};

/// The variable in which, by custom, a model puts each observation's log likelihood.
const VARIABLE: &str = "log_lik";
const JOB: &str = "cross-validation";
/// With fewer observations there are no others to predict from.
const FEWEST: usize = 2;
/// With fewer draws no tail can be fitted.
const FEWEST_DRAWS: usize = 25;
/// The observations, statements or parameters that a message names.
const NAMED: usize = 10;
/// The log likelihoods that are held at once (16 MiB), unless the fewest observations have more.
const BLOCK_VALUES: usize = 1 << 21;
const SHORTEST_BLOCK: usize = 64;

/// A run's model, and the draws at which it is evaluated.
struct Modelled {
    likelihood: Likelihood,
    draws: Thinned,
}

impl Modelled {
    fn of(draws: &Draws, job: &str) -> Result<Self> {
        let likelihood = draws.likelihood(job)?;
        Ok(Self { draws: Matched::new(draws, &likelihood.model, job)?.thinned()?, likelihood })
    }

    /// The log likelihood of some observations at a time, as observations by chains by draws.
    fn blocks(&self) -> impl Iterator<Item = Array3<f64>> {
        let Self { likelihood, draws: Thinned { points, chains, .. } } = self;
        let (total, draws) = (likelihood.observations, points.height());
        let size = (BLOCK_VALUES / draws).max(SHORTEST_BLOCK);
        let block = move |first: usize| {
            let function = likelihood.function(first..total.min(first + size));
            let place = |draw: usize, point: &mut [f64]| point.copy_from_slice(points.row(draw));
            let values = likelihood.evaluate(&function, draws, place);
            let shape = (values.nrows(), *chains, draws / chains);
            values.into_shape_with_order(shape).expect("the chains are equally long")
        };
        (0..total).step_by(size).map(block)
    }

    fn leave_each_out(&self) -> Vec<Option<LeftOut>> {
        let each = |values: Array3<f64>| {
            let one = |at: usize| leave_out(values.index_axis(Axis(0), at));
            (0..values.len_of(Axis(0))).into_par_iter().map(one).collect::<Vec<_>>()
        };
        self.blocks().flat_map(each).collect()
    }

    /// Replaces the estimates that moment matching improves. Returns which they are, and why not all
    /// of the `high` ones were tried.
    fn mend(&self, high: &[usize], each: &mut [LeftOut]) -> Result<(Vec<usize>, Option<String>)> {
        let reals = self.likelihood.model.continuous_coordinates().map_err(Error::located)?;
        if reals.is_empty() {
            return Err(Error::bad_input("it needs real parameters"));
        }
        let results = Matcher::new(&self.likelihood, &self.draws, &reals).match_each(high);
        let mut matched = Vec::new();
        for (&at, mut new) in high.iter().zip(results.iter().copied()) {
            if new.pareto_k < each[at].pareto_k && new.elpd.is_finite() {
                new.lpd = each[at].lpd;
                each[at] = new;
                matched.push(at);
            }
        }
        matched.sort_unstable();
        let untried = format!("it reached its limit of work after the worst {}", results.len());
        Ok((matched, (results.len() < high.len()).then_some(untried)))
    }
}

fn leave_out(values: ArrayView2<f64>) -> Option<LeftOut> {
    values.fold(true, |all, x| all & x.is_finite()).then(|| psis::leave_out(values))
}

impl Draws {
    /// Leave-one-out cross-validation, from the variable `log_lik` or else from the model's own
    /// factors. Observations with a high Pareto k are mended by moment matching.
    ///
    /// ```
    /// use mcmc_fit::Request;
    ///
    /// // Under a uniform prior, the other three give each toss the chance (1 + 1) / (3 + 2).
    /// let model = "parameters { real<lower=0, upper=1> p; } model { {0, 1, 1, 0} ~ bernoulli(p); }";
    /// let loo = Request::text(model).set("seed", "1")?.sample()?.draws()?.loo()?;
    /// assert!((loo.elpd_loo - 4.0 * 0.4_f64.ln()).abs() < 4.0 * loo.mcse);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn loo(&self) -> Result<Loo> {
        self.on_pool(|| self.cross_validate(true))
    }

    /// [`Draws::loo`] without moment matching.
    pub fn loo_unmatched(&self) -> Result<Loo> {
        self.on_pool(|| self.cross_validate(false))
    }

    /// The log likelihood that [`Draws::loo`] starts from, at every draw, as observations by
    /// chains by draws.
    pub fn log_likelihood(&self) -> Result<Array3<f64>> {
        Ok(self.log_likelihood_and_outcomes()?.0)
    }

    /// The same with the observed numbers in its order, if the model's statements show them.
    pub fn log_likelihood_and_outcomes(&self) -> Result<(Array3<f64>, Option<Vec<f64>>)> {
        if let Some(columns) = self.stored_likelihood() {
            return Ok((self.read(&columns).map_err(Error::failed)?, None));
        }
        let likelihood = self.likelihood(JOB)?;
        let (total, chains) = (likelihood.observations, self.chain_ids().len());
        let (function, mut values) =
            (likelihood.function(0..total), Array3::zeros((total, chains, self.draws())));
        for stretch in Matched::new(self, &likelihood.model, JOB)?.stretches() {
            let stretch = stretch?;
            for (chain, mut values) in values.axis_iter_mut(Axis(1)).enumerate() {
                let points = Vec::from_iter(stretch.points(chain, 0..stretch.draws.len()));
                let place = |draw: usize, point: &mut [f64]| point.copy_from_slice(&points[draw]);
                let found = self.on_pool(|| likelihood.evaluate(&function, points.len(), place));
                values.slice_mut(s![.., stretch.draws.clone()]).assign(&found);
            }
        }
        Ok((values, likelihood.outcomes))
    }

    /// Its sum over the observations, as chains by draws, and notes on what those are.
    pub(crate) fn total_log_likelihood(&self, job: &str) -> Result<(Array2<f64>, Vec<Warning>)> {
        let Some(columns) = self.stored_likelihood() else {
            let own = Modelled::of(self, job)?;
            let total = own.blocks().map(|block| block.sum_axis(Axis(0))).reduce(|a, b| a + b);
            return Ok((total.unwrap_or_default(), own.likelihood.notes));
        };
        Fitted::refuse_other_data(self, job)?;
        let mut total = Array2::zeros((self.chain_ids().len(), self.draws()));
        for batch in columns.chunks(batch_columns(total.len())) {
            total += &self.read(batch).map_err(Error::failed)?.sum_axis(Axis(0));
        }
        Ok((total, Vec::new()))
    }

    pub(crate) fn stored_likelihood(&self) -> Option<Vec<usize>> {
        let columns = self.columns().iter().enumerate();
        let places = columns.filter(|(_, column)| stem(&column.name) == VARIABLE).map(|(at, _)| at);
        Some(Vec::from_iter(places)).filter(|all| all.len() >= FEWEST)
    }

    fn likelihood(&self, job: &str) -> Result<Likelihood> {
        if self.manifests().is_empty() {
            let message = format!(
                "these draws have no `{VARIABLE}` with an element for each observation, and no model to compute it"
            );
            return Err(Error::bad_input(message));
        }
        Likelihood::of(Fitted::of(self, job)?.model)
    }

    fn cross_validate(&self, matches: bool) -> Result<Loo> {
        self.require_posterior(JOB)?;
        let all_draws = self.chain_ids().len() * self.draws();
        if all_draws < FEWEST_DRAWS {
            return Err(Error::bad_input(format!("{JOB} needs at least {FEWEST_DRAWS} draws")));
        }
        let stored = self.stored_likelihood();
        let (each, modelled) = match &stored {
            Some(columns) => {
                Fitted::refuse_other_data(self, JOB)?;
                let each = map_columns(self, columns, |_, values| leave_out(values));
                (each.map_err(Error::failed)?, None)
            }
            None => Modelled::of(self, JOB).map(|own| (own.leave_each_out(), Some(own)))?,
        };
        let name = |at: usize| match (&stored, &modelled) {
            (Some(columns), _) => format!("`{}`", label(&self.columns()[columns[at]].name)),
            (None, own) => own.as_ref().expect("one of them gave the values").likelihood.name(at),
        };
        if let Some(at) = each.iter().position(Option::is_none) {
            let message = format!("the log likelihood of {} is not finite at some draws", name(at));
            return Err(Error::bad_input(message));
        }
        let mut each: Vec<LeftOut> = each.into_iter().flatten().collect();
        let draws = modelled.as_ref().map_or(all_draws, |own| own.draws.points.height());
        let threshold = psis::k_threshold(draws);

        // Where one k is too high, those that fall just short of it are likely to be underestimates.
        let is_needed = matches && each.iter().any(|one| one.pareto_k > threshold);
        let high = worst_first(&each, threshold.min(GOOD_K));
        let mended = match &modelled {
            _ if !is_needed => Ok(Default::default()),
            Some(own) => own.mend(&high, &mut each),
            None if self.manifests().is_empty() => Err(Error::bad_input("it needs the model")),
            None => Modelled::of(self, JOB).and_then(|own| own.mend(&high, &mut each)),
        };
        let (matched, obstacle) = match mended {
            Err(error) if error.kind() == ErrorKind::BadInput => {
                (Vec::new(), Some(error.to_string()))
            }
            mended => mended?,
        };
        let is_declared = modelled.as_ref().is_none_or(|own| own.likelihood.is_declared());
        let terms = if is_declared { Terms::LogLik } else { Terms::Factors };
        let mut loo = Loo::new(&each, draws, terms, &matched);
        loo.warnings = doubts(&self.summary()?, JOB);
        if let Some(Modelled { likelihood, draws }) = &modelled {
            loo.warnings.extend(draws.lost_draws());
            loo.notes.extend_from_slice(&likelihood.notes);
            loo.outcomes.clone_from(&likelihood.outcomes);
        }
        if !matched.is_empty() {
            let names = list(&matched, NAMED, |&at| name(at));
            loo.notes.push(Warning::new(
                "moment_matched",
                format!("Moment matching was used for {names}."),
            ));
        }
        let left = worst_first(&each, threshold);
        if !left.is_empty() {
            let message = format!(
                "Pareto k is above {threshold:.2} for {}, so the estimate is unreliable and probably too high: {}.{}",
                count(left.len(), "observation"),
                list(&left, NAMED, |&at| format!("{} ({:.2})", name(at), each[at].pareto_k)),
                obstacle
                    .map_or(String::new(), |why| format!(" Moment matching fell short: {why}.")),
            );
            loo.warnings.push(Warning::new("high_pareto_k", message));
        }
        Ok(loo)
    }
}

/// The observations whose Pareto k is above the threshold.
fn worst_first(each: &[LeftOut], threshold: f64) -> Vec<usize> {
    let mut high = Vec::from_iter((0..each.len()).filter(|&at| each[at].pareto_k > threshold));
    high.sort_by(|&a, &b| each[b].pareto_k.total_cmp(&each[a].pareto_k));
    high
}
