//! Every change that the store makes to a run's files, so that tests can make each one fail.
//!
//! A file is written under a temporary name and renamed, so a killed process never leaves half of
//! one. Syncing guards against power loss too, but takes longer than a small run, so callers choose.

use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};

use mcmc_engine::files::{self, create_anew, sync_file, sync_folder};

use crate::{Error, Result};

/// Whether a write must reach the device before it counts as done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// Survives the death of the process.
    Cached,
    /// Survives the death of the machine.
    Synced,
}

/// A file being written under a temporary name.
#[derive(Debug)]
pub(crate) struct Draft(File, PathBuf);

impl Draft {
    pub fn create(path: &Path) -> Result<Self> {
        let file = step(path).and_then(|()| create_anew(path)).map_err(Error::writing(path))?;
        Ok(Self(file, path.to_owned()))
    }

    pub fn finish(&self, durability: Durability) -> io::Result<()> {
        match durability {
            Durability::Cached => Ok(()),
            Durability::Synced => step(&self.1).and_then(|()| sync_file(&self.0)),
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(fault) = step(&self.1) {
            // A disk that fills keeps the start of what it was given.
            self.0.write_all(&bytes[..bytes.len() / 2])?;
            return Err(fault);
        }
        self.0.write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice]) -> io::Result<usize> {
        step(&self.1).and_then(|()| self.0.write_vectored(slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes `pieces`, one after another, as the file at `path`.
pub(crate) fn write(path: &Path, pieces: &[&[u8]], durability: Durability) -> Result<()> {
    let mut draft = Draft::create(path)?;
    for piece in pieces {
        draft.write_all(piece).map_err(Error::writing(path))?;
    }
    draft.finish(durability).map_err(Error::writing(path))
}

/// Lets other code change the file at `path`.
pub(crate) fn change(path: &Path, work: impl FnOnce() -> io::Result<()>) -> Result<()> {
    step(path).and_then(|()| work()).map_err(Error::writing(path))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    change(to, || files::rename(from, to))
}

/// Makes a file's contents, or a folder's list of names, survive a power loss.
pub(crate) fn sync(path: &Path) -> Result<()> {
    if path.is_dir() {
        return change(path, || sync_folder(path));
    }
    change(path, || sync_file(&File::options().read(true).write(cfg!(windows)).open(path)?))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    step(path).and_then(|()| fs::create_dir_all(path)).map_err(Error::writing(path))
}

/// Removes a file, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    change(path, || files::remove(path))
}

#[cfg(not(test))]
fn step(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
use faults::step;

#[cfg(test)]
pub(crate) mod faults {
    use std::collections::BTreeMap;
    use std::io;
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;

    static STEPS_LEFT: Mutex<BTreeMap<PathBuf, usize>> = Mutex::new(BTreeMap::new());

    /// Runs `work` while changes under `root` fail, from the `steps`-th on.
    pub fn failing_after<T>(root: &Path, steps: usize, work: impl FnOnce() -> T) -> T {
        STEPS_LEFT.lock().unwrap().insert(root.to_owned(), steps);
        let result = work();
        STEPS_LEFT.lock().unwrap().remove(root);
        result
    }

    pub fn step(path: &Path) -> io::Result<()> {
        if let Some((_, left)) =
            STEPS_LEFT.lock().unwrap().iter_mut().find(|(root, _)| path.starts_with(root))
        {
            *left = left.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        }
        Ok(())
    }
}
