//! One group of chains, with the engine's books on it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use mcmc_core::algorithm::{
    AlgorithmError, Dwell, Evaluations, Recording, Rejections, Rows, Stretch, Tally, encode,
};
use mcmc_core::work::Interrupt;

use super::aggregator::{Outlet, Parcel};
use super::erased::{Runner, Schedule};
use super::fallback::Fallback;
use super::signals::{Gauge, Signals};
use crate::checkpoint::GroupRecord;
use crate::error::on_behalf_of;
use crate::outcome::DIVERGENT;
use crate::stopping::{Rule, Survey, TRIAL};
use crate::{Checkpoint, Error, Phase, PhaseEvaluations, Plan};

pub(super) struct Member<'a> {
    pub record: GroupRecord,
    pub survey: Option<Survey<'a>>,
    /// Whether there has been a meeting that the group has not applied yet.
    pub behind: bool,
    /// By phase. They are saved in front of the runner's bytes.
    pub rejections: [Rejections; 2],
    /// `None` once it has been interrupted.
    runner: Option<Box<dyn Runner + 'a>>,
    /// `None` in a run without checkpoints.
    fallback: Option<Fallback>,
    gauge: &'a Gauge,
    /// The runner's evaluations that are in the record.
    counted: Evaluations,
    /// The totals during a block. Warm-up's go no further.
    scratch: Vec<Vec<Tally>>,
    divergent: Option<usize>,
}

impl<'a> Member<'a> {
    /// Restores the group from the checkpoint, or starts it.
    pub fn new(
        schedule: &'a dyn Schedule,
        plan: &Plan,
        chains: Range<u64>,
        resume: Option<&Checkpoint>,
        rule: &'a Rule<'a>,
        gauge: &'a Gauge,
        interrupt: &Interrupt,
    ) -> Result<Self, Error> {
        let (statistics, size) = (&plan.layout.statistics, (chains.end - chains.start) as usize);
        let scratch = vec![vec![Tally::default(); statistics.len()]; size];
        let saved = resume.and_then(|checkpoint| checkpoint.group_of(chains.start));
        let record = resume.and_then(|checkpoint| checkpoint.record_of(chains.start, statistics));
        let mut record = record.unwrap_or_else(|| GroupRecord {
            chains: chains.clone(),
            iterations: [0; 2],
            draws: [0; 2],
            tallies: scratch.clone(),
            evaluations: PhaseEvaluations::default(),
            monitor: Some(rule.monitor(size)),
        });
        let state = saved.filter(|_| resume.is_some_and(Checkpoint::is_current));
        if state.is_none() {
            record.iterations[Phase::Warmup as usize] = 0;
        }
        let opened = state.map(|(_, bytes)| postcard::take_from_bytes(bytes)).transpose();
        let (rejections, state) =
            opened.map_err(|error| AlgorithmError::State(error.to_string()))?.unzip();
        let rejections = rejections.unwrap_or([Rejections::sparing(), Rejections::default()]);
        let start = || interrupt.guard(|| schedule.group(chains.clone(), state));
        let runner = on_behalf_of(&chains, || Ok(start().ok().transpose()?))?;
        // An unbroken run would not have made the evaluations of a restoration.
        let counted = state.and(runner.as_deref()).map(Runner::evaluations).unwrap_or_default();
        let divergent = statistics.iter().position(|statistic| statistic.name == DIVERGENT);
        let (survey, fallback) = (rule.survey(size), plan.checkpoints.then(Fallback::default));
        let mut member = Self {
            record,
            survey,
            behind: false,
            rejections,
            runner,
            fallback,
            gauge,
            counted,
            scratch,
            divergent,
        };
        member.account(Phase::Warmup);
        Ok(member)
    }

    pub fn iterations(&self, phase: Phase) -> u64 {
        self.record.iterations[phase as usize]
    }

    pub fn is_abandoned(&self) -> bool {
        self.runner.is_none()
    }

    pub fn has_reached(&self, phase: Phase, goal: u64) -> bool {
        !self.is_abandoned() && self.iterations(phase) >= goal
    }

    /// Applies the latest meeting, unless it has.
    pub fn catch_up(&mut self, interrupt: &Interrupt) -> Result<(), Error> {
        if let (true, Some(runner)) = (std::mem::take(&mut self.behind), &mut self.runner) {
            let Ok(applied) = interrupt.guard(|| runner.apply()) else {
                // No state from before the meeting goes with what it decided.
                (self.runner, self.fallback) = (None, None);
                return Ok(());
            };
            let first_chain = self.record.chains.start;
            applied.map_err(|fault| AlgorithmError::from_fault(first_chain, fault))?;
            self.account(Phase::Warmup);
        }
        Ok(())
    }

    /// Advances to iteration `end` of `phase`, or by at least one until `pause` says so, given how
    /// many have begun. If it is interrupted, the group's books stay as they were.
    pub fn advance(
        &mut self,
        phase: Phase,
        end: u64,
        recording: &Recording,
        outlet: &Outlet<'_, '_>,
        pause: impl Fn(u64) -> bool,
    ) -> Result<(), Error> {
        let (first, chains) = (self.iterations(phase), self.record.chains.clone());
        let gauge = &self.gauge.iterations[phase as usize];
        let pause = |begun| {
            gauge.store(first + begun, Relaxed);
            begun > 0 && pause(begun)
        };
        let Some(runner) = &mut self.runner else { return Ok(()) };
        self.fallback.iter_mut().try_for_each(|fallback| fallback.renew(&**runner))?;
        let began = Instant::now();
        self.scratch.clone_from(&self.record.tallies);
        let mut rows = outlet.rows();
        let mut stretch = Stretch::new(first..end, recording, &mut rows, &mut self.scratch, &pause);
        stretch.rejections = self.rejections[phase as usize].clone();
        let Ok(advanced) = outlet.signals().interrupt.guard(|| runner.advance(&mut stretch)) else {
            self.runner = None;
            gauge.store(first, Relaxed);
            return Ok(());
        };
        self.fallback.iter_mut().for_each(|fallback| fallback.block = began.elapsed());
        self.rejections[phase as usize] = std::mem::take(&mut stretch.rejections);
        advanced.map_err(|fault| AlgorithmError::from_fault(chains.start, fault))?;

        let (first_draw, draws) = (self.record.draws[phase as usize], stretch.rows());
        self.record.iterations[phase as usize] = stretch.iterations().end;
        drop(stretch);
        self.record.draws[phase as usize] += draws as u64;
        if phase == Phase::Sampling {
            std::mem::swap(&mut self.record.tallies, &mut self.scratch);
            self.record.monitor.iter_mut().for_each(|monitor| monitor.observe(&rows, draws));
            self.survey.iter_mut().for_each(|survey| survey.observe(&rows, draws));
        }
        self.account(phase);
        outlet.send(Parcel { phase, chains, first_draw, draws, rows });
        Ok(())
    }

    /// The draws of a copy of the group, by column, chain and iteration, and what they cost.
    /// Nothing, if the run is told to stop first.
    pub fn trial(
        &mut self,
        schedule: &dyn Schedule,
        recording: &Recording,
        signals: &Signals,
    ) -> Result<Option<(Vec<f64>, Evaluations)>, Error> {
        let Some(runner) = &self.runner else { return Ok(None) };
        let (chains, mut rows) = (self.record.chains.clone(), Rows::default());
        let pause = |_| signals.requests().stop;
        let mut stretch = Stretch::new(0..TRIAL, recording, &mut rows, &mut self.scratch, &pause);
        let run = || {
            let mut copy = schedule.group(chains.clone(), Some(&runner.save()?))?;
            let before = copy.evaluations();
            let advanced = copy.advance(&mut stretch);
            advanced.map_err(|fault| AlgorithmError::from_fault(chains.start, fault))?;
            Ok::<_, AlgorithmError>(copy.evaluations() - before)
        };
        let spent = on_behalf_of(&chains, || Ok(signals.interrupt.guard(run).ok().transpose()?))?;
        let is_whole = stretch.iterations().end == TRIAL;
        drop(stretch);
        Ok(spent.filter(|_| is_whole).map(|spent| (rows.values().to_vec(), spent)))
    }

    pub fn report(&self) {
        self.runner.iter().for_each(|runner| runner.report());
    }

    pub fn dwells(&self) -> Vec<Dwell> {
        self.runner.as_deref().map(Runner::dwells).unwrap_or_default()
    }

    /// Nothing, if the group was abandoned with no state to go back to.
    pub fn save(&mut self) -> Result<Option<(GroupRecord, Vec<u8>)>, Error> {
        let state = match &self.runner {
            Some(runner) => Some(on_behalf_of(&self.record.chains, || Ok(runner.save()?))?),
            None => self.fallback.take().and_then(|fallback| fallback.state),
        };
        let rejections = encode(&self.rejections)?;
        Ok(state.map(|state| (self.record.clone(), [rejections, state].concat())))
    }

    /// Books the new evaluations to `phase`, and updates the gauge.
    fn account(&mut self, phase: Phase) {
        let total = self.runner.as_deref().map_or(self.counted, Runner::evaluations);
        let record = &mut self.record;
        let new = total - std::mem::replace(&mut self.counted, total);
        match phase {
            Phase::Warmup => record.evaluations.warmup += new,
            Phase::Sampling => record.evaluations.sampling += new,
        }
        for (gauge, &iterations) in self.gauge.iterations.iter().zip(&record.iterations) {
            gauge.store(iterations, Relaxed);
        }
        if let Some(index) = self.divergent {
            let divergences: f64 = record.tallies.iter().map(|chain| chain[index].sum).sum();
            self.gauge.divergences.store(divergences as u64, Relaxed);
        }
    }
}
