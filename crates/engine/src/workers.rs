//! The threads that advance the chains and check them.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Plan};

/// The run's own pool, or the caller's.
pub(crate) struct Workers(Option<ThreadPool>);

impl Workers {
    pub fn new(plan: &Plan, use_current_pool: bool) -> Result<Self, Error> {
        if use_current_pool {
            return Ok(Self(None));
        }
        // Meetings and checks have work for more threads than the groups can keep busy.
        let builder = ThreadPoolBuilder::new().num_threads(plan.threads);
        // Simulators written for a main thread expect its stack.
        let builder = builder.thread_name(|index| format!("mcmc-{index}")).stack_size(8 << 20);
        builder
            .build()
            .map(|pool| Self(Some(pool)))
            .map_err(|error| Error::Threads(error.to_string()))
    }

    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
