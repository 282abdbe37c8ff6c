//! A run directory, opened for reading.

use std::path::{Path, PathBuf};

use super::folder::PHASES;
use super::{Input, InputKind, Manifest};
use crate::Result;
use crate::parts::PartTable;

/// The draws that a run directory held when it was opened. The run may still be in progress.
#[derive(Debug)]
pub struct Run {
    pub(crate) folder: PathBuf,
    pub(crate) manifest: Manifest,
    pub(crate) warmup: PartTable,
    pub(crate) draws: PartTable,
}

impl Run {
    /// Reads the manifest and the index of every part, but no draws.
    pub fn open(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let layout = manifest.layout();
        let draws = PartTable::open(&folder.join(PHASES[1]), layout.clone())?;
        let warmup = PartTable::open(&folder.join(PHASES[0]), layout)?;
        let run = Self { folder: folder.to_owned(), manifest, warmup, draws };
        run.check_complete()?;
        Ok(run)
    }

    /// Notices a part that went missing from the end of a finished run.
    fn check_complete(&self) -> Result<()> {
        let Manifest { status, iterations, settings, .. } = &self.manifest;
        let is_finished = matches!(status, super::Status::Done | super::Status::NotConverged);
        let made = iterations.get("sampling").filter(|_| is_finished);
        let expected = made.map_or(0, |made| made.div_ceil(settings.thin) as usize);
        let is_short = |&chain: &u32| self.draws.length(chain) < expected;
        self.manifest.chains().find(is_short).map_or(Ok(()), |chain| {
            Err(crate::Error::gap(
                &self.folder.join(PHASES[1]),
                chain,
                self.draws.length(chain) + 1,
            ))
        })
    }

    /// The contents of `run.json`.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The stored copy of the model, if the run has an intact one.
    pub fn model(&self) -> Option<Input> {
        let record = self.manifest.inputs.iter().find(|input| input.kind == InputKind::Model)?;
        record.load(&self.folder).ok()
    }
}
