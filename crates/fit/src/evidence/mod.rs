//! The marginal likelihood of a run's model, and the comparison of several.

mod bridge;
mod comparison;
mod given;
mod ladder;
mod posterior;

use std::fmt;

pub use comparison::{Compared, Comparison};
use mcmc_core::lanes::SimdLevel;
use mcmc_core::target::LaneTarget;
use mcmc_diag::words::list;
use mcmc_model::factor::Normalisation;
use rayon::ThreadPoolBuilder;
use serde::Serialize;

use self::comparison::Observed;
use self::posterior::{Integrand, Posterior};
use crate::{Assessment, Draws, Error, Result, Verdict, Warning};

/// The parameters that a message names.
const NAMED: usize = 6;
/// The warnings of a run that cast no doubt on its parameters' draws.
const HARMLESS: [&str; 3] = ["max_tree_depth", "no_value", "unreliable_derived"];
/// A target is called with as large a stack as it had in sampling.
const STACK_BYTES: usize = 8 << 20;

/// How an evidence was estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Bridge sampling, between the draws and a density that is fitted to them.
    Bridge,
    /// A sum over all values, since every parameter is an integer.
    Enumeration,
    /// Stepping stones between the rungs of a tempered run.
    Ladder,
}

impl Method {
    /// Its name in a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Bridge => "bridge sampling",
            Self::Enumeration => "enumeration",
            Self::Ladder => "the tempering ladder",
        }
    }
}

/// The probability of the data under a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Its natural logarithm, with all constants.
    pub log_evidence: f64,
    /// The Monte Carlo standard error of that.
    pub mcse: f64,
    /// How it was estimated.
    pub method: Method,
    /// Why it may be further off than its error says.
    pub warnings: Vec<Warning>,
    /// What was done about the prior, and modes that are too small to matter.
    pub notes: Vec<Warning>,
    #[serde(skip)]
    observed: Observed,
}

impl fmt::Display for Evidence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log_evidence, mcse, method, .. } = self;
        write!(formatter, "Log evidence {log_evidence:.3} ± {mcse:.3}, by {}.", method.describe())
    }
}

/// What a method gives.
struct Estimate {
    method: Method,
    log_evidence: f64,
    mcse: f64,
    warnings: Vec<Warning>,
}

impl Draws {
    /// The evidence for the model of one run. The `seed` fixes every bit of it.
    ///
    /// ```
    /// use mcmc_fit::Request;
    ///
    /// // Under a uniform chance, each of the eleven counts is as likely as any other.
    /// let model = "parameters { real<lower=0, upper=1> p; } model { 3 ~ binomial(10, p); }";
    /// let evidence = Request::text(model).set("seed", "1")?.sample()?.draws()?.evidence(1)?;
    /// assert!((evidence.log_evidence + 11_f64.ln()).abs() < 4.0 * evidence.mcse);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn evidence(&self, seed: u64) -> Result<Evidence> {
        self.require_posterior("the evidence")?;
        let posterior = Posterior::of(self)?;
        self.on_pool(|| self.integrate(&posterior, seed))
    }

    /// The same for a run of a `target`, which a run cannot store. Its density must keep all its
    /// constants. It is called from as many threads as the [`Selection`](crate::Selection) has.
    ///
    /// ```
    /// use mcmc_fit::Request;
    /// use mcmc_fit::target::{Declared, Density, Parameter};
    ///
    /// // Three successes in three trials, under a uniform chance.
    /// let likelihood = Density::new(1, |p| 3.0 * p[0].ln());
    /// let coin = Declared::new([Parameter::new("p").bounds(0.0, 1.0)], likelihood)?;
    /// let draws = Request::target(&coin).set("seed", "1")?.sample()?.draws()?;
    /// let evidence = draws.evidence_of(&coin, 1)?;
    /// assert!((evidence.log_evidence + 4_f64.ln()).abs() < 4.5 * evidence.mcse);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evidence_of(&self, target: &dyn LaneTarget, seed: u64) -> Result<Evidence> {
        self.require_posterior("the evidence")?;
        let threads = self.selection.threads.unwrap_or(0) as usize;
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let work = || self.integrate(&Posterior::of_target(self, target)?, seed);
        pool.map_err(Error::failed)?.install(work)
    }

    fn integrate(&self, posterior: &Posterior<'_>, seed: u64) -> Result<Evidence> {
        let estimate = estimate(self, posterior, seed);
        let (mut warnings, mut notes) = match &posterior.integrand {
            Integrand::Stan(stan) => remarks_on(&stan.joint.prior),
            Integrand::Given(given) => {
                given.check()?;
                let message = "The density is taken as given, so it must keep all its constants.";
                (Vec::new(), vec![Warning::new("given_constants", message)])
            }
        };
        let Estimate { method, log_evidence, mcse, warnings: of_method } = estimate?;
        warnings.extend(posterior.lost_draws());
        if method != Method::Enumeration {
            let summary = self.summary()?;
            warnings.extend(doubts(&summary, "the evidence"));
            notes.extend(summary.notes().iter().filter(|one| one.code == "other_mode").cloned());
        }
        warnings.extend(of_method);
        Ok(Evidence { log_evidence, mcse, method, warnings, notes, observed: posterior.observed })
    }
}

/// What the run's own diagnosis means for a `job`, such as "the evidence".
pub(crate) fn doubts(summary: &Assessment, job: &str) -> Vec<Warning> {
    let harmful = summary.warnings().iter().filter(|one| !HARMLESS.contains(&&*one.code));
    let (modes, others): (Vec<_>, Vec<_>) = harmful.partition(|one| one.code == "other_mode");
    let mut doubts = Vec::new();
    if !modes.is_empty() {
        let message = format!(
            "The run found a mode that its draws do not cover, and {job} leaves out that mode's \
             mass. Its summary says more."
        );
        doubts.push(Warning::new("other_mode", message));
    }
    if !others.is_empty() || summary.verdict() == Verdict::NotConverged {
        let message = format!(
            "The draws may not represent the posterior, so {job} may be further off \
             than its error says. The run's summary warns of {}.",
            list(&others, NAMED, |one| format!("`{}`", one.code))
        );
        doubts.push(Warning::new("unreliable_run", message));
    }
    doubts
}

/// Chooses the method.
fn estimate(draws: &Draws, posterior: &Posterior<'_>, seed: u64) -> Result<Estimate> {
    if let Integrand::Stan(stan) = &posterior.integrand
        && stan.joint.coordinates.is_empty()
    {
        let log_evidence = stan.joint.log_density.at(&[])[0];
        let method = Method::Enumeration;
        return Ok(Estimate { method, log_evidence, mcse: 0.0, warnings: Vec::new() });
    }
    let bridged = || bridge::estimate(posterior, seed, SimdLevel::detect());
    ladder::estimate(draws, posterior).map_or_else(bridged, Ok)
}

/// The warnings and the notes on a prior.
fn remarks_on(prior: &Normalisation) -> (Vec<Warning>, Vec<Warning>) {
    let remark = |code, names: &[String], tail: &str| {
        let listed = list(names, NAMED, |name| format!("`{name}`"));
        (!names.is_empty()).then(|| Warning::new(code, format!("The prior of {listed} {tail}")))
    };
    let doubt = "is not known to have mass 1 within the declared constraints. The evidence is \
                 right only if the model's own constants make it so.";
    let added = format!("was normalised, which adds {:.4} to the log evidence.", prior.added);
    let notes = [
        remark("normalised_prior", &prior.normalised, &added),
        remark("prior_formula", &prior.adjusted, "has a formula, which is taken to keep its mass."),
    ];
    let warnings = remark("unnormalised_prior", &prior.doubtful, doubt);
    (warnings.into_iter().collect(), notes.into_iter().flatten().collect())
}
