//! Reads the text of a model or a data file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The text of a file of at most `limit` bytes.
pub fn read(path: &Path, limit: usize) -> io::Result<String> {
    let too_large =
        || io::Error::other(format!("the file is over the limit of {} MiB", limit >> 20));
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).ok().filter(|&size| size <= limit);
    let mut bytes = Vec::with_capacity(size.ok_or_else(too_large)?);
    // A pipe has no size to go by.
    if file.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(too_large());
    }
    // A byte-order mark selects UTF-16. Bytes of other encodings become U+FFFD, which is harmless
    // in comments and labels, and part of no number.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
