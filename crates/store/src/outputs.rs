//! Files that a user asked for, such as exports and plots, which appear whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mcmc_engine::files::sync_file;
use tempfile::TempPath;

use crate::run::is_file_of_run;
use crate::{Error, Result, disk, holds_run};

/// Files that are written under temporary names, and take their own together once all are whole.
/// Dropping it before [`publish`](Self::publish) removes them.
#[derive(Debug, Default)]
pub struct Outputs {
    overwrite: bool,
    stop: Arc<AtomicBool>,
    drafts: Vec<(TempPath, PathBuf)>,
    retired: Vec<PathBuf>,
}

impl Outputs {
    /// Only with `overwrite` does [`claim`](Self::claim) allow a file that has contents.
    pub fn new(overwrite: bool) -> Self {
        Self { overwrite, ..Self::default() }
    }

    /// Makes writing fail once `flag` is set, as by a signal.
    #[must_use]
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: flag, ..self }
    }

    /// Refuses a file that may not be replaced.
    pub fn claim(&self, path: &Path) -> Result<()> {
        let has_content = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0);
        match has_content && !self.overwrite {
            true => Err(Error::OutputExists { path: path.to_owned() }),
            false => Ok(()),
        }
    }

    /// Claims a file of an earlier output, which must not stay beside this one.
    pub fn retire(&mut self, path: PathBuf) -> Result<()> {
        self.claim(&path).map(|()| self.retired.push(path))
    }

    /// [`write`](Self::write) for a path that the user typed. It may be a device or a pipe, or a
    /// link, which is followed unless it lies in a run directory.
    pub fn write_named(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let absolute = path::absolute(path).map_err(Error::writing(path))?;
        if absolute.is_symlink() && absolute.ancestors().skip(1).any(holds_run) {
            return self.write(path, fill);
        }
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => {
                let device = File::options().write(true).open(path);
                self.fill(&device.map_err(Error::writing(path))?, path, fill)
            }
            Ok(_) if path.is_symlink() => {
                self.write(&path.canonicalize().map_err(Error::writing(path))?, fill)
            }
            _ => self.write(path, fill),
        }
    }

    /// Prepares the file at `path`, and any folders above it. A link there will be replaced.
    pub fn write(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let failed = Error::writing(path);
        let absolute = path::absolute(path).map_err(&failed)?;
        let named = absolute.parent().zip(absolute.file_name()).filter(|_| !path.is_dir());
        let (folder, name) = named.ok_or_else(|| failed(ErrorKind::IsADirectory.into()))?;
        let real = folder.canonicalize().map(|folder| folder.join(name));
        if is_file_of_run(&absolute) || real.is_ok_and(|real| is_file_of_run(&real)) {
            return Err(Error::OutputInRun { path: path.to_owned() });
        }
        fs::create_dir_all(folder).map_err(&failed)?;
        // The default is a file that only its owner can read.
        let draft = tempfile::Builder::new()
            .prefix("mcmc-engine-")
            .suffix(".partial")
            .make_in(folder, |draft| File::create_new(draft))
            .map_err(&failed)?;
        let old = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file);
        if let Some(old) = &old {
            // Not every file system has permissions.
            draft.as_file().set_permissions(old.permissions()).ok();
        }
        self.fill(draft.as_file(), path, fill)?;
        if old.is_some() {
            // A power cut must not leave an empty file in place of the good one.
            sync_file(draft.as_file()).map_err(&failed)?;
        }
        self.drafts.push((draft.into_temp_path(), path.to_owned()));
        Ok(())
    }

    /// [`write`](Self::write) for contents that are at hand.
    pub fn write_text(&mut self, path: &Path, text: &str) -> Result<()> {
        self.write(path, |output| output.write_all(text.as_bytes()).map_err(Error::writing(path)))
    }

    fn fill(
        &self,
        file: &File,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut output = Stoppable(file, &self.stop);
        fill(&mut output)?;
        output.flush().map_err(Error::writing(path))
    }

    /// Removes the retired files, and gives the new ones their names.
    pub fn publish(self) -> Result<()> {
        self.retired.iter().try_for_each(|path| disk::remove(path))?;
        self.drafts.into_iter().try_for_each(|(mut draft, path)| {
            // On Windows, `persist` replaces no file that is open and takes no long path.
            disk::rename(&draft, &path).map(|()| draft.disable_cleanup(true))
        })
    }

    /// The files in `folder` that end in `extension`, other than the `wanted` ones.
    pub fn others_in(folder: &Path, extension: &str, wanted: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
        };
        let wanted: HashSet<_> = wanted.iter().collect();
        let is_other = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(extension))
                && !wanted.contains(path)
                && path.is_file()
        };
        let entries = entries.map_err(Error::reading(folder))?;
        Ok(entries.iter().map(fs::DirEntry::path).filter(is_other).collect())
    }

    /// The first kilobytes of a file, where the engine's own outputs name their maker.
    pub fn opening(path: &Path) -> String {
        let mut bytes = Vec::new();
        if path.is_file() {
            File::open(path).and_then(|file| file.take(2048).read_to_end(&mut bytes)).ok();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

struct Stoppable<'a>(&'a File, &'a AtomicBool);

impl Write for Stoppable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush().and_then(|()| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.1.load(Ordering::Relaxed) { Err(io::Error::other("interrupted")) } else { Ok(()) }
    }
}
