//! A thread that shows progress, and ends the process if a stage does not heed a request to stop.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{process, thread};

use mcmc_fit::Stage::Sampling;
use mcmc_fit::{Activity, Handle, Progress, Result};
use serde_json::json;

use super::progress::Display;
use super::signals::Signals;
use super::stage::Stage;
use crate::failure::{self, STOPPED};
use crate::log;

const TICK: Duration = Duration::from_millis(100);

/// A stage that cannot stop by itself may take this long to finish instead.
const SHORT_WAIT: Duration = Duration::from_millis(500);
/// The engine stops well within this, unless it is inside one huge matrix operation...
const LONG_WAIT: Duration = Duration::from_millis(1700);
/// ...which is then worth waiting for by this part of the time that would be lost.
const LOSS_PER_WAIT: u32 = 10;

pub struct Watch<'a> {
    pub started: Instant,
    pub handle: Handle,
    signals: &'a Signals,
    max_time: Option<Duration>,
    stopping_since: Option<Instant>,
    has_answered: bool,
    /// Only the first rank has one.
    display: Option<Display>,
}

impl<'a> Watch<'a> {
    pub fn new(
        signals: &'a Signals,
        started: Instant,
        max_time: Option<Duration>,
        is_first: bool,
    ) -> Self {
        Self {
            started,
            handle: signals.handle(),
            signals,
            max_time,
            stopping_since: None,
            has_answered: false,
            display: is_first.then(Display::default),
        }
    }

    /// Does `work`. If that goes on when it should have stopped, the first rank calls `leave`, and
    /// the process exits.
    pub fn during<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce() -> T,
        leave: impl FnOnce() -> Result + Send,
    ) -> T {
        let (working, finished) = mpsc::channel::<()>();
        let watch = move || {
            while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if self.tick(stage) {
                    let left = self.display.take().map_or(Ok(()), |display| {
                        display.clear();
                        leave()
                    });
                    process::exit(left.map_or_else(failure::report, |()| STOPPED).into());
                }
            }
            self.display.iter().for_each(Display::clear);
        };
        thread::scope(|scope| {
            let _working = working;
            // Without the thread, the engine still heeds signals and the time limit.
            thread::Builder::new().name("mcmc-watch".into()).spawn_scoped(scope, watch).ok();
            work()
        })
    }

    /// Says whether the stage has had all its time.
    fn tick(&mut self, stage: Stage) -> bool {
        let elapsed = self.started.elapsed();
        let progress =
            self.handle.progress().filter(|_| matches!(stage, Stage::Run(Sampling { .. })));
        if let Some(display) = &mut self.display {
            if self.signals.was_interrupted() && !std::mem::replace(&mut self.has_answered, true) {
                log::info("note", "Saving the run; a second Ctrl-C exits at once.", json!({}));
            }
            display.show(stage, progress.as_ref(), elapsed);
        }
        let is_stopping =
            self.handle.is_cancelled() || self.max_time.is_some_and(|limit| elapsed >= limit);
        is_stopping
            && self.stopping_since.get_or_insert_with(Instant::now).elapsed()
                >= self.patience(stage, progress)
    }

    fn patience(&self, stage: Stage, progress: Option<Progress>) -> Duration {
        match (stage, progress) {
            (Stage::Run(Sampling { checkpoint_every }), Some(progress)) => {
                match progress.activity {
                    Activity::Saving => Duration::MAX,
                    Activity::Starting => LONG_WAIT,
                    _ => LONG_WAIT.max(progress.elapsed.min(checkpoint_every) / LOSS_PER_WAIT),
                }
            }
            (Stage::Run(Sampling { .. }), None) => LONG_WAIT,
            // A launcher ends the first rank when another exits, so that one goes first.
            _ if self.display.is_none() => LONG_WAIT,
            _ => SHORT_WAIT,
        }
    }
}
