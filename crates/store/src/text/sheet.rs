//! Delimited text as programs, spreadsheets and people save it.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::{Error, Result};

/// The lines from which the separator is told.
const SAMPLED_LINES: usize = 50;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark, with Unix line ends.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    // Comments end only at a line feed.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Reads the rows of a file that are neither empty nor `#` comments.
pub(super) struct Sheet<'a> {
    path: &'a Path,
    text: &'a str,
    separator: char,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    /// The decimal mark of the first number that had one.
    decimal_mark: std::cell::Cell<Option<char>>,
}

impl<'a> Sheet<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        let lines = text.lines().filter(|line| !is_comment(line) && !line.trim().is_empty());
        let sample: Vec<&str> = lines.take(SAMPLED_LINES).collect();
        let is_common = |separator: &char| {
            2 * sample.iter().filter(|line| line.contains(*separator)).count() >= sample.len()
        };
        // The comma comes after the others, because beside them it is a decimal mark.
        let separator = ['\t', ';', '|', ','].into_iter().find(is_common).unwrap_or(' ');
        let reader = ReaderBuilder::new()
            .delimiter(separator as u8)
            .has_headers(false)
            .flexible(true)
            .comment(Some(b'#'))
            .from_reader(text.as_bytes());
        let (record, decimal_mark) = Default::default();
        Self { path, text, separator, reader, record, decimal_mark }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_record(&mut self.record).map_err(|error| self.error(error))? {
            if self.cells().any(|cell| !cell.is_empty()) && !is_comment(&self.record[0]) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The current row's cells, without the spaces around them.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim).filter(|cell| self.separator != ' ' || !cell.is_empty())
    }

    /// The byte at which the current row ends.
    pub fn offset(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// Reads a number with either decimal mark. A file with both may group thousands, so is refused.
    pub fn number(&self, cell: &str) -> Result<Option<f64>> {
        let mark = ['.', ','].into_iter().find(|&mark| cell.contains(mark));
        let value = match mark {
            Some(',') => cell.replacen(',', ".", 1).parse(),
            _ if cell.starts_with('\u{2212}') => cell.replacen('\u{2212}', "-", 1).parse(),
            _ => cell.parse(),
        };
        if value.is_ok() && mark.is_some() && self.decimal_mark.replace(mark).or(mark) != mark {
            return Err(self.error_in_row(format!(
                "`{cell}` and earlier numbers use both points and commas; \
                 write one decimal mark throughout, and no thousands separators"
            )));
        }
        Ok(value.ok())
    }

    pub fn error(&self, reason: impl ToString) -> Error {
        Error::Table { path: self.path.to_owned(), reason: reason.to_string() }
    }

    pub fn error_in_row(&self, reason: String) -> Error {
        self.error_at(self.offset(), reason)
    }

    /// An error in the row that ends at `offset`.
    pub fn error_at(&self, offset: usize, reason: String) -> Error {
        let line = self.text[..offset].trim_end().lines().count();
        self.error(format!("line {line}: {reason}"))
    }
}

/// Markdown's fences count too.
fn is_comment(line: &str) -> bool {
    line.trim_start_matches([' ', '"']).starts_with(['#', '`'])
}
