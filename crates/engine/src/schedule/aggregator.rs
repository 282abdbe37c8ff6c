//! The thread that feeds the sink and watches the clock.
//!
//! It is never a rayon task, so workers that wait for room in the channel cannot starve it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use mcmc_core::algorithm::Rows;
use ndarray::{ArrayView3, s};

use super::controls::Controls;
use super::signals::{Gauges, Requests, Signals};
use crate::error::panic_message;
use crate::lock::lock;
use crate::{Activity, Batch, Error, Phase, Plan, Progress, Sink, SinkError};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// How long the groups have to stop by themselves. With the checkpoint, that makes under two seconds.
const GRACE: Duration = Duration::from_millis(700);

/// An epoch lasts a second, or this part of the time so far: all that an interrupt should lose.
const EPOCHS_IN_A_RUN: u32 = 20;
const SHORTEST_EPOCH: Duration = Duration::from_secs(1);

/// A [`Batch`] on its way.
pub(super) struct Parcel {
    pub phase: Phase,
    pub chains: Range<u64>,
    pub first_draw: u64,
    pub draws: usize,
    pub rows: Rows,
}

enum Message {
    /// Sets the clock for the next checkpoint.
    Checkpointed,
    Begin,
    Draws(Parcel),
    /// Answered when all that came before has reached the sink.
    Drain(Sender<()>),
}

pub(super) struct Aggregator<'a> {
    plan: &'a Plan,
    controls: &'a Controls,
    /// `None` once it has failed.
    sink: Mutex<Option<&'a mut dyn Sink>>,
    spare_rows: Mutex<Vec<Rows>>,
    signals: Signals,
    gauges: Gauges,
}

impl<'a> Aggregator<'a> {
    pub fn new(plan: &'a Plan, controls: &'a Controls, sink: &'a mut dyn Sink) -> Self {
        Self {
            plan,
            controls,
            sink: Mutex::new(Some(sink)),
            spare_rows: Mutex::default(),
            signals: Signals::new(controls.handle.clone()),
            gauges: Gauges::new(plan),
        }
    }

    /// Starts the thread, which ends when the outlet is dropped.
    pub fn spawn<'s>(&'s self, scope: &'s Scope<'s, '_>) -> Result<Outlet<'s, 'a>, Error> {
        let (sender, receiver) = bounded(self.plan.threads.min(self.gauges.groups.len()) + 2);
        let (thread, span) = (Builder::new().name("mcmc-sink".into()), tracing::Span::current());
        let spawned = thread.spawn_scoped(scope, move || span.in_scope(|| self.serve(&receiver)));
        spawned.map_err(|error| Error::Threads(error.to_string()))?;
        Ok(Outlet { aggregator: self, sender })
    }

    fn serve(&self, receiver: &Receiver<Message>) {
        let from_now = |interval: Option<Duration>| Instant::now().checked_add(interval?);
        let mut stop_at =
            self.controls.max_time.and_then(|limit| self.gauges.began.checked_add(limit));
        let (mut checkpoint_at, mut stopping_since, mut has_begun) = (None, None, false);
        let began = self.gauges.began;
        let (mut progress_at, mut epoch_at) = (began + PROGRESS_INTERVAL, began + SHORTEST_EPOCH);
        loop {
            let deadline =
                [stop_at, checkpoint_at].into_iter().flatten().fold(progress_at, Ord::min);
            match receiver.recv_deadline(deadline) {
                Ok(Message::Checkpointed) => {
                    checkpoint_at = from_now(self.controls.checkpoint_every)
                }
                Ok(Message::Begin) => {
                    let marks =
                        self.controls.resume.as_ref().map_or(&[][..], |saved| saved.marks());
                    self.feed(|sink| sink.begin(self.plan, marks));
                    checkpoint_at = from_now(self.controls.checkpoint_every);
                    has_begun = true;
                }
                Ok(Message::Draws(parcel)) => self.deliver(parcel),
                Ok(Message::Drain(answer)) => drop(answer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let now = Instant::now();
            let rings = |alarm: &mut Option<Instant>| alarm.take_if(|at| *at <= now).is_some();
            let (checkpoint, stop) = (rings(&mut checkpoint_at), rings(&mut stop_at));
            if checkpoint || stop {
                self.signals.request(Requests { checkpoint, stop });
            }
            if self.signals.requests().stop && now >= *stopping_since.get_or_insert(now) + GRACE {
                self.signals.interrupt.raise();
            }
            if now >= epoch_at {
                self.signals.epoch.fetch_add(1, Relaxed);
                epoch_at = now + SHORTEST_EPOCH.max((now - began) / EPOCHS_IN_A_RUN);
            }
            if now >= progress_at {
                let progress = self.publish();
                // While the driver reads the sink, the clock must go on.
                if let (true, Ok(slot)) = (has_begun, self.sink.try_lock()) {
                    self.feed_locked(slot, |sink| {
                        sink.progress(&progress);
                        Ok(())
                    });
                }
                progress_at = Instant::now() + PROGRESS_INTERVAL;
            }
        }
        self.publish();
    }

    fn publish(&self) -> Progress {
        self.controls.handle.publish(|| self.gauges.read())
    }

    fn deliver(&self, Parcel { phase, chains, first_draw, draws, rows }: Parcel) {
        let room =
            ArrayView3::from_shape(rows.shape(), rows.values()).expect("rows fit their shape");
        let values = room.slice_move(s![.., .., ..draws]);
        let began = Instant::now();
        self.feed(|sink| sink.draws(&Batch { phase, chains, first_draw, values }));
        *lock(&self.gauges.writing) += began.elapsed();
        lock(&self.spare_rows).push(rows);
    }

    fn feed(&self, call: impl FnOnce(&mut dyn Sink) -> Result<(), SinkError>) {
        self.feed_locked(lock(&self.sink), call);
    }

    fn feed_locked(
        &self,
        mut slot: MutexGuard<'_, Option<&'a mut dyn Sink>>,
        call: impl FnOnce(&mut dyn Sink) -> Result<(), SinkError>,
    ) {
        if let Some(Err(error)) = slot.as_deref_mut().map(|sink| guarded(sink, call)) {
            self.signals.fail(error);
            *slot = None;
        }
    }
}

fn guarded<T>(
    sink: &mut dyn Sink,
    call: impl FnOnce(&mut dyn Sink) -> Result<T, SinkError>,
) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(|| call(sink)))
        .unwrap_or_else(
            |panic| Err(format!("the sink panicked: {}", panic_message(&*panic)).into()),
        )
        .map_err(Error::Sink)
}

/// The way to the aggregator, for the driver and the workers.
pub(super) struct Outlet<'s, 'a> {
    aggregator: &'s Aggregator<'a>,
    sender: Sender<Message>,
}

impl<'s> Outlet<'s, '_> {
    pub fn signals(&self) -> &'s Signals {
        &self.aggregator.signals
    }

    pub fn gauges(&self) -> &'s Gauges {
        &self.aggregator.gauges
    }

    /// Tells the handle at once, since a slow sink may hold up the aggregator.
    pub fn turn_to(&self, activity: Activity) {
        *lock(&self.gauges().activity) = activity;
        self.aggregator.publish();
    }

    pub fn begin(&self) {
        self.post(Message::Begin);
    }

    pub fn checkpointed(&self) {
        self.signals().checkpoint_made();
        self.post(Message::Checkpointed);
    }

    /// A buffer that has been through the sink before, if there is one.
    pub fn rows(&self) -> Rows {
        lock(&self.aggregator.spare_rows).pop().unwrap_or_default()
    }

    /// Waits while the channel is full.
    pub fn send(&self, parcel: Parcel) {
        if parcel.draws == 0 {
            lock(&self.aggregator.spare_rows).push(parcel.rows);
        } else {
            self.post(Message::Draws(parcel));
        }
    }

    /// Calls the sink on this thread, once it has every draw that was sent.
    pub fn with_sink<T>(
        &self,
        call: impl FnOnce(&mut dyn Sink) -> Result<T, SinkError>,
    ) -> Result<T, Error> {
        let (answer, answered) = bounded(0);
        self.post(Message::Drain(answer));
        // The answer is that the channel closes.
        answered.recv().ok();
        let mut slot = lock(&self.aggregator.sink);
        self.signals().take_failure()?;
        let sink = slot.as_deref_mut().ok_or_else(|| Error::Sink("the sink has failed".into()))?;
        guarded(sink, call)
    }

    fn post(&self, message: Message) {
        self.sender.send(message).expect("the aggregator outlives its outlet");
    }
}
