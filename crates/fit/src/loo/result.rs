//! What cross-validation finds for one model.

use std::fmt;

use mcmc_diag::psis::{self, LeftOut};
use mcmc_diag::words::count;
use serde::Serialize;

use crate::Warning;

/// Where the observations' log likelihoods came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Terms {
    /// The variable `log_lik`.
    LogLik,
    /// The model's own statements.
    Factors,
}

/// One value for each observation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pointwise {
    /// The logarithm of its predictive density, given the others.
    pub elpd_loo: Vec<f64>,
    /// The Monte Carlo standard error of that.
    pub mcse: Vec<f64>,
    /// How much higher that logarithm is with the observation left in.
    pub p_loo: Vec<f64>,
    /// The effective number of weighted draws.
    pub ess: Vec<f64>,
}

/// How well a model predicts each observation from the others. It displays as a short table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Loo {
    /// The expected log predictive density, summed over the observations. Higher is better.
    pub elpd_loo: f64,
    /// Its standard error, from the spread of the observations.
    pub se: f64,
    /// The error that more draws would remove, if the observations' errors are independent.
    pub mcse: f64,
    /// The effective number of parameters.
    pub p_loo: f64,
    /// Its standard error.
    pub se_p_loo: f64,
    /// The draws that were used.
    pub draws: usize,
    /// Where the log likelihoods came from.
    pub terms: Terms,
    /// Above this Pareto k, an observation's estimate is unreliable.
    pub k_threshold: f64,
    /// The observations that are above it, counted from 1.
    pub unreliable: Vec<usize>,
    /// The observations whose estimates come from moment matching, counted from 1.
    pub matched: Vec<usize>,
    /// Each observation's Pareto k, after any matching. It is NaN where the largest weights are
    /// equal, which does no harm, and infinite where no tail could be fitted.
    pub pareto_k: Vec<f64>,
    /// The parts of the sums.
    pub pointwise: Pointwise,
    /// Why the estimate may be further off than its errors say.
    pub warnings: Vec<Warning>,
    /// What was taken for an observation, and what was mended.
    pub notes: Vec<Warning>,
    #[serde(skip)]
    pub(super) outcomes: Option<Vec<f64>>,
}

/// The sum of values that are a sample of their kind, and its standard error.
pub(super) fn total(values: &[f64]) -> (f64, f64) {
    let (sum, size) = (values.iter().sum::<f64>(), values.len() as f64);
    let squares: f64 = values.iter().map(|x| (x - sum / size) * (x - sum / size)).sum();
    (sum, (squares * size / (size - 1.0)).sqrt())
}

impl Loo {
    pub(super) fn new(each: &[LeftOut], draws: usize, terms: Terms, matched: &[usize]) -> Self {
        let all = |field: fn(&LeftOut) -> f64| Vec::from_iter(each.iter().map(field));
        let pointwise = Pointwise {
            elpd_loo: all(|one| one.elpd),
            mcse: all(|one| one.mcse),
            p_loo: all(|one| one.lpd - one.elpd),
            ess: all(|one| one.ess),
        };
        let ((elpd_loo, se), (p_loo, se_p_loo)) =
            (total(&pointwise.elpd_loo), total(&pointwise.p_loo));
        let k_threshold = psis::k_threshold(draws);
        Self {
            elpd_loo,
            se,
            mcse: each.iter().map(|one| one.mcse * one.mcse).sum::<f64>().sqrt(),
            p_loo,
            se_p_loo,
            draws,
            terms,
            k_threshold,
            unreliable: (1..=each.len()).filter(|at| each[at - 1].pareto_k > k_threshold).collect(),
            matched: matched.iter().map(|at| at + 1).collect(),
            pareto_k: all(|one| one.pareto_k),
            pointwise,
            warnings: Vec::new(),
            notes: Vec::new(),
            outcomes: None,
        }
    }
}

impl fmt::Display for Loo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { elpd_loo, se, p_loo, se_p_loo, mcse, k_threshold, .. } = self;
        let terms = match self.terms {
            Terms::LogLik => "`log_lik`",
            Terms::Factors => "the model's statements",
        };
        let sizes = [count(self.pareto_k.len(), "observation"), count(self.draws, "draw")];
        writeln!(formatter, "{} from {terms}, and {}.\n", sizes[0], sizes[1])?;
        writeln!(formatter, "            estimate        se")?;
        writeln!(formatter, "elpd_loo  {elpd_loo:10.2}  {se:8.2}")?;
        writeln!(formatter, "p_loo     {p_loo:10.2}  {se_p_loo:8.2}\n")?;
        match self.unreliable.len() {
            0 => write!(
                formatter,
                "No Pareto k is above {k_threshold:.2}. The Monte Carlo error of elpd_loo is {mcse:.2}."
            ),
            high => {
                write!(
                    formatter,
                    "Pareto k is above {k_threshold:.2} for {}.",
                    count(high, "observation")
                )
            }
        }
    }
}
