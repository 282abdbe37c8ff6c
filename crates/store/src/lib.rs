//! Run directories, and the files that other samplers write.
//!
//! A [`RunWriter`] is a sink that keeps a run's draws as Parquet, beside its inputs, its
//! checkpoints and a [`Manifest`]. [`Unfinished`] takes such a directory up again. [`Draws`] reads
//! any mix of run directories and CSV files a few columns at a time, and [`Run`] exports one.

mod disk;
mod draws;
mod error;
mod export;
mod layout;
mod parts;
mod run;
mod text;

pub use draws::Draws;
pub use error::{Error, Result};
pub use run::{
    Input, InputKind, InputRecord, Manifest, Run, RunWriter, Settings, Status, Totals, Unfinished,
    holds_run,
};
pub use text::Matrix;

/// The version of the run directory's format that is written, and the newest that is read.
pub const FORMAT_VERSION: u32 = 1;
