//! Lending work to the idle threads of the caller's pool.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{UNLIMITED, metered};

/// The operations that take some tens of microseconds, as waking a thread does.
pub const WORTH_A_THREAD: usize = 100_000;

thread_local! {
    static SHARED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The threads among which this one can [`share`] work, itself included.
pub fn threads() -> usize {
    // Outside a pool, rayon would start the global one.
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// Runs `job`, and returns how long it had work to [`share`], whether or not a thread was idle.
pub fn time_shared<T>(job: impl FnOnce() -> T) -> (T, Duration) {
    let before = SHARED.get();
    (job(), SHARED.get() - before)
}

/// Does `work` on each of the `jobs`, of about `cost` operations each, and returns the results in
/// order. Inside a rayon pool, its idle threads take some of them.
///
/// The results have the same bits on any number of threads as long as the jobs are cut the same.
pub fn share<T: Send, R: Send>(
    jobs: impl IntoIterator<Item = T>,
    cost: usize,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    let (jobs, fewest) = (Vec::from_iter(jobs), WORTH_A_THREAD.div_ceil(cost.max(1)));
    // Outside a pool, a parallel iterator would start the global one.
    if jobs.len() < 2 * fewest || rayon::current_thread_index().is_none() {
        return jobs.into_iter().map(work).collect();
    }
    let (before, began) = (SHARED.get(), Instant::now());
    // While it waits, this thread may run another group, whose steps are not the caller's.
    let (results, _) =
        metered(UNLIMITED, || jobs.into_par_iter().with_min_len(fewest).map(work).collect());
    // This replaces what nested calls have added.
    SHARED.set(before + began.elapsed());
    results
}
