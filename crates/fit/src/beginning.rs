//! The kind of kernel that a run began with. It goes on so, whatever this version would choose.

use std::path::Path;

use mcmc_engine::Checkpoint;
use mcmc_store::Manifest;

/// A statistic that Hamiltonian kernels have, and sweeps lack.
const HAMILTONIAN: &str = "energy__";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beginning {
    NotYet,
    Hamiltonian,
    Other,
}

impl Beginning {
    pub fn of_run(manifest: &Manifest, checkpoint: Option<&Path>) -> Self {
        // The sampler reports a file that cannot be read.
        let saved = checkpoint.and_then(|file| Checkpoint::load(file).ok()?);
        let stored = manifest.statistics.iter().map(|statistic| &statistic.name);
        let names: Vec<&String> =
            saved.iter().flat_map(Checkpoint::statistics).chain(stored).collect();
        match names.iter().any(|&name| name == HAMILTONIAN) {
            _ if names.is_empty() => Self::NotYet,
            true => Self::Hamiltonian,
            false => Self::Other,
        }
    }
}
