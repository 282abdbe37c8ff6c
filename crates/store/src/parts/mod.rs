//! A folder of Parquet parts that together hold one table of draws.
//!
//! Rows are only ever added, each chain's in order, and a part appears whole or not at all. So a
//! checkpoint needs no list of files: it says how many rows each chain had, and [`Rewind`] drops
//! whatever came later, whichever rank wrote it.

mod batch;
mod decode;
mod encode;
mod page;
mod rewind;
mod seal;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use batch::Batch;
pub(crate) use decode::Key;
use decode::{Part, RowGroup};
pub(crate) use rewind::Rewind;
pub(crate) use table::PartTable;
pub(crate) use writer::PartWriter;

use crate::{Error, Result};

/// Stands for NaN in an integer column, as it does in Stan and R.
const UNDEFINED_INTEGER: i32 = i32::MIN;

/// Opens the `created_by` entry of every part.
const CREATOR: &str = "mcmc-engine";

/// The key in a part's metadata that names its run and phase.
const OWNER_KEY: &str = "mcmc_engine_run";

/// Opens and ends every Parquet file.
const MAGIC: &[u8] = b"PAR1";

/// Orders parts so that each chain's rows come in the order in which they were drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartName {
    sequence: usize,
    rank: usize,
}

impl PartName {
    fn parse(file_name: &str) -> Option<Self> {
        let numbers = file_name.strip_prefix("part-")?.strip_suffix(".parquet")?;
        let (sequence, rank) = numbers.split_once('-')?;
        let name = Self { sequence: sequence.parse().ok()?, rank: rank.parse().ok()? };
        (name.path_in(Path::new("")) == Path::new(file_name)).then_some(name)
    }

    fn path_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("part-{:06}-{:04}.parquet", self.sequence, self.rank))
    }

    /// Where the part is written: beside the folder, so that no reader picks it up.
    fn draft_for(self, folder: &Path) -> PathBuf {
        folder.with_added_extension(format!("{}.partial", self.rank))
    }
}

/// The files in `folder` that are named as parts.
pub(crate) fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(names_in(folder)?.into_iter().map(|name| name.path_in(folder)).collect())
}

fn names_in(folder: &Path) -> Result<Vec<PartName>> {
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
