//! The result of a request, or draws that were stored earlier.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mcmc_engine::{Memory, Outcome, Phase, Plan};
use mcmc_report::Assessment;
use mcmc_store::{Input, Manifest, Status};

use crate::content::{Content, Held};
use crate::{Draws, Error, ErrorKind, Export, Length, Request, Result, Selection};

/// Draws in memory or on disk, and how their run went. Those on disk are read when asked for,
/// and refused if another run has taken their place since they were first read.
#[derive(Debug)]
pub struct Fit {
    pub(crate) content: Content,
    status: Option<Status>,
    outcome: Option<Outcome>,
    /// The ids that its runs had when they were first read.
    pub(crate) ids: OnceLock<Vec<Option<String>>>,
}

impl Fit {
    /// Run directories, Stan CSV files, CODA files or tables that hold chains of one model.
    pub fn open(paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self::of(Content::Paths(paths.into_iter().map(Into::into).collect()), None)
    }

    pub(crate) fn of(content: Content, status: Option<Status>) -> Self {
        Self { content, status, outcome: None, ids: OnceLock::new() }
    }

    pub(crate) fn in_directory(folder: &Path, status: Status, outcome: Option<Outcome>) -> Self {
        Self { status: Some(status), outcome, ..Self::open([folder]) }
    }

    pub(crate) fn in_memory(
        mut manifest: Manifest,
        inputs: Arc<[Input]>,
        plan: &Plan,
        outcome: Outcome,
        memory: Option<Memory>,
    ) -> Result<Self> {
        let mut content = Content::Discarded;
        if let Some(memory) = memory {
            memory.check_room_for_copy().map_err(Error::failed)?;
            manifest.describe(plan);
            manifest.update(&outcome);
            let phases = [Phase::Warmup, Phase::Sampling].map(|phase| memory.values(phase));
            content = Content::Memory(Arc::new(Held::new(manifest, inputs, phases)));
        }
        let status = Some(outcome.status.into());
        Ok(Self { outcome: Some(outcome), ..Self::of(content, status) })
    }

    /// The run directory or file that it is in, if it is in just one.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::Paths(paths) if paths.len() == 1 => Some(&paths[0]),
            _ => None,
        }
    }

    /// Where sampling left the run. `None` for a fit that was [opened](Self::open), whose
    /// [manifests](Draws::manifests) tell.
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// The times, counts and tuning, if chains were run to make this fit. None are run for a
    /// directory whose run had finished already.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// An error if sampling was stopped, or gave up on convergence.
    pub fn ending(&self) -> Result {
        match self.status {
            None | Some(Status::Done) => Ok(()),
            Some(Status::NotConverged) => {
                Err(Error::new(ErrorKind::NotConverged, "the run did not converge"))
            }
            Some(_) => Err(Error::new(ErrorKind::Stopped, "the run was stopped")),
        }
    }

    /// All its draws.
    pub fn draws(&self) -> Result<Draws> {
        self.select(Selection::default())
    }

    /// Some of its draws, or all to be judged in another way.
    pub fn select(&self, selection: Selection) -> Result<Draws> {
        let mut draws = Draws::new(&self.content, selection)?;
        let ids = Vec::from_iter(draws.manifests().iter().map(|manifest| manifest.id.clone()));
        if *self.ids.get_or_init(|| ids.clone()) != ids {
            let place = self.path().unwrap_or("its directory".as_ref()).display();
            let message = format!("another run has replaced that of this fit in {place}");
            return Err(Error::bad_input(message).with_help("give each run a directory of its own"));
        }
        // Another process may have extended the run since.
        let is_ours = |outcome: &&Outcome| {
            draws.manifests().iter().all(|manifest| manifest.is_updated_with(outcome))
        };
        let outcome = self.outcome.as_ref().filter(is_ours);
        draws.checked = outcome.map(|outcome| outcome.summaries.clone());
        Ok(draws)
    }

    /// The estimates, warnings and verdict of all its draws.
    pub fn summary(&self) -> Result<Assessment> {
        self.draws()?.summary()
    }

    /// The request that continues or extends its run directory.
    pub fn resume(&self, length: Length) -> Result<Request<'static>> {
        Ok(Request::resume(self.directory("resumed")?, length))
    }

    /// Opens its run, to write the draws for other programs.
    pub fn export(&self) -> Result<Export<'_>> {
        match &self.content {
            Content::Memory(held) => Ok(Export::of(held)),
            _ => Export::open(self.directory("exported")?),
        }
    }

    fn directory(&self, done: &str) -> Result<&Path> {
        let message = || format!("the fit is not in one run directory, so it cannot be {done}");
        let folder = self.path().ok_or_else(|| Error::bad_input(message()))?;
        if self.ids.get().is_some() {
            self.draws()?;
        }
        Ok(folder)
    }
}
