//! A run from its inputs to its summary, as `sample` and `resume` both carry it out.

mod continuity;
mod job;
mod messages;
mod progress;
mod ranks;
mod signals;
mod watch;

use std::path::Path;
use std::time::{Duration, Instant};

use clap::Args;
use mcmc_core::lanes::SimdLevel;
use mcmc_engine::{Activity, Ranks, Sampler};
use mcmc_report::Assessment;
use mcmc_store::{Manifest, Status};
use serde::Serialize;

pub use self::job::Job;
use self::signals::Signals;
use self::watch::{Stage, Watch};
use crate::assess::{self, Selection};
use crate::failure::{self, Failure, Result};
use crate::{kernel, log, values};

// The options that leave the draws as they are. A doc comment would replace the command's own.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Execution {
    /// The threads of each process [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = values::positive_count)]
    threads: Option<u64>,

    /// The instruction set: auto, avx512, avx2 or baseline
    #[arg(long, value_name = "LEVEL", default_value = "auto")]
    simd: SimdLevel,

    /// The seconds between checkpoints [default: 60, or as the run had it]
    #[arg(long, value_name = "S", value_parser = values::seconds)]
    checkpoint_every: Option<Duration>,

    /// Save the run and exit with status 75 after this time, such as 3400, 55m or 0:55:00
    #[arg(long, value_name = "S", value_parser = values::seconds)]
    max_time: Option<Duration>,

    /// Skip the closing diagnostics
    #[arg(long)]
    no_summary: bool,

    /// The variables that the summary shows, such as mu,beta[2],theta*
    #[arg(long, value_name = "NAME,...", conflicts_with = "no_summary")]
    vars: Vec<String>,

    /// Print the summary as JSON, with the run directory as `output`
    #[arg(long)]
    json: bool,
}

impl Execution {
    /// Carries out the job that `read` gives on the first rank.
    pub fn run(&self, has_own_chains: bool, read: impl FnOnce() -> Result<Job>) -> Result {
        let started = Instant::now();
        let signals = Signals::install().map_err(Failure::failed)?;
        let world = ranks::join(has_own_chains)?;
        let is_first = world.rank() == 0;
        let mut watch = Watch::new(&signals, started, self.max_time, is_first);
        let leave = || {
            messages::left("while reading the inputs", None, started.elapsed());
            Ok(())
        };
        let job = watch.during(Stage::Reading, || is_first.then(read).transpose(), leave);
        let job = ranks::agree(&*world, job)?;
        let job = ranks::agree(&*world, Job::share(job, &*world))?;
        let folder = job.directory.folder().to_owned();
        let status = match job.directory.manifest().status {
            finished @ (Status::Done | Status::NotConverged) => {
                if is_first {
                    messages::finished_already(&folder);
                }
                drop(job);
                finished
            }
            _ => self.sample(job, &*world, &mut watch)?,
        };
        signals.release();
        // A launcher ends every rank as soon as one exits with a failure, so all wait for the summary.
        ranks::agree(
            &*world,
            if is_first { self.summarize(&folder, status, &mut watch) } else { Ok(()) },
        )?;
        match status {
            Status::Done => Ok(()),
            Status::NotConverged => Err(Failure::silent(failure::NOT_CONVERGED)),
            _ => Err(Failure::silent(failure::STOPPED)),
        }
    }

    fn sample(&self, job: Job, world: &dyn Ranks, watch: &mut Watch<'_>) -> Result<Status> {
        let (has_init, started) = (job.has_init(), watch.started);
        let Job { mut directory, sources } = job;
        let (folder, is_first) = (directory.folder().to_owned(), world.rank() == 0);
        let manifest = directory.manifest_mut();
        if let Some(interval) = self.checkpoint_every {
            manifest.settings.checkpoint_every = interval.as_secs_f64();
        }
        let (seed, settings) = (manifest.seed, manifest.settings.clone());
        let must_compare = is_first && manifest.has_draws_of_another_version();
        let compile = || {
            let model = kernel::Compiled::new(&sources, &settings.set, seed, &settings.kernel)?;
            if must_compare {
                continuity::check(&folder, &model, self.simd)?;
            }
            Ok(model)
        };
        let leave = || self.leave("while compiling", &folder, directory.postpone()?, started);
        let model = ranks::agree(world, watch.during(Stage::Compiling, compile, leave))?;
        let kernel = sources.starting_values().and_then(|starts| model.kernel(&settings, &starts));
        let kernel = ranks::agree(world, kernel)?;
        let manifest = directory.manifest_mut();
        manifest.labels = model.labels().to_vec();
        manifest.input_notices = model.input_notices();
        *manifest.seconds.entry("compile".into()).or_default() += started.elapsed().as_secs_f64();
        let sampler = self.sampler(manifest, watch);
        let plan = ranks::agree(world, kernel.plan(&sampler, world))?;
        if !self.vars.is_empty() {
            let shown = mcmc_report::View::default().variables(values::names(&self.vars));
            ranks::agree(world, shown.check(&plan.columns()).map_err(Failure::from))?;
        }
        drop(sources);
        if is_first {
            messages::start(&folder, seed, &plan, directory.is_new());
        }
        let (handle, was_there) = (watch.handle.clone(), !directory.is_new() || world.count() > 1);
        let leave = || {
            let has_begun = handle.progress().is_some_and(|now| now.activity != Activity::Starting);
            self.leave("in the middle of a long step", &folder, was_there || has_begun, started)
        };
        let checkpoint_every =
            Duration::try_from_secs_f64(settings.checkpoint_every).unwrap_or(Duration::MAX);
        let run = || kernel.run(&mut directory, &sampler, world);
        let result = watch.during(Stage::Sampling { checkpoint_every }, run, leave);
        let result = result.map_err(|error| Failure::of_run(error, has_init));
        let outcome = result.map_err(|failure| match directory.has_begun() {
            true => failure.late(messages::failure_help(&folder)),
            false => failure,
        });
        let outcome = ranks::agree(world, outcome)?;
        if is_first {
            messages::end(&folder, &outcome, started.elapsed(), self.no_summary);
        }
        Ok(outcome.status.into())
    }

    fn sampler(&self, manifest: &Manifest, watch: &Watch<'_>) -> Sampler {
        let sampler = manifest.settings.sampler(manifest.seed);
        let mut sampler = sampler.simd(self.simd).handle(watch.handle.clone());
        if let Some(threads) = self.threads {
            sampler = sampler.threads(threads as usize);
        }
        if let Some(limit) = self.max_time {
            sampler = sampler.max_time(limit.saturating_sub(watch.started.elapsed()));
        }
        sampler
    }

    /// The last words of a process that does not wait for its work.
    fn leave(&self, when: &str, folder: &Path, can_resume: bool, started: Instant) -> Result {
        messages::left(when, can_resume.then_some(folder), started.elapsed());
        if self.json { print_json(folder, Status::Stopped, None) } else { Ok(()) }
    }

    fn summarize(&self, folder: &Path, status: Status, watch: &mut Watch<'_>) -> Result {
        let (paths, vars) = (vec![folder.to_owned()], self.vars.clone());
        let selection = Selection { paths, vars, threads: self.threads, ..Selection::default() };
        let is_wanted = !self.no_summary && status != Status::Stopped;
        let (assess, started) = (|| selection.assess(&selection.open()?), watch.started);
        let leave = || self.leave("before the summary", folder, true, started);
        let summary = is_wanted.then(|| watch.during(Stage::Summary, assess, leave)).transpose();
        let summary = summary.map_err(|failure| failure.late(messages::summary_help(folder)))?;
        if !self.json {
            return summary.map_or(Ok(()), |summary| selection.print(&summary));
        }
        summary.iter().for_each(assess::warn);
        print_json(folder, status, summary.as_ref())
    }
}

fn print_json(folder: &Path, status: Status, summary: Option<&Assessment>) -> Result {
    #[derive(Serialize)]
    struct Closing<'a> {
        output: String,
        status: Status,
        #[serde(flatten)]
        summary: Option<&'a Assessment>,
    }

    log::output_json(&Closing { output: folder.display().to_string(), status, summary })
}
