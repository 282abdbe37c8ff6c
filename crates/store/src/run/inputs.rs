//! The copies of a run's model and data, from which it resumes when the originals are gone.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::folder::{INPUTS, draft_of};
use crate::disk::{self, Durability};
use crate::{Error, Result};

/// What an input file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputKind {
    /// The model.
    Model,
    /// A file that the model includes.
    Include,
    /// Data.
    Data,
    /// Starting values.
    Init,
}

/// The text of a file that a run depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// What it is for.
    pub kind: InputKind,
    /// Its path as the user or the `#include` gave it.
    pub name: String,
    /// Its contents.
    pub text: String,
}

/// An [`Input`] as `run.json` lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InputRecord {
    /// What it is for.
    pub kind: InputKind,
    /// Its path as it was given.
    pub name: String,
    /// The name of its copy in `inputs/`.
    pub file: String,
    /// `xxh64:` and the XXH64 of its contents, in hexadecimal.
    pub hash: String,
}

impl Input {
    /// The file that was given as `name`, and holds `text`.
    pub fn new(kind: InputKind, name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind, name: name.into(), text: text.into() }
    }

    pub(super) fn hash(&self) -> String {
        format!("xxh64:{:016x}", XxHash64::oneshot(0, self.text.as_bytes()))
    }

    /// Its record as the run's `number`-th input.
    pub(super) fn record(&self, number: usize) -> InputRecord {
        let base = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let portable = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
        let base: String = base.chars().filter(portable).take(100).collect();
        let (name, file) = (self.name.clone(), format!("{number}-{base}"));
        InputRecord { kind: self.kind, name, file, hash: self.hash() }
    }

    /// Writes the copy that `record` stands for.
    pub(super) fn store(&self, folder: &Path, record: &InputRecord) -> Result<()> {
        let draft = draft_of(folder, INPUTS);
        disk::write(&draft, &[self.text.as_bytes()], Durability::Cached)?;
        disk::rename(&draft, &record.path_in(folder))
    }
}

impl InputRecord {
    /// Whatever `run.json` says, the copy is looked for in `inputs/` alone.
    pub(super) fn path_in(&self, folder: &Path) -> PathBuf {
        folder.join(INPUTS).join(Path::new(&self.file).file_name().unwrap_or_default())
    }

    /// Reads the copy, which must be unchanged.
    pub(super) fn load(&self, folder: &Path) -> Result<Input> {
        let path = self.path_in(folder);
        let text = fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let input = Input { kind: self.kind, name: self.name.clone(), text };
        if input.hash() == self.hash { Ok(input) } else { Err(Error::AlteredInput { path }) }
    }
}
