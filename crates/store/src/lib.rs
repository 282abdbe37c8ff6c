//! Run directories, and the files that other samplers write.
//!
//! [`sample_into`] starts or resumes a run in a directory that keeps its draws as Parquet, beside
//! its inputs, its checkpoints and a [`Manifest`]. [`Draws`] reads any mix of run directories, CSV
//! and CODA files a few columns at a time, and an [`Exporter`] writes one as text.

mod disk;
mod draws;
mod error;
mod export;
mod layout;
mod outputs;
mod parts;
mod run;
mod text;

pub use draws::Draws;
pub use error::{Error, Result};
pub use export::{Exporter, Nesting};
pub use outputs::Outputs;
pub use run::{
    Derivation, Input, InputKind, InputRecord, Manifest, RunDirectory, RunWriter, Settings, Status,
    StoredRun, Totals, holds_run, memory_cap, sample_into,
};

/// The version of the run directory's format that is written, and the newest that is read.
pub const FORMAT_VERSION: u32 = 2;
