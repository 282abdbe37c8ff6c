//! A new or a stored run, before it is carried out.

use std::ffi::OsString;
use std::path::PathBuf;

use mcmc_engine::{Checkpoint, Ranks};
use mcmc_store::{Input, InputKind, Manifest, RunWriter, Settings, Status, Unfinished};

use super::ranks;
use crate::failure::{Failure, Result};
use crate::log;
use crate::model::Sources;

/// What is to be run, and where it goes.
pub struct Job {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub sources: Sources,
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

    pub fn is_new(&self) -> bool {
        matches!(self.origin, Origin::New { .. })
    }

    /// Whether the user said where the chains start.
    pub fn has_init(&self) -> bool {
        let has_file = self.sources.inputs.iter().any(|input| input.kind == InputKind::Init);
        has_file || self.manifest.settings.init.is_some()
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match &self.origin {
            Origin::New { .. } => None,
            Origin::Stored(run) => run.checkpoint.as_ref(),
            Origin::Leader(checkpoint) => checkpoint.as_deref(),
        }
    }

    /// Gives every rank the job that only the first has read.
    pub fn share(job: Option<Self>, ranks: &dyn Ranks) -> Result<Self> {
        if let Some(job) = job {
            if ranks.count() > 1 {
                let facts = serde_json::to_vec(&(
                    job.folder.as_os_str(),
                    &job.manifest,
                    &job.sources.inputs,
                ));
                ranks::broadcast(ranks, &facts.expect("every key is a string"));
                let saved = job.checkpoint().map(Checkpoint::to_bytes);
                ranks::broadcast(ranks, &saved.unwrap_or_default());
            }
            return Ok(job);
        }
        let (facts, saved) = (ranks::broadcast(ranks, &[]), ranks::broadcast(ranks, &[]));
        let (folder, manifest, inputs): (OsString, _, Vec<Input>) =
            serde_json::from_slice(&facts).map_err(Failure::failed)?;
        let checkpoint = (!saved.is_empty()).then(|| Checkpoint::from_bytes(&saved).map(Box::new));
        let origin = Origin::Leader(checkpoint.transpose().map_err(Failure::failed)?);
        Ok(Self { folder: folder.into(), manifest, sources: Sources::from_stored(inputs)?, origin })
    }

    pub fn into_writer(self) -> Result<RunWriter> {
        let Self { folder, manifest, sources, origin } = self;
        Ok(match origin {
            Origin::New { overwrite } => {
                RunWriter::create(&folder, manifest, sources.inputs, overwrite)?
            }
            Origin::Leader(_) => RunWriter::follow(&folder, manifest),
            Origin::Stored(mut run) => {
                if run.fell_back {
                    let message = "The latest checkpoint is damaged; going back to the one before.";
                    log::warning("damaged_checkpoint", message);
                }
                run.manifest = manifest;
                RunWriter::resume(*run)
            }
        })
    }
}
