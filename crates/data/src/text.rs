//! Reads the text of a model or a data file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::DataError;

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

/// The text without a byte-order mark, unless it is empty or no text at all.
pub(crate) fn checked<'a>(text: &'a str, origin: &str) -> Result<&'a str, DataError> {
    let text = text.trim_start_matches('\u{feff}');
    let kind = match text.as_bytes() {
        [b'P', b'K', 3, 4, ..] => "a workbook or a zip archive",
        [0x1f, 0xef, ..] => "compressed, as `.gz`, `.rds` and `.RData` files are",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "a Parquet file",
        bytes if bytes.iter().take(4096).any(|&byte| byte == 0) => {
            "binary, or UTF-16 without a byte-order mark"
        }
        _ if text.trim_start().is_empty() => {
            return Err(DataError::unusable(origin, "the file is empty"));
        }
        _ => return Ok(text),
    };
    Err(DataError::unusable(
        origin,
        format!("this is not a text file: it is {kind}; save it as CSV"),
    ))
}

/// The text with line feeds, if its lines end with CR alone, as in Excel for the Mac.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() }
}
