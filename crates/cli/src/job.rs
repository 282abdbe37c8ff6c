//! A run from its inputs to its summary, as `sample` and `resume` both carry it out.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use mcmc_core::lanes::SimdLevel;
use mcmc_engine::{Checkpoint, Outcome, Plan, Ranks, Sampler};
use mcmc_report::Assessment;
use mcmc_store::{Input, Manifest, RunWriter, Settings, Status, Unfinished};
use serde::Serialize;
use serde_json::json;

use crate::assess::{self, Selection};
use crate::failure::{self, Failure, Result};
use crate::model::Sources;
use crate::signals::Signals;
use crate::{kernel, log, progress, ranks, values};

/// The options that leave the draws as they are.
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

    /// Save the run and exit with status 75 after this many seconds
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

/// What is to be run, and where it goes.
pub struct Job {
    folder: PathBuf,
    manifest: Manifest,
    sources: Sources,
    origin: Origin,
}

enum Origin {
    New {
        overwrite: bool,
    },
    Stored(Box<Unfinished>),
    /// The first rank has described it.
    Leader(Option<Box<Checkpoint>>),
}

impl Job {
    pub fn new(
        folder: PathBuf,
        seed: u64,
        settings: Settings,
        sources: Sources,
        overwrite: bool,
    ) -> Self {
        Self {
            folder,
            manifest: Manifest::new(seed, settings),
            sources,
            origin: Origin::New { overwrite },
        }
    }

    /// Continues `run` to the length that `settings` give.
    pub fn resume(folder: PathBuf, mut run: Unfinished, settings: Settings) -> Result<Self> {
        let mut manifest = run.manifest.clone();
        if !settings.has_same_length(&manifest.settings) {
            manifest.status = Status::Running;
        }
        manifest.settings = settings;
        let sources = Sources::from_stored(std::mem::take(&mut run.inputs))?;
        Ok(Self { folder, manifest, sources, origin: Origin::Stored(run.into()) })
    }

    fn checkpoint(&self) -> Option<&Checkpoint> {
        match &self.origin {
            Origin::New { .. } => None,
            Origin::Stored(run) => run.checkpoint.as_ref(),
            Origin::Leader(checkpoint) => checkpoint.as_deref(),
        }
    }

    /// Gives every rank the job that only the first has read.
    fn share(job: Option<Self>, ranks: &dyn Ranks) -> Result<Self> {
        if let Some(job) = job {
            if ranks.count() > 1 {
                let facts = serde_json::to_vec(&(
                    job.folder.as_os_str(),
                    &job.manifest,
                    &job.sources.inputs,
                ));
                ranks::broadcast(ranks, &facts.expect("every key is a string"));
                ranks::broadcast(
                    ranks,
                    &job.checkpoint().map(Checkpoint::to_bytes).unwrap_or_default(),
                );
            }
            return Ok(job);
        }
        let (facts, saved) = (ranks::broadcast(ranks, &[]), ranks::broadcast(ranks, &[]));
        let (folder, manifest, inputs): (std::ffi::OsString, _, Vec<Input>) =
            serde_json::from_slice(&facts).map_err(Failure::failed)?;
        let checkpoint = (!saved.is_empty()).then(|| Checkpoint::from_bytes(&saved).map(Box::new));
        let origin = Origin::Leader(checkpoint.transpose().map_err(Failure::failed)?);
        Ok(Self { folder: folder.into(), manifest, sources: Sources::from_stored(inputs)?, origin })
    }

    fn into_writer(self) -> Result<RunWriter> {
        let Self { folder, manifest, sources, origin } = self;
        Ok(match origin {
            Origin::New { overwrite } => {
                RunWriter::create(&folder, manifest, sources.inputs, overwrite)?
            }
            Origin::Leader(_) => RunWriter::follow(&folder, manifest),
            Origin::Stored(mut run) => {
                if run.fell_back {
                    let message = "The latest checkpoint is damaged, so the run goes on from the state before it.";
                    log::warning("damaged_checkpoint", message);
                }
                run.manifest = manifest;
                RunWriter::resume(*run)
            }
        })
    }
}

impl Execution {
    /// Carries out the job that `read` gives on the first rank.
    pub fn run(&self, has_own_chains: bool, read: impl FnOnce() -> Result<Job>) -> Result {
        let started = Instant::now();
        let signals = Signals::install().map_err(Failure::failed)?;
        let world = ranks::join(has_own_chains)?;
        let is_first = world.rank() == 0;
        let job = ranks::agree(&*world, is_first.then(read).transpose())?;
        let job = ranks::agree(&*world, Job::share(job, &*world))?;
        let folder = job.folder.clone();
        let status = match job.manifest.status {
            finished @ (Status::Done | Status::NotConverged) => {
                if is_first {
                    log::info(
                        "finished",
                        format!("{} has finished already.", folder.display()),
                        json!({}),
                    );
                }
                drop(job);
                finished
            }
            _ => self.sample(job, &*world, &signals, started)?,
        };
        signals.release();
        // A launcher ends every rank as soon as one exits with a failure, so all wait for the summary.
        ranks::agree(&*world, if is_first { self.summarize(&folder, status) } else { Ok(()) })?;
        match status {
            Status::Done => Ok(()),
            Status::NotConverged => Err(Failure::silent(failure::NOT_CONVERGED)),
            _ => Err(Failure::silent(failure::STOPPED)),
        }
    }

    fn sample(
        &self,
        mut job: Job,
        world: &dyn Ranks,
        signals: &Signals,
        started: Instant,
    ) -> Result<Status> {
        let Job { manifest, sources, .. } = &mut job;
        let model = ranks::agree(world, sources.compile(&manifest.settings.set, manifest.seed))?;
        let kernel = sources
            .starting_values()
            .and_then(|starts| kernel::choose(&model, &manifest.settings, &starts));
        let kernel = ranks::agree(world, kernel)?;
        *manifest.seconds.entry("compile".into()).or_default() += started.elapsed().as_secs_f64();
        manifest.simd = self.simd.to_string();
        if let Some(interval) = self.checkpoint_every {
            manifest.settings.checkpoint_every = interval.as_secs_f64();
        }
        let (folder, seed, is_first) = (job.folder.clone(), job.manifest.seed, world.rank() == 0);
        let is_new = matches!(job.origin, Origin::New { .. });
        let sampler = self.sampler(&job, signals, started);
        let plan = ranks::agree(world, kernel.plan(&sampler, world))?;
        let mut writer = ranks::agree(world, job.into_writer())?;
        if world.count() > 1 {
            ranks::agree(world, writer.prepare(&plan).map_err(Failure::from))?;
        }
        let result = if is_first {
            announce(&folder, seed, &plan, is_new);
            kernel.run(&sampler, &mut (&mut writer, progress::Display::default()), world)
        } else {
            kernel.run(&sampler, &mut writer, world)
        };
        match result {
            Ok(outcome) if is_first => Ok(self.conclude(&folder, &outcome, started)),
            Ok(outcome) => Ok(outcome.status.into()),
            Err(failure) if !writer.has_begun() => ranks::agree(world, Err(failure)),
            Err(mut failure) => {
                writer.fail();
                failure.status = failure::FAILED;
                let help = format!(
                    "once the cause is mended, `mcmc-engine resume {}` continues from the last checkpoint",
                    folder.display()
                );
                ranks::agree(world, Err(failure.with_help(help)))
            }
        }
    }

    fn sampler(&self, job: &Job, signals: &Signals, started: Instant) -> Sampler {
        let sampler = job.manifest.settings.sampler(job.manifest.seed);
        let mut sampler = sampler.simd(self.simd).handle(signals.handle());
        if let Some(threads) = self.threads {
            sampler = sampler.threads(threads as usize);
        }
        if let Some(limit) = self.max_time {
            sampler = sampler.max_time(limit.saturating_sub(started.elapsed()));
        }
        if let Some(checkpoint) = job.checkpoint() {
            sampler = sampler.resume(checkpoint.clone());
        }
        sampler
    }

    fn conclude(&self, folder: &Path, outcome: &Outcome, started: Instant) -> Status {
        let (status, seconds) = (Status::from(outcome.status), started.elapsed().as_secs_f64());
        let (warmup, iterations, folder) = (outcome.warmup, outcome.iterations, folder.display());
        let length = format!("{warmup} warm-up and {iterations} sampling iterations a chain");
        let message = match status {
            Status::Stopped => {
                format!("Stopped after {length}. `mcmc-engine resume {folder}` continues.")
            }
            _ => format!("Finished {length} with {} in {seconds:.3} s.", outcome.tuning.kernel),
        };
        log::info(
            "end",
            message,
            json!({"status": status, "warmup": warmup, "iterations": iterations, "elapsed": seconds}),
        );
        if self.no_summary {
            outcome.notices.iter().for_each(|notice| log::warning(&notice.code, &notice.message));
        }
        if status == Status::NotConverged {
            let worst = outcome
                .shortfalls
                .iter()
                .take(5)
                .map(|(name, shortfall)| format!("{name} ({shortfall})"));
            let more = match outcome.shortfalls.len().saturating_sub(5) {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let message = format!(
                "The target was not reached in {iterations} iterations by {}{more}. If the chains agree, go on with \
                 `mcmc-engine resume {folder} --max-draws {}`; if not, look for several modes, or reparameterise.",
                worst.collect::<Vec<_>>().join(", "),
                iterations.saturating_mul(4),
            );
            log::warning("max_draws", &message);
        }
        status
    }

    fn summarize(&self, folder: &Path, status: Status) -> Result {
        #[derive(Serialize)]
        struct Closing<'a> {
            output: String,
            status: Status,
            #[serde(flatten)]
            summary: Option<&'a Assessment>,
        }

        let (paths, vars) = (vec![folder.to_owned()], self.vars.clone());
        let selection = Selection { paths, vars, threads: self.threads, ..Selection::default() };
        let is_wanted = !self.no_summary && status != Status::Stopped;
        let summary = is_wanted.then(|| selection.assess(&selection.open()?)).transpose()?;
        if !self.json {
            return summary.map_or(Ok(()), |summary| selection.print(&summary));
        }
        summary.iter().for_each(assess::warn);
        log::output_json(&Closing {
            output: folder.display().to_string(),
            status,
            summary: summary.as_ref(),
        })
    }
}

fn announce(folder: &Path, seed: u64, plan: &Plan, is_new: bool) {
    let (chains, output) = (plan.chains.end - plan.chains.start, folder.display().to_string());
    let verb = if is_new { "Sampling" } else { "Resuming" };
    let message = format!("{verb} {chains} chains with seed {seed} into {output}");
    let details = json!({"output": output, "seed": seed.to_string(), "chains": chains, "threads": plan.threads, "ranks": plan.ranks});
    log::info("start", message, details);
    for notice in &plan.notices {
        log::info("note", format!("note: {}", notice.message), json!({"code": notice.code}));
    }
}
