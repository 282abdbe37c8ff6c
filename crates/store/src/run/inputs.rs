//! The copies of a run's model and data, from which it resumes when the originals are gone.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcmc_data::Values;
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
    /// Its contents, unless it has `values`.
    pub text: String,
    /// Data that have stayed in memory. A run directory takes them [as a file](Self::into_file).
    #[serde(skip)]
    pub values: Option<Values>,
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
        Self { kind, name: name.into(), text: text.into(), values: None }
    }

    /// Data that need no text unless they are to be kept. Their file adds an extension to `name`.
    pub fn in_memory(name: &str, values: Values) -> Self {
        Self { values: Some(values), ..Self::new(InputKind::Data, name, "") }
    }

    /// Its text, or that of its values.
    pub fn contents(&self) -> Cow<'_, str> {
        self.values.as_ref().map_or(Cow::Borrowed(&*self.text), |values| values.text().into())
    }

    /// The same input with text in place of any values.
    #[must_use]
    pub fn into_file(self) -> Self {
        let Some(values) = &self.values else { return self };
        Self::new(self.kind, format!("{}.{}", self.name, values.extension()), values.text())
    }

    /// All of them as files. They are shared if they are files already.
    pub(super) fn files(all: Arc<[Self]>) -> Arc<[Self]> {
        if all.iter().all(|input| input.values.is_none()) {
            return all;
        }
        all.iter().cloned().map(Self::into_file).collect()
    }

    /// Whether both are of one kind and hold the same, under whatever names.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match (&self.values, &other.values) {
                (Some(own), Some(others)) => own == others,
                _ => self.contents() == other.contents(),
            }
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
        let input = Input::new(self.kind, &*self.name, text);
        if input.hash() == self.hash { Ok(input) } else { Err(Error::AlteredInput { path }) }
    }
}
