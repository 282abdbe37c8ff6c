//! The options of a run, as `run.json` keeps them.

use mcmc_core::algorithm::Adapt;
use mcmc_engine::{Plan, Sampler};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The options that bear on the draws, under the names that a request gives them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[expect(missing_docs, reason = "docs/commands.md describes each option")]
pub struct Settings {
    pub kernel: String,
    /// [`AUTO_CHAINS`](Self::AUTO_CHAINS) until the threads have decided.
    pub chains: u64,
    /// Counted from 1.
    pub first_chain: u64,
    pub superchains: Option<u64>,
    pub adapt: Adapt,
    pub warmup: Option<u64>,
    pub save_warmup: bool,
    pub draws: Option<u64>,
    pub target_ess: f64,
    pub max_draws: Option<u64>,
    pub thin: u64,
    /// Whether no thinning was given, so that the engine may choose one.
    pub auto_thin: bool,
    pub keep: Option<Vec<String>>,
    /// Each is `NAME=VALUE`.
    pub set: Vec<String>,
    /// In seconds.
    pub checkpoint_every: f64,
    /// The options that the store only records and compares, such as the kernel's.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernel: "auto".into(),
            chains: 16,
            first_chain: 1,
            superchains: None,
            adapt: Adapt::Pooled,
            warmup: None,
            save_warmup: false,
            draws: None,
            target_ess: 1000.0,
            max_draws: None,
            thin: 1,
            auto_thin: false,
            keep: None,
            set: Vec::new(),
            checkpoint_every: 60.0,
            other: Map::new(),
        }
    }
}

impl Settings {
    /// Stands for as many chains as fill the threads, which is known once the model is compiled.
    pub const AUTO_CHAINS: u64 = 0;

    /// A sampler with these settings, but for those of the kernel and of checkpoints.
    pub fn sampler(&self, seed: u64) -> Sampler {
        let mut sampler = Sampler::new(seed)
            .chains(self.chains)
            .first_chain(self.first_chain.saturating_sub(1))
            .adapt(self.adapt)
            .save_warmup(self.save_warmup)
            .thin(self.thin);
        if self.auto_thin {
            sampler = sampler.auto_thin();
        }
        if let Some(superchains) = self.superchains {
            sampler = sampler.superchains(superchains);
        }
        if let Some(warmup) = self.warmup {
            sampler = sampler.warmup(warmup);
        }
        if let Some(names) = &self.keep {
            sampler = sampler.keep(names.clone());
        }
        match (self.draws, self.max_draws) {
            (Some(draws), _) => sampler.draws(draws),
            (None, Some(most)) => sampler.target_ess(self.target_ess).max_draws(most),
            (None, None) => sampler.target_ess(self.target_ess),
        }
    }

    /// The inverse of [`sampler`](Self::sampler): takes every setting that `plan` has.
    pub(super) fn adopt(&mut self, plan: &Plan) {
        let actual = &plan.settings;
        self.chains = actual.chains;
        self.first_chain = actual.first_chain + 1;
        self.superchains = actual.superchains;
        self.adapt = actual.adapt;
        self.warmup = actual.warmup;
        self.save_warmup = actual.save_warmup;
        (self.thin, self.auto_thin) = (actual.thin, actual.auto_thin);
        self.keep.clone_from(&actual.keep);
        self.draws = actual.draws;
        if actual.draws.is_none() {
            (self.target_ess, self.max_draws) = (actual.target_ess, actual.max_draws);
        }
        if let Some(interval) = plan.checkpoint_every {
            self.checkpoint_every = interval.as_secs_f64();
        }
    }

    /// Whether one of the [`other`](Self::other) options was given.
    pub fn is_given(&self, name: &str) -> bool {
        self.other.get(name).is_some_and(|value| !is_unset(value))
    }

    /// Whether the likelihood was left out, so that the draws are of the prior.
    pub fn is_prior_only(&self) -> bool {
        self.is_given("prior_only")
    }

    /// Whether both end a run at the same point.
    pub fn has_same_length(&self, other: &Self) -> bool {
        let length = |of: &Self| of.draws.ok_or((of.target_ess, of.max_draws));
        length(self) == length(other)
    }

    /// The first option that cannot change in the course of a run, yet differs, with both values.
    pub(super) fn conflict(&self, other: &Self) -> Option<String> {
        let &Self { draws, target_ess, max_draws, checkpoint_every, .. } = self;
        // Leaving the choice to the engine allows the thinning of 1 that a run has already.
        let auto_thin = self.auto_thin && (other.auto_thin || other.thin != self.thin);
        let is_open = self.chains == Self::AUTO_CHAINS || other.chains == Self::AUTO_CHAINS;
        let chains = if is_open { self.chains } else { other.chains };
        let other = Self {
            chains,
            draws,
            target_ess,
            max_draws,
            checkpoint_every,
            auto_thin,
            ..other.clone()
        };
        let (ours, theirs) = (serde_json::json!(self), serde_json::json!(other));
        let differs = |&name: &&String| {
            ours[name] != theirs[name] && !(is_unset(&ours[name]) && is_unset(&theirs[name]))
        };
        let name = ours.as_object()?.keys().chain(theirs.as_object()?.keys()).find(differs)?;
        let show = |value: &Value| match value {
            Value::Null => "not given".to_owned(),
            value => value.to_string(),
        };
        Some(format!("`{name}` was {} and is now {}", show(&ours[name]), show(&theirs[name])))
    }
}

/// A run from before an option existed is one without it.
fn is_unset(value: &Value) -> bool {
    matches!(value, Value::Null | Value::Bool(false))
}
