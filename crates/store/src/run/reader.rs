//! A run directory, opened for reading.

use std::path::{Path, PathBuf};

use super::folder::PHASES;
use super::{Input, InputKind, Manifest, Status};
use crate::parts::PartTable;
use crate::{Error, Result};

/// The draws that a run directory held when it was opened. The run may still be in progress.
#[derive(Debug)]
pub struct StoredRun {
    pub(crate) folder: PathBuf,
    pub(crate) manifest: Manifest,
    pub(crate) warmup: PartTable,
    pub(crate) draws: PartTable,
}

impl StoredRun {
    /// Reads the manifest and the index of every part, but no draws.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut manifest = Manifest::read(folder)?;
        let open = |phase| PartTable::open(&folder.join(phase), manifest.layout(phase));
        let (draws, warmup) = (open(PHASES[1])?, open(PHASES[0])?);
        // In format 1, a library's manifest could list fewer chains than the run had.
        let (listed, found) = (manifest.chains(), draws.chains());
        if let (None, Some(first), Some(last)) = (&manifest.id, found.clone().min(), found.max())
            && !(listed.contains(&first) && listed.contains(&last))
        {
            manifest.settings.first_chain = first.into();
            manifest.settings.chains = (last - first + 1).into();
        }
        let run = Self { folder: folder.to_owned(), manifest, warmup, draws };
        run.check_complete()?;
        Ok(run)
    }

    /// Checks every byte of the parts against their checksums. Reading checks only what it reads.
    pub fn verify(&self) -> Result<()> {
        self.warmup.verify().and_then(|()| self.draws.verify())
    }

    /// Notices a part that went missing from the end of a run that has come to rest.
    fn check_complete(&self) -> Result<()> {
        let manifest = &self.manifest;
        let is_at_rest = manifest.is_finished() || manifest.status == Status::Stopped;
        let expected = manifest.sampled().div_ceil(manifest.thin()) as usize;
        let is_short = |&chain: &u32| is_at_rest && self.draws.length(chain) < expected;
        manifest.chains().find(is_short).map_or(Ok(()), |chain| {
            Err(Error::gap(&self.folder.join(PHASES[1]), chain, self.draws.length(chain) + 1))
        })
    }

    /// The stored copies of the model, its included files and its data.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        self.manifest.inputs.iter().map(|input| input.load(&self.folder)).collect()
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
