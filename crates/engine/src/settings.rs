//! The choices that decide a run's draws.

use mcmc_core::algorithm::Adapt;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The most chains in one run.
const MAX_CHAINS: u64 = 1 << 20;

/// Above this many pooled chains, split R-hat would make more chains no faster.
const MAX_CHAINS_WITHOUT_SUPERCHAINS: u64 = 64;

const DEFAULT_SUPERCHAINS: u64 = 16;

/// The choices that decide a run's draws. [`Sampler`](crate::Sampler) has a setter for each.
// Checkpoints hold these fields by name. One from before a field existed gets its default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default = "SamplerSettings::unsaid", deny_unknown_fields)]
#[non_exhaustive]
pub struct SamplerSettings {
    /// The seed of every random stream.
    pub seed: u64,
    /// The number of chains.
    pub chains: u64,
    /// The global number of the first chain, counted from 0.
    pub first_chain: u64,
    /// The warm-up iterations of each chain, unless the algorithm is to choose.
    pub warmup: Option<u64>,
    /// Whether warm-up draws reach the sink.
    pub save_warmup: bool,
    /// Every `thin`-th iteration is kept, beginning with the first.
    pub thin: u64,
    /// Whether a run without `draws` chooses its own thinning after warm-up.
    pub auto_thin: bool,
    /// Whether chains learn from each other in warm-up.
    pub adapt: Adapt,
    /// The number of superchains, unless the engine is to choose.
    pub superchains: Option<u64>,
    /// The variables to store, unless all are.
    pub keep: Option<Vec<String>>,
    /// The iterations of each chain after warm-up, unless it runs until converged.
    pub draws: Option<u64>,
    /// The bulk ESS at which a run without `draws` stops.
    pub target_ess: f64,
    /// The iterations at which a run without `draws` gives up, unless the engine is to choose.
    pub max_draws: Option<u64>,
}

impl SamplerSettings {
    pub(crate) const DEFAULT_CHAINS: u64 = 16;
    pub(crate) const DEFAULT_TARGET_ESS: f64 = 1000.0;

    /// Sixteen chains that warm up together, and sample until every bulk ESS is 1,000.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            chains: Self::DEFAULT_CHAINS,
            first_chain: 0,
            warmup: None,
            save_warmup: false,
            thin: 1,
            auto_thin: false,
            adapt: Adapt::Pooled,
            superchains: None,
            keep: None,
            draws: None,
            target_ess: Self::DEFAULT_TARGET_ESS,
            max_draws: None,
        }
    }

    fn unsaid() -> Self {
        Self::new(0)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let problem = if !(1..=MAX_CHAINS).contains(&self.chains) {
            format!("the number of chains must be from 1 to {MAX_CHAINS}")
        } else if self.first_chain > u64::from(u32::MAX / 2) - self.chains {
            format!("chains cannot be numbered beyond {}", i32::MAX)
        } else if self.thin == 0 {
            "thinning must be at least 1".into()
        } else if !(self.target_ess > 0.0 && self.target_ess.is_finite()) {
            "the target ESS must be a positive number".into()
        } else if self.superchains.is_some_and(|count| !(2..=self.chains).contains(&count)) {
            format!("there must be from 2 superchains to one for each of {} chains", self.chains)
        } else {
            return Ok(());
        };
        Err(Error::Settings(problem))
    }

    /// Independent chains get no superchains unasked: their starts would depend on their count.
    pub(crate) fn resolved_superchains(&self) -> Option<u64> {
        let many = self.chains > MAX_CHAINS_WITHOUT_SUPERCHAINS && self.adapt == Adapt::Pooled;
        self.superchains.or(many.then_some(DEFAULT_SUPERCHAINS))
    }

    /// The first setting, other than the length, in which two runs differ.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.seed != other.seed, "seed"),
            (self.chains != other.chains, "number of chains"),
            (self.first_chain != other.first_chain, "first chain"),
            (self.warmup != other.warmup, "length of warm-up"),
            (self.save_warmup != other.save_warmup, "choice to save warm-up"),
            (self.thin != other.thin, "thinning"),
            (self.adapt != other.adapt, "kind of adaptation"),
            (self.resolved_superchains() != other.resolved_superchains(), "number of superchains"),
        ];
        differences.into_iter().find_map(|(differs, name)| differs.then_some(name))
    }

    pub(crate) fn has_length_of(&self, other: &Self) -> bool {
        (self.draws, self.target_ess, self.max_draws)
            == (other.draws, other.target_ess, other.max_draws)
    }
}
