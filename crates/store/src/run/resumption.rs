//! Where a stored run goes on from, and whether it may.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use mcmc_engine::{Checkpoint, CheckpointError, Phase, Plan};

use super::Manifest;
use super::folder::{CHECKPOINT, PREVIOUS_CHECKPOINT};
use super::identity::Identity;
use crate::{Error, Result};

/// A stored run as it was found.
pub(super) struct Resumption {
    stored: Manifest,
    /// The rows that each chain had at the checkpoint, in warm-up and after.
    pub lengths: [BTreeMap<u32, u32>; 2],
    /// Whether there is a checkpoint, and if so whether this version goes on from it bit for bit.
    is_current: Option<bool>,
    /// Whether the latest checkpoint was damaged, and was passed over.
    fell_back: bool,
}

impl Resumption {
    /// Also gives the newest intact checkpoint, or nothing if the run must start from its beginning.
    pub fn find(folder: &Path, manifest: &Manifest) -> Result<(Self, Option<Checkpoint>)> {
        let (path, previous) = (folder.join(CHECKPOINT), folder.join(PREVIOUS_CHECKPOINT));
        let checkpoint = match Checkpoint::load(&path) {
            // Before a run's only checkpoint comes its beginning.
            Err(CheckpointError::Damaged) if !previous.exists() => None,
            loaded => loaded.map_err(|cause| Error::Checkpoint { path: path.clone(), cause })?,
        };
        if let Some(mark) = checkpoint.as_ref().and_then(|saved| saved.marks().first()) {
            let conflict = match Identity::from_mark(mark) {
                Some(saved) => saved.conflict(&Identity::of(manifest)),
                None => Some("it was made for another sink".into()),
            };
            if let Some(reason) = conflict {
                let reason = format!("run.json does not match the checkpoint: {reason}");
                return Err(Error::Mismatch { path: folder.to_owned(), reason });
            }
        }
        let fell_back = path.exists() && checkpoint.as_ref().is_none_or(Checkpoint::fell_back);
        let warn = |message| tracing::warn!(code = "damaged_checkpoint", "{message}");
        if fell_back {
            warn("The latest checkpoint is damaged; going back to the one before.");
        } else if fs::read(previous).is_ok_and(|bytes| Checkpoint::from_bytes(&bytes).is_err()) {
            warn("The checkpoint before the latest is damaged, but is not needed.");
        }
        let lengths = [Phase::Warmup, Phase::Sampling].map(|phase| {
            let kept = |chain| {
                checkpoint.as_ref().map_or(0, |saved| saved.draws(phase, u64::from(chain) - 1))
            };
            manifest.chains().map(|chain| (chain, kept(chain) as u32)).collect()
        });
        let is_current = checkpoint.as_ref().map(Checkpoint::is_current);
        Ok((Self { stored: manifest.clone(), lengths, is_current, fell_back }, checkpoint))
    }

    /// Why the run cannot go on as `plan`, which `asked` describes.
    pub fn objection(&self, asked: &Manifest, plan: &Plan) -> Option<String> {
        let stored = &self.stored;
        let was_postponed = stored.statistics.is_empty() && stored.variables.is_empty();
        let has_columns =
            stored.statistics == asked.statistics && stored.variables == asked.variables;
        if let Some(reason) = Identity::of(stored).conflict(&Identity::of(asked)) {
            Some(reason)
        } else if !has_columns && !was_postponed {
            Some("the model and kernel now give other columns than run.json lists".into())
        } else if plan.resumes != self.is_current.is_some() {
            Some("the sampler continues a checkpoint that is not the directory's".into())
        } else {
            self.loss(asked)
        }
    }

    /// Going back to an earlier checkpoint drops rows, which is no loss only if they come again.
    fn loss(&self, asked: &Manifest) -> Option<String> {
        let (stored, made) = (&self.stored, self.stored.sampled());
        let rows = made.div_ceil(stored.thin());
        if self.lengths[1].values().all(|&length| u64::from(length) >= rows) {
            return None;
        }
        let goes_as_far = asked.settings.has_same_length(&stored.settings)
            || asked.settings.draws.is_some_and(|draws| draws >= made);
        let draws_alike = stored.id.is_some()
            && stored.engine_version == asked.engine_version
            && self.is_current != Some(false);
        let cause = if self.is_current.is_none() && !self.fell_back {
            "its checkpoints are gone"
        } else if !goes_as_far {
            "its latest checkpoint is lost, and it would now end sooner"
        } else if stored.is_finished() && !draws_alike {
            "its latest checkpoint is lost, and this version draws differently"
        } else {
            return None;
        };
        Some(format!("{cause}, so the draws of its {made} iterations would be lost"))
    }
}
