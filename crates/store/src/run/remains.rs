//! What an earlier run left in a folder, told from what its user put there.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use mcmc_engine::Checkpoint;

use super::folder::{
    CHECKPOINT, LOCK, MANIFEST, NAMES, PHASES, PREVIOUS_CHECKPOINT, SUMMARIES, draft_of, drafts,
};
use super::{InputRecord, Manifest, summaries};
use crate::{Error, Result, disk, parts};

const MANIFEST_OPENING: &[u8] = b"{\n  \"format_version\": ";

/// The files in a folder that the engine wrote, and that a new run there replaces.
pub(super) struct Remains {
    folder: PathBuf,
    /// All but the manifest and its draft.
    files: Vec<PathBuf>,
}

impl Remains {
    /// Checks, changing nothing, that a run with these `inputs` may go in `folder`.
    pub fn find(folder: &Path, inputs: &[InputRecord], overwrite: bool) -> Result<Self> {
        let mut remains = Self { folder: folder.to_owned(), files: Vec::new() };
        if !folder.is_dir() {
            return refuse_any([folder.to_owned()]).map(|()| remains);
        }
        let (manifest, draft) = (folder.join(MANIFEST), draft_of(folder, MANIFEST));
        let read = |path: &Path| {
            let text = fs::read_to_string(Some(path).filter(|path| path.is_file())?).ok()?;
            serde_json::from_str::<Manifest>(text.trim_start_matches('\u{feff}')).ok()
        };
        let [stored, drafted] = [&manifest, &draft].map(|path| read(path));
        let has_manifest = stored.is_some() || begins_with(&manifest, MANIFEST_OPENING);
        let (checkpoints, strangers): (Vec<_>, Vec<_>) = [CHECKPOINT, PREVIOUS_CHECKPOINT]
            .map(|name| folder.join(name))
            .into_iter()
            .partition(|path| begins_with(path, Checkpoint::MAGIC));
        remains.files = checkpoints;
        for phase in PHASES.map(|phase| folder.join(phase)).iter().filter(|path| path.is_dir()) {
            remains.files.extend(parts::paths_in(phase)?);
        }

        // Draws whose manifest went missing are still someone's work.
        let has_work = has_manifest || !remains.files.is_empty();
        let has_begun = has_work || begins_with(&draft, MANIFEST_OPENING);
        if stored.is_none() && !(has_begun && folder.join(LOCK).exists()) {
            refuse_any(NAMES.map(|name| folder.join(name)).into_iter().chain(drafts(folder)?))?;
            return Ok(remains);
        }
        if has_work && !overwrite {
            return Err(Error::Exists { path: folder.to_owned() });
        }
        refuse_any(strangers.into_iter().chain((!has_manifest).then_some(manifest)))?;

        // A copy that was edited has become the user's. One that is about to be made again is no loss.
        let listed = stored.iter().chain(&drafted).flat_map(|manifest| &manifest.inputs);
        let intact = listed.chain(inputs).filter(|record| record.load(folder).is_ok());
        remains.files.extend(intact.map(|record| record.path_in(folder)));
        let needed = inputs.iter().map(|record| record.path_in(folder));
        refuse_any(needed.filter(|path| !remains.files.contains(path)))?;
        remains.files.extend(Some(folder.join(SUMMARIES)).filter(|at| summaries::is_stored_at(at)));
        remains.files.extend(drafts(folder)?.into_iter().filter(|path| *path != draft));
        Ok(remains)
    }

    /// Leaves only the manifest's draft, which the new run's replaces.
    pub fn remove(self) -> Result<()> {
        // A half-removed run is no run at all, but still says which inputs were its own.
        let manifest = self.folder.join(MANIFEST);
        if manifest.exists() {
            disk::rename(&manifest, &draft_of(&self.folder, MANIFEST))?;
        }
        self.files.iter().try_for_each(|file| disk::remove(file))?;
        for phase in PHASES {
            // This fails for a folder that still holds something.
            fs::remove_dir(self.folder.join(phase)).ok();
        }
        Ok(())
    }
}

fn refuse_any(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let taken = paths.into_iter().find(|path| path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |path| Err(Error::Occupied { path }))
}

/// Whether a file begins with `opening`, allowing for one that a power cut left short or blank.
pub(super) fn begins_with(path: &Path, opening: &[u8]) -> bool {
    let mut head = Vec::new();
    let read = |file: File| file.take(opening.len() as u64).read_to_end(&mut head);
    path.is_file()
        && File::open(path).and_then(read).is_ok()
        && (opening.starts_with(&head) || head.iter().all(|&byte| byte == 0))
}
