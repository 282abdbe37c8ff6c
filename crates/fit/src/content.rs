//! Where a fit's draws are.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use mcmc_diag::{Column, ReadError, Source};
use mcmc_store::{Input, InputKind, Manifest};
use ndarray::{Array3, Axis};

#[derive(Debug)]
pub(crate) enum Content {
    Paths(Vec<PathBuf>),
    Memory(Arc<Held>),
    Discarded,
}

/// A run in memory, with what a run directory would say of it.
#[derive(Debug)]
pub(crate) struct Held {
    pub manifest: Manifest,
    /// The model, and then the other files that it was run on.
    pub inputs: Arc<[Input]>,
    /// As columns by chains by draws.
    pub warmup: Array3<f64>,
    pub values: Array3<f64>,
    columns: Vec<Column>,
    chain_ids: Vec<usize>,
}

impl Held {
    pub fn new(manifest: Manifest, inputs: Arc<[Input]>, phases: [Array3<f64>; 2]) -> Self {
        let ([warmup, values], columns) = (phases, manifest.columns());
        let chain_ids = (manifest.settings.first_chain as usize..).take(values.dim().1).collect();
        Self { manifest, inputs, warmup, values, columns, chain_ids }
    }

    pub fn model(&self) -> Option<&Input> {
        self.inputs.iter().find(|input| input.kind == InputKind::Model)
    }
}

impl Source for Held {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn chain_ids(&self) -> &[usize] {
        &self.chain_ids
    }

    fn draws(&self) -> usize {
        self.values.dim().2
    }

    fn read(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        self.read_within(columns, 0..self.draws())
    }

    fn read_within(
        &self,
        columns: &[usize],
        draws: Range<usize>,
    ) -> Result<Array3<f64>, ReadError> {
        Ok(self.values.slice_axis(Axis(2), draws.into()).select(Axis(0), columns))
    }

    fn read_warmup(&self, columns: &[usize]) -> Result<Array3<f64>, ReadError> {
        Ok(self.warmup.select(Axis(0), columns))
    }
}
