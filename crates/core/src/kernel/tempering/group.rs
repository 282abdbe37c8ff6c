//! The ladders of one group. A lane is a chain, and the rungs take turns.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Tempering;
use super::census::Visit;
use super::ladder::Ladder;
use super::modes::travel;
use super::reference::ReferenceEvaluator;
use super::rung::{Explorer, Tempered};
use super::schedule::{Report, RungReport, Warmup};
use super::summary::Scan;
use crate::algorithm::{AlgorithmError, Evaluations, Group, Setup, Stretch, Tally, decode, encode};
use crate::kernel::acceptance::acceptance;
use crate::kernel::chains::{Chains, Streams, lane_of};
use crate::kernel::hamiltonian::Atlas;
use crate::kernel::shape::Shape;
use crate::lanes::{LANES, Lanes, Mask};
use crate::target::{Evaluator, Fault, LaneTarget};

/// What a swap exchanges.
#[derive(Clone, Serialize, Deserialize)]
struct Replica {
    position: Vec<Lanes>,
    /// The lanes that have been on the reference's rung since they were last on the target's.
    is_rising: Mask,
}

impl Replica {
    fn swap(&mut self, other: &mut Self, lane: usize) {
        for (own, others) in self.position.iter_mut().zip(&mut other.position) {
            std::mem::swap(&mut own[lane], &mut others[lane]);
        }
        let is_rising = self.is_rising.contains(lane);
        self.is_rising.set(lane, other.is_rising.contains(lane));
        other.is_rising.set(lane, is_rising);
    }
}

/// A rung above the reference, with its totals in this round.
#[derive(Serialize, Deserialize)]
struct Rung {
    explorer: Explorer,
    /// Of swaps with the rung beneath.
    rejections: [Tally; LANES],
    log_ratios: Lanes,
}

/// All that a checkpoint holds.
#[derive(Serialize, Deserialize)]
struct State {
    /// From the reference's rung to the target's.
    replicas: Vec<Replica>,
    rungs: Vec<Rung>,
    streams: Streams,
    /// The first pair that the next scan may swap: 0 or 1.
    parity: usize,
    round_trips: Lanes,
    /// The scans of this round, and some draws of each chain.
    scans: u64,
    visits: [Vec<Visit>; LANES],
}

/// Up to eight chains, each with a whole ladder.
pub struct LadderGroup<'a> {
    chains: Chains<'a>,
    reference: ReferenceEvaluator<'a>,
    state: State,
    ladder: Ladder,
    centres: Vec<f64>,
    /// The modes to jump between, and those that draws are numbered by.
    charted: Option<Atlas>,
    modes: Atlas,
    visit_every: Option<u64>,
    /// The log of the target over the reference, at each replica.
    log_ratios: Vec<Lanes>,
    slopes: Vec<Lanes>,
}

impl<'a> LadderGroup<'a> {
    pub(super) fn start(
        kernel: &Tempering<'a>,
        setup: &Setup,
        shared: &Warmup,
        numbers: &Range<u64>,
    ) -> Result<Self, AlgorithmError> {
        let mut chains = Chains::new(kernel.target, setup, numbers);
        let (active, mut search) =
            (chains.active, kernel.starts.search(kernel.target, setup, numbers));
        let position = search.find(&mut chains, active, kernel.uses_gradient())?;
        let state = State {
            replicas: vec![Replica { position, is_rising: Mask::NONE }; 2],
            rungs: Vec::new(),
            streams: Streams::new(setup.seed, numbers.start),
            parity: 0,
            round_trips: Lanes::ZERO,
            scans: 0,
            visits: Default::default(),
        };
        let mut group = Self::assemble(kernel.target, chains, state, shared);
        group.apply(shared).map_err(|fault| AlgorithmError::from_fault(numbers.start, fault))?;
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
        let dim = state.replicas.first().map_or(usize::MAX, |replica| replica.position.len());
        Ok(Self::assemble(target, Chains::restored(target, setup, numbers, dim)?, state, shared))
    }

    fn assemble(
        target: &'a dyn LaneTarget,
        chains: Chains<'a>,
        state: State,
        shared: &Warmup,
    ) -> Self {
        Self {
            reference: ReferenceEvaluator::new(shared.reference.clone(), target, chains.simd),
            chains,
            state,
            ladder: shared.ladder.clone(),
            centres: shared.centres.clone(),
            charted: shared.modes.charted().cloned(),
            modes: shared.modes.all.clone(),
            visit_every: shared.visit_every(),
            log_ratios: Vec::new(),
            slopes: vec![Lanes::ZERO; target.dim()],
        }
    }

    /// Draws the hottest replica afresh and moves the others, each under its own density.
    fn explore(&mut self, stretch: &mut Stretch<'_>, scan: &mut Scan) -> Result<(), Fault> {
        let Self { chains, reference, state, ladder, charted, log_ratios, slopes, .. } = self;
        let (active, streams) = (chains.active, &mut state.streams.kernel);
        let (hot, others) = state.replicas.split_first_mut().expect("a ladder has two ends");
        reference.draw(&mut hot.position, active, streams);
        hot.is_rising = active;
        let target = chains.log_density(&hot.position, active)?;
        let base = reference.evaluate(&hot.position, active, &mut []);
        let ratio = Lanes::from_fn(|lane| target[lane] - base[lane]);
        log_ratios.clear();
        log_ratios.push(ratio.map(|x| if x.is_finite() { x } else { f64::NEG_INFINITY }));

        let coldest = others.len() - 1;
        for (index, (replica, rung)) in others.iter_mut().zip(&mut state.rungs).enumerate() {
            let (power, position) = (ladder.0[index + 1], &mut replica.position);
            let mut density = Tempered { chains, reference, power, slopes };
            let counted = (index == coldest).then_some(&mut *stretch);
            let mut moved = rung.explorer.explore(&mut density, position, streams, counted)?;
            if let Some(atlas) = charted.as_ref().filter(|_| index == coldest) {
                moved = travel(atlas, chains, (position, &moved), streams)?;
            }
            // A tiny power costs digits here, but the ratio is only ever multiplied by such powers.
            let base = reference.evaluate(position, active, &mut []);
            let ratio = Lanes::from_fn(|lane| (moved.log_density[lane] - base[lane]) / power);
            active.iter().for_each(|lane| rung.log_ratios[lane] += ratio[lane]);
            log_ratios.push(ratio);
            (scan.log_density, scan.diverged) = (moved.log_density, moved.diverged);
        }
        Ok(())
    }

    /// Weighs every pair, and offers a swap to every other one.
    fn communicate(&mut self, scan: &mut Scan) {
        let Self { chains, state, ladder, centres, log_ratios, .. } = self;
        for (pair, rung) in state.rungs.iter_mut().enumerate() {
            let (gap, ratios) = (ladder.0[pair + 1] - ladder.0[pair], &log_ratios[pair..]);
            scan.weigh(pair, gap, centres[pair], [&ratios[0], &ratios[1]]);
            let (beneath, above) = state.replicas.split_at_mut(pair + 1);
            for lane in chains.active.iter() {
                let chance = acceptance(gap * (ratios[0][lane] - ratios[1][lane]));
                scan.barrier[lane] += 1.0 - chance;
                // No spacing helps a draw of the reference that is outside the target's support.
                if ratios[0][lane].is_finite() {
                    rung.rejections[lane].count += 1;
                    rung.rejections[lane].sum += 1.0 - chance;
                }
                if pair % 2 == state.parity && state.streams.kernel[lane].uniform() < chance {
                    beneath[pair].swap(&mut above[0], lane);
                }
            }
        }
        state.parity = 1 - state.parity;
    }

    /// Numbers the mode of each chain's `draw`, and keeps some draws in warm-up.
    fn observe(&mut self, draw: &[Lanes], scan: &mut Scan) {
        self.state.scans += 1;
        let is_kept = self.visit_every.is_some_and(|every| self.state.scans.is_multiple_of(every));
        for lane in self.chains.active.iter() {
            let (position, log_density) =
                (Vec::from_iter(lane_of(draw, lane)), scan.log_density[lane]);
            scan.mode[lane] = 1.0 + self.modes.likeliest(&position) as f64;
            if is_kept {
                self.state.visits[lane].push(Visit { position, log_density });
            }
        }
    }

    fn coldest(&self) -> &Replica {
        &self.state.replicas[self.state.rungs.len()]
    }
}

impl Group for LadderGroup<'_> {
    type Shared = Warmup;
    type Report = Report;

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> Result<(), Fault> {
        let (shape, coldest) = (Shape::lanes(self.slopes.len()), self.state.rungs.len());
        // The draw is taken before the swaps, where its log density is known to the last digit.
        let mut draw = self.coldest().position.clone();
        while stretch.begin_all() {
            let mut scan = Scan::default();
            self.explore(stretch, &mut scan)?;
            draw.copy_from_slice(&self.coldest().position);
            self.observe(&draw, &mut scan);
            self.communicate(&mut scan);
            let Self { chains, state, .. } = self;
            for lane in std::mem::take(&mut state.replicas[coldest].is_rising).iter() {
                scan.round_trip[lane] = 1.0;
                state.round_trips[lane] += 1.0;
            }
            if let Some(row) = stretch.finish_all(&scan.statistics()) {
                chains.record(stretch, row, shape, &draw, &mut state.streams)?;
            }
        }
        self.chains.flush(stretch)
    }

    fn reports(&self) -> Vec<Report> {
        let report = |lane: usize| {
            let of_rung = |rung: &Rung| RungReport {
                moves: rung.explorer.report(lane),
                rejection: rung.rejections[lane],
                log_ratio: rung.log_ratios[lane],
            };
            Report {
                rungs: self.state.rungs.iter().map(of_rung).collect(),
                round_trips: self.state.round_trips[lane],
                position: lane_of(&self.coldest().position, lane).collect(),
                visits: self.state.visits[lane].clone(),
            }
        };
        self.chains.active.iter().map(report).collect()
    }

    fn apply(&mut self, shared: &Warmup) -> Result<(), Fault> {
        let state = &mut self.state;
        let sources = std::iter::once(0).chain(shared.parents.iter().map(|parent| parent + 1));
        state.replicas = sources.map(|source| state.replicas[source].clone()).collect();
        let rungs = shared.tunings.iter().enumerate().map(|(index, tuning)| Rung {
            explorer: Explorer::new(tuning, index + 1 == shared.tunings.len()),
            rejections: Default::default(),
            log_ratios: Lanes::ZERO,
        });
        (state.rungs, state.round_trips) = (rungs.collect(), Lanes::ZERO);
        (state.scans, state.visits) = Default::default();
        (self.charted, self.modes) = (shared.modes.charted().cloned(), shared.modes.all.clone());
        self.visit_every = shared.visit_every();
        if self.chains.indices.start == 0 {
            self.chains.evaluations += shared.modes.evaluations;
        }
        (self.ladder, self.centres) = (shared.ladder.clone(), shared.centres.clone());
        self.reference.change_to(shared.reference.clone());
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, AlgorithmError> {
        encode(&self.state)
    }

    fn evaluations(&self) -> Evaluations {
        self.chains.evaluations
    }
}
