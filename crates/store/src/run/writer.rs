//! The sink that writes a run directory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcmc_engine::{Batch, Checkpoint, CheckpointError, Outcome, Phase, Plan, Sink, SinkError};
use ndarray::Array3;

use super::folder::{self, CHECKPOINT, INPUTS, LOCK, Lock, PHASES};
use super::identity::Identity;
use super::remains::Remains;
use super::resumption::Resumption;
use super::{Input, Manifest, Status};
use crate::disk::{self, Durability};
use crate::parts::{Key, PartTable, PartWriter, Rewind};
use crate::{Error, Result};

/// The sink that writes a new run directory. [`sample_into`](crate::sample_into) also resumes one.
///
/// Nothing is changed until the chains have started, so a run that cannot start leaves no trace,
/// and the folder is set up while they warm up. Each rank writes its own draws, and the first
/// writes everything else.
pub struct RunWriter {
    pub(super) folder: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) stage: Stage,
    lock: Option<Lock>,
    /// Of saved warm-up and of the draws, once the run has begun.
    parts: Vec<PartWriter>,
    /// This rank's chains, counted from 1.
    chains: Vec<u32>,
    /// The draws as last read, until more arrive.
    table: Option<PartTable>,
    unsynced: Vec<PathBuf>,
}

pub(super) enum Stage {
    New { inputs: Arc<[Input]>, overwrite: bool },
    Resumed(Box<Resumption>),
    Leading,
    Following,
}

impl RunWriter {
    /// Checks that a new run may go in `folder`. With `overwrite` it replaces any run there.
    ///
    /// `manifest` gives only the settings that a sampler does not have, such as the kernel's.
    pub fn create(
        folder: &Path,
        manifest: Manifest,
        inputs: Vec<Input>,
        overwrite: bool,
    ) -> Result<Self> {
        Self::sharing_inputs(folder, manifest, Input::files(inputs.into()), overwrite)
    }

    pub(super) fn sharing_inputs(
        folder: &Path,
        manifest: Manifest,
        inputs: Arc<[Input]>,
        overwrite: bool,
    ) -> Result<Self> {
        let mut manifest = manifest.renewed();
        manifest.inputs = inputs.iter().zip(1..).map(|(input, at)| input.record(at)).collect();
        Remains::find(folder, &manifest.inputs, overwrite)?;
        let lock = folder.join(LOCK).exists().then(|| Lock::take(folder)).transpose()?;
        Ok(Self::new(folder.to_owned(), manifest, Stage::New { inputs, overwrite }, lock))
    }

    pub(super) fn new(
        folder: PathBuf,
        manifest: Manifest,
        stage: Stage,
        lock: Option<Lock>,
    ) -> Self {
        let (parts, chains, table, unsynced) = Default::default();
        Self { folder, manifest, stage, lock, parts, chains, table, unsynced }
    }

    /// Creates the directory, or drops the rows that came after the checkpoint. The sampler calls
    /// this itself, but ranks must wait for it.
    pub(super) fn prepare(&mut self, plan: &Plan) -> Result<()> {
        self.manifest.describe(plan);
        self.manifest.check_size().map_err(|reason| Error::TooLarge { reason })?;
        let objection = match &self.stage {
            Stage::New { .. } if plan.resumes => {
                Some("a new directory lacks the draws before the sampler's checkpoint".into())
            }
            Stage::Resumed(stored) => stored.objection(&self.manifest, plan),
            _ => None,
        };
        match objection {
            Some(reason) => Err(Error::Mismatch { path: self.folder.clone(), reason }),
            None => self.set_up(),
        }
    }

    pub(super) fn set_up(&mut self) -> Result<()> {
        let (folder, manifest) = (&self.folder, &self.manifest);
        match &self.stage {
            Stage::New { inputs, overwrite } => {
                if self.lock.is_none() {
                    disk::create_folder(folder)?;
                    self.lock = Some(Lock::take(folder)?);
                }
                // Another process may have made a whole run here since the folder was checked.
                Remains::find(folder, &manifest.inputs, *overwrite)?.remove()?;
                manifest.write_after(folder, Durability::Cached, || {
                    disk::create_folder(&folder.join(INPUTS))?;
                    let mut copies = inputs.iter().zip(&manifest.inputs);
                    copies.try_for_each(|(input, record)| input.store(folder, record))
                })?;
            }
            Stage::Resumed(stored) => self.rewind(stored)?,
            Stage::Leading | Stage::Following => return Ok(()),
        }
        self.stage = Stage::Leading;
        self.unsynced =
            self.manifest.inputs.iter().map(|input| input.path_in(&self.folder)).collect();
        self.unsynced.extend([self.folder.join(INPUTS), self.folder.join("..")]);
        // A copy of a run may have lost its empty folders.
        self.unsynced.retain(|path| path.exists());
        let phases = &PHASES[usize::from(!self.manifest.settings.save_warmup)..];
        phases.iter().try_for_each(|phase| disk::create_folder(&self.folder.join(phase)))
    }

    fn rewind(&self, stored: &Resumption) -> Result<()> {
        let layouts = PHASES.map(|phase| self.manifest.layout(phase));
        let plan = |phase: usize| {
            let lengths = stored.lengths[phase].clone();
            Rewind::plan(&self.folder.join(PHASES[phase]), &layouts[phase], lengths)
        };
        let rewinds = [plan(0)?, plan(1)?];
        // The status changes first: a run that has lost rows must never claim to be done.
        self.manifest.write(&self.folder, Durability::Synced)?;
        folder::remove_drafts(&self.folder)?;
        rewinds.iter().zip(&layouts).try_for_each(|(rewind, layout)| rewind.apply(layout))
    }

    /// Records a stop that came with no checkpoint.
    pub(super) fn stop(&mut self) -> Result<()> {
        if matches!(self.stage, Stage::Leading) && self.manifest.status != Status::Stopped {
            self.manifest.status = Status::Stopped;
            self.manifest.write(&self.folder, Durability::Synced)?;
        }
        Ok(())
    }

    /// Records that the run has failed, as far as the disk allows.
    pub(super) fn fail(&mut self) {
        self.parts.clear();
        if matches!(self.stage, Stage::Leading) {
            self.manifest.status = Status::Failed;
            // The error that ended the run matters more than any that follows from it.
            folder::remove_drafts(&self.folder).ok();
            self.manifest.write(&self.folder, Durability::Synced).ok();
        }
    }
}

fn durability(sync: bool) -> Durability {
    if sync { Durability::Synced } else { Durability::Cached }
}

impl Sink for RunWriter {
    fn begin(&mut self, plan: &Plan, _: &[Vec<u8>]) -> std::result::Result<(), SinkError> {
        if !self.parts.is_empty() {
            return Err(Error::Exists { path: self.folder.clone() }.into());
        }
        self.prepare(plan)?;
        self.chains = plan.local_chains.clone().map(|chain| chain as u32 + 1).collect();
        let open = |phase: &&str| {
            PartWriter::open(self.folder.join(phase), self.manifest.layout(phase), plan.rank)
        };
        self.parts = PHASES.iter().map(open).collect::<Result<_>>()?;
        Ok(())
    }

    fn draws(&mut self, batch: &Batch) -> std::result::Result<(), SinkError> {
        let phase = usize::from(batch.phase == Phase::Sampling);
        if batch.first_draw + batch.draws() as u64 > i32::MAX as u64 {
            return Err(
                Error::TooLarge { reason: "a chain keeps at most 2,147,483,647 draws" }.into()
            );
        }
        self.table = None;
        let first = Key { chain: batch.chains.start as u32 + 1, draw: batch.first_draw as u32 + 1 };
        Ok(self.parts[phase].push(first, batch.values.view())?)
    }

    fn can_read(&self) -> bool {
        true
    }

    fn read(&mut self, columns: &[usize]) -> std::result::Result<Array3<f64>, SinkError> {
        let table = self.table.take().map_or_else(|| self.parts[1].table(), Ok)?;
        let table = self.table.insert(table);
        let draws = self.chains.iter().map(|&chain| table.length(chain)).min().unwrap_or(0);
        let mut values = Array3::zeros((columns.len(), self.chains.len(), draws));
        table.read(columns, &self.chains, 0, values.view_mut())?;
        Ok(values)
    }

    fn needs_checkpoints(&self) -> bool {
        true
    }

    fn commit(&mut self, sync: bool) -> std::result::Result<Vec<u8>, SinkError> {
        self.parts.iter_mut().try_for_each(|parts| parts.flush(durability(sync)))?;
        if sync {
            self.unsynced.drain(..).try_for_each(|path| disk::sync(&path))?;
        }
        Ok(serde_json::to_vec(&Identity::of(&self.manifest))?)
    }

    fn checkpoint(
        &mut self,
        checkpoint: &Checkpoint,
        outcome: &Outcome,
        sync: bool,
    ) -> std::result::Result<(), SinkError> {
        let path = self.folder.join(CHECKPOINT);
        disk::change(&path, || {
            checkpoint.save(&path, sync).map_err(|error| match error {
                CheckpointError::Io { source, .. } => source,
                other => std::io::Error::other(other),
            })
        })?;
        self.manifest.update(outcome);
        self.manifest.write(&self.folder, durability(sync))?;
        Ok(if sync { disk::sync(&self.folder) } else { Ok(()) }?)
    }
}
