//! Advancing every group towards one goal, on however many threads there are.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mcmc_core::algorithm::Recording;

use super::aggregator::Outlet;
use super::member::Member;
use super::signals::Signals;
use crate::error::on_behalf_of;
use crate::lock::lock;
use crate::{Error, Phase};

/// A block holds at least this many values, so that waking the aggregator costs little...
const SMALL_BLOCK: usize = 1 << 15;

/// ...and has so many draws, as far as they fit in so many values. With 256 in 4 MiB, lanes that run
/// ahead of each other seldom wait at its end. With 8 in 64 MiB, each series fills a cache line.
const BLOCK_DRAWS: [(usize, usize); 2] = [(256, 1 << 19), (8, 1 << 23)];

/// The turns that a thread's work is cut into, so that all threads finish together.
const TURNS: u64 = 8;

/// A new epoch ends a block only after this many iterations, since lanes wait for each other there.
const SHORTEST_BLOCK: u64 = 8;

/// The groups that have work left, the least advanced first.
type Queue<'q, 'm> = Mutex<BTreeMap<(u64, u64), &'q mut Member<'m>>>;

pub(super) struct Round<'r, 's, 'a> {
    phase: Phase,
    goal: u64,
    recording: &'r Recording,
    outlet: &'r Outlet<'s, 'a>,
    /// Checkpoints wait for this, so that a run advances however short their interval.
    advanced: AtomicBool,
}

impl<'r, 's, 'a> Round<'r, 's, 'a> {
    pub fn new(
        phase: Phase,
        goal: u64,
        recording: &'r Recording,
        outlet: &'r Outlet<'s, 'a>,
    ) -> Self {
        Self { phase, goal, recording, outlet, advanced: false.into() }
    }

    /// Returns when every group is at the goal, or has paused on request. No task waits for
    /// another, so any number of threads will do. Errors go to the signals.
    pub fn run(&self, members: &mut [Member<'_>]) {
        let tasks = rayon::current_num_threads().min(members.len());
        let block = self.block_length(members, tasks);
        let entries = members.iter_mut().map(|member| (self.priority(member), member));
        let (queue, span) = (Mutex::new(entries.collect()), tracing::Span::current());
        rayon::in_place_scope(|scope| {
            for _ in 1..tasks {
                scope.spawn(|_| span.in_scope(|| self.work(&queue, block)));
            }
            self.work(&queue, block);
        });
    }

    fn work(&self, queue: &Queue<'_, '_>, block: u64) {
        let mut next = lock(queue).pop_first();
        while let Some((_, member)) = next {
            let chains = member.record.chains.clone();
            let unfinished = on_behalf_of(&chains, || self.visit(member, block));
            let mut queue = lock(queue);
            match unfinished {
                Ok(true) => drop(queue.insert(self.priority(member), member)),
                Ok(false) => {}
                Err(error) => self.outlet.signals().fail(error),
            }
            next = queue.pop_first();
        }
    }

    /// Advances a group by a block, and says whether it needs another visit.
    fn visit(&self, member: &mut Member<'_>, block: u64) -> Result<bool, Error> {
        let Signals { interrupt, epoch, .. } = self.outlet.signals();
        member.catch_up(interrupt)?;
        if member.is_abandoned() {
            return Ok(false);
        }
        let from = member.iterations(self.phase);
        if from < self.goal {
            if self.is_paused(self.advanced.load(Relaxed)) {
                return Ok(false);
            }
            self.advanced.store(true, Relaxed);
            let end = self.goal.min(from.saturating_add(block));
            let first_epoch = epoch.load(Relaxed);
            let pause = |begun| {
                self.is_paused(true)
                    || begun >= SHORTEST_BLOCK && epoch.load(Relaxed) != first_epoch
            };
            member.advance(self.phase, end, self.recording, self.outlet, pause)?;
        }
        let arrived = member.has_reached(self.phase, self.goal);
        if arrived && self.phase == Phase::Warmup {
            member.report();
        }
        Ok(!arrived)
    }

    fn is_paused(&self, advanced: bool) -> bool {
        let requests = self.outlet.signals().requests();
        requests.stop || (requests.checkpoint && advanced)
    }

    fn priority(&self, member: &Member<'_>) -> (u64, u64) {
        (member.iterations(self.phase), member.record.chains.start)
    }

    fn block_length(&self, members: &[Member<'_>], tasks: usize) -> u64 {
        let Some(first) = members.first() else { return 1 };
        let lanes = first.record.tallies.len();
        let width = (self.recording.columns() * lanes).max(1);
        let fitted = BLOCK_DRAWS.map(|(draws, values)| draws.min(values / width));
        let draws = fitted.into_iter().fold(SMALL_BLOCK / width, Ord::max);
        // An odd length keeps the columns of a block out of each other's cache sets.
        let fitting =
            self.recording.thin.map_or(u64::MAX, |thin| thin.saturating_mul(draws as u64 | 1));
        if members.len() == tasks {
            return fitting;
        }
        let left = self.goal.saturating_sub(first.iterations(self.phase));
        let turns = (TURNS * tasks as u64).div_ceil(members.len() as u64);
        fitting.min(left.div_ceil(turns).max(if lanes == 1 { 1 } else { 32 }))
    }
}
