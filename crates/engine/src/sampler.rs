//! The entry point: settings in, a run out.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcmc_core::algorithm::{Adapt, Algorithm, DrawLayout};
use mcmc_core::lanes::SimdLevel;

use crate::error::on_behalf_of;
use crate::plan::chains_for;
use crate::schedule::{self, Controls, Scheduled};
use crate::{
    Alone, Checkpoint, Error, Handle, Memory, Outcome, Plan, Ranks, Run, SamplerSettings, Sink,
};

const MAX_THREADS: usize = 4096;

/// Fewer chains would leave R-hat little to compare, and warm-up little to pool.
const FEWEST_CHAINS: u64 = 8;

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

/// Runs chains in parallel. It can be used for any number of runs.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampler {
    settings: SamplerSettings,
    simd: SimdLevel,
    threads: Option<usize>,
    controls: Controls,
}

impl From<SamplerSettings> for Sampler {
    fn from(settings: SamplerSettings) -> Self {
        Self { settings, simd: SimdLevel::detect(), threads: None, controls: Controls::default() }
    }
}

impl Sampler {
    /// Sixteen chains that warm up together, and sample until every bulk ESS is 1,000.
    pub fn new(seed: u64) -> Self {
        SamplerSettings::new(seed).into()
    }

    /// The choices that decide the draws.
    pub fn settings(&self) -> &SamplerSettings {
        &self.settings
    }

    /// Sets the number of chains.
    pub fn chains(mut self, chains: u64) -> Self {
        self.settings.chains = chains;
        self
    }

    /// Numbers the chains from `first` instead of 0. With [`Adapt::Independent`], separate runs
    /// then give exactly the chains of one large run.
    pub fn first_chain(mut self, first: u64) -> Self {
        self.settings.first_chain = first;
        self
    }

    /// Sets the warm-up (burn-in) iterations of each chain, which the algorithm otherwise chooses.
    pub fn warmup(mut self, iterations: u64) -> Self {
        self.settings.warmup = Some(iterations);
        self
    }

    /// Sends the warm-up draws to the sink too.
    pub fn save_warmup(mut self, save: bool) -> Self {
        self.settings.save_warmup = save;
        self
    }

    /// Keeps every `thin`-th iteration, beginning with the first.
    pub fn thin(mut self, thin: u64) -> Self {
        (self.settings.thin, self.settings.auto_thin) = (thin, false);
        self
    }

    /// Lets a run that samples until converged choose its thinning after warm-up, so that chains
    /// which mix slowly store few more draws than they have effective ones. [`Outcome::thin`] tells.
    pub fn auto_thin(mut self) -> Self {
        (self.settings.thin, self.settings.auto_thin) = (1, true);
        self
    }

    /// Sets whether chains learn from each other in warm-up, as they do by default.
    pub fn adapt(mut self, adapt: Adapt) -> Self {
        self.settings.adapt = adapt;
        self
    }

    /// Divides the chains into `count` runs that share a starting point, judged by nested R-hat.
    /// More than 64 pooled chains form 16 by default.
    pub fn superchains(mut self, count: u64) -> Self {
        self.settings.superchains = Some(count);
        self
    }

    /// Stores only the variables with these names.
    pub fn keep(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.settings.keep = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Makes this many iterations in each chain after warm-up, converged or not.
    pub fn draws(mut self, iterations: u64) -> Self {
        self.settings.draws = Some(iterations);
        self
    }

    /// Samples until every stored parameter has R-hat of at most 1.01, this bulk ESS, and a tail
    /// ESS of 400 or the target if that is lower.
    pub fn target_ess(mut self, ess: f64) -> Self {
        self.settings.draws = None;
        self.settings.target_ess = ess;
        self
    }

    /// Gives up on convergence after this many iterations in each chain.
    pub fn max_draws(mut self, iterations: u64) -> Self {
        self.settings.max_draws = Some(iterations);
        self
    }

    /// Sets the instruction set, which changes the speed but not the draws.
    pub fn simd(mut self, simd: SimdLevel) -> Self {
        self.simd = simd;
        self
    }

    /// Runs on a pool of its own with this many threads. By default a call from inside a rayon
    /// pool uses that pool, and any other call has one thread for each core that it may use.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Gives the sink a checkpoint at this interval, and when the run stops or ends.
    pub fn checkpoint_every(mut self, interval: Duration) -> Self {
        self.controls.checkpoint_every = Some(interval);
        self
    }

    /// Saves checkpoints to this file, by default once a minute, and resumes from it if it exists.
    pub fn checkpoint_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.controls.checkpoint_file = Some(path.into());
        self.with_checkpoints()
    }

    /// Makes checkpoints once a minute, unless another interval is set.
    pub fn with_checkpoints(mut self) -> Self {
        self.controls.checkpoint_every.get_or_insert(CHECKPOINT_INTERVAL);
        self
    }

    /// Continues from a checkpoint. The settings must be its own, but for the run's length.
    pub fn resume(mut self, checkpoint: Checkpoint) -> Self {
        self.controls.resume = Some(Arc::new(checkpoint));
        self
    }

    /// Stops after this time, as if cancelled.
    pub fn max_time(mut self, limit: Duration) -> Self {
        self.controls.max_time = Some(limit);
        self
    }

    /// Lets `handle` inspect and cancel the run.
    pub fn handle(mut self, handle: Handle) -> Self {
        self.controls.handle = handle;
        self
    }

    /// Checks the settings and the checkpoint, and says what a run would do.
    pub fn plan(&self, algorithm: &impl Algorithm) -> Result<Plan, Error> {
        self.plan_across(algorithm, &Alone)
    }

    /// [`plan`](Self::plan) for this rank's share of a run. It does not communicate.
    pub fn plan_across(
        &self,
        algorithm: &impl Algorithm,
        ranks: &dyn Ranks,
    ) -> Result<Plan, Error> {
        let (plan, _) = self.prepare(algorithm.layout(), ranks)?;
        algorithm.plan(&plan.setup)?;
        Ok(plan)
    }

    /// The number of chains that keeps the threads of all `ranks` busy, and is at least eight. If
    /// there is a checkpoint to go on from, it is that run's. All ranks must make this call.
    pub fn chains_to_fill(
        &self,
        algorithm: &impl Algorithm,
        ranks: &dyn Ranks,
    ) -> Result<u64, Error> {
        let threads: usize = ranks.share(self.thread_count())?.into_iter().sum();
        if let Some(checkpoint) = ranks.agree(self.checkpoint())? {
            return Ok(checkpoint.settings().chains);
        }
        let layout = algorithm.layout();
        layout.validate()?;
        let fewest = self.settings.superchains.unwrap_or(0).max(FEWEST_CHAINS);
        let round = chains_for(threads as u64, &layout);
        Ok(fewest.div_ceil(round).saturating_mul(round))
    }

    /// Runs the chains, and returns their draws in memory.
    pub fn run(&self, algorithm: &impl Algorithm) -> Result<Run, Error> {
        let mut memory = Memory::default();
        let (plan, outcome) = self.execute(algorithm, &mut memory, &Alone)?;
        memory.check_room_for_copy().map_err(Error::Sink)?;
        Ok(Run::new(&plan, outcome, &memory))
    }

    /// Runs the chains, and streams their draws to `sink`.
    pub fn run_into(
        &self,
        algorithm: &impl Algorithm,
        sink: &mut dyn Sink,
    ) -> Result<Outcome, Error> {
        self.run_across(algorithm, sink, &Alone)
    }

    /// Spreads the chains over `ranks`, which must all make this call with the same settings and
    /// the same type of sink. Each sink gets its own rank's draws, and an error reaches all ranks.
    pub fn run_across(
        &self,
        algorithm: &impl Algorithm,
        sink: &mut dyn Sink,
        ranks: &dyn Ranks,
    ) -> Result<Outcome, Error> {
        let saving = sink.needs_checkpoints().then(|| self.clone().with_checkpoints());
        Ok(saving.as_ref().unwrap_or(self).execute(algorithm, sink, ranks)?.1)
    }

    fn execute(
        &self,
        algorithm: &impl Algorithm,
        sink: &mut dyn Sink,
        ranks: &dyn Ranks,
    ) -> Result<(Plan, Outcome), Error> {
        let prepared = self.prepare(algorithm.layout(), ranks).and_then(|(plan, controls)| {
            let resume = controls.resume.as_deref();
            let scheduled =
                on_behalf_of(&plan.chains, || Scheduled::new(algorithm, &plan, resume))?;
            Ok((plan, controls, scheduled))
        });
        let (plan, controls, scheduled) = ranks.agree(prepared)?;
        let outcome = schedule::run(&scheduled, &plan, &controls, sink, ranks)?;
        Ok((plan, outcome))
    }

    fn thread_count(&self) -> Result<usize, Error> {
        match self.threads {
            Some(threads @ 1..=MAX_THREADS) => Ok(threads),
            Some(_) => {
                Err(Error::Settings(format!("there must be from 1 to {MAX_THREADS} threads")))
            }
            None if rayon::current_thread_index().is_some() => Ok(rayon::current_num_threads()),
            None => Ok(std::thread::available_parallelism().map_or(1, NonZero::get)),
        }
    }

    /// The one that the run goes on from, if any.
    fn checkpoint(&self) -> Result<Option<Arc<Checkpoint>>, Error> {
        match (&self.controls.resume, &self.controls.checkpoint_file) {
            (None, Some(path)) => Ok(Checkpoint::load(path)?.map(Arc::new)),
            (given, _) => Ok(given.clone()),
        }
    }

    fn prepare(
        &self,
        mut layout: DrawLayout,
        ranks: &dyn Ranks,
    ) -> Result<(Plan, Controls), Error> {
        let mut controls = self.controls.clone();
        let inside_pool = self.threads.is_none() && rayon::current_thread_index().is_some();
        let threads = self.thread_count()?;
        // With several ranks the calling thread communicates, so it cannot also be a worker.
        controls.use_current_pool = inside_pool && ranks.count() == 1;

        controls.resume = self.checkpoint()?;
        controls.resume.iter().for_each(|checkpoint| checkpoint.keep_columns(&mut layout));
        let mut plan = Plan::new(&self.settings, layout, self.simd, threads, ranks)?;
        plan.checkpoints = controls.checkpoint_every.is_some();
        plan.checkpoint_every = controls.checkpoint_every;
        if let Some(checkpoint) = &controls.resume {
            checkpoint.check(&plan)?;
            plan.resumes = true;
        }
        Ok((plan, controls))
    }
}
