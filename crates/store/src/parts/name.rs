//! The file names of parts.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Orders parts so that each chain's rows come in the order in which they were drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartName {
    pub(super) sequence: usize,
    pub(super) rank: usize,
}

impl PartName {
    pub(super) fn parse(file_name: &str) -> Option<Self> {
        let numbers = file_name.strip_prefix("part-")?.strip_suffix(".parquet")?;
        let (sequence, rank) = numbers.split_once('-')?;
        let name = Self { sequence: sequence.parse().ok()?, rank: rank.parse().ok()? };
        (name.path_in(Path::new("")) == Path::new(file_name)).then_some(name)
    }

    pub(super) fn path_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("part-{:06}-{:04}.parquet", self.sequence, self.rank))
    }

    /// Where the part is written: beside the folder, so that no reader picks it up.
    pub(super) fn draft_for(self, folder: &Path) -> PathBuf {
        folder.with_added_extension(format!("{}.partial", self.rank))
    }
}

/// The files in `folder` that are named as parts.
pub(crate) fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(names_in(folder)?.into_iter().map(|name| name.path_in(folder)).collect())
}

pub(super) fn names_in(folder: &Path) -> Result<Vec<PartName>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::reading(folder))?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let file_name = entry.map_err(Error::reading(folder))?.file_name();
        names.extend(file_name.to_str().and_then(PartName::parse));
    }
    names.sort();
    Ok(names)
}
