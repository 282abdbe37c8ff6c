//! The windows of warm-up, at whose ends stuck chains are restarted.

use mcmc_core::algorithm::{Adapt, Notice, Setup};
use mcmc_core::internal::notices;
use serde::{Deserialize, Serialize};

use crate::stragglers::{Region, stragglers};

/// Steps that are tuned need at least this many iterations.
const SHORT: u64 = 100;
/// A shorter warm-up tells too little of a region's mass.
const LEAST_FOR_RESTARTS: u64 = 200;
/// The first window is for settling in, and the others end in a comparison. Together they take
/// half of warm-up, which leaves a restarted chain time to part from its twin.
const WINDOWS: u64 = 3;

/// How far warm-up has come, and what it has decided.
#[derive(Serialize, Deserialize)]
pub struct Warmup {
    pub(crate) length: u64,
    /// The length of each of the first windows, or 0 if chains are not compared.
    window: u64,
    meetings: u64,
    /// The chains that the last meeting moved, and where to.
    pub(crate) moves: Vec<(u64, Vec<f64>)>,
    restarted: Vec<u64>,
}

impl Warmup {
    pub(crate) fn new(setup: &Setup, usual_length: u64) -> Self {
        let length = setup.warmup.unwrap_or(usual_length);
        // Superchains must stay independent of each other.
        let compares = setup.adapt == Adapt::Pooled
            && setup.superchains.is_none()
            && length >= LEAST_FOR_RESTARTS;
        let window = if compares { length / (2 * WINDOWS) } else { 0 };
        Self { length, window, meetings: 0, moves: Vec::new(), restarted: Vec::new() }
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

    pub(crate) fn meet(&mut self, first_chain: u64, regions: &[Region]) {
        self.meetings += 1;
        let moves = stragglers(regions).into_iter();
        self.moves = moves
            .map(|(stuck, typical)| (first_chain + stuck as u64, regions[typical].state.clone()))
            .collect();
        self.restarted.extend(self.moves.iter().map(|&(chain, _)| chain));
        self.restarted.sort_unstable();
        self.restarted.dedup();
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        let restarted = notices::restarted_chains(self.restarted.iter().copied());
        notices::short_warmup(self.length, SHORT).into_iter().chain(restarted).collect()
    }
}
