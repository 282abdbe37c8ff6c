//! The names within a run directory, and the right to change them.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;

use crate::disk;
use crate::{Error, Result};

pub(super) const MANIFEST: &str = "run.json";
pub(super) const CHECKPOINT: &str = "checkpoint";
pub(super) const PREVIOUS_CHECKPOINT: &str = "checkpoint.previous";
pub(super) const INPUTS: &str = "inputs";
/// The folders of saved warm-up and of the draws.
pub(super) const PHASES: [&str; 2] = ["warmup", "draws"];
/// The first file of a run, so it also marks the remains of one that was killed at birth.
const LOCK: &str = "run.lock";

/// What a run owns. The manifest is first, so that a half-removed run is no run at all.
const OWNED: [&str; 6] = [MANIFEST, CHECKPOINT, PREVIOUS_CHECKPOINT, INPUTS, PHASES[0], PHASES[1]];

/// Whether `path` is a run directory.
pub fn holds_run(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

/// The sole right to write a run. The system takes it back when the process ends in any way.
#[derive(Debug)]
pub(super) struct Lock(#[expect(dead_code, reason = "held until it is dropped")] File);

impl Lock {
    pub fn take(folder: &Path) -> Result<Self> {
        let path = folder.join(LOCK);
        let file = File::options().append(true).create(true).open(&path);
        let file = file.map_err(Error::writing(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(Error::Locked { path: folder.to_owned() }),
            // Parallel file systems are often mounted without locks, and each has its own error.
            Err(TryLockError::Error(cause)) => {
                tracing::warn!(
                    code = "no_lock",
                    "Cannot lock {}: {cause}. Make sure that no other job writes this run.",
                    path.display()
                );
                Ok(Self(file))
            }
        }
    }
}

/// Checks, changing nothing, that a new run may go in `folder`. Locks it if a run was there before.
pub(super) fn check_vacant(folder: &Path, overwrite: bool) -> Result<Option<Lock>> {
    if fs::metadata(folder).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(None);
    }
    if !folder.is_dir() {
        return Err(Error::Occupied { path: folder.to_owned() });
    }
    if !folder.join(LOCK).exists() && super::Manifest::read(folder).is_err() {
        let taken = OWNED.iter().map(|name| folder.join(name)).find(|path| path.exists());
        return taken.map_or(Ok(None), |path| Err(Error::Occupied { path }));
    }
    let refusal = || Error::Exists { path: folder.to_owned() };
    // Draws whose manifest went missing are still someone's work.
    let has_work = [MANIFEST, CHECKPOINT, PHASES[1]].iter().any(|name| folder.join(name).exists());
    if has_work && !overwrite { Err(refusal()) } else { Lock::take(folder).map(Some) }
}

/// Removes a run, and leaves whatever else the folder holds.
pub(super) fn clear(folder: &Path) -> Result<()> {
    OWNED.iter().try_for_each(|name| disk::remove(&folder.join(name)))?;
    remove_drafts(folder)
}

/// Removes the files that an interrupted writer had not finished.
pub(super) fn remove_drafts(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(Error::reading(folder))? {
        let name = entry.map_err(Error::reading(folder))?.file_name();
        let stem = name.to_str().and_then(|name| name.strip_suffix(".partial")).unwrap_or_default();
        let stem = stem.trim_end_matches(|digit: char| digit.is_ascii_digit());
        if OWNED.contains(&stem.trim_end_matches('.')) {
            disk::remove(&folder.join(&name))?;
        }
    }
    Ok(())
}
