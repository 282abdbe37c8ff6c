//! What an algorithm tells the world about itself: its columns, its choices and its costs.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Sub};

use serde::{Deserialize, Serialize};

use super::error::AlgorithmError;
use crate::lanes::LANES;
use crate::target::{LaneTarget, Variable};

/// What a draw consists of, and how chains are grouped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DrawLayout {
    /// The most chains in a group: from 1, for one-chain targets, to [`LANES`].
    pub group_size: usize,
    /// How many threads one group can keep busy.
    pub threads_per_group: usize,
    /// What each transition reports, in the order given to [`Stretch::finish`](super::Stretch::finish).
    pub statistics: Vec<Statistic>,
    /// The outputs of each kept draw.
    pub variables: Vec<Variable>,
    /// The iterations after which a run that has not converged gives up, unless the user says
    /// otherwise. Kernels whose iterations can be long lower it.
    pub max_draws: u64,
    /// Whether an iteration may cost no more than storing its draw, so that thinning can pay.
    pub has_cheap_iterations: bool,
}

impl DrawLayout {
    /// A layout that gives up after 100,000 iterations.
    pub fn new(group_size: usize, statistics: Vec<Statistic>, variables: Vec<Variable>) -> Self {
        Self {
            group_size,
            threads_per_group: 1,
            statistics,
            variables,
            max_draws: 100_000,
            has_cheap_iterations: true,
        }
    }

    /// The layout of a kernel that reports `statistics` and stores the variables of `target`.
    pub fn for_target(target: &dyn LaneTarget, statistics: Vec<Statistic>) -> Self {
        let layout = Self::new(target.lanes_per_group(), statistics, target.variables());
        Self { threads_per_group: target.threads_per_group(), ..layout }
    }

    /// Refuses groups that are empty, or have more chains than there are lanes.
    pub fn validate(&self) -> Result<(), AlgorithmError> {
        match self.group_size {
            1..=LANES => Ok(()),
            size => Err(AlgorithmError::Settings(format!(
                "the algorithm or its target asks for groups of {size} chains, \
                 and a group holds from 1 to {LANES}"
            ))),
        }
    }
}

/// A number that each transition reports. Its total is kept for each chain, thinned or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistic {
    /// Stan's name where there is one, such as `lp__` or `divergent__`.
    pub name: String,
    /// Whether its values are whole numbers.
    pub integer: bool,
    /// Whether it is also a column of the draws.
    pub stored: bool,
}

impl Statistic {
    /// A column of real numbers.
    pub fn real(name: impl Into<String>) -> Self {
        Self { name: name.into(), integer: false, stored: true }
    }

    /// A column of whole numbers.
    pub fn integer(name: impl Into<String>) -> Self {
        Self { integer: true, ..Self::real(name) }
    }

    /// A number that is only totalled, such as one block's acceptance. A transition that it does
    /// not apply to reports NaN.
    pub fn tallied(name: impl Into<String>) -> Self {
        Self { stored: false, ..Self::real(name) }
    }
}

/// What warm-up chose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The kernel that makes the draws, such as `nuts`.
    pub kernel: String,
    /// Its settings by name, such as `step_size`, `metric` and `max_depth`.
    pub choices: BTreeMap<String, Choice>,
    /// What the user should hear about.
    pub notices: Vec<Notice>,
    /// The iterations that the slowest coordinate surely takes to forget where it was, if warm-up
    /// measured that. A run may thin by it.
    #[serde(skip)]
    pub memory: Option<f64>,
    /// The iterations before which a run should not count as converged, whatever its draws show.
    #[serde(skip)]
    pub fewest_iterations: u64,
}

impl Tuning {
    /// No choices or notices yet.
    pub fn new(kernel: impl Into<String>) -> Self {
        Self { kernel: kernel.into(), ..Self::default() }
    }

    /// Adds a choice.
    #[must_use]
    pub fn with(mut self, name: &str, choice: Choice) -> Self {
        self.choices.insert(name.into(), choice);
        self
    }
}

/// The value of one tuned setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Choice {
    /// One number.
    Number(f64),
    /// A number for each chain, or for each coordinate.
    Numbers(Vec<f64>),
    /// A name.
    Text(String),
}

/// Something that happened in a run, such as a restart of stuck chains.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notice {
    /// A stable name for programs, such as `restarted_chains`.
    pub code: String,
    /// What happened, to which variables, and what to do. Chains are counted from 1.
    pub message: String,
    /// Whether it casts no doubt on the draws. If not, it is a warning.
    #[serde(default, rename = "note")]
    pub is_note: bool,
}

impl Notice {
    /// A warning: a reason to distrust the draws.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), is_note: false }
    }

    /// A note: it is shown, and leaves the verdict as it is.
    pub fn note(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { is_note: true, ..Self::new(code, message) }
    }
}

/// Calls of the target, counting one for each chain that a call served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evaluations {
    /// Log densities without a gradient.
    pub log_density: u64,
    /// Log densities with a gradient.
    pub gradient: u64,
}

impl AddAssign for Evaluations {
    fn add_assign(&mut self, other: Self) {
        self.log_density += other.log_density;
        self.gradient += other.gradient;
    }
}

impl Sub for Evaluations {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            log_density: self.log_density - earlier.log_density,
            gradient: self.gradient - earlier.gradient,
        }
    }
}
