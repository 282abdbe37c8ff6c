//! The sink that writes a run directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mcmc_engine::{Batch, Checkpoint, CheckpointError, Outcome, Phase, Plan, Sink, SinkError};
use ndarray::Array3;

use super::folder::{self, CHECKPOINT, INPUTS, Lock, PHASES};
use super::identity::Identity;
use super::{Input, Manifest, Status, Unfinished};
use crate::disk::{self, Durability};
use crate::parts::{Key, PartTable, PartWriter, Rewind};
use crate::{Error, Result};

/// Writes one rank's share of a run directory. The first rank also writes all but the draws.
///
/// Nothing is changed until the chains have started, so a run that cannot start leaves no trace,
/// and the folder is set up while they warm up.
pub struct RunWriter {
    folder: PathBuf,
    manifest: Manifest,
    stage: Stage,
    lock: Option<Lock>,
    /// Of saved warm-up and of the draws, once the run has begun.
    parts: Vec<PartWriter>,
    /// This rank's chains, counted from 1.
    chains: Vec<u32>,
    /// The draws as last read, until more arrive.
    table: Option<PartTable>,
    unsynced: Vec<PathBuf>,
}

enum Stage {
    New {
        inputs: Vec<Input>,
        overwrite: bool,
    },
    /// With the rows that each chain had at the checkpoint, in warm-up and after.
    Resumed([BTreeMap<u32, u32>; 2]),
    Leading,
    Following,
}

impl RunWriter {
    /// Checks that a new run may go in `folder`. With `overwrite` it replaces any run there.
    pub fn create(
        folder: &Path,
        manifest: Manifest,
        inputs: Vec<Input>,
        overwrite: bool,
    ) -> Result<Self> {
        let lock = folder::check_vacant(folder, overwrite)?;
        Ok(Self::new(folder.to_owned(), manifest, Stage::New { inputs, overwrite }, lock))
    }

    /// Continues `run` from its checkpoint, which the sampler must be given too.
    pub fn resume(run: Unfinished) -> Self {
        let Unfinished { folder, manifest, lock, checkpoint, .. } = run;
        let lengths = [Phase::Warmup, Phase::Sampling].map(|phase| {
            let kept = |chain| {
                checkpoint.as_ref().map_or(0, |saved| saved.draws(phase, u64::from(chain) - 1))
            };
            manifest.chains().map(|chain| (chain, kept(chain) as u32)).collect()
        });
        Self::new(folder, manifest, Stage::Resumed(lengths), Some(lock))
    }

    /// For every rank but the first, which must [`prepare`](Self::prepare) before the run begins.
    pub fn follow(folder: &Path, manifest: Manifest) -> Self {
        Self::new(folder.to_owned(), manifest, Stage::Following, None)
    }

    fn new(folder: PathBuf, manifest: Manifest, stage: Stage, lock: Option<Lock>) -> Self {
        let (parts, chains, table, unsynced) = Default::default();
        Self { folder, manifest, stage, lock, parts, chains, table, unsynced }
    }

    /// Creates the directory, or drops the rows that came after the checkpoint. The sampler calls
    /// this itself, but ranks must wait for it.
    pub fn prepare(&mut self, plan: &Plan) -> Result<()> {
        let mismatch =
            |reason: &str| Error::Mismatch { path: self.folder.clone(), reason: reason.into() };
        let has_columns = self.manifest.statistics == plan.statistics
            && self.manifest.variables == plan.variables;
        if matches!(self.stage, Stage::Resumed(_)) && !has_columns {
            return Err(mismatch(
                "the model and kernel now give other columns than run.json lists",
            ));
        }
        self.manifest.describe(plan);
        self.manifest.check_size().map_err(|reason| Error::TooLarge { reason })?;
        match &self.stage {
            Stage::New { inputs, overwrite } => {
                if self.lock.is_some() {
                    folder::clear(&self.folder)?;
                } else {
                    disk::create_folder(&self.folder)?;
                    self.lock = Some(Lock::take(&self.folder)?);
                    // Another process may have made a whole run here since the folder was checked.
                    match (folder::holds_run(&self.folder), overwrite) {
                        (true, true) => folder::clear(&self.folder)?,
                        (true, false) => return Err(Error::Exists { path: self.folder.clone() }),
                        (false, _) => {}
                    }
                }
                disk::create_folder(&self.folder.join(INPUTS))?;
                let store = |(input, number): (&Input, usize)| input.store(&self.folder, number);
                self.manifest.inputs = inputs.iter().zip(1..).map(store).collect::<Result<_>>()?;
                self.manifest.write(&self.folder, Durability::Cached)?;
            }
            Stage::Resumed(lengths) => self.rewind(lengths)?,
            Stage::Leading | Stage::Following => return Ok(()),
        }
        self.stage = Stage::Leading;
        self.unsynced =
            self.manifest.inputs.iter().map(|input| input.path_in(&self.folder)).collect();
        self.unsynced.extend([self.folder.join(INPUTS), self.folder.join("..")]);
        let phases = &PHASES[usize::from(!self.manifest.settings.save_warmup)..];
        phases.iter().try_for_each(|phase| disk::create_folder(&self.folder.join(phase)))
    }

    fn rewind(&self, lengths: &[BTreeMap<u32, u32>; 2]) -> Result<()> {
        let layout = self.manifest.layout();
        let plan = |phase: usize| {
            Rewind::plan(&self.folder.join(PHASES[phase]), &layout, lengths[phase].clone())
        };
        let rewinds = [plan(0)?, plan(1)?];
        // The status changes first: a run that has lost rows must never claim to be done.
        self.manifest.write(&self.folder, Durability::Synced)?;
        folder::remove_drafts(&self.folder)?;
        rewinds.iter().try_for_each(|rewind| rewind.apply(&layout))
    }

    /// Whether the directory holds this run, which can then be resumed.
    pub fn has_begun(&self) -> bool {
        matches!(self.stage, Stage::Leading | Stage::Following)
    }

    /// Records that the run has failed, as far as the disk allows.
    pub fn fail(mut self) {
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
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> std::result::Result<(), SinkError> {
        if let (0, Some(mark)) = (plan.rank, marks.first())
            && let Some(reason) =
                serde_json::from_slice::<Identity>(mark)?.conflict(&Identity::of(&self.manifest))
        {
            let reason = format!("run.json does not match the checkpoint: {reason}");
            return Err(Error::Mismatch { path: self.folder.clone(), reason }.into());
        }
        self.prepare(plan)?;
        self.chains = plan.local_chains.clone().map(|chain| chain as u32 + 1).collect();
        let layout = self.manifest.layout();
        let open =
            |phase: &&str| PartWriter::open(self.folder.join(phase), layout.clone(), plan.rank);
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
