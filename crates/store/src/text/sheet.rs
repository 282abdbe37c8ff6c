//! Delimited text as programs, spreadsheets and people save it.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::{Error, Result};

/// The lines from which the separator is told.
const SAMPLED_LINES: usize = 50;

/// What a spreadsheet saves for a formula that failed.
const FAILED_FORMULAS: [&str; 6] = ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"];

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark, with Unix line ends.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    // Comments end only at a line feed.
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// Reads the rows of a file that are neither empty nor `#` comments.
pub(super) struct Sheet<'a> {
    path: &'a Path,
    text: &'a str,
    separator: char,
    /// Where in the text the reader began.
    start: usize,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    /// The decimal mark of the first number that had one.
    decimal_mark: Cell<Option<char>>,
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
        Self::over(path, text, separator, 0..text.len())
    }

    fn over(path: &'a Path, text: &'a str, separator: char, bytes: Range<usize>) -> Self {
        let start = bytes.start;
        let reader = ReaderBuilder::new()
            .delimiter(separator as u8)
            .has_headers(false)
            .flexible(true)
            .comment(Some(b'#'))
            .from_reader(&text.as_bytes()[bytes]);
        let (record, decimal_mark) = Default::default();
        Self { path, text, separator, start, reader, record, decimal_mark }
    }

    /// The rows after the current one.
    pub fn rest(&self) -> Self {
        Self::over(self.path, self.text, self.separator, self.offset()..self.text.len())
    }

    /// The same in sections of whole lines, each of `bytes` or a little more.
    pub fn sections(&self, bytes: usize) -> Vec<Self> {
        let (mut sections, mut start) = (Vec::new(), self.offset());
        while start < self.text.len() {
            let least = self.text.ceil_char_boundary(start + bytes);
            let end = self.text[least..].find('\n').map_or(self.text.len(), |at| least + at + 1);
            sections.push(Self::over(self.path, self.text, self.separator, start..end));
            start = end;
        }
        sections
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.check_comments()?;
            if !self.reader.read_record(&mut self.record).map_err(|error| self.error(error))? {
                return Ok(false);
            }
            if self.cells().any(|cell| !cell.is_empty()) && !is_comment(&self.record[0]) {
                return Ok(true);
            }
        }
    }

    /// Refuses a row among the comments ahead that would be lost without a word, as it begins with
    /// a failed formula.
    fn check_comments(&self) -> Result<()> {
        let mut rest = &self.text[self.offset()..];
        while let Some(comment) = rest.trim_start_matches([' ', '"', '\n']).strip_prefix('#') {
            if let Some(cell) = FAILED_FORMULAS.iter().find(|cell| comment.starts_with(&cell[1..]))
            {
                let offset = self.text.len() - comment.len();
                return Err(self.error_at(offset, format!("`{cell}` is not a number")));
            }
            rest = comment.split_once('\n').map_or("", |(_, rest)| rest);
        }
        Ok(())
    }

    /// The current row's cells, without the spaces around them.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim).filter(|cell| self.separator != ' ' || !cell.is_empty())
    }

    /// The byte at which the current row ends.
    pub fn offset(&self) -> usize {
        self.start + self.reader.position().byte() as usize
    }

    /// Whether the file ends in the current row, without a line end.
    pub fn is_open(&self) -> bool {
        self.offset() == self.text.len() && !self.text.ends_with('\n')
    }

    /// Whether the current row begins with a quotation mark.
    pub fn is_quoted(&self) -> bool {
        self.text[..self.offset()]
            .trim_end()
            .lines()
            .next_back()
            .is_some_and(|row| row.starts_with('"'))
    }

    /// The decimal mark of the numbers read so far.
    pub fn decimal_mark(&self) -> Option<char> {
        self.decimal_mark.get()
    }

    /// Reads a number with either decimal mark. A file with both may group thousands, so is refused.
    pub fn number(&self, cell: &str) -> Result<Option<f64>> {
        if self.decimal_mark() == Some('.')
            && let Ok(value) = cell.parse()
        {
            return Ok(Some(value));
        }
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
