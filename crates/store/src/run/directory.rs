//! Starting or resuming a run in its directory, on any number of ranks.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use mcmc_core::algorithm::Algorithm;
use mcmc_engine::{
    Alone, Batch, Checkpoint, Discard, Outcome, Plan, Progress, Ranks, Sampler, Sink, SinkError,
};
use ndarray::Array3;

use super::folder::{Lock, holds_run};
use super::identity::Identity;
use super::resumption::Resumption;
use super::writer::Stage;
use super::{Derivation, Input, Manifest, RunWriter, Settings, Status, StoredRun, room};
use crate::{Error, Result};

/// Runs the chains into the run directory `folder`: starts the run, continues the one that is
/// there bit for bit, or extends it if the length has grown. Any other run there is refused.
///
/// ```
/// use mcmc_engine::{Sampler, kernel::Metropolis, target::Density};
///
/// # let root = tempfile::tempdir()?;
/// # let folder = root.path().join("fit");
/// let target = Density::named(["x"], |x| -0.5 * x[0] * x[0]);
/// let sampler = Sampler::new(1).chains(32).draws(100);
/// mcmc_store::sample_into(&folder, &sampler, &Metropolis::new(&target))?;
/// assert_eq!(mcmc_store::Manifest::read(&folder)?.settings.chains, 32);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn sample_into(
    folder: impl AsRef<Path>,
    sampler: &Sampler,
    algorithm: &impl Algorithm,
) -> Result<Outcome> {
    let (folder, plan) = (folder.as_ref(), sampler.plan(algorithm)?);
    let shared = algorithm.plan(plan.setup()).map_err(mcmc_engine::Error::from)?;
    let kernel = algorithm.tuning(&shared).kernel;
    let mut directory = if holds_run(folder) {
        RunDirectory::open(folder)?
    } else {
        let settings = Settings { kernel: kernel.clone(), ..Settings::default() };
        RunDirectory::create(folder, plan.settings.seed, settings, Arc::default(), false)?
    };
    let settings = &mut directory.manifest_mut().settings;
    if settings.kernel != Settings::default().kernel {
        settings.kernel = kernel;
    }
    directory.run(sampler, algorithm, &mut Discard, &Alone)
}

/// A new or a stored run that this process is about to write: [`sample_into`] in steps, for a
/// caller that keeps inputs with the run, builds its algorithm from them, or has several ranks.
///
/// Nothing on disk changes before [`run`](Self::run) or [`postpone`](Self::postpone).
pub struct RunDirectory {
    writer: RunWriter,
    inputs: Arc<[Input]>,
    checkpoint: Option<Checkpoint>,
}

impl RunDirectory {
    /// Checks that a new run may go in `folder`. With `overwrite` it replaces any run there.
    pub fn create(
        folder: &Path,
        seed: u64,
        settings: Settings,
        inputs: Arc<[Input]>,
        overwrite: bool,
    ) -> Result<Self> {
        let (manifest, inputs) = (Manifest::new(seed, settings), Input::files(inputs));
        let writer = RunWriter::sharing_inputs(folder, manifest, inputs.clone(), overwrite)?;
        Ok(Self { writer, inputs, checkpoint: None })
    }

    /// Locks a stored run. Refuses one that is being written, whose inputs were altered, whose
    /// checkpoint is another's, or whose format is newer.
    pub fn open(folder: &Path) -> Result<Self> {
        // No lock file must appear in a folder that is refused.
        if let Some(Derivation { method, .. }) = Manifest::read(folder)?.derived {
            let reason = format!("its draws come from `{method}`, and it has no chains to go on");
            return Err(Error::Mismatch { path: folder.into(), reason });
        }
        let lock = Lock::take(folder)?;
        let manifest = Manifest::read(folder)?;
        let inputs =
            manifest.inputs.iter().map(|input| input.load(folder)).collect::<Result<_>>()?;
        let (stored, checkpoint) = Resumption::find(folder, &manifest)?;
        let stage = Stage::Resumed(stored.into());
        let writer = RunWriter::new(folder.to_owned(), manifest, stage, Some(lock));
        Ok(Self { writer, inputs, checkpoint })
    }

    /// Checks that a command with these options and inputs means this run, of whatever length.
    pub fn check_same(&self, seed: u64, settings: &Settings, inputs: &[Input]) -> Result<()> {
        let asked = Manifest { seed, settings: settings.clone(), ..self.manifest().clone() };
        let differs = |(old, new): &(&Input, &Input)| !old.is_same_as(new);
        let reason = match self.inputs.iter().zip(inputs).find(differs) {
            Some((old, new)) => {
                Some(format!("{} differs from the stored copy of {}", new.name, old.name))
            }
            None if self.inputs.len() != inputs.len() => Some(format!(
                "it had {} input files and now has {}",
                self.inputs.len(),
                inputs.len()
            )),
            None => Identity::of(self.manifest()).conflict(&Identity::of(&asked)),
        };
        reason.map_or(Ok(()), |reason| Err(Error::Mismatch { path: self.folder().into(), reason }))
    }

    /// Gives a stored run the length that `settings` have. A finished run that has it already stays
    /// finished, and its draws are verified.
    pub fn set_length(&mut self, settings: &Settings) -> Result<()> {
        let RunWriter { folder, manifest, .. } = &mut self.writer;
        if !settings.has_same_length(&manifest.settings) {
            manifest.status = Status::Running;
        }
        manifest.settings.draws = settings.draws;
        manifest.settings.target_ess = settings.target_ess;
        manifest.settings.max_draws = settings.max_draws;
        if manifest.is_finished() { StoredRun::open(folder)?.verify() } else { Ok(()) }
    }

    /// Gives every rank the directory that only the first has created or opened.
    pub fn share(first: Option<Self>, ranks: &dyn Ranks) -> Result<Self> {
        let broadcast = |bytes: &[u8]| ranks.all_gather(bytes).swap_remove(0);
        if let Some(first) = first {
            if ranks.count() > 1 {
                let facts = (first.folder().as_os_str(), first.manifest(), &first.inputs);
                broadcast(&serde_json::to_vec(&facts).expect("every key is a string"));
                broadcast(&first.checkpoint.as_ref().map(Checkpoint::to_bytes).unwrap_or_default());
            }
            return Ok(first);
        }
        let (facts, saved) = (broadcast(&[]), broadcast(&[]));
        let garbled = |message| Error::Sampling(mcmc_engine::Error::Rank { rank: 0, message });
        let (folder, manifest, inputs): (OsString, _, _) =
            serde_json::from_slice(&facts).map_err(|error| garbled(error.to_string()))?;
        let checkpoint = (!saved.is_empty()).then(|| Checkpoint::from_bytes(&saved)).transpose();
        let checkpoint = checkpoint.map_err(|error| garbled(error.to_string()))?;
        let writer = RunWriter::new(folder.into(), manifest, Stage::Following, None);
        Ok(Self { writer, inputs, checkpoint })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.writer.folder
    }

    /// What `run.json` is to say.
    pub fn manifest(&self) -> &Manifest {
        &self.writer.manifest
    }

    /// For what only the caller knows, such as the time to compile. The run sets the rest.
    pub fn manifest_mut(&mut self) -> &mut Manifest {
        &mut self.writer.manifest
    }

    /// The model and data, until the run begins.
    pub fn inputs(&self) -> &Arc<[Input]> {
        &self.inputs
    }

    /// Whether the run is still to be created.
    pub fn is_new(&self) -> bool {
        matches!(self.writer.stage, Stage::New { .. })
    }

    /// Whether [`run`](Self::run) has changed the directory, which can then be resumed.
    pub fn has_begun(&self) -> bool {
        matches!(self.writer.stage, Stage::Leading | Stage::Following)
    }

    /// Stores a new run that is stopped before it has an algorithm, and says whether the folder now
    /// holds this run. One that it was to replace is left alone, since this one may never start.
    pub fn postpone(&mut self) -> Result<bool> {
        if self.is_new() && holds_run(self.folder()) {
            return Ok(false);
        }
        if self.is_new() {
            self.writer.manifest.status = Status::Stopped;
            self.writer.set_up()?;
        }
        Ok(true)
    }

    /// Starts or continues the run. Every rank makes this call, and an error reaches them all.
    ///
    /// `watcher` is told of the plan, the new draws and the progress, but has no part in checkpoints.
    pub fn run(
        &mut self,
        sampler: &Sampler,
        algorithm: &impl Algorithm,
        watcher: &mut dyn Sink,
        ranks: &dyn Ranks,
    ) -> Result<Outcome> {
        self.inputs = Arc::default();
        let mut sampler = sampler.clone().with_checkpoints();
        if let Some(checkpoint) = self.checkpoint.take() {
            sampler = sampler.resume(checkpoint);
        }
        let plan = ranks.agree(sampler.plan_across(algorithm, ranks))?;
        if plan.rank == 0 {
            room::warn_if_short(&plan, self.folder(), self.manifest());
        }
        let writer = &mut self.writer;
        let mut run = || {
            if ranks.count() > 1 {
                let prepared = writer.prepare(&plan);
                ranks.agree(prepared.map_err(|error| mcmc_engine::Error::Sink(error.into())))?;
            }
            sampler.run_across(algorithm, &mut Watched { writer, watcher }, ranks)
        };
        let outcome = run().inspect_err(|_| self.writer.fail())?;
        if outcome.status == mcmc_engine::Status::Stopped {
            self.writer.stop()?;
        }
        Ok(outcome)
    }
}

/// Unlike a pair of sinks, it leaves checkpoints the same whoever watches.
struct Watched<'a> {
    writer: &'a mut RunWriter,
    watcher: &'a mut dyn Sink,
}

type Fed<T = ()> = std::result::Result<T, SinkError>;

impl Sink for Watched<'_> {
    fn begin(&mut self, plan: &Plan, marks: &[Vec<u8>]) -> Fed {
        self.writer.begin(plan, marks)?;
        self.watcher.begin(plan, &[])
    }

    fn draws(&mut self, batch: &Batch) -> Fed {
        self.writer.draws(batch)?;
        self.watcher.draws(batch)
    }

    fn progress(&mut self, progress: &Progress) {
        self.watcher.progress(progress);
    }

    fn can_read(&self) -> bool {
        true
    }

    fn read(&mut self, columns: &[usize]) -> Fed<Array3<f64>> {
        self.writer.read(columns)
    }

    fn commit(&mut self, sync: bool) -> Fed<Vec<u8>> {
        self.writer.commit(sync)
    }

    fn checkpoint(&mut self, checkpoint: &Checkpoint, outcome: &Outcome, sync: bool) -> Fed {
        self.writer.checkpoint(checkpoint, outcome, sync)
    }
}
