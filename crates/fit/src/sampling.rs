//! A run from its request to its fit.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use mcmc_engine::{Activity, Alone, Discard, Memory, Ranks, Sampler, Sink};
use mcmc_store::{Manifest, Settings, memory_cap};

use crate::beginning::Beginning;
use crate::fingerprint::Fingerprint;
use crate::job::{Job, Place};
use crate::kernel::Compiled;
use crate::ranks::agree;
use crate::request::Origin;
use crate::{
    Abandoned, Chains, Error, Fit, Observer, Request, Result, Stage, Start, Storage, continuity,
};

impl<'a> Request<'a> {
    /// Runs the chains. A run that stops or does not converge still gives a fit, whose
    /// [`ending`](Fit::ending) says so.
    pub fn sample(self) -> Result<Fit> {
        self.sample_with(&Alone, &mut (), &mut Discard)
    }

    /// The same on several `ranks`, which all make this call and of which only the first reads the
    /// inputs. The `sink` gets this rank's new draws as they are made.
    pub fn sample_with(
        mut self,
        ranks: &dyn Ranks,
        observer: &mut impl Observer,
        sink: &mut dyn Sink,
    ) -> Result<Fit> {
        let (started, mut made) = (Instant::now(), None);
        let fit = self.job(ranks, observer, &mut made).and_then(|mut job| {
            match job.place.directory().filter(|run| run.manifest().is_finished()) {
                Some(run) => Ok(Fit::in_directory(run.folder(), run.manifest().status, None)),
                None => self.carry_out(job, ranks, observer, sink, started),
            }
        });
        if let Some(folder) = made {
            // This succeeds only if the run never began.
            std::fs::remove_dir(folder).ok();
        }
        fit
    }

    fn job(
        &mut self,
        ranks: &dyn Ranks,
        observer: &mut impl Observer,
        made: &mut Option<PathBuf>,
    ) -> Result<Job<'a>> {
        let read = || match ranks.rank() {
            _ if ranks.count() > 1 && !self.has_directory() => {
                Err(Error::bad_input("a run on several ranks needs a run directory"))
            }
            0 => Job::new(self, made).map(Some),
            _ => Ok(None),
        };
        let job = agree(ranks, observer.during(Stage::Reading, read, || Ok(Abandoned::default())))?;
        agree(ranks, Job::share(job, self, ranks))
    }

    fn carry_out(
        &self,
        Job { mut place, mut sources, mut options }: Job<'a>,
        ranks: &dyn Ranks,
        observer: &mut impl Observer,
        sink: &mut dyn Sink,
        started: Instant,
    ) -> Result<Fit> {
        let folder = place.directory().map(|directory| directory.folder().to_owned());
        let abandoned = |can_resume| Ok(Abandoned { folder: folder.clone(), can_resume });
        let manifest = place.manifest();
        if let Some(interval) = self.execution.checkpoint_every {
            manifest.settings.checkpoint_every = interval.as_secs_f64();
        }
        let (seed, settings) = (manifest.seed, manifest.settings.clone());
        let must_compare = ranks.rank() == 0 && manifest.has_draws_of_another_version();
        let beginning = Beginning::of_run(manifest, self.storage.checkpoint_file());
        sources.aim.memory_cap = memory_cap();
        let compile = || {
            let model = Compiled::new(&sources, &settings.set, seed, &options, beginning)?;
            if let Some(folder) = folder.as_ref().filter(|_| must_compare) {
                continuity::check(folder, &model, self.execution.simd)?;
            }
            Ok(model)
        };
        let postpone = || abandoned(place.directory().map_or(Ok(false), |run| run.postpone())?);
        let model = agree(ranks, observer.during(Stage::Compiling, compile, postpone))?;
        let manifest = place.manifest();
        if settings.chains == Settings::AUTO_CHAINS {
            let algorithm = agree(ranks, model.algorithm(&options, &[]))?;
            let sampler = self.sampler(manifest, started);
            manifest.settings.chains = algorithm.chains_to_fill(&sampler, ranks)?;
        }
        options.chains = Chains::Count(manifest.settings.chains);
        let algorithm = agree(ranks, model.algorithm(&options, &sources.starts()))?;
        manifest.labels = model.labels().to_vec();
        manifest.input_notices = model.input_notices();
        *manifest.seconds.entry("compile".into()).or_default() += started.elapsed().as_secs_f64();

        let sampler = self.sampler(manifest, started);
        let plan = agree(ranks, algorithm.plan(&sampler, ranks))?;
        let has_init = !sources.starts().is_empty() || options.init.is_some();
        let fingerprint = Fingerprint::of(&sources, &settings, &self.storage);
        // A run directory has its own copies.
        let inputs = if folder.is_none() { sources.inputs.clone() } else { Default::default() };
        drop(sources);
        let is_new = place.directory().map_or(!plan.resumes, |directory| directory.is_new());
        agree(
            ranks,
            observer.start(Start { folder: folder.as_deref(), seed, is_new, plan: &plan }),
        )?;

        let keeps = !matches!(self.storage, Storage::Nowhere { .. }) || settings.draws.is_none();
        let mut memory = (folder.is_none() && keeps).then(Memory::default);
        let run = || match place.directory() {
            Some(directory) => algorithm.run(Some(directory), &sampler, sink, ranks),
            // Checkpoint files have the marks of these sinks, in this order.
            None => algorithm.run(None, &sampler, &mut ((fingerprint, sink), &mut memory), ranks),
        };
        let (handle, was_there) = (&self.handle, !is_new || ranks.count() > 1);
        let leave = || {
            let has_begun = handle.progress().is_some_and(|now| now.activity != Activity::Starting);
            abandoned(folder.is_some() && (was_there || has_begun))
        };
        let checkpoint_every = plan.checkpoint_every.unwrap_or(Duration::MAX);
        let result = observer.during(Stage::Sampling { checkpoint_every }, run, leave);
        let result = result.map_err(|error| match place.directory() {
            Some(run) if run.has_begun() => {
                Error::of_run(error, has_init).in_run(run.folder().into())
            }
            _ => Error::of_run(error, has_init),
        });
        let outcome = agree(ranks, result)?;
        match place {
            Place::Directory(run) => {
                Ok(Fit::in_directory(run.folder(), outcome.status.into(), Some(outcome)))
            }
            Place::Memory(manifest) => Fit::in_memory(*manifest, inputs, &plan, outcome, memory),
        }
    }

    pub(crate) fn sampler(&self, manifest: &Manifest, started: Instant) -> Sampler {
        let sampler = manifest.settings.sampler(manifest.seed);
        let mut sampler = sampler.simd(self.execution.simd).handle(self.handle.clone());
        if let Some(threads) = self.execution.threads {
            sampler = sampler.threads(threads as usize);
        }
        if let Some(limit) = self.execution.max_time {
            sampler = sampler.max_time(limit.saturating_sub(started.elapsed()));
        }
        if let Some(file) = self.storage.checkpoint_file() {
            sampler = sampler.checkpoint_file(file);
        }
        if self.has_directory() || self.storage.checkpoint_file().is_some() {
            let interval = Duration::try_from_secs_f64(manifest.settings.checkpoint_every);
            sampler = sampler.checkpoint_every(interval.unwrap_or(Duration::MAX));
        }
        sampler
    }

    fn has_directory(&self) -> bool {
        matches!(self.storage, Storage::Directory(..) | Storage::NewDirectory)
            || matches!(self.model, Origin::Run(..))
    }
}
