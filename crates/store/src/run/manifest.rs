//! `run.json`: what was run, and how far it got.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroU64;
use std::path::Path;

use mcmc_core::algorithm::{Evaluations, Notice, Statistic, Tally};
use mcmc_core::target::{Block, Variable};
use mcmc_diag::{Column, Role, StickyValue};
use mcmc_engine::{Outcome, Plan};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folder::{MANIFEST, draft_of, holds_run};
use super::{InputRecord, Settings};
use crate::disk::{self, Durability};
use crate::layout::{Layout, Owner};
use crate::{Error, FORMAT_VERSION, Result};

/// How far a run has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It is being written, or its process was killed.
    #[default]
    Running,
    /// A signal or a time limit stopped it.
    Stopped,
    /// It made the draws that were asked for, or converged.
    Done,
    /// It reached its greatest length without converging.
    NotConverged,
    /// An error ended it.
    Failed,
}

impl From<mcmc_engine::Status> for Status {
    fn from(status: mcmc_engine::Status) -> Self {
        match status {
            mcmc_engine::Status::Running => Self::Running,
            mcmc_engine::Status::Stopped => Self::Stopped,
            mcmc_engine::Status::Done => Self::Done,
            mcmc_engine::Status::NotConverged => Self::NotConverged,
        }
    }
}

/// The contents of `run.json`. Counts and times are those at the latest checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// A random name, which the run's parts and checkpoints carry too. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The version of the program that last wrote the run.
    pub engine_version: String,
    /// How far the run has got.
    pub status: Status,
    /// The seed. JSON has it as a string, because many readers would round a number.
    #[serde(with = "decimal")]
    pub seed: u64,
    /// How the draws were made, if not by sampling. Such a run cannot be resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived: Option<Derivation>,
    /// The options as the user gave them.
    pub settings: Settings,
    /// The kernel that makes the draws.
    pub kernel: String,
    /// The instruction set that was last used.
    pub simd: String,
    /// The groups of chains that share a start, whether asked for or chosen.
    pub superchains: Option<usize>,
    /// The thinning that the engine chose, if it is not that of the settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_thin: Option<NonZeroU64>,
    /// The files that the run depends on.
    pub inputs: Vec<InputRecord>,
    /// The columns that follow `chain__` and `draw__`.
    pub statistics: Vec<Statistic>,
    /// The variables that follow those.
    pub variables: Vec<Variable>,
    /// The labels that were coded as indices, and the variables that they name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<mcmc_data::Coding>,
    /// What was left out of the data or the starting values, or is in doubt there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input_notices: Vec<Notice>,
    /// The iterations that every chain has made, under `warmup` and `sampling`.
    pub iterations: BTreeMap<String, u64>,
    /// The wall time of each phase.
    pub seconds: BTreeMap<String, f64>,
    /// The calls of the target in each phase.
    pub evaluations: BTreeMap<String, Evaluations>,
    /// What warm-up chose, such as `step_size`.
    pub tuning: BTreeMap<String, Value>,
    /// What the user should hear about.
    pub notices: Vec<Notice>,
    /// The values at which integers were found to stay long.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sticky_values: Vec<StickyValue>,
    /// Each statistic over all transitions after warm-up, thinned or not.
    pub totals: BTreeMap<String, Totals>,
}

/// The making of a run without sampling.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derivation {
    /// `generate` or `laplace`.
    pub method: String,
    /// The seed of its own random numbers. The manifest's is that of the chains.
    #[serde(with = "decimal")]
    pub seed: u64,
    /// The runs or files that the parameters came from.
    pub from: Vec<String>,
    /// Whether the draws are known to have been sampled from this run's model and data.
    pub is_posterior: bool,
}

impl Derivation {
    /// The method that keeps the parameters of other draws.
    pub const GENERATE: &str = "generate";
}

/// One statistic's totals, with an entry for each chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    count: Vec<u64>,
    /// JSON has no infinity.
    sum: Vec<Option<f64>>,
}

impl Totals {
    /// The tally of each chain.
    pub fn by_chain(&self) -> impl Iterator<Item = Tally> + '_ {
        let tally =
            |(&count, sum): (&u64, &Option<f64>)| Tally { count, sum: sum.unwrap_or(f64::NAN) };
        self.count.iter().zip(&self.sum).map(tally)
    }
}

impl Manifest {
    /// The manifest of a run that is about to begin. The sampler's seed and settings replace these.
    pub fn new(seed: u64, settings: Settings) -> Self {
        let kernel = settings.kernel.clone();
        Self { format_version: FORMAT_VERSION, seed, settings, kernel, ..Self::default() }
    }

    /// The manifest of a new run, with its own name, that was asked for as this one was.
    pub(super) fn renewed(self) -> Self {
        let id = Some(format!("{:032x}", rand::random::<u128>()));
        Self { id, ..Self::new(self.seed, self.settings) }
    }

    /// Becomes `other` in all but the run's name and its list of inputs.
    pub fn take_over(&mut self, other: Self) {
        *self = Self { id: self.id.take(), inputs: std::mem::take(&mut self.inputs), ..other };
    }

    /// Reads the manifest of a run directory.
    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }

        if !holds_run(folder) {
            fs::metadata(folder).map_err(Error::reading(folder))?;
            return Err(Error::NotARun { path: folder.to_owned() });
        }
        let path = folder.join(MANIFEST);
        let text = fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let text = text.trim_start_matches('\u{feff}');
        let damaged = |error| Error::damaged(&path, error);
        let Versioned { format_version: found } = serde_json::from_str(text).map_err(damaged)?;
        if found > FORMAT_VERSION {
            return Err(Error::NewerFormat { path: folder.to_owned(), found });
        }
        let manifest: Self = serde_json::from_str(text).map_err(damaged)?;
        manifest.check_size().map_err(|reason| Error::damaged(&path, reason))?;
        Ok(manifest)
    }

    /// Refuses counts that the 32-bit keys and page sizes of a part cannot hold.
    pub(super) fn check_size(&self) -> std::result::Result<(), &'static str> {
        let size =
            |of: &Variable| of.shape.iter().fold(1, |size: usize, &n| size.saturating_mul(n));
        if self.variables.iter().map(size).fold(0, usize::saturating_add) > 100_000_000 {
            return Err("a run stores at most 100,000,000 numbers with each draw");
        }
        let Settings { chains, first_chain, thin, .. } = self.settings;
        if first_chain == 0 || thin == 0 || first_chain.saturating_add(chains) > 1 << 31 {
            return Err("chains are numbered from 1 to 2,147,483,647, and thinning is at least 1");
        }
        Ok(())
    }

    pub(super) fn write(&self, folder: &Path, durability: Durability) -> Result<()> {
        self.write_after(folder, durability, || Ok(()))
    }

    /// Does `work` while the manifest is still a draft, which lists the inputs but makes no run.
    pub(super) fn write_after(
        &self,
        folder: &Path,
        durability: Durability,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).expect("every key is a string");
        let draft = draft_of(folder, MANIFEST);
        disk::write(&draft, &[&json, b"\n"], durability)?;
        work()?;
        disk::rename(&draft, &folder.join(MANIFEST))
    }

    /// Takes the seed, the settings and the columns from `plan`.
    pub fn describe(&mut self, plan: &Plan) {
        self.seed = plan.settings.seed;
        self.settings.adopt(plan);
        self.simd = plan.setup().simd.to_string();
        self.engine_version = env!("CARGO_PKG_VERSION").into();
        self.status = Status::Running;
        if self.derived.is_none() {
            self.superchains = plan.superchains;
        }
        self.statistics.clone_from(&plan.statistics);
        self.variables.clone_from(&plan.variables);
    }

    /// Takes the status, counts, times and notices from `outcome`.
    pub fn update(&mut self, outcome: &Outcome) {
        self.status = outcome.status.into();
        self.chosen_thin =
            NonZeroU64::new(outcome.thin).filter(|thin| thin.get() != self.settings.thin);
        self.iterations
            .extend(by_name([("warmup", outcome.warmup), ("sampling", outcome.iterations)]));
        let (seconds, evaluations) = (&outcome.seconds, &outcome.evaluations);
        self.seconds.extend(by_name([
            ("start", seconds.start),
            ("warmup", seconds.warmup),
            ("meetings", seconds.meetings),
            ("sampling", seconds.sampling),
            ("checks", seconds.checks),
            ("last_check", seconds.last_check),
            ("checkpoints", seconds.checkpoints),
            ("writing", seconds.writing),
            ("serial", seconds.serial() + self.seconds.get("compile").unwrap_or(&0.0)),
        ]));
        self.evaluations
            .extend(by_name([("warmup", evaluations.warmup), ("sampling", evaluations.sampling)]));
        // The rest tells of the chains, which a derived run has taken over.
        if self.derived.is_some() {
            return;
        }
        self.kernel.clone_from(&outcome.tuning.kernel);
        let choices = outcome.tuning.choices.iter();
        self.tuning =
            choices.map(|(name, choice)| (name.clone(), serde_json::json!(choice))).collect();
        self.notices.clone_from(&outcome.notices);
        self.sticky_values.clone_from(&outcome.sticky_values);
        for (index, statistic) in outcome.statistics.iter().enumerate() {
            let tallies = outcome.tallies.iter().map(|chain| chain[index]);
            let (count, sum) = tallies.map(|tally| (tally.count, Some(tally.sum))).unzip();
            self.totals.insert(statistic.name.clone(), Totals { count, sum });
        }
    }

    /// Whether `outcome` was the latest [`update`](Self::update). No two runs take the same time.
    pub fn is_updated_with(&self, outcome: &Outcome) -> bool {
        self.sampled() == outcome.iterations
            && self.seconds.get("sampling") == Some(&outcome.seconds.sampling)
            && self.seconds.get("start") == Some(&outcome.seconds.start)
    }

    /// The numbers of the chains, counted from 1.
    pub(crate) fn chains(&self) -> std::ops::Range<u32> {
        self.settings.first_chain as u32..(self.settings.first_chain + self.settings.chains) as u32
    }

    /// The statistics and variables of a row, in order.
    pub(crate) fn fields(&self) -> Vec<Variable> {
        let scalar =
            |of: &Statistic| Variable { integer: of.integer, ..Variable::scalar(&of.name) };
        self.statistics.iter().map(scalar).chain(self.variables.iter().cloned()).collect()
    }

    /// Of the parts in the folder `phase`. In format 1 the seed stands in for the run's name.
    pub(crate) fn layout(&self, phase: &str) -> Layout {
        let run = self.id.clone().unwrap_or_else(|| self.seed.to_string());
        let owner = Owner { label: format!("{run}/{phase}"), allows_unsealed: self.id.is_none() };
        Layout::new(&self.fields(), owner)
    }

    /// Every `thin`-th iteration after warm-up is kept.
    pub fn thin(&self) -> u64 {
        self.chosen_thin.map_or(self.settings.thin, NonZeroU64::get)
    }

    /// The limit on the tree depth, if the kernel has one.
    pub fn max_depth(&self) -> Option<u32> {
        Some(self.tuning.get("max_depth")?.as_f64()? as u32)
    }

    /// Whether the run made its draws, or gave up.
    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Done | Status::NotConverged)
    }

    /// Whether another version made any of the draws. Format 1 does not tell, so it counts as one.
    pub fn has_draws_of_another_version(&self) -> bool {
        let is_ours = self.id.is_some() && self.engine_version == env!("CARGO_PKG_VERSION");
        !is_ours && self.sampled() > 0
    }

    /// The iterations after warm-up that every chain has made.
    pub(super) fn sampled(&self) -> u64 {
        self.iterations.get("sampling").copied().unwrap_or(0)
    }

    /// One column for each scalar of a row, after the keys.
    pub fn columns(&self) -> Vec<Column> {
        let statistics = self.statistics.iter().map(|statistic| match statistic.name.as_str() {
            name @ "lp__" => Column::new(name, Role::Derived),
            name => Column::new(name, Role::Statistic),
        });
        let scalars = self.variables.iter().flat_map(|variable| {
            let role =
                if variable.block == Block::Parameters { Role::Parameter } else { Role::Derived };
            variable.element_names().map(move |name| Column::new(name, role))
        });
        statistics.chain(scalars).collect()
    }
}

fn by_name<T, const N: usize>(entries: [(&str, T); N]) -> [(String, T); N] {
    entries.map(|(name, value)| (name.to_owned(), value))
}

mod decimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
