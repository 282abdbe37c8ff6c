//! How a run went.

use mcmc_core::algorithm::{Evaluations, Notice, Rejected, Statistic, Tally, Tuning};
use mcmc_core::kernel::LadderSummary;
use mcmc_diag::{Shortfall, StickyValue, Summary};
use serde::{Deserialize, Serialize};

/// The part of a run that an iteration belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The kernel is being tuned, and the draws are not from the target.
    Warmup,
    /// The kernel is fixed.
    Sampling,
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It goes on after this checkpoint.
    Running,
    /// It was cancelled or ran out of time, and can be resumed.
    Stopped,
    /// It made the draws that were asked for, or converged.
    Done,
    /// It gave up on convergence. The draws are kept.
    NotConverged,
}

/// Wall-clock seconds by phase, added up over all resumptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Finding starting points, or restoring the chains.
    pub start: f64,
    /// Warm-up, with its meetings.
    pub warmup: f64,
    /// The part of `warmup` in which a meeting had work for only one thread.
    pub meetings: f64,
    /// Sampling.
    pub sampling: f64,
    /// Checks of convergence.
    pub checks: f64,
    /// The part of `checks` spent on the one that ended the run.
    pub last_check: f64,
    /// Checkpoints, and the sink's last commit.
    pub checkpoints: f64,
    /// The sink's time with draws, on a thread beside the chains, since the latest resumption.
    #[serde(skip)]
    pub writing: f64,
}

impl Seconds {
    /// The time that more threads would not shorten.
    pub fn serial(&self) -> f64 {
        self.meetings + self.checkpoints
    }
}

/// Calls of the target by phase, added up over all chains and resumptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PhaseEvaluations {
    /// Warm-up, with the search for starting points.
    pub warmup: Evaluations,
    /// Sampling.
    pub sampling: Evaluations,
}

/// Everything about a run but its draws. It covers the chains of all ranks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Where the run stands.
    pub status: Status,
    /// The warm-up iterations that every chain has made.
    pub warmup: u64,
    /// The iterations after warm-up that every chain has made, kept or not.
    pub iterations: u64,
    /// Every `thin`-th of those was kept, as given or as chosen.
    pub thin: u64,
    /// The time taken.
    pub seconds: Seconds,
    /// The calls of the target.
    pub evaluations: PhaseEvaluations,
    /// What warm-up chose.
    pub tuning: Tuning,
    /// What each transition reports, stored or not.
    pub statistics: Vec<Statistic>,
    /// The totals over every transition after warm-up, by chain and then statistic.
    pub tallies: Vec<Vec<Tally>>,
    /// The points that the target rejected after warm-up, by statement.
    pub rejections: Vec<Rejected>,
    /// The values at which the kernel has found integers to stay long.
    pub sticky_values: Vec<StickyValue>,
    /// The scalars that kept the run from converging, the gravest first.
    pub shortfalls: Vec<(String, Shortfall)>,
    /// The summaries that the last check computed in this process, in column order.
    pub summaries: Vec<Summary>,
    /// What the user should hear about: the notices of `tuning`, then the engine's own.
    pub notices: Vec<Notice>,
}

impl Outcome {
    /// The round trips and the log evidence, if the kernel was tempering and has made draws.
    pub fn ladder(&self) -> Option<LadderSummary> {
        LadderSummary::new(|name| {
            let index = self.statistics.iter().position(|known| known.name == name)?;
            Some(self.tallies.iter().map(|chain| chain[index]).collect())
        })
    }

    /// The total of one statistic over all chains, if the kernel reports it.
    pub fn total(&self, statistic: &str) -> Option<Tally> {
        let index = self.statistics.iter().position(|known| known.name == statistic)?;
        Some(self.tallies.iter().fold(Tally::default(), |total, chain| Tally {
            count: total.count + chain[index].count,
            sum: total.sum + chain[index].sum,
        }))
    }

    /// The divergent transitions after warm-up. Any at all make the draws suspect.
    pub fn divergences(&self) -> u64 {
        self.total(DIVERGENT).map_or(0, |tally| tally.sum as u64)
    }
}

pub(crate) const DIVERGENT: &str = "divergent__";
