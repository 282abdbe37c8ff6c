//! A thread with room for the recursion that the limits on nesting and on calls allow.

use std::{io, panic, thread};

use mcmc_numerics::work::Interrupt;

/// Enough even when unoptimised. Untouched pages cost nothing.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs `job` on such a thread, with the caller's `tracing` subscriber and interrupt.
pub fn on_large_stack<T: Send, E: From<NoThread> + Send>(
    job: impl FnOnce() -> Result<T, E> + Send,
) -> Result<T, E> {
    let subscriber = tracing::dispatcher::get_default(Clone::clone);
    let interrupt = Interrupt::current();
    thread::scope(|scope| {
        let job = || tracing::dispatcher::with_default(&subscriber, || interrupt.guard(job));
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let result =
            worker.map_err(NoThread)?.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
        result.unwrap_or_else(|interrupted| interrupted.propagate())
    })
}

/// Why the system refused the thread.
#[derive(Debug)]
pub struct NoThread(pub io::Error);
