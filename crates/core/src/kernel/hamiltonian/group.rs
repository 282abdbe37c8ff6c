//! Runs one group of chains under whatever the last meeting decided.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::atlas::{Atlas, Traveller};
use super::backlog::Backlog;
use super::integration::Integration;
use super::notes::WindowRecord;
use super::opening::{climb_around, initialise, start_afresh};
use super::pool::Pool;
use super::redraw::Redraws;
use super::report::Report;
use super::schedule::{Warmup, WindowPlan};
use super::scouts::{Lenient, Scouts};
use super::settings::HamiltonianSettings;
use super::step_size::own_step;
use crate::algorithm::{AlgorithmError, Evaluations, Group, Setup, Stretch, decode, encode};
use crate::kernel::chains::{Chains, Streams, lane_of};
use crate::kernel::dynamics::{FixedTrajectory, Point, System, Transition, Trees};
use crate::kernel::lane_metric::LaneMetric;
use crate::kernel::shape::Shape;
use crate::kernel::warmup::Initialisation;
use crate::kernel::warmup::policy::refinement::most_steps;
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::Fault;

/// All that a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct State {
    point: Point,
    streams: Streams,
    step_size: Lanes,
    /// The transitions so far that all lanes began together, which set the next one's length and redraws.
    trajectories: u64,
    /// Where restarts took chains from, until scouts have been back there.
    abandoned: [Option<Vec<f64>>; LANES],
    notes: WindowRecord,
    /// The version of the frame that the points are in.
    frame: u32,
}

/// Up to eight chains of a gradient-based sampler.
pub struct HamiltonianGroup<'a> {
    settings: &'a HamiltonianSettings<'a>,
    chains: Chains<'a>,
    state: State,
    plan: WindowPlan,
    integrations: Vec<Integration>,
    metric: LaneMetric,
    trees: Trees,
    flight: FixedTrajectory,
    backlog: Backlog,
    redraws: Redraws,
    proposal: Option<Point>,
    atlas: Atlas,
}

impl<'a> HamiltonianGroup<'a> {
    pub(super) fn start(
        settings: &'a HamiltonianSettings<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: Range<u64>,
    ) -> Result<Self, AlgorithmError> {
        let (target, first) = (settings.target, numbers.start);
        let mut chains = Chains::new(target, setup, &numbers);
        let Initialisation { position, scales, .. } =
            initialise(settings, setup, &numbers, &mut chains, shared.climbs())?;
        let mut point = Point::zeros(Shape::lanes(target.dim()));
        point.parts().0.copy_from_slice(&position);
        let streams = Streams::new(setup.seed, first);
        let state = State {
            point,
            streams,
            step_size: Lanes::ZERO,
            trajectories: 0,
            abandoned: Default::default(),
            notes: WindowRecord::default(),
            frame: 0,
        };
        let mut group = Self::assemble(settings, chains, state, shared);
        group.apply(shared).map_err(|fault| AlgorithmError::from_fault(first, fault))?;
        group.state.notes.scales = scales;
        Ok(group)
    }

    pub(super) fn restore(
        settings: &'a HamiltonianSettings<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: &Range<u64>,
        saved: &[u8],
    ) -> Result<Self, AlgorithmError> {
        let state: State = decode(saved)?;
        let mut chains = Chains::restored(settings.target, setup, numbers, state.point.shape.dim)?;
        chains.whitened = shared.frame.transport(settings.target, setup.simd)?;
        Ok(Self::assemble(settings, chains, state, shared))
    }

    fn assemble(
        settings: &'a HamiltonianSettings<'a>,
        chains: Chains<'a>,
        state: State,
        shared: &Warmup,
    ) -> Self {
        let shape = Shape::of(settings.target);
        let (metric, integrations) = equipment(shape, chains.own(&shared.pools));
        let (trees, flight, backlog) =
            (Trees::new(shape), FixedTrajectory::new(shape), Backlog::new(shape));
        Self {
            settings,
            chains,
            state,
            plan: shared.plan,
            integrations,
            metric,
            trees,
            flight,
            backlog,
            redraws: shared.redraws.clone(),
            proposal: None,
            atlas: shared.exploration.atlas.clone(),
        }
    }

    fn grow_trees(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Self { chains, state, plan, metric, trees, backlog, redraws, proposal, .. } = self;
        let (simd, max_depth) = (chains.simd, [plan.max_depth; LANES]);
        backlog.clear();
        let mut unfinished = chains.active;
        // Trees that begin in phase join their small pieces in the same passes. That is worth a
        // short wait when trees are large, and changes no lane's arithmetic.
        let (mut clock, mut usual_steps) = (0_u32, 0.0);
        while unfinished.any() {
            let period = if usual_steps > 40.0 {
                8
            } else if usual_steps > 12.0 {
                4
            } else {
                1
            };
            clock = if trees.busy().any() { clock.wrapping_add(1) } else { 0 };
            // Redraws are evaluated for all lanes at once, so then all trees begin together.
            if trees.busy().is_empty() || (redraws.is_empty() && clock.is_multiple_of(period)) {
                let mut ready = Mask::NONE;
                for lane in
                    (unfinished & !trees.busy()).iter().filter(|&lane| backlog.has_room(lane))
                {
                    let more = stretch.begin(lane);
                    ready.set(lane, more);
                    unfinished.set(lane, more);
                }
                if ready.any() && !redraws.is_empty() {
                    let State { point, streams, trajectories, .. } = &mut *state;
                    let mut system = System { simd, evaluator: chains, metric };
                    redraws.make(
                        *trajectories,
                        &mut system,
                        (point, proposal),
                        ready,
                        &mut streams.kernel,
                    )?;
                    *trajectories += 1;
                }
                trees.begin(simd, ready, &state.point, &state.step_size, &mut state.streams.kernel);
            }
            if trees.busy().is_empty() {
                continue;
            }
            let mut system = System { simd, evaluator: chains, metric };
            let finished =
                trees.step(&mut system, &max_depth, &mut state.point, &mut state.streams.kernel)?;
            for lane in finished.iter() {
                chains.count_wall(stretch, lane, trees.wall(lane));
                let statistics =
                    trees.transition.columns(plan.max_depth).map(|column| column[lane]);
                if stretch.finish(lane, &statistics).is_some() {
                    backlog.push(
                        lane,
                        state.point.position(),
                        chains,
                        stretch,
                        &mut state.streams,
                    )?;
                }
                state.note(plan, &trees.transition, lane);
                usual_steps += (trees.transition.steps[lane] - usual_steps) / 8.0;
            }
        }
        Ok(())
    }

    /// Trees in lock step, each after a jump between modes.
    fn travel(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Self { chains, state, plan, metric, trees, redraws, proposal, atlas, .. } = self;
        let State { point, streams, trajectories, .. } = state;
        let (simd, active) = (chains.simd, chains.active);
        let mut traveller = Traveller::new(atlas, 0, point.shape, simd, active);
        while stretch.begin_all() {
            let mut system = System { simd, evaluator: chains, metric };
            redraws.make(
                *trajectories,
                &mut system,
                (point, proposal),
                active,
                &mut streams.kernel,
            )?;
            *trajectories += 1;
            traveller.jump(chains, point, &mut streams.kernel)?;
            let nuts = (&mut *trees, plan.max_depth, &traveller.step_size());
            traveller.wander(chains, nuts, point, &mut streams.kernel)?;
            active.iter().for_each(|lane| chains.count_wall(stretch, lane, trees.wall(lane)));
            if let Some(row) = stretch.finish_all(&trees.transition.columns(plan.max_depth)) {
                chains.record(stretch, row, point.shape, point.position(), streams)?;
            }
        }
        Ok(())
    }

    fn fly(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let Self { chains, state, plan, integrations, metric, flight, redraws, proposal, .. } =
            self;
        let integration = |lane: usize| &integrations[lane.min(integrations.len() - 1)];
        while stretch.begin_all() {
            let State { point, streams, notes, .. } = state;
            let active = chains.active;
            let mut system = System { simd: chains.simd, evaluator: chains, metric };
            redraws.make(
                state.trajectories,
                &mut system,
                (point, proposal),
                active,
                &mut streams.kernel,
            )?;
            let mut strides = [0; LANES];
            for lane in chains.active.iter() {
                strides[lane] =
                    integration(lane).strides(state.trajectories).min(1 << (plan.max_depth - 1));
                let jitter = plan.jitter * (2.0 * streams.kernel[lane].uniform() - 1.0);
                flight.transition.step_size[lane] = state.step_size[lane] * (1.0 + jitter);
                if let Integration::Survey(survey) = integration(lane) {
                    survey.set_out(&mut notes.paths[lane], point, lane);
                }
            }
            state.trajectories += 1;
            let mut watch = |stride, lanes: Mask, tip: &Point, weight: &Lanes| {
                for lane in lanes.iter() {
                    let Integration::Survey(survey) = integration(lane) else { return };
                    survey.pass(&mut notes.paths[lane], stride, tip, weight[lane], lane);
                }
            };
            let mut system = System { simd: chains.simd, evaluator: chains, metric };
            flight.fly(&mut system, strides, point, &mut streams.kernel, &mut watch)?;
            for lane in (flight.transition.walled & chains.active).iter() {
                chains.count_wall(stretch, lane, flight.wall(lane));
            }
            if let Some(row) = stretch.finish_all(&flight.transition.columns(plan.max_depth)) {
                chains.record(stretch, row, point.shape, point.position(), streams)?;
            }
            chains.active.iter().for_each(|lane| state.note(plan, &flight.transition, lane));
        }
        Ok(())
    }
}

fn equipment(shape: Shape, pools: &[Pool]) -> (LaneMetric, Vec<Integration>) {
    let metrics: Vec<_> = pools.iter().map(|pool| &pool.metric).collect();
    (LaneMetric::new(shape, &metrics), pools.iter().map(|pool| pool.integration.clone()).collect())
}

impl State {
    /// Takes in a transition of warm-up.
    fn note(&mut self, plan: &WindowPlan, transition: &Transition, lane: usize) {
        if plan.window == 0 {
            return;
        }
        self.notes.add(transition, &self.point, lane);
        if plan.own_steps {
            self.step_size[lane] = own_step(self.step_size[lane], transition.accept[lane]);
        }
    }
}

impl Group for HamiltonianGroup<'_> {
    type Shared = Warmup;
    type Report = Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        // Chains that correct their own step sizes need no more, and a survey measures plain ones.
        let refines = self.settings.step_size.is_none()
            && !self.plan.own_steps
            && !matches!(self.integrations[0], Integration::Survey(_));
        self.trees.refines = refines;
        self.flight.most_steps = refines.then(|| most_steps(self.plan.max_depth));
        match self.integrations[0] {
            _ if !self.atlas.charts().is_empty() => self.travel(stretch),
            Integration::Trees => self.grow_trees(stretch),
            _ => self.fly(stretch),
        }?;
        self.chains.flush(stretch)
    }

    fn reports(&self) -> Vec<Report> {
        let State { notes, point, .. } = &self.state;
        self.chains.active.iter().map(|lane| notes.report(lane, point)).collect()
    }

    fn apply(&mut self, shared: &Warmup) -> Result<(), Fault> {
        let Self { settings, chains, state, .. } = self;
        let pools = chains.own(&shared.pools);
        let shape = Shape::of(settings.target);
        (self.metric, self.integrations) = equipment(shape, pools);
        // Restarts and scouts have a lane for each chain, whatever the target.
        state.point.reshape(Shape::lanes(shape.dim));
        (self.plan, self.redraws) = (shared.plan, shared.redraws.clone());
        self.atlas = shared.exploration.atlas.clone();
        if chains.indices.start == 0 {
            chains.evaluations += shared.exploration.evaluations;
        }
        state.step_size = Lanes::from_fn(|lane| pools[lane.min(pools.len() - 1)].step_size);
        let (simd, active, metric) = (chains.simd, chains.active, &self.metric);
        let (position, streams) = (state.point.parts().0, &mut state.streams.kernel);
        state.notes = WindowRecord::new(position.len(), self.plan.window, self.plan.kept);
        let before = position.to_vec();
        let (moved, stranded) = shared.restarts.apply(&chains.indices, position);
        start_afresh(chains, position, stranded, streams)?;
        moved
            .iter()
            .for_each(|lane| state.abandoned[lane] = Some(lane_of(&before, lane).collect()));
        if std::mem::replace(&mut state.frame, shared.frame.version) != shared.frame.version {
            let new = shared.frame.transport(settings.target, simd);
            let new = new.map_err(|error| Fault { lane: 0, message: error.to_string() })?;
            chains.reframe(new, position, state.abandoned.iter_mut().flatten());
        }
        if let Some(latent) = shared.held_in_climb() {
            (state.notes.scales, state.notes.rise) =
                climb_around(chains, position, active, latent)?;
        }
        if let Some((home, budget)) = shared.exploration.plan() {
            let (target, pool) = (Lenient::new(chains, position, active)?, &pools[0]);
            let metric = &LaneMetric::new(Shape::lanes(shape.dim), &[&pool.metric]);
            let mut scouts = Scouts { settings, simd, target, streams, home, pool, metric, budget };
            state.notes.findings = scouts.revisit(std::mem::take(&mut state.abandoned))?;
            state.notes.findings.extend(scouts.search(position, active)?);
            state.notes.findings.extend(scouts.comb(active)?);
        }
        state.point.reshape(shape);
        System { simd, evaluator: chains, metric }.evaluate(&mut state.point, active)
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        self.chains.evaluations
    }
}
