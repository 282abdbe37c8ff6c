//! The windows of warm-up, at whose ends stuck chains are restarted.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::{LeftModes, Parameters, Region, Restarts, notices};
use mcmc_core::target::Variable;
use serde::{Deserialize, Serialize};

/// Steps that are tuned need at least this many iterations.
const SHORT: u64 = 100;
/// A shorter warm-up tells too little of a region's mass.
const LEAST_FOR_RESTARTS: u64 = 200;
/// The first window is for settling in, and the others end in a comparison. Together they take
/// half of warm-up, which leaves a restarted chain time to part from its twin.
const WINDOWS: u64 = 5;

/// How far warm-up has come, and what it has decided.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(crate) length: u64,
    /// The length of each of the first windows, or 0 if chains are not compared.
    window: u64,
    meetings: u64,
    first_chain: u64,
    pub(crate) restarts: Restarts,
    left: LeftModes,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, usual_length: u64) -> Self {
        let length = setup.warmup.unwrap_or(usual_length);
        let compares = setup.adapt == Adapt::Pooled && length >= LEAST_FOR_RESTARTS;
        Self {
            length,
            window: if compares { length / (2 * WINDOWS) } else { 0 },
            meetings: 0,
            first_chain: setup.chains.start,
            restarts: Restarts::default(),
            left: LeftModes::default(),
        }
    }

    /// The iterations in which chains measure their regions.
    pub(crate) fn measured(&self) -> std::ops::Range<u64> {
        self.window..WINDOWS * self.window
    }

    pub(crate) fn next_window(&self) -> Option<u64> {
        match self.meetings {
            ..WINDOWS => Some(self.window),
            WINDOWS => Some(self.length - WINDOWS * self.window),
            _ => None,
        }
    }

    /// `regions` has one for each chain, or none if the window was not measured. The `variables`
    /// name the numbers of a state.
    pub(crate) fn meet(&mut self, setup: &Setup, regions: &[Region], variables: Vec<Variable>) {
        self.meetings += 1;
        let negligible = self.restarts.judge(setup, regions);
        self.left.record(&self.restarts, regions, &negligible, |states| Parameters {
            variables,
            values: states.iter().map(|state| state.to_vec()).collect(),
        });
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        let short = notices::short_warmup(self.length, SHORT);
        [short, self.restarts.notice(self.first_chain), self.left.notice()]
            .into_iter()
            .flatten()
            .collect()
    }
}
