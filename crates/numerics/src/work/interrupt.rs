//! Abandoning a long computation at another thread's request.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A request to abandon the jobs that it [guards](Self::guard). Clones share the request.
///
/// The job unwinds from its next [`poll`], without the message of a panic, so that nothing on the
/// way can take the interruption for a rejection. Under `panic = "abort"` it runs to its end.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

/// A job was abandoned. What it was changing is in no valid state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work was interrupted")]
pub struct Interrupted;

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

impl Interrupt {
    /// The one that guards this thread's job, to be handed to a thread that helps with it.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Makes the request, for good.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the request has been made.
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Runs `job` on this thread until it ends or is abandoned.
    pub fn guard<T>(&self, job: impl FnOnce() -> T) -> Result<T, Interrupted> {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = catch_unwind(AssertUnwindSafe(job));
        CURRENT.set(outer);
        result.map_err(|payload| match payload.downcast() {
            Ok(interrupted) => *interrupted,
            Err(panic) => resume_unwind(panic),
        })
    }
}

impl Interrupted {
    /// Abandons this thread's job too.
    pub fn propagate(self) -> ! {
        resume_unwind(Box::new(self))
    }
}

/// Abandons this thread's job if its [`Interrupt`] has been raised. It takes about a nanosecond,
/// and a slow target may call it in its own loops.
#[inline]
pub fn poll() {
    let is_raised =
        |current: &Option<Interrupt>| current.as_ref().is_some_and(Interrupt::is_raised);
    if cfg!(panic = "unwind") && CURRENT.with_borrow(is_raised) {
        Interrupted.propagate();
    }
}
