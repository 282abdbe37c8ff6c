//! The outline of a run: warm-up windows and meetings, sampling and checks, and checkpoints.
//!
//! Every rank runs this same code, and decides only from what all ranks have shared.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};
use mcmc_core::algorithm::{Notice, Recording, Rejected, STATE_FORMAT};
use mcmc_diag::StickyValue;
use rayon::prelude::*;

use super::aggregator::Outlet;
use super::controls::Controls;
use super::erased::Schedule;
use super::member::Member;
use super::round::Round;
use super::signals::Signals;
use crate::checkpoint::{Position, State};
use crate::lock::lock;
use crate::stopping::{Ending, Evidence, History, Rule};
use crate::workers::Workers;
use crate::{
    Activity, Checkpoint, Error, Outcome, Phase, PhaseEvaluations, Plan, Ranks, Status, incidents,
};

/// How soon the other ranks hear that one has been told to pause, or has failed.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// Progress reports get a new R-hat and ESS at most this often, apart from checks.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// A sync takes milliseconds, and a run shorter than this is cheaper to repeat.
const WORTH_SYNCING: Duration = Duration::from_secs(1);

pub(super) struct Driver<'a, 's, 'o> {
    schedule: &'a dyn Schedule,
    plan: &'a Plan,
    controls: &'a Controls,
    workers: &'a Workers,
    outlet: &'a Outlet<'s, 'o>,
    ranks: &'a dyn Ranks,
    rule: &'a Rule<'a>,
    members: Vec<Member<'a>>,
    position: Position,
    chosen_thin: Option<u64>,
    /// When time was last booked to a phase.
    booked: Instant,
}

impl<'a, 's, 'o> Driver<'a, 's, 'o> {
    pub fn start(
        schedule: &'a dyn Schedule,
        plan: &'a Plan,
        rule: &'a Rule<'a>,
        controls: &'a Controls,
        workers: &'a Workers,
        outlet: &'a Outlet<'s, 'o>,
        ranks: &'a dyn Ranks,
    ) -> Result<Self, Error> {
        let (resume, signals) = (controls.resume.as_deref(), outlet.signals());
        // Only the first failure is reported, and a hopeless search is long.
        let first_failure = AtomicU64::new(u64::MAX);
        let started: Vec<_> = in_concert(workers, ranks, signals, || {
            let groups = plan.local_groups().into_par_iter().zip(&outlet.gauges().groups);
            let groups = groups.filter(|(chains, _)| chains.start < first_failure.load(Relaxed));
            let members = groups.map(|(chains, gauge)| {
                let first = chains.start;
                Member::new(schedule, plan, chains, resume, rule, gauge, &signals.interrupt)
                    .inspect_err(|_| _ = first_failure.fetch_min(first, Relaxed))
            });
            members.collect()
        })?;
        let members = ranks.agree(started.into_iter().collect())?;
        outlet.begin();

        let mut position = Position::default();
        if let Some(checkpoint) = resume {
            position = checkpoint.state.position.clone();
            position.repeated_warmups = checkpoint.warmups_to_repeat();
            if !checkpoint.is_current() {
                position.met_at = 0;
            }
            if !plan.settings.has_length_of(checkpoint.settings()) {
                position.history = History::from_iteration(checkpoint.furthest());
            }
        }
        let booked = outlet.gauges().began;
        let mut driver = Self {
            schedule,
            plan,
            controls,
            workers,
            outlet,
            ranks,
            rule,
            members,
            position,
            chosen_thin: resume.and_then(Checkpoint::chosen_thin),
            booked,
        };
        driver.position.seconds.start += driver.lap();
        Ok(driver)
    }

    pub fn run(mut self) -> Result<Outcome, Error> {
        let is_ready = self.warm_up()? && self.choose_thinning()?;
        let ending = if is_ready { self.sample()? } else { Ending::from(Status::Stopped) };
        let sync = ending.status == Status::Stopped
            || self.outlet.gauges().began.elapsed() > WORTH_SYNCING;
        let outcome = self.checkpoint(ending, sync)?;
        tracing::info!(status = ?outcome.status, iterations = outcome.iterations, "run ended");
        Ok(outcome)
    }

    /// Says whether warm-up is over, or was stopped.
    fn warm_up(&mut self) -> Result<bool, Error> {
        let _span = tracing::info_span!("warmup").entered();
        let settings = &self.plan.settings;
        self.outlet.gauges().enter(Phase::Warmup, settings.warmup);
        // A warm-up that is repeated after some draws is no part of what led to them.
        let has_draws = self.controls.resume.as_ref().is_some_and(|saved| saved.furthest() > 0);
        let saved = settings.save_warmup && !has_draws;
        let recording =
            Recording { thin: saved.then_some(settings.thin), ..self.plan.recording.clone() };
        while let Some(length) = self.schedule.window() {
            let end = self.position.met_at + length;
            if !self.reach(Phase::Warmup, end, &recording)? {
                return Ok(false);
            }
            let shared = self.schedule.meet(self.ranks, self.workers)?;
            self.members.iter_mut().for_each(|member| member.behind = true);
            self.position.met_at = end;
            let seconds = self.lap();
            self.position.seconds.warmup += seconds;
            self.position.seconds.meetings += seconds - shared.as_secs_f64();
            tracing::debug!(iteration = end, "chains met");
        }
        Ok(true)
    }

    /// Says whether the thinning is settled, or the run was stopped.
    fn choose_thinning(&mut self) -> Result<bool, Error> {
        let has_draws = self.controls.resume.as_ref().is_some_and(|saved| saved.furthest() > 0);
        let is_open = self.chosen_thin.is_none() && !has_draws;
        if is_open && let Some(thin) = self.rule.thinning_by(self.schedule.tuning().memory) {
            self.chosen_thin = Some(thin);
            return Ok(true);
        }
        let Some(recording) = self.rule.trial().filter(|_| is_open) else { return Ok(true) };
        // The groups apply the last meeting.
        if !self.reach(Phase::Sampling, 0, &recording)? {
            return Ok(false);
        }
        let (schedule, signals, members) =
            (self.schedule, self.outlet.signals(), &mut self.members);
        let trials: Vec<_> = in_concert(self.workers, self.ranks, signals, || {
            members
                .par_iter_mut()
                .map(|member| member.trial(schedule, &recording, signals))
                .collect()
        })?;
        let own: Option<Vec<_>> = self.ranks.agree(trials.into_iter().collect())?;
        let (draws, spent): (Option<Vec<_>>, Option<Vec<_>>) =
            own.map(|trials| trials.into_iter().unzip()).unzip();
        let all: Option<Vec<_>> = self.ranks.share(Ok(draws))?.into_iter().collect();
        self.position.seconds.warmup += self.lap();
        let Some(all) = all else { return Ok(false) };
        for (member, spent) in self.members.iter_mut().zip(spent.into_iter().flatten()) {
            member.record.evaluations.warmup += spent;
        }
        self.chosen_thin = Some(self.rule.thinning(&all.concat(), recording.columns()));
        Ok(true)
    }

    fn thin(&self) -> u64 {
        self.chosen_thin.unwrap_or(self.plan.settings.thin)
    }

    fn sample(&mut self) -> Result<Ending, Error> {
        let _span = tracing::info_span!("sampling").entered();
        let (plan, rule, outlet) = (self.plan, self.rule, self.outlet);
        outlet.gauges().enter(Phase::Sampling, plan.settings.draws);
        let thin = self.thin();
        let recording = Recording { thin: Some(thin), ..plan.recording.clone() };
        let earliest = self.schedule.tuning().fewest_iterations;
        loop {
            let next_check = rule.next_check(&self.position.history, thin, earliest);
            let end = next_check.unwrap_or(plan.max_iterations);
            let goal = end.min(self.next_look()?);
            if !self.reach(Phase::Sampling, goal, &recording)? {
                return Ok(Status::Stopped.into());
            }
            if goal == end && next_check.is_none() {
                return Ok(Status::Done.into());
            }
            let (began, rest_of_check) = (self.booked, &outlet.gauges().rest_of_check);
            *lock(rest_of_check) = None;
            let evidence = Evidence {
                iterations: goal,
                thin,
                tell: &|done| {
                    *lock(rest_of_check) = Some(began.elapsed().mul_f64(1.0 / done - 1.0))
                },
                sticky_values: self.sticky_values(goal)?,
                monitors: self
                    .members
                    .iter()
                    .map(|member| member.record.monitor.as_ref())
                    .collect(),
                surveys: self.members.iter().filter_map(|member| member.survey.as_ref()).collect(),
                read: &|columns| outlet.with_sink(|sink| sink.read(columns)),
                workers: self.workers,
                interrupt: &outlet.signals().interrupt,
                ranks: self.ranks,
            };
            let (outlook, ending) = if goal == end {
                outlet.turn_to(Activity::Checking);
                rule.check(&mut self.position.history, &evidence)?
            } else {
                (rule.look(&evidence)?, None)
            };
            outlet.gauges().show(outlook);
            let seconds = self.lap();
            self.position.seconds.checks += seconds;
            if let Some(ending) = ending {
                self.position.seconds.last_check = seconds;
                return Ok(ending);
            }
        }
    }

    /// Where the groups next pause for a progress report. The clock may decide this, because it
    /// changes no draw.
    fn next_look(&self) -> Result<u64, Error> {
        let most = |phase| self.members.iter().map(|member| member.iterations(phase)).max();
        let seconds = self.position.seconds.warmup + self.position.seconds.sampling;
        let own = most(Phase::Sampling).zip(most(Phase::Warmup)).map(|(sampled, warmed)| {
            let gap = (sampled + warmed) as f64 / seconds * LOOK_INTERVAL.as_secs_f64();
            self.rule.next_look(sampled, gap as u64, self.thin())
        });
        Ok(self.ranks.share(Ok(own))?.into_iter().flatten().max().expect("rank 0 has chains"))
    }

    /// Brings every chain to iteration `goal`, with checkpoints on the way, unless it is stopped.
    fn reach(&mut self, phase: Phase, goal: u64, recording: &Recording) -> Result<bool, Error> {
        let signals = self.outlet.signals();
        loop {
            self.outlet.turn_to(Activity::Advancing);
            let (round, members) =
                (Round::new(phase, goal, recording, self.outlet), &mut self.members);
            in_concert(self.workers, self.ranks, signals, || round.run(members))?;
            let arrived = self.members.iter().all(|member| member.has_reached(phase, goal));
            let all =
                self.ranks.share(signals.take_failure().map(|()| (arrived, signals.requests())))?;
            let seconds = self.lap();
            match phase {
                Phase::Warmup => self.position.seconds.warmup += seconds,
                Phase::Sampling => self.position.seconds.sampling += seconds,
            }
            let arrived = all.iter().all(|(arrived, _)| *arrived);
            // A run may still finish, but a meeting that was interrupted could not be saved.
            let may_finish = arrived && phase == Phase::Sampling;
            if !may_finish && all.iter().any(|(_, requests)| requests.stop) {
                return Ok(false);
            }
            if all.iter().any(|(_, requests)| requests.checkpoint) {
                self.checkpoint(Status::Running.into(), true)?;
                self.outlet.checkpointed();
            }
            if arrived {
                return Ok(true);
            }
        }
    }

    /// Commits the sink, and stores a checkpoint if the run makes any. If a group was abandoned
    /// with no state to go back to, the last checkpoint stands.
    fn checkpoint(&mut self, ending: Ending, sync: bool) -> Result<Outcome, Error> {
        let _span = tracing::debug_span!("checkpoint", sync).entered();
        self.outlet.turn_to(Activity::Saving);
        let mark = self.ranks.agree(self.outlet.with_sink(|sink| sink.commit(sync)))?;
        self.position.seconds.writing = lock(&self.outlet.gauges().writing).as_secs_f64();
        self.position.seconds.checkpoints += self.lap();
        let mut outcome = self.outcome(ending)?;
        if self.plan.checkpoints {
            let members = &mut self.members;
            let saved = self.workers.install(|| members.par_iter_mut().map(Member::save).collect());
            let groups: Option<Vec<_>> = self.ranks.agree(saved)?;
            let (groups, marks): (Vec<_>, _) =
                self.ranks.gather((groups, mark)).into_iter().unzip();
            let store = || {
                let Some(groups) = groups.into_iter().collect::<Option<Vec<_>>>() else {
                    return Ok(());
                };
                let state = State {
                    statistics: outcome.statistics.iter().map(|known| known.name.clone()).collect(),
                    variables: self.plan.variables.clone(),
                    state_format: STATE_FORMAT,
                    shared: self.schedule.save()?,
                    position: self.position.clone(),
                    groups: groups.into_iter().flatten().collect(),
                    marks,
                };
                let checkpoint = Checkpoint::new(self.plan, self.chosen_thin, state);
                if let Some(path) = &self.controls.checkpoint_file {
                    checkpoint.save(path, sync)?;
                }
                self.outlet.with_sink(|sink| sink.checkpoint(&checkpoint, &outcome, sync))
            };
            self.ranks.agree(if self.plan.rank == 0 { store() } else { Ok(()) })?;
        }
        self.position.seconds.checkpoints += self.lap();
        outcome.seconds = self.position.seconds;
        Ok(outcome)
    }

    fn outcome(&self, ending: Ending) -> Result<Outcome, Error> {
        let records = self.members.iter().map(|member| &member.record);
        let local: Vec<_> = records
            .map(|group| (group.iterations, group.evaluations, group.tallies.clone()))
            .collect();
        let groups = self.ranks.share(Ok(local))?.into_iter().flatten();
        let (mut least, mut evaluations) = ([u64::MAX; 2], PhaseEvaluations::default());
        let mut all_tallies = Vec::new();
        for ([warmup, sampling], spent, tallies) in groups {
            least = [least[0].min(warmup), least[1].min(sampling)];
            evaluations.warmup += spent.warmup;
            evaluations.sampling += spent.sampling;
            all_tallies.extend(tallies);
        }
        let tuning = self.schedule.tuning();
        let repeated = (self.position.repeated_warmups > 0).then(|| {
            let message = "another version saved these chains, so they warmed up again: \
                           the draws are valid, but not those of an unbroken run";
            Notice::note("warmed_up_again", message)
        });
        let (early, rejections) = (self.rejected(Phase::Warmup)?, self.rejected(Phase::Sampling)?);
        let transitions = least[1] * self.plan.settings.chains;
        let rejected = incidents::rejection_notice(&early, &rejections, transitions);
        let thinned = self.chosen_thin.filter(|&thin| thin > 1).map(|thin| {
            let message = format!("the chains mix slowly, so one iteration in {thin} is kept");
            Notice::note("thinned", message)
        });
        let own = [repeated, thinned, rejected, ending.notice].into_iter().flatten();
        let mut outcome = Outcome {
            status: ending.status,
            warmup: least[0],
            iterations: least[1],
            thin: self.thin(),
            seconds: self.position.seconds,
            evaluations,
            notices: tuning.notices.iter().cloned().chain(own).collect(),
            tuning,
            statistics: self.plan.layout.statistics.clone(),
            tallies: all_tallies,
            rejections,
            sticky_values: self.sticky_values(least[1])?,
            shortfalls: ending.shortfalls,
            summaries: ending.summaries,
        };
        outcome.notices.extend(outcome.ladder().map(|ladder| ladder.notice()));
        Ok(outcome)
    }

    /// The rejections of all ranks in `phase`, by statement.
    fn rejected(&self, phase: Phase) -> Result<Vec<Rejected>, Error> {
        let local = self.members.iter().flat_map(|member| member.rejections[phase as usize].iter());
        let all = self.ranks.share(Ok(incidents::by_statement(local.cloned())))?;
        Ok(incidents::by_statement(all.into_iter().flatten()))
    }

    fn sticky_values(&self, iterations: u64) -> Result<Vec<StickyValue>, Error> {
        let local: Vec<_> = self.members.iter().flat_map(Member::dwells).collect();
        let all = self.ranks.share(Ok(local))?.concat();
        Ok(incidents::sticky_values(all, iterations * self.plan.settings.chains))
    }

    /// The seconds since the last call.
    fn lap(&mut self) -> f64 {
        let now = Instant::now();
        (now - std::mem::replace(&mut self.booked, now)).as_secs_f64()
    }
}

/// Runs `job` on the workers. Meanwhile, this thread passes requests to pause on among the ranks.
fn in_concert<T: Send>(
    workers: &Workers,
    ranks: &dyn Ranks,
    signals: &Signals,
    job: impl FnOnce() -> T + Send,
) -> Result<T, Error> {
    if ranks.count() == 1 {
        return Ok(workers.install(job));
    }
    let (running, finished) = bounded::<()>(0);
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _running = running;
            workers.install(job)
        });
        loop {
            let idle = finished.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Disconnected);
            let all = ranks.share(Ok((idle, signals.requests())))?;
            all.iter().for_each(|(_, requests)| signals.request(*requests));
            if all.iter().all(|(idle, _)| *idle) {
                return Ok(worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
        }
    })
}
