//! Runs one group of chains in lock step.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::schedule::{Orders, Warmup, best_acceptance};
use super::{Settings, metropolis, slice};
use crate::algorithm::{AlgorithmError, Evaluations, Group, Setup, Stretch, decode, encode};
use crate::kernel::chains::{Chains, Streams};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::linear::Matrix;
use crate::kernel::warmup::History;
use crate::lanes::{LANES, Lanes};
use crate::target::{Evaluator, Fault};

/// A slice's first interval, in standard deviations.
const SLICE_WIDTH: f64 = 3.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Walker {
    pub position: Vec<Lanes>,
    pub log_density: Lanes,
    pub streams: Streams,
}

/// All that a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct State {
    walker: Walker,
    step_size: Lanes,
    history: History,
    totals: [Totals; LANES],
}

/// Sums over one chain's transitions in a window.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub log_density: f64,
    pub accept: f64,
}

/// What one chain of a gradient-free sampler brings to a meeting.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub(super) draws: Matrix,
    pub(super) totals: Totals,
}

/// Up to eight chains of a gradient-free sampler.
pub struct WalkGroup<'a> {
    chains: Chains<'a>,
    state: State,
    orders: Orders,
    metric: LaneMetric,
    proposal: Vec<Lanes>,
}

impl<'a> WalkGroup<'a> {
    pub(super) fn start(
        settings: &Settings<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: Range<u64>,
    ) -> Result<Self, AlgorithmError> {
        let (target, first) = (settings.target, numbers.start);
        let mut chains = Chains::new(target, setup, &numbers);
        let active = chains.active;
        let position =
            settings.starts.search(target, setup, &numbers).find(&mut chains, active, false)?;
        let walker =
            Walker { position, log_density: Lanes::ZERO, streams: Streams::new(setup.seed, first) };
        let state = State {
            walker,
            step_size: Lanes::ZERO,
            history: History::default(),
            totals: Default::default(),
        };
        let mut group = Self::assemble(chains, state, shared);
        group.apply(shared).map_err(|fault| AlgorithmError::from_fault(first, fault))?;
        Ok(group)
    }

    pub(super) fn restore(
        settings: &Settings<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: &Range<u64>,
        saved: &[u8],
    ) -> Result<Self, AlgorithmError> {
        let state: State = decode(saved)?;
        let chains = Chains::restored(settings.target, setup, numbers, &state.walker.position)?;
        Ok(Self::assemble(chains, state, shared))
    }

    fn assemble(chains: Chains<'a>, state: State, shared: &Warmup) -> Self {
        let (metric, proposal) = (metric_of(&chains, shared), state.walker.position.clone());
        Self { chains, state, orders: shared.orders, metric, proposal }
    }
}

fn metric_of(chains: &Chains<'_>, shared: &Warmup) -> LaneMetric {
    LaneMetric::new(&chains.own(&shared.pools).iter().map(|pool| &pool.metric).collect::<Vec<_>>())
}

impl Group for WalkGroup<'_> {
    type Shared = Warmup;
    type Report = Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Self { chains, state, orders, metric, proposal } = self;
        let State { walker, step_size, history, totals } = state;
        let target_accept = best_acceptance(proposal.len());
        while stretch.begin_all() {
            let mut accept = Lanes::splat(1.0);
            if orders.slice {
                for (coordinate, scale) in metric.scales.iter().enumerate() {
                    slice::update(
                        chains,
                        stretch,
                        walker,
                        coordinate,
                        scale.map(|scale| SLICE_WIDTH * scale),
                    )?;
                }
            } else {
                accept = metropolis::step(chains, stretch, walker, metric, step_size, proposal)?;
            }
            let statistics = [walker.log_density, accept];
            if let Some(row) = stretch.finish_all(&statistics[..orders.statistics]) {
                chains.record(stretch, row, &walker.position, &mut walker.streams)?;
            }
            for lane in chains.active.iter().filter(|_| orders.window > 0) {
                history.push(lane, &walker.position);
                totals[lane].log_density += walker.log_density[lane];
                totals[lane].accept += accept[lane];
                if orders.own_steps {
                    let corrected = step_size[lane] * (1.0 + 0.2 * (accept[lane] - target_accept));
                    step_size[lane] = corrected.clamp(1e-100, 1e100);
                }
            }
        }
        Ok(())
    }

    fn reports(&self) -> Vec<Report> {
        let State { history, totals, .. } = &self.state;
        let report = |lane| Report {
            draws: history.chain(lane, 0..self.proposal.len()),
            totals: totals[lane],
        };
        self.chains.active.iter().map(report).collect()
    }

    fn apply(&mut self, shared: &Warmup) -> Result<(), Fault> {
        let Self { chains, state, .. } = self;
        let (pools, orders) = (chains.own(&shared.pools), shared.orders);
        (self.metric, self.orders) = (metric_of(chains, shared), orders);
        state.step_size = Lanes::from_fn(|lane| pools[lane.min(pools.len() - 1)].step_size);
        state.history =
            History::new(self.proposal.len(), orders.window, orders.kept, orders.spacing);
        state.totals = Default::default();
        shared.restarts.apply(&chains.indices, &mut state.walker.position);
        state.walker.log_density = chains.log_density(&state.walker.position, chains.active)?;
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        self.chains.evaluations
    }
}
