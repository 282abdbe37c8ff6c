//! One model on many data sets, side by side.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use mcmc_numerics::work::Interrupt;
use tracing::dispatcher;

use crate::task::with_pool;
use crate::{Error, Request, Result, Storage};

impl<'a> Request<'a> {
    /// Calls `work` with each index below `count` and a copy of this request, to which it adds that
    /// data set before sampling. The calls share the threads, and their results come in order.
    ///
    /// Each copy has the seed plus its index, so that their errors are independent, and a folder
    /// named by its index within the directory. Once the handle is cancelled no further call is made.
    ///
    /// ```
    /// use mcmc_fit::{Request, Values};
    ///
    /// let model = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
    /// let request = Request::text(model).set("seed", "1")?.parsed()?;
    /// let with_data = |index, request: Request<'static>| {
    ///     request.data(Values::new().scalar("y", index as f64)).sample()
    /// };
    /// let fits = request.clone().sample_each(3, with_data)?;
    /// let alone = with_data(2, request.set("seed", "3")?)?;
    /// assert_eq!(fits[2].as_ref().unwrap().draws()?.column("mu")?, alone.draws()?.column("mu")?);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn sample_each<T: Send>(
        mut self,
        count: usize,
        work: impl Fn(usize, Self) -> T + Sync,
    ) -> Result<Vec<T>> {
        if self.storage.checkpoint_file().is_some() {
            return Err(Error::bad_input("several data sets cannot share a checkpoint file"));
        }
        let threads = self.execution.threads.take();
        let threads = threads.map_or_else(rayon::current_num_threads, |threads| threads as usize);
        let (workers, next) = (threads.min(count), AtomicUsize::new(0));
        let (listener, interrupt) = (dispatcher::get_default(Clone::clone), Interrupt::current());
        let take_turns = || {
            let mut done = Vec::new();
            while !self.handle.is_cancelled() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let one = || (index < count).then(|| work(index, self.numbered(index)));
                let result = interrupt.guard(one).unwrap_or_else(|stop| stop.propagate());
                let Some(result) = result else { break };
                done.push((index, result));
            }
            done
        };
        // On one pool, a run that waited would take up another and be held back by it.
        let worker = |number: usize| {
            let share = (threads + number) / workers;
            with_pool(Some(share as u64), &listener, |life| life(), |pool| pool.install(take_turns))
        };
        let mut all = Vec::with_capacity(count);
        thread::scope(|scope| -> Result {
            let start = |number| thread::Builder::new().spawn_scoped(scope, move || worker(number));
            for started in Vec::from_iter((0..workers).map(start)) {
                let ended = started.map_err(Error::failed)?.join();
                all.extend(ended.unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            Ok(())
        })?;
        all.sort_by_key(|&(index, _)| index);
        Ok(all.into_iter().map(|(_, result)| result).collect())
    }

    fn numbered(&self, index: usize) -> Self {
        let mut request = self.clone();
        request.options.seed = self.options.seed.map(|seed| seed.wrapping_add(index as u64));
        if let Storage::Directory(folder, _) = &mut request.storage {
            folder.push(index.to_string());
        }
        request
    }
}
