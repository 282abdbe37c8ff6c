//! The run directory.

mod directory;
mod folder;
mod identity;
mod inputs;
mod manifest;
mod reader;
mod remains;
mod resumption;
mod room;
mod settings;
mod summaries;
#[cfg(test)]
mod tests;
mod writer;

pub use directory::{RunDirectory, sample_into};
pub use folder::holds_run;
pub(crate) use folder::is_file_of_run;
pub use inputs::{Input, InputKind, InputRecord};
pub use manifest::{Derivation, Manifest, Status, Totals};
pub use reader::StoredRun;
pub use room::memory_cap;
pub use settings::Settings;
pub use writer::RunWriter;
