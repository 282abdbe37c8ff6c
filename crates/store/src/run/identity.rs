//! What tells a run's checkpoints from any other's.

use serde::{Deserialize, Serialize};

use super::{Manifest, Settings};

/// All that the draws depend on. A checkpoint holds it as JSON, so later versions can add to it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    #[serde(default)]
    id: Option<String>,
    seed: u64,
    settings: Settings,
    hashes: Vec<String>,
}

impl Identity {
    pub fn of(manifest: &Manifest) -> Self {
        let hashes = manifest.inputs.iter().map(|input| input.hash.clone()).collect();
        Self {
            id: manifest.id.clone(),
            seed: manifest.seed,
            settings: manifest.settings.clone(),
            hashes,
        }
    }

    /// Reads a checkpoint's mark. That of a pair of sinks is both theirs, and the first's length.
    pub fn from_mark(mark: &[u8]) -> Option<Self> {
        let first = serde_json::Deserializer::from_slice(mark).into_iter().next()?.ok();
        first.or_else(|| {
            let (both, length) = mark.split_last_chunk()?;
            Self::from_mark(both.get(u64::from_le_bytes(*length) as usize..)?)
        })
    }

    /// How `later` differs, if it does.
    pub fn conflict(&self, later: &Self) -> Option<String> {
        if self.seed != later.seed {
            Some(format!("`seed` was {} and is now {}", self.seed, later.seed))
        } else if self.hashes != later.hashes {
            Some("the inputs have changed".into())
        } else if self.id != later.id {
            Some("they belong to different runs".into())
        } else {
            self.settings.conflict(&later.settings)
        }
    }
}
