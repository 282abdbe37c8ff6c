//! The names within a run directory, and the right to change them.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::disk;
use crate::{Error, Result};

pub(super) const MANIFEST: &str = "run.json";
pub(super) const CHECKPOINT: &str = "checkpoint";
pub(super) const PREVIOUS_CHECKPOINT: &str = "checkpoint.previous";
pub(super) const SUMMARIES: &str = "summary.cache";
pub(super) const INPUTS: &str = "inputs";
/// The folders of saved warm-up and of the draws.
pub(super) const PHASES: [&str; 2] = ["warmup", "draws"];
/// The first file of a run.
pub(super) const LOCK: &str = "run.lock";

/// The names that a run uses, each also for its draft.
pub(super) const NAMES: [&str; 6] =
    [MANIFEST, CHECKPOINT, PREVIOUS_CHECKPOINT, INPUTS, PHASES[0], PHASES[1]];

/// Whether `path` is a run directory.
pub fn holds_run(path: &Path) -> bool {
    path.join(MANIFEST).is_file()
}

/// The sole right to write a run. The system takes it back when the process ends in any way.
#[derive(Debug)]
pub(super) struct Lock(#[expect(dead_code, reason = "held until it is dropped")] File);

impl Lock {
    pub fn take(folder: &Path) -> Result<Self> {
        check_no_links(folder)?;
        let path = folder.join(LOCK);
        // Windows cannot lock a file that is open only for appending.
        let file = File::options().write(true).create(true).truncate(false).open(&path);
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

/// Refuses a folder in which writing a run would change what lies outside it. Links in the place of
/// other files do no harm, as those are replaced and never opened for writing.
fn check_no_links(folder: &Path) -> Result<()> {
    let mut paths = [LOCK, INPUTS, PHASES[0], PHASES[1]].map(|name| folder.join(name)).into_iter();
    paths.find(|path| path.is_symlink()).map_or(Ok(()), |path| Err(Error::Link { path }))
}

/// Whether `path` is, or would be, one of the files of a run. Case is ignored, as macOS and Windows
/// ignore it.
pub(crate) fn is_file_of_run(path: &Path) -> bool {
    let has_name = |path: &Path, names: &[&str]| {
        let last = path.file_name().unwrap_or_default();
        names.iter().any(|name| last.eq_ignore_ascii_case(name))
            && path.parent().is_some_and(holds_run)
    };
    let is_within = |folder| has_name(folder, &[INPUTS, PHASES[0], PHASES[1]]);
    has_name(path, &NAMES)
        || has_name(path, &[LOCK, SUMMARIES])
        || path.parent().is_some_and(is_within)
}

/// Where the file called `name` is written before it is renamed.
pub(super) fn draft_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.partial"))
}

/// The files that an interrupted writer had not finished.
pub(super) fn drafts(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_draft = |stem: &str| match stem.split_once('.') {
        Some((phase, rank)) if PHASES.contains(&phase) => rank.parse::<usize>().is_ok(),
        _ => [MANIFEST, CHECKPOINT, INPUTS, SUMMARIES].contains(&stem),
    };
    let mut drafts = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::reading(folder))? {
        let name = entry.map_err(Error::reading(folder))?.file_name();
        if name.to_str().and_then(|name| name.strip_suffix(".partial")).is_some_and(is_draft) {
            drafts.push(folder.join(name));
        }
    }
    Ok(drafts)
}

pub(super) fn remove_drafts(folder: &Path) -> Result<()> {
    drafts(folder)?.iter().try_for_each(|draft| disk::remove(draft))
}
