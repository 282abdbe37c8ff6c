//! A new or a stored run, before it is carried out.

use mcmc_engine::Ranks;
use mcmc_store::{InputKind, RunDirectory, Settings};

use crate::failure::Result;
use crate::model::Sources;

/// What is to be run, and where it goes.
pub struct Job {
    pub directory: RunDirectory,
    pub sources: Sources,
}

impl Job {
    /// Continues a stored run to the length that `settings` give.
    pub fn resume(mut directory: RunDirectory, settings: &Settings) -> Result<Self> {
        directory.set_length(settings)?;
        Self::from_stored(directory)
    }

    /// Whether the user said where the chains start.
    pub fn has_init(&self) -> bool {
        let has_file = self.sources.inputs.iter().any(|input| input.kind == InputKind::Init);
        has_file || self.directory.manifest().settings.init.is_some()
    }

    /// Gives every rank the job that only the first has read.
    pub fn share(job: Option<Self>, ranks: &dyn Ranks) -> Result<Self> {
        match job {
            Some(Self { directory, sources }) => {
                Ok(Self { directory: RunDirectory::share(Some(directory), ranks)?, sources })
            }
            None => Self::from_stored(RunDirectory::share(None, ranks)?),
        }
    }

    fn from_stored(directory: RunDirectory) -> Result<Self> {
        Ok(Self { sources: Sources::from_stored(directory.inputs().clone())?, directory })
    }
}
