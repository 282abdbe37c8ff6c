//! The summaries of a finished run, kept so that no later command need read every column.
//!
//! The file is [`MAGIC`], a [`Subject`], the summaries and a CRC-32. It can always be computed again,
//! so one that is damaged or is of other draws is passed over.

use std::fs;
use std::path::Path;

use mcmc_diag::{Summary, WholeSummary};
use serde::{Deserialize, Serialize};

use super::StoredRun;
use super::folder::{Lock, SUMMARIES, draft_of};
use super::remains::begins_with;
use crate::disk::{self, Durability};
use crate::{Error, Result};

/// The number rises when a summary's fields or their definitions change.
const MAGIC: &[u8; 8] = b"MCMCSUM1";

/// What was summarised, and by which version.
#[derive(PartialEq, Serialize, Deserialize)]
struct Subject {
    version: String,
    superchains: Option<usize>,
    /// The sum of each part's checksums, which covers every draw.
    parts: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct Entry(#[serde(with = "WholeSummary")] Summary);

impl StoredRun {
    /// The summaries that were stored for exactly these parts, in the order of the columns.
    /// They say nothing of damage to the parts, which only reading finds.
    pub fn summaries(&self) -> Option<Vec<Summary>> {
        let path = Some(self.folder.join(SUMMARIES)).filter(|path| is_stored_at(path))?;
        let bytes = fs::read(path).ok()?;
        let (sealed, sum) = bytes.split_last_chunk()?;
        let content = sealed.strip_prefix(MAGIC);
        let content = content.filter(|_| crc32fast::hash(sealed) == u32::from_le_bytes(*sum))?;
        let (subject, entries): (Subject, Vec<Entry>) = postcard::from_bytes(content).ok()?;
        (subject == self.subject()?).then(|| entries.into_iter().map(|entry| entry.0).collect())
    }

    /// Stores the summaries of all the draws, unless the parts have no checksums to tie them to.
    pub fn store_summaries(&self, summaries: impl Iterator<Item = Summary>) -> Result<()> {
        let Some(subject) = self.subject() else { return Ok(()) };
        let (path, draft) = (self.folder.join(SUMMARIES), draft_of(&self.folder, SUMMARIES));
        let _lock = Lock::take(&self.folder)?;
        if path.symlink_metadata().is_ok() && !is_stored_at(&path) {
            return Err(Error::Occupied { path });
        }
        let content = (subject, Vec::from_iter(summaries.map(Entry)));
        let bytes = postcard::to_extend(&content, MAGIC.to_vec()).expect("it is plain data");
        let sum = crc32fast::hash(&bytes).to_le_bytes();
        disk::write(&draft, &[&bytes, &sum], Durability::Cached)
            .and_then(|()| disk::rename(&draft, &path))
            .inspect_err(|_| _ = disk::remove(&draft))
    }

    fn subject(&self) -> Option<Subject> {
        let (version, superchains) = (env!("CARGO_PKG_VERSION").into(), self.manifest.superchains);
        Some(Subject { version, superchains, parts: self.draws.digests()? })
    }
}

/// Whether the file at `path` holds summaries of any version, and so is not the user's.
pub(super) fn is_stored_at(path: &Path) -> bool {
    begins_with(path, &MAGIC[..MAGIC.len() - 1])
}
