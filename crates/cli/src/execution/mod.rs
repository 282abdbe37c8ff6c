//! What `sample`, `resume` and `generate` share: signals, ranks, progress and the closing summary.

pub mod messages;
mod progress;
mod ranks;
mod signals;
mod stage;
mod watch;

use std::path::Path;
use std::time::Instant;

use clap::Args;
use mcmc_fit::ranks::agree;
use mcmc_fit::{
    Abandoned, Assessment, Discard, Draws, Error, Execution, Fit, Observer, Request, Result,
    Selection, Start, Status,
};
use serde::Serialize;

use self::signals::Signals;
use self::stage::Stage;
use self::watch::Watch;
use crate::{assess, log};

// A doc comment would replace the command's own.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Running {
    #[command(flatten)]
    execution: Execution,

    /// Skip the closing diagnostics
    #[arg(long)]
    no_summary: bool,

    /// The variables that the summary shows, such as mu,beta[2],theta*
    #[arg(long, value_name = "NAME,...", conflicts_with = "no_summary")]
    vars: Vec<String>,

    /// The central intervals that the summary shows, such as 95 or 50,89 [default: 90]
    #[arg(long, value_name = "PERCENT,...", conflicts_with = "no_summary")]
    #[arg(value_parser = mcmc_fit::options::values::some_masses)]
    interval: Vec<String>,

    /// Print the summary as JSON, with the run directory as `output`
    #[arg(long)]
    json: bool,
}

impl Running {
    pub fn run(&self, request: Request<'_>, has_own_chains: bool) -> Result {
        let started = Instant::now();
        let signals = Signals::install().map_err(Error::failed)?;
        let world = ranks::join(has_own_chains)?;
        let (is_first, limit) = (world.rank() == 0, self.execution.max_time);
        let watch = Watch::new(&signals, started, limit, is_first);
        let max_time = limit.map(|limit| limit.saturating_sub(started.elapsed()));
        let request = request.execution(Execution { max_time, ..self.execution.clone() });
        let mut console = Console { arguments: self, watch, is_sampling: true };
        let fit = request.handle(console.watch.handle.clone());
        let fit = fit.sample_with(&*world, &mut console, &mut Discard)?;
        let (folder, status) = fit.path().zip(fit.status()).expect("the run is in a directory");
        match fit.outcome() {
            _ if !is_first => {}
            Some(outcome) => messages::end(folder, outcome, started.elapsed(), self.no_summary),
            None => messages::finished_already(folder),
        }
        signals.release();
        // A launcher ends every rank as soon as one exits with a failure, so all wait for the summary.
        agree(&*world, if is_first { console.summarize(&fit, folder, status) } else { Ok(()) })?;
        fit.ending().map_err(|ending| Error::elsewhere(ending.kind()))
    }

    pub fn generate(&self, request: Request<'_>, draws: &Draws) -> Result {
        let (started, signals) = (Instant::now(), Signals::install().map_err(Error::failed)?);
        let watch = Watch::new(&signals, started, self.execution.max_time, true);
        let request = request.execution(self.execution.clone()).handle(watch.handle.clone());
        let mut console = Console { arguments: self, watch, is_sampling: false };
        let fit = request.generate_with(draws, &mut console)?;
        let (folder, status) = fit.path().zip(fit.status()).expect("the run is in a directory");
        messages::generated(status, started.elapsed());
        signals.release();
        console.summarize(&fit, folder, status)?;
        fit.ending().map_err(|ending| Error::elsewhere(ending.kind()))
    }

    pub fn threads(&self) -> Option<u64> {
        self.execution.threads
    }

    fn selection(&self) -> Selection {
        Selection {
            vars: self.vars.clone(),
            interval: self.interval.clone(),
            threads: self.execution.threads,
            ..Selection::default()
        }
    }
}

/// Tells the user how the run goes.
struct Console<'a> {
    arguments: &'a Running,
    watch: Watch<'a>,
    /// Whether the run has chains, and so can be resumed.
    is_sampling: bool,
}

impl Observer for Console<'_> {
    fn during<T>(
        &mut self,
        stage: mcmc_fit::Stage,
        work: impl FnOnce() -> T,
        abandon: impl FnOnce() -> Result<Abandoned> + Send,
    ) -> T {
        self.watched(Stage::Run(stage), work, abandon)
    }

    fn start(&mut self, start: Start<'_>) -> Result {
        self.arguments.selection().check(start.plan)?;
        if let (0, Some(folder)) = (start.plan.rank, start.folder) {
            let verb = match (self.is_sampling, start.is_new) {
                (false, _) => "Generating for",
                (_, true) => "Sampling",
                _ => "Resuming",
            };
            messages::start(verb, folder, start.seed, start.plan);
        }
        Ok(())
    }
}

impl Console<'_> {
    fn watched<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce() -> T,
        abandon: impl FnOnce() -> Result<Abandoned> + Send,
    ) -> T {
        let (json, started) = (self.arguments.json, self.watch.started);
        // The last words of a process that does not wait for its work.
        let is_sampling = self.is_sampling;
        let leave = || {
            let Abandoned { folder, can_resume } = abandon()?;
            match (is_sampling, stage) {
                (false, Stage::Summary) => {}
                (false, _) => messages::generated(Status::Stopped, started.elapsed()),
                _ => messages::left(
                    stage,
                    folder.as_deref().filter(|_| can_resume),
                    started.elapsed(),
                ),
            }
            folder
                .filter(|_| json)
                .map_or(Ok(()), |run| print_json(&run, Status::Stopped, None, None))
        };
        self.watch.during(stage, work, leave)
    }

    fn summarize(&mut self, fit: &Fit, folder: &Path, status: Status) -> Result {
        let arguments = self.arguments;
        let is_wanted = !arguments.no_summary && status != Status::Stopped;
        let assess = || fit.select(arguments.selection())?.summary();
        let can_resume = self.is_sampling;
        let abandon = || Ok(Abandoned { folder: Some(folder.into()), can_resume });
        let began = Instant::now();
        let summary = is_wanted.then(|| self.watched(Stage::Summary, assess, abandon)).transpose();
        let summary =
            summary.map_err(|error| error.late().with_help(messages::summary_help(folder)))?;
        if !arguments.json {
            return summary.map_or(Ok(()), |summary| assess::print(&summary, &arguments.vars));
        }
        summary.iter().for_each(assess::warn);
        let (summary_took, total) = (began.elapsed(), self.watch.started.elapsed());
        let seconds = Seconds { summary: summary_took.as_secs_f64(), total: total.as_secs_f64() };
        print_json(folder, status, Some(seconds), summary.as_ref())
    }
}

/// The times that `run.json` cannot have, because they end after it is written.
#[derive(Serialize)]
struct Seconds {
    summary: f64,
    total: f64,
}

fn print_json(
    folder: &Path,
    status: Status,
    seconds: Option<Seconds>,
    summary: Option<&Assessment>,
) -> Result {
    #[derive(Serialize)]
    struct Closing<'a> {
        output: String,
        status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        seconds: Option<Seconds>,
        #[serde(flatten)]
        summary: Option<&'a Assessment>,
    }

    log::output_json(&Closing { output: folder.display().to_string(), status, seconds, summary })
}
