//! Bounds on evaluations whose cost depends on the point, as that of an ODE or a `while` loop does.
//!
//! Work is counted in *steps*: an attempted step of a solver, or an interpreted statement. Code
//! that takes them calls [`spend`] and obeys [`allowance`], and its caller sets the limit with
//! [`metered`]. The count depends on the point alone, so a limit keeps a run reproducible.
//!
//! An [`Interrupt`] is the other way to end an evaluation. The clock may raise it, because it
//! gives no result at all. Work of a known cost can be [`share`]d with idle threads.

mod interrupt;
mod share;

use std::cell::Cell;

pub use interrupt::{Interrupt, Interrupted, poll};
pub use share::{WORTH_A_THREAD, share, threads, time_shared};

use crate::lanes::Lanes;

/// No limit in any lane.
pub const UNLIMITED: Lanes = Lanes::splat(f64::INFINITY);

#[derive(Clone, Copy)]
struct Meter {
    limit: Lanes,
    spent: Lanes,
}

thread_local! {
    static METER: Cell<Meter> = const { Cell::new(Meter { limit: UNLIMITED, spent: Lanes::ZERO }) };
}

/// Runs `job` with at most `limit` steps in each lane, and returns the steps that it took on this
/// thread. They do not count towards an outer limit.
pub fn metered<T>(limit: Lanes, job: impl FnOnce() -> T) -> (T, Lanes) {
    struct Restore(Meter);
    impl Drop for Restore {
        fn drop(&mut self) {
            METER.set(self.0);
        }
    }
    let _outer = Restore(METER.replace(Meter { limit, spent: Lanes::ZERO }));
    let result = job();
    (result, METER.get().spent)
}

/// The steps that each lane has left. Work must fail in a lane where this is negative.
#[inline]
pub fn allowance() -> Lanes {
    let Meter { limit, spent } = METER.get();
    Lanes::from_fn(|lane| limit[lane] - spent[lane])
}

/// Counts steps that were taken.
#[inline]
pub fn spend(steps: Lanes) {
    let Meter { limit, spent } = METER.get();
    METER.set(Meter { limit, spent: Lanes::from_fn(|lane| spent[lane] + steps[lane]) });
}
