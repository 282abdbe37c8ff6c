//! Runs whose draws are handed to the engine, which spreads them over threads and stores them.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcmc_core::algorithm::{
    Algorithm, AlgorithmError, DrawLayout, Evaluations, Group, Setup, Stretch, Tuning,
};
use mcmc_core::lanes::{LANES, Lanes, Mask};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Fault, Variable};
use mcmc_engine::{Alone, Discard, Memory};
use mcmc_store::{Input, Manifest, RunDirectory};

use crate::job::new_folder;
use crate::kernel::AnyAlgorithm;
use crate::{Abandoned, Error, Existing, Fit, Observer, Request, Result, Stage, Start, Storage};

/// Room for one draw of each chain of a group.
pub struct Row {
    pub active: Mask,
    /// For generated quantities.
    pub streams: [Stream; LANES],
    pub statistics: Vec<Lanes>,
    pub outputs: Vec<Lanes>,
}

/// Fills a row with a group's next draws.
pub type Feed<'a> = Box<dyn FnMut(&mut Row) -> std::result::Result<(), Fault> + Send + 'a>;

/// The draws of a derived run.
pub struct Supply<'a> {
    pub layout: DrawLayout,
    /// Of the generated quantities.
    pub seed: u64,
    /// Makes the feed of the chains at these places.
    pub feed: &'a (dyn Fn(Range<usize>) -> Feed<'a> + Sync),
}

impl Supply<'_> {
    /// The streams are those that sampling gives to the chains of these numbers.
    pub fn row(&self, chains: &Range<u64>) -> Row {
        let outputs = self.layout.variables.iter().map(Variable::len).sum();
        Row {
            active: Mask::first((chains.end - chains.start) as usize),
            streams: Stream::group(self.seed, chains.start, Purpose::Output),
            statistics: vec![Lanes::ZERO; self.layout.statistics.len()],
            outputs: vec![Lanes::ZERO; outputs],
        }
    }
}

impl Algorithm for Supply<'_> {
    type Shared = ();
    type Report = ();
    type Group<'a>
        = Fed<'a>
    where
        Self: 'a;

    fn layout(&self) -> DrawLayout {
        self.layout.clone()
    }

    fn plan(&self, _: &Setup) -> std::result::Result<(), AlgorithmError> {
        Ok(())
    }

    fn start<'a>(
        &'a self,
        setup: &Setup,
        (): &(),
        chains: Range<u64>,
    ) -> std::result::Result<Fed<'a>, AlgorithmError> {
        Ok(Fed { feed: (self.feed)(setup.indices(&chains)), row: self.row(&chains) })
    }

    fn restore<'a>(
        &'a self,
        _: &Setup,
        (): &(),
        _: Range<u64>,
        _: &[u8],
    ) -> std::result::Result<Fed<'a>, AlgorithmError> {
        Err(AlgorithmError::State("a derived run has no chains".into()))
    }

    fn window(&self, (): &()) -> Option<u64> {
        None
    }

    fn meet(&self, _: &Setup, (): &mut (), _: Vec<()>) {}

    fn tuning(&self, (): &()) -> Tuning {
        Tuning::new("none")
    }
}

pub struct Fed<'a> {
    feed: Feed<'a>,
    row: Row,
}

impl Group for Fed<'_> {
    type Shared = ();
    type Report = ();

    fn advance(&mut self, stretch: &mut Stretch<'_>) -> std::result::Result<(), Fault> {
        while stretch.begin_all() {
            (self.feed)(&mut self.row)?;
            if let Some(row) = stretch.finish_all(&self.row.statistics) {
                stretch.set_outputs(row, &self.row.outputs);
            }
        }
        Ok(())
    }

    fn reports(&self) -> Vec<()> {
        vec![(); self.row.active.count()]
    }

    fn apply(&mut self, (): &()) -> std::result::Result<(), Fault> {
        Ok(())
    }

    fn save(&self) -> std::result::Result<Vec<u8>, AlgorithmError> {
        Ok(Vec::new())
    }

    fn evaluations(&self) -> Evaluations {
        Evaluations::default()
    }
}

impl Request<'_> {
    /// Stores the draws of `supply` as the run that `manifest` describes.
    pub(crate) fn derive(
        &self,
        supply: &Supply<'_>,
        manifest: Manifest,
        inputs: Arc<[Input]>,
        observer: &mut impl Observer,
        started: Instant,
    ) -> Result<Fit> {
        let mut sampler = self.sampler(&manifest, started);
        let plan = AnyAlgorithm::plan(supply, &sampler, &Alone)?;
        let (folder, overwrite) = match &self.storage {
            Storage::Memory => {
                observer.start(Start {
                    folder: None,
                    seed: supply.seed,
                    is_new: true,
                    plan: &plan,
                })?;
                let mut memory = Memory::default();
                let outcome = supply.run(None, &sampler, &mut memory, &Alone)?;
                return Fit::in_memory(manifest, inputs, &plan, outcome, Some(memory));
            }
            Storage::Directory(folder, Existing::Refuse) => (folder.clone(), false),
            Storage::Directory(folder, Existing::Overwrite) => (folder.clone(), true),
            Storage::NewDirectory => (new_folder(&self.model)?, false),
            _ => {
                return Err(Error::bad_input("these draws go to memory or to a new run directory"));
            }
        };
        // Nothing goes on from a checkpoint, so only the last is worth making.
        sampler = sampler.checkpoint_every(Duration::MAX);
        let write = || {
            let settings = manifest.settings.clone();
            let mut run = RunDirectory::create(&folder, manifest.seed, settings, inputs, overwrite)
                .map_err(|error| match error {
                    mcmc_store::Error::Exists { .. } => Error::from(error)
                        .with_help("choose another directory, or replace it with `overwrite`"),
                    error => error.into(),
                })?;
            run.manifest_mut().take_over(manifest);
            let (seed, folder) = (supply.seed, Some(&*folder));
            observer.start(Start { folder, seed, is_new: true, plan: &plan })?;
            let stage = Stage::Sampling { checkpoint_every: Duration::ZERO };
            let work = || supply.run(Some(&mut run), &sampler, &mut Discard, &Alone);
            Ok(observer.during(stage, work, || Ok(Abandoned::default()))?)
        };
        let outcome: Result<mcmc_engine::Outcome> = write();
        if self.storage == Storage::NewDirectory {
            // This succeeds only if the run never began.
            std::fs::remove_dir(&folder).ok();
        }
        outcome.map(|outcome| Fit::in_directory(&folder, outcome.status.into(), Some(outcome)))
    }
}
