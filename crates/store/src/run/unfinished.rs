//! A run directory that is taken up again.

use std::path::{Path, PathBuf};

use mcmc_engine::{Checkpoint, CheckpointError};

use super::folder::{CHECKPOINT, Lock, PREVIOUS_CHECKPOINT};
use super::identity::Identity;
use super::{Input, Manifest, Settings};
use crate::{Error, Result};

/// A stored run that this process has locked and checked, and has not changed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unfinished {
    /// Its manifest. To extend the run, change the length in its settings.
    pub manifest: Manifest,
    /// Its model and data.
    pub inputs: Vec<Input>,
    /// Its newest intact checkpoint, or nothing if it must start from its beginning.
    pub checkpoint: Option<Checkpoint>,
    /// Whether the latest checkpoint was damaged, and was passed over.
    pub fell_back: bool,
    pub(super) folder: PathBuf,
    pub(super) lock: Lock,
}

impl Unfinished {
    /// Refuses a run that is being written, whose inputs were altered, or whose format is newer.
    pub fn open(folder: &Path) -> Result<Self> {
        // No lock file must appear in a folder that is refused.
        Manifest::read(folder)?;
        let lock = Lock::take(folder)?;
        let manifest = Manifest::read(folder)?;
        let inputs =
            manifest.inputs.iter().map(|input| input.load(folder)).collect::<Result<_>>()?;
        let path = folder.join(CHECKPOINT);
        let (checkpoint, is_damaged) = match Checkpoint::load(&path) {
            // Before a run's only checkpoint comes its beginning.
            Err(CheckpointError::Damaged) if !folder.join(PREVIOUS_CHECKPOINT).exists() => {
                (None, true)
            }
            loaded => {
                (loaded.map_err(|cause| Error::Checkpoint { path: path.clone(), cause })?, false)
            }
        };
        let fell_back =
            is_damaged || path.exists() && checkpoint.as_ref().is_some_and(Checkpoint::fell_back);
        Ok(Self { manifest, inputs, checkpoint, fell_back, folder: folder.to_owned(), lock })
    }

    /// Checks that a command with these options and inputs means this run, of whatever length.
    pub fn check_same(&self, seed: u64, settings: &Settings, inputs: &[Input]) -> Result<()> {
        let asked = Manifest { seed, settings: settings.clone(), ..self.manifest.clone() };
        let differs =
            |(old, new): &(&Input, &Input)| (old.kind, &old.text) != (new.kind, &new.text);
        let reason = match self.inputs.iter().zip(inputs).find(differs) {
            Some((old, new)) => {
                Some(format!("{} differs from the stored copy of {}", new.name, old.name))
            }
            None if self.inputs.len() != inputs.len() => Some(format!(
                "it had {} input files and now has {}",
                self.inputs.len(),
                inputs.len()
            )),
            None => Identity::of(&self.manifest).conflict(&Identity::of(&asked)),
        };
        reason.map_or(Ok(()), |reason| Err(Error::Mismatch { path: self.folder.clone(), reason }))
    }
}
