//! Runs one group of chains in lock step.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::metropolis::{self, Walker};
use super::report::{Report, Totals};
use super::schedule::{Warmup, WindowPlan};
use super::scouts::SliceExplorer;
use super::settings::WalkSettings;
use super::slice::{self, Slicer};
use crate::algorithm::{AlgorithmError, Evaluations, Group, Setup, Stretch, decode, encode};
use crate::kernel::acceptance::{best_acceptance, steered};
use crate::kernel::chains::{Chains, Streams};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::History;
use crate::kernel::warmup::modes::Find;
use crate::kernel::warmup::policy::walk as policy;
use crate::kernel::warmup::scouting::{ScoutGroup, ScoutPlan};
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, Fault, LaneTarget};

/// All that a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct State {
    walker: Walker,
    step_size: Lanes,
    history: History,
    totals: [Totals; LANES],
    finds: [Option<Find>; LANES],
}

/// Up to eight chains of a gradient-free sampler.
pub struct WalkGroup<'a> {
    chains: Chains<'a>,
    state: State,
    plan: WindowPlan,
    metric: LaneMetric,
    proposal: Vec<Lanes>,
    target: &'a dyn LaneTarget,
    scout_streams: [Stream; LANES],
}

impl<'a> WalkGroup<'a> {
    pub(super) fn start(
        settings: &WalkSettings<'a>,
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
            finds: Default::default(),
        };
        let mut group = Self::assemble(settings, setup, chains, state, shared);
        group.apply(shared).map_err(|fault| AlgorithmError::from_fault(first, fault))?;
        Ok(group)
    }

    pub(super) fn restore(
        settings: &WalkSettings<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: &Range<u64>,
        saved: &[u8],
    ) -> Result<Self, AlgorithmError> {
        let state: State = decode(saved)?;
        let chains =
            Chains::restored(settings.target, setup, numbers, state.walker.position.len())?;
        Ok(Self::assemble(settings, setup, chains, state, shared))
    }

    fn assemble(
        settings: &WalkSettings<'a>,
        setup: &Setup,
        chains: Chains<'a>,
        state: State,
        shared: &Warmup,
    ) -> Self {
        let (metric, proposal) = (metric_of(&chains, shared), state.walker.position.clone());
        let first = setup.chains.start + chains.indices.start as u64;
        let (target, scout_streams) =
            (settings.target, Stream::group(setup.seed, first, Purpose::Scout));
        Self { chains, state, plan: shared.plan, metric, proposal, target, scout_streams }
    }

    fn scout(&mut self, mission: &ScoutPlan) -> [Option<Find>; LANES] {
        let Self { chains, metric, state, .. } = self;
        let (active, movable) = (chains.active, Vec::from_iter(0..self.proposal.len()));
        let expedition = ScoutGroup {
            explorer: &mut SliceExplorer { chains, metric, widths: Vec::new() },
            mission,
            target: Some(self.target),
            watched: &Vec::from_iter(movable.iter().map(|&place| (place, false))),
            movable: &movable,
            streams: self.scout_streams.clone(),
        };
        expedition.search(&state.walker.position, active)
    }
}

fn metric_of(chains: &Chains<'_>, shared: &Warmup) -> LaneMetric {
    let metrics: Vec<_> = chains.own(&shared.pools).iter().map(|pool| &pool.metric).collect();
    LaneMetric::new(Shape::lanes(metrics[0].scales.len()), &metrics)
}

impl Group for WalkGroup<'_> {
    type Shared = Warmup;
    type Report = Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Self { chains, state, plan, metric, proposal, .. } = self;
        let State { walker, step_size, history, totals, .. } = state;
        let (shape, target_accept) =
            (Shape::lanes(proposal.len()), best_acceptance(proposal.len()));
        while stretch.begin_all() {
            let mut accept = Lanes::splat(1.0);
            if plan.slice {
                let (Walker { position, log_density, streams }, active) =
                    (&mut *walker, chains.active);
                let evaluate = |position: &[Lanes], lanes: Mask| {
                    let density = chains.log_density(position, lanes)?;
                    chains.count_rejections(stretch, position, lanes, &density);
                    Ok(density)
                };
                let mut slicer = Slicer { evaluate, active, streams: &mut streams.kernel };
                for (coordinate, scale) in metric.scales().enumerate() {
                    let width = scale.map(|scale| slice::WIDTH * scale);
                    slicer.update(position, log_density, coordinate, width)?;
                }
            } else {
                accept = metropolis::step(chains, stretch, walker, metric, step_size, proposal)?;
            }
            let statistics = [walker.log_density, accept];
            if let Some(row) = stretch.finish_all(&statistics[..plan.statistics]) {
                chains.record(stretch, row, shape, &walker.position, &mut walker.streams)?;
            }
            for lane in chains.active.iter().filter(|_| plan.window > 0) {
                history.push(lane, shape, &walker.position);
                totals[lane].log_density += walker.log_density[lane];
                totals[lane].accept += accept[lane];
                if plan.own_steps {
                    step_size[lane] =
                        steered(step_size[lane], policy::GAIN, accept[lane] - target_accept);
                }
            }
        }
        chains.flush(stretch)
    }

    fn reports(&self) -> Vec<Report> {
        let State { history, totals, finds, .. } = &self.state;
        let report = |lane: usize| Report {
            draws: history.chain(lane),
            totals: totals[lane],
            find: finds[lane].clone(),
        };
        self.chains.active.iter().map(report).collect()
    }

    fn apply(&mut self, shared: &Warmup) -> Result<(), Fault> {
        let Self { chains, state, .. } = self;
        let (pools, plan) = (chains.own(&shared.pools), shared.plan);
        (self.metric, self.plan) = (metric_of(chains, shared), plan);
        state.step_size = Lanes::from_fn(|lane| pools[lane.min(pools.len() - 1)].step_size);
        state.history = History::new(self.proposal.len(), plan.window, plan.kept, plan.spacing);
        state.totals = Default::default();
        shared.restarts.apply(&chains.indices, &mut state.walker.position);
        state.walker.log_density = chains.log_density(&state.walker.position, chains.active)?;
        self.state.finds = shared.mission.as_ref().map(|one| self.scout(one)).unwrap_or_default();
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        self.chains.evaluations
    }
}
