//! What the readers of models and of data share: decoding files and finding misspelt names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The text of a file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<String> {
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

/// Up to three `candidates` that differ from `name` by letter case or a slip of the keys.
pub(crate) fn near_names<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Vec<&'a str> {
    // The distance takes quadratic time.
    if name.len() > 64 {
        return Vec::new();
    }
    let wanted = name.to_lowercase();
    let allowed = name.len().div_ceil(3).min(name.len().saturating_sub(1)).min(3);
    let mut near: Vec<(usize, &str)> = candidates
        .filter(|other| other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&wanted, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .collect();
    near.sort_unstable();
    near.dedup();
    near.iter().take_while(|next| next.0 == near[0].0).take(3).map(|&(_, other)| other).collect()
}

/// The start of a text that may be too long to quote.
pub(crate) fn abridged(text: &str) -> &str {
    &text[..text.floor_char_boundary(40)]
}
