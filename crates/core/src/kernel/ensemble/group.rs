//! Runs one group of an ensemble's chains.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Ensemble;
use super::climb::Climb;
use super::policy::moves as policy;
use super::pool::{Pool, Report};
use super::proposals::{Move, Proposals, Site};
use super::sample::Visits;
use super::schedule::{Stage, Warmup};
use super::search::PeakSearch;
use crate::algorithm::{AlgorithmError, Evaluations, Group, Setup, Stretch, decode, encode};
use crate::kernel::acceptance::{acceptance, best_acceptance, steered};
use crate::kernel::chains::{Chains, Streams, lane_of, set_lane};
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes, Mask};
use crate::random::{Purpose, Stream};
use crate::target::{Evaluator, Fault, LaneTarget};

#[derive(Serialize, Deserialize)]
struct Walker {
    site: Site,
    search: Option<PeakSearch>,
    report: Report,
}

/// All that a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct State {
    walkers: Vec<Walker>,
    streams: Streams,
    /// The cap on the work of an evaluation in a climb.
    work_limit: Lanes,
    /// The iterations since the last meeting.
    iterations: u64,
}

/// Up to eight chains of an ensemble.
pub struct EnsembleGroup<'a> {
    target: &'a dyn LaneTarget,
    chains: Chains<'a>,
    state: State,
    stage: Stage,
    /// One for all the chains, or one for each.
    proposals: Vec<Proposals>,
    proposed: Vec<Site>,
    position: Vec<Lanes>,
    scratch: Vec<f64>,
}

fn proposals_of(chains: &Chains<'_>, shared: &Warmup) -> Vec<Proposals> {
    chains.own(&shared.pools).iter().map(|pool| pool.proposals.clone()).collect()
}

impl<'a> EnsembleGroup<'a> {
    pub(super) fn start(
        ensemble: &Ensemble<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: Range<u64>,
    ) -> Result<Self, AlgorithmError> {
        let (target, first) = (ensemble.target, numbers.start);
        let failed = |fault| AlgorithmError::from_fault(first, fault);
        let mut chains = Chains::new(target, setup, &numbers);
        let (active, mut starts) = (chains.active, ensemble.starts.search(target, setup, &numbers));
        let position = starts.find(&mut chains, active, false)?;
        let log_density = chains.log_density(&position, active).map_err(failed)?;
        let walker = |lane: usize| {
            let point: Vec<f64> = lane_of(&position, lane).collect();
            let stream = Stream::new(setup.seed, first + lane as u64, Purpose::Scout);
            let search =
                PeakSearch::new(target, Climb::new(point.clone(), log_density[lane]), stream);
            Walker {
                site: Site::new(point, log_density[lane]),
                search: Some(search),
                report: Report::default(),
            }
        };
        let state = State {
            walkers: active.iter().map(walker).collect(),
            streams: Streams::new(setup.seed, first),
            work_limit: starts.budget(),
            iterations: 0,
        };
        let mut group = Self::assemble(target, chains, state, shared);
        group.apply(shared).map_err(failed)?;
        Ok(group)
    }

    pub(super) fn restore(
        target: &'a dyn LaneTarget,
        setup: &Setup,
        shared: &Warmup,
        numbers: &Range<u64>,
        saved: &[u8],
    ) -> Result<Self, AlgorithmError> {
        let state: State = decode(saved)?;
        let dim = state.walkers.first().map_or(0, |walker| walker.site.point.len());
        Ok(Self::assemble(target, Chains::restored(target, setup, numbers, dim)?, state, shared))
    }

    fn assemble(
        target: &'a dyn LaneTarget,
        chains: Chains<'a>,
        state: State,
        shared: &Warmup,
    ) -> Self {
        let (proposals, dim) = (proposals_of(&chains, shared), target.dim());
        let proposed = state.walkers.iter().map(|walker| walker.site.clone()).collect();
        let (position, scratch) = (vec![Lanes::ZERO; dim], vec![0.0; dim]);
        Self { target, chains, state, stage: shared.stage, proposals, proposed, position, scratch }
    }

    fn climb(&mut self) -> Result<(), Fault> {
        let Self { target, chains, state, position, .. } = self;
        chains.limit_work(Some(state.work_limit));
        for (lane, Walker { search, report, .. }) in state.walkers.iter_mut().enumerate() {
            let height = &mut |point: &[f64]| {
                if !point.iter().all(|x| x.is_finite()) {
                    return Ok(f64::NEG_INFINITY);
                }
                set_lane(position, lane, point);
                let height = chains.log_density(position, Mask::lane(lane))?[lane];
                Ok(if height.is_finite() { height } else { f64::NEG_INFINITY })
            };
            search.as_mut().map_or(Ok(()), |search| search.advance(*target, height, report))?;
        }
        chains.limit_work(None);
        Ok(())
    }

    /// Moves each chain to the end of its climb, or to the heaviest peak if that is negligible.
    fn leave_peaks(&mut self, shared: &Warmup) -> Result<(), Fault> {
        let Self { chains, state, position, scratch, .. } = self;
        let pools = chains.own(&shared.pools);
        for (lane, Walker { site, search, report }) in state.walkers.iter_mut().enumerate() {
            let Pool { peaks, proposals, .. } = &pools[lane % pools.len()];
            let own = report.peak.as_ref().map_or(&site.point, |peak| &peak.centre);
            site.point = match peaks.heaviest() {
                Some(peak) if shared.restarted.contains(&(chains.indices.start + lane)) => {
                    peak.centre.clone()
                }
                _ => proposals.chart.fold(own),
            };
            *search = None;
            site.locate(proposals, scratch);
            set_lane(position, lane, &site.coordinates);
        }
        let densities = chains.log_density(position, chains.active)?;
        for (lane, walker) in state.walkers.iter_mut().enumerate() {
            walker.site.log_density = densities[lane];
        }
        Ok(())
    }

    /// Makes one move in each lane, and returns the probabilities of acceptance.
    fn transition(&mut self, stretch: &mut Stretch<'_>) -> Result<Lanes, Fault> {
        let Self { chains, state, proposals, proposed, position, scratch, stage, .. } = self;
        let (mut moves, mut chances) = ([(Move::Independent, 0.0); LANES], Lanes::ZERO);
        let mut inside = chains.active;
        for (lane, (walker, to)) in state.walkers.iter().zip(&mut *proposed).enumerate() {
            let (own, stream) =
                (&proposals[lane % proposals.len()], &mut state.streams.kernel[lane]);
            moves[lane] = own.propose((&walker.site, to), walker.report.steps, stream, scratch);
            inside.set(lane, to.locate(own, scratch));
            set_lane(position, lane, &to.coordinates);
        }
        let densities = chains.log_density(position, inside)?;
        chains.count_rejections(stretch, position, inside, &densities);
        let is_kept =
            matches!(*stage, Stage::Learn(spacing) if (state.iterations + 1) % spacing == 0);
        for (lane, (walker, to)) in state.walkers.iter_mut().zip(proposed).enumerate() {
            let (Walker { site, report, .. }, (kind, worth)) = (walker, moves[lane]);
            if inside.contains(lane) && densities[lane].is_finite() {
                to.log_density = densities[lane];
                chances[lane] =
                    acceptance(proposals[lane % proposals.len()].log_ratio(kind, site, to));
                if is_kept && kind == Move::Independent {
                    report.proposed.push(to);
                }
            }
            if state.streams.kernel[lane].uniform() < chances[lane] {
                std::mem::swap(site, to);
            }
            let Stage::Learn(_) = *stage else { continue };
            let tally = &mut report.yields[kind.step().map_or(0, |step| step + 1)];
            (tally.count, tally.sum) = (tally.count + 1, tally.sum + chances[lane] * worth);
            if let Some(step) = kind.step() {
                let excess = chances[lane] - best_acceptance(site.point.len());
                report.steps[step] = steered(report.steps[step], policy::GAIN, excess);
            }
            if is_kept {
                report.draws.push(site);
            }
        }
        state.iterations += 1;
        Ok(chances)
    }
}

impl Group for EnsembleGroup<'_> {
    type Shared = Warmup;
    type Report = Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        while stretch.begin_all() {
            let accept = match self.stage {
                Stage::Climb => self.climb().map(|()| Lanes::ZERO)?,
                _ => self.transition(stretch)?,
            };
            let Self { chains, state, position, .. } = self;
            let log_density = Lanes::from_fn(|lane| {
                state.walkers.get(lane).map_or(0.0, |one| one.site.log_density)
            });
            if let Some(row) = stretch.finish_all(&[log_density, accept]) {
                for (lane, walker) in state.walkers.iter().enumerate() {
                    set_lane(position, lane, &walker.site.coordinates);
                }
                chains.record(
                    stretch,
                    row,
                    Shape::lanes(position.len()),
                    position,
                    &mut state.streams,
                )?;
            }
        }
        self.chains.flush(stretch)
    }

    fn reports(&self) -> Vec<Report> {
        self.state.walkers.iter().map(|walker| walker.report.clone()).collect()
    }

    fn apply(&mut self, shared: &Warmup) -> Result<(), Fault> {
        if self.stage == Stage::Climb && shared.stage != Stage::Climb {
            self.leave_peaks(shared)?;
        }
        (self.stage, self.proposals) = (shared.stage, proposals_of(&self.chains, shared));
        self.state.iterations = 0;
        for (walker, own) in self.state.walkers.iter_mut().zip(self.proposals.iter().cycle()) {
            let [draws, proposed] = [self.scratch.len(); 2].map(Visits::new);
            walker.report = Report { draws, proposed, steps: own.steps, ..Report::default() };
            walker.site.locate(own, &mut self.scratch);
        }
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        self.chains.evaluations
    }
}
