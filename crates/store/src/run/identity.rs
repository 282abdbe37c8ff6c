//! What tells a run's checkpoints from any other's.

use serde::{Deserialize, Serialize};

use super::{Manifest, Settings};

/// All that the draws depend on. A checkpoint holds it as JSON, so later versions can add to it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    seed: u64,
    settings: Settings,
    hashes: Vec<String>,
}

impl Identity {
    pub fn of(manifest: &Manifest) -> Self {
        let hashes = manifest.inputs.iter().map(|input| input.hash.clone()).collect();
        Self { seed: manifest.seed, settings: manifest.settings.clone(), hashes }
    }

    /// How `later` differs, if it does.
    pub fn conflict(&self, later: &Self) -> Option<String> {
        if self.seed != later.seed {
            Some(format!("--seed was {} and is now {}", self.seed, later.seed))
        } else if self.hashes != later.hashes {
            Some("the inputs have changed".into())
        } else {
            self.settings.conflict(&later.settings)
        }
    }
}
