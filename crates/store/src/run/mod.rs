//! The run directory.

mod folder;
mod identity;
mod inputs;
mod manifest;
mod reader;
mod settings;
#[cfg(test)]
mod tests;
mod unfinished;
mod writer;

pub use folder::holds_run;
pub use inputs::{Input, InputKind, InputRecord};
pub use manifest::{Manifest, Status, Totals};
pub use reader::Run;
pub use settings::Settings;
pub use unfinished::Unfinished;
pub use writer::RunWriter;
