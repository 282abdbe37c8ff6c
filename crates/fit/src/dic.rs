//! The deviance information criterion, and the comparison of models by it.

use std::fmt;

use mcmc_diag::{Role, Source, mcse_mean};
use mcmc_store::Manifest;
use ndarray::Array2;
use serde::Serialize;

use crate::evidence::doubts;
use crate::fitted::Fitted;
use crate::{Draws, Error, Result, Warning};

/// The variable in which BUGS puts -2 times the log likelihood.
const VARIABLE: &str = "deviance";
const JOB: &str = "DIC";
/// A variance needs so many draws.
const FEWEST_DRAWS: usize = 2;

/// A model's deviance information criterion. It displays as a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dic {
    /// `mean_deviance + p_d`. Lower is better.
    pub dic: f64,
    /// Its Monte Carlo standard error.
    pub mcse: f64,
    /// The posterior mean of -2 times the log likelihood.
    pub mean_deviance: f64,
    /// The effective number of parameters, as half the variance of the deviance.
    pub p_d: f64,
    /// The draws that were used.
    pub draws: usize,
    /// Why the estimate may be further off than its error says.
    pub warnings: Vec<Warning>,
    /// Where the deviance came from, if the draws did not hold it.
    pub notes: Vec<Warning>,
}

impl Dic {
    /// From the deviance as chains by draws.
    fn of(deviance: &Array2<f64>) -> Result<Self> {
        let draws = deviance.len();
        if draws < FEWEST_DRAWS {
            return Err(Error::bad_input(format!("{JOB} needs at least {FEWEST_DRAWS} draws")));
        }
        let mean_deviance = deviance.sum() / draws as f64;
        let penalties = deviance.mapv(|x| 0.5 * (x - mean_deviance) * (x - mean_deviance));
        let p_d = penalties.sum() / (draws - 1) as f64;
        if !p_d.is_finite() {
            return Err(Error::bad_input("the deviance is not finite at some draws"));
        }
        let mcse = mcse_mean((penalties + deviance).view());
        let (dic, warnings, notes) = (mean_deviance + p_d, Vec::new(), Vec::new());
        Ok(Self { dic, mcse, mean_deviance, p_d, draws, warnings, notes })
    }
}

impl fmt::Display for Dic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { dic, mcse, mean_deviance, p_d, .. } = self;
        let error = if mcse.is_finite() { format!(" ± {mcse:.2}") } else { String::new() };
        write!(
            formatter,
            "DIC is {dic:.2}{error}: a mean deviance of {mean_deviance:.2}, and pD = var(deviance)/2 = {p_d:.2}."
        )
    }
}

impl Draws {
    /// The deviance information criterion, from the variable `deviance` or else from the log
    /// likelihood that [`Draws::loo`] starts from.
    ///
    /// ```
    /// use mcmc_fit::{Request, Values};
    ///
    /// // The deviance is log(2 pi) plus the square of a standard normal.
    /// let request = Request::text("model { y ~ dnorm(m, 1)  m ~ dnorm(0, 1.0E-8) }");
    /// let fit = request.data(Values::new().scalar("y", 0)).set("seed", "1")?.sample()?;
    /// let dic = fit.draws()?.dic()?;
    /// assert!((dic.dic - (std::f64::consts::TAU.ln() + 2.0)).abs() < 4.0 * dic.mcse);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn dic(&self) -> Result<Dic> {
        self.require_posterior(JOB)?;
        let mut dic = if self.has_deviance() {
            Fitted::refuse_other_data(self, JOB)?;
            Dic::of(&self.column(VARIABLE)?)?
        } else {
            self.require_likelihood()?;
            let (total, notes) = self.on_pool(|| self.total_log_likelihood(JOB))?;
            let message = format!(
                "The draws have no `{VARIABLE}`, so it is -2 times the log likelihood of the \
                 observations that cross-validation takes."
            );
            let notes = [Warning::new("computed_deviance", message)].into_iter().chain(notes);
            Dic { notes: notes.collect(), ..Dic::of(&(total * -2.0))? }
        };
        dic.warnings = doubts(&self.summary()?, JOB);
        Ok(dic)
    }

    /// What a summary says of it, if that takes only the reading of a column.
    pub(crate) fn dic_at_hand(&self) -> Result<Option<Dic>> {
        let is_fitted = |run: &&Manifest| run.derived.as_ref().is_none_or(|one| one.is_posterior);
        if !self.has_deviance() || self.is_prior_only() || !self.manifests().iter().all(is_fitted) {
            return Ok(None);
        }
        // Without observations the deviance is 0 throughout.
        Ok(Dic::of(&self.column(VARIABLE)?).ok().filter(|dic| dic.p_d > 0.0))
    }

    /// A BUGS model's factors are no substitute: their latent states may be summed out.
    fn require_likelihood(&self) -> Result {
        let message = format!("{JOB} needs `{VARIABLE}`, which these draws lack");
        match self.model() {
            Some(model) if mcmc_bugs::Program::recognises(&model.text, &model.name) => {
                let help = format!("name `{VARIABLE}` in `keep`, or compute it with `generate`");
                Err(Error::bad_input(message).with_help(help).naming(["keep"]))
            }
            None if self.stored_likelihood().is_none() => Err(Error::bad_input(message)
                .with_help(format!("in JAGS, load the module `dic` and monitor `{VARIABLE}`"))),
            _ => Ok(()),
        }
    }

    /// Other samplers' files do not tell parameters from what is derived.
    fn has_deviance(&self) -> bool {
        let column = self.columns().iter().find(|column| column.name == VARIABLE);
        column.is_some_and(|column| column.role == Role::Derived || self.manifests().is_empty())
    }
}

/// One model among others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DicCompared {
    /// What it is called.
    pub name: String,
    /// Its DIC less that of the best model, so 0 at least.
    pub dic_diff: f64,
    /// Its own criterion.
    #[serde(flatten)]
    pub dic: Dic,
}

/// Several models of the same observations. It displays as a table, with the best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DicComparison {
    /// The models, in the order in which they were given.
    pub models: Vec<DicCompared>,
    /// Each model's warnings under its name.
    pub warnings: Vec<Warning>,
}

impl DicComparison {
    /// Compares criteria, each with a name.
    pub fn new(named: impl IntoIterator<Item = (impl Into<String>, Dic)>) -> Self {
        let unranked = |(name, dic)| DicCompared { name: Into::into(name), dic_diff: 0.0, dic };
        let mut models: Vec<DicCompared> = named.into_iter().map(unranked).collect();
        let best = models.iter().map(|one| one.dic.dic).fold(f64::INFINITY, f64::min);
        let mut warnings = Vec::new();
        for DicCompared { name, dic_diff, dic } in &mut models {
            *dic_diff = dic.dic - best;
            let own = dic.warnings.iter();
            warnings.extend(own.map(|one| Warning::new(&one.code, format!("{name}: {one}"))));
        }
        Self { models, warnings }
    }
}

impl fmt::Display for DicComparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.models.iter().map(|one| one.name.chars().count()).fold(3, usize::max);
        write!(formatter, "{:width$}         dic     mcse    deviance       pD  dic_diff", "run")?;
        let mut models = Vec::from_iter(&self.models);
        models.sort_by(|a, b| a.dic_diff.total_cmp(&b.dic_diff));
        for DicCompared { name, dic_diff, dic: Dic { dic, mcse, mean_deviance, p_d, .. } } in models
        {
            let error = if mcse.is_finite() { format!("{mcse:.2}") } else { "-".into() };
            write!(formatter, "\n{name:width$}  {dic:10.2}  {error:>7}  {mean_deviance:10.2}")?;
            write!(formatter, "  {p_d:7.2}  {dic_diff:8.2}")?;
        }
        write!(formatter, "\n\npD = var(deviance)/2. A lower DIC is better.")
    }
}
