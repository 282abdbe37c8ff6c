//! Work in the background, for a caller whose own thread must stay free, as an interpreter's must.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use mcmc_engine::Handle;
use mcmc_numerics::work::Interrupt;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use tracing::dispatcher::{self, Dispatch};

use crate::{Error, ErrorKind, Listener, Message, MessageKind, Result};

/// Simulators that were written for a main thread expect its stack.
const STACK_BYTES: usize = 8 << 20;
/// As many as the engine takes.
const MOST_THREADS: u64 = 4096;

/// Runs the whole life of a thread, so that it can be known to an interpreter meanwhile.
pub type Around = fn(Box<dyn FnOnce() + Send>);

/// Work on threads of its own. It leaves none behind, so the process may fork afterwards.
///
/// Requests within it use its threads unless they have a number of their own. Dropping it cancels
/// the handle, and abandons work that does not heed that, such as compiling.
pub struct Task<T> {
    result: Receiver<Result<T>>,
    messages: Receiver<Message>,
    handle: Handle,
    interrupt: Interrupt,
}

impl<T: Send + 'static> Task<T> {
    /// Starts `work` on so many `threads`, or on all cores. `handle` is that of its request.
    pub fn spawn(
        threads: Option<u64>,
        handle: Handle,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        Self::spawn_within(|life| life(), threads, handle, work)
    }

    /// The same, with each thread's life inside a call of `around`.
    pub fn spawn_within(
        around: Around,
        threads: Option<u64>,
        handle: Handle,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        let ((finish, result), (sender, messages)) = (mpsc::channel(), mpsc::channel());
        let tell = move |message| drop(sender.send(message));
        let listener = Dispatch::new(Listener { down_to: MessageKind::Print, tell });
        let interrupt = Interrupt::default();
        let (guard, fail) = (interrupt.clone(), finish.clone());
        let run = move || {
            let guarded = || guard.guard(work).unwrap_or_else(|_| Err(abandoned()));
            let job = || with_pool(threads, &listener, around, |pool| pool.install(guarded))?;
            finish.send(catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(panicked)).ok();
        };
        if let Err(cause) = thread::Builder::new().name("mcmc-task".into()).spawn(run) {
            fail.send(Err(Error::failed(format!("cannot start a thread: {cause}")))).ok();
        }
        Self { result, messages, handle, interrupt }
    }
}

impl<T> Task<T> {
    /// The result, if it comes within this time. It is given once.
    pub fn wait(&self, time: Duration) -> Option<Result<T>> {
        match self.result.recv_timeout(time) {
            Ok(result) => Some(result),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(abandoned())),
        }
    }

    /// The warnings, notes and prints since the last call.
    pub fn messages(&self) -> Vec<Message> {
        self.messages.try_iter().collect()
    }

    /// Asks the chains to stop. Their fit is then the result.
    pub fn cancel(&self) {
        self.handle.cancel();
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.cancel();
        self.interrupt.raise();
    }
}

/// Lends a pool whose threads speak to the `listener`, and waits until they have ended.
pub(crate) fn with_pool<T>(
    threads: Option<u64>,
    listener: &Dispatch,
    around: Around,
    work: impl FnOnce(&ThreadPool) -> T,
) -> Result<T> {
    if threads.is_some_and(|threads| threads > MOST_THREADS) {
        return Err(Error::bad_input(format!("there must be from 1 to {MOST_THREADS} threads")));
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0) as usize);
    let builder = builder.stack_size(STACK_BYTES).thread_name(|index| format!("mcmc-{index}"));
    let live = |thread: ThreadBuilder| {
        dispatcher::with_default(listener, || around(Box::new(|| thread.run())));
    };
    builder.build_scoped(live, work).map_err(Error::failed)
}

fn abandoned() -> Error {
    Error::new(ErrorKind::Stopped, "the work was abandoned")
}

fn panicked<T>(payload: Box<dyn std::any::Any + Send>) -> Result<T> {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no reason was given");
    Err(Error::failed(format!("a fault in mcmc-engine itself: {text}")))
}
