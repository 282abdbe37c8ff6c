//! Where a fit's draws are.

use std::path::PathBuf;
use std::sync::Arc;

use mcmc_engine::Run;
use mcmc_store::{Input, InputKind, Manifest};

#[derive(Debug)]
pub(crate) enum Content {
    Paths(Vec<PathBuf>),
    Memory(Arc<Held>),
    Discarded,
}

/// A run in memory, with what a run directory would say of it.
#[derive(Debug)]
pub(crate) struct Held {
    pub run: Run,
    pub manifest: Manifest,
    /// The model, and then the other files that it was run on.
    pub inputs: Arc<[Input]>,
}

impl Held {
    pub fn model(&self) -> Option<&Input> {
        self.inputs.iter().find(|input| input.kind == InputKind::Model)
    }
}
