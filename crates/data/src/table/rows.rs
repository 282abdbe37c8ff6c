//! Splits a table's text into rows and cells.

use std::ops::Range;

use csv::{Reader, ReaderBuilder, StringRecord};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    /// Whether a run of spaces is one delimiter.
    pub is_aligned: bool,
    /// Whether a date and the time after it are one cell, although a space parts them.
    pub joins_times: bool,
    /// Whether a quote inside quotes is written `\"`, as by R's `write.table`.
    pub has_escapes: bool,
}

impl Dialect {
    /// Those that a text may have, in order of preference. Commas follow semicolons, between which
    /// they may be decimal. Each aligned dialect follows its twin with single spaces.
    pub fn candidates(text: &str) -> Vec<Self> {
        // A backslash may also end a cell, or stand before a doubled quote.
        let ends_cell = |rest: &str| rest.starts_with([',', ';', '\t', '|', '\r', '\n']);
        let has_escapes = text.contains('\\')
            && text.split("\\\"").skip(1).any(|rest| match rest.strip_prefix('"') {
                Some(rest) => ends_cell(rest) || rest.starts_with(' '),
                None => !ends_cell(rest) && !rest.is_empty(),
            });
        let plain =
            |delimiter| Self { delimiter, is_aligned: false, joins_times: false, has_escapes };
        let spaced = |(is_aligned, joins_times)| Self { is_aligned, joins_times, ..plain(b' ') };
        let spaces = [(false, false), (true, false), (false, true), (true, true)].map(spaced);
        b"\t;,|".map(plain).into_iter().chain(spaces).collect()
    }

    fn reader(self, text: &str) -> Reader<&[u8]> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter).comment(Some(b'#'));
        builder.escape(self.has_escapes.then_some(b'\\')).from_reader(text.as_bytes())
    }
}

/// The rows that are not blank lines, each with its place in the text.
pub(crate) struct Rows<'a> {
    text: &'a str,
    dialect: Dialect,
    reader: Reader<&'a [u8]>,
    /// Where the reader began.
    base: usize,
    record: StringRecord,
    /// Where the current row starts and ends, in bytes.
    pub span: Range<usize>,
    /// The line on which it starts, counted from 1.
    pub line: usize,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Self::within(text, dialect, 0..text.len(), 1)
    }

    /// The rows in a part of the text that starts on `line`.
    pub fn within(text: &'a str, dialect: Dialect, part: Range<usize>, line: usize) -> Self {
        let (text, base) = (&text[..part.end], part.start);
        let (reader, record) = (dialect.reader(&text[base..]), StringRecord::new());
        Rows { text, dialect, reader, base, record, span: base..base, line }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        loop {
            let rest = self.text[self.span.end..].trim_start_matches(['\r', '\n']);
            let start = self.text.len() - rest.len();
            self.line += line_ends(&self.text[self.span.start..start]);
            self.span = start..start;
            if rest.starts_with('#') {
                let line = rest.lines().next().unwrap_or(rest);
                self.split_alone(line);
                self.span.end += line.len();
            } else if self.reader.read_record(&mut self.record).is_ok_and(|found| found) {
                self.span.end = self.base + self.reader.position().byte() as usize;
            } else {
                return false;
            }
            if self.dialect.joins_times {
                self.record = joined_times(&self.record);
            }
            if self.record.len() > 1 || !self.raw().trim().is_empty() {
                return true;
            }
        }
    }

    /// The reader passes over a line that starts with `#`, so that no quote in a comment runs on.
    /// Such a line may yet be a row.
    fn split_alone(&mut self, line: &str) {
        let delimiter = char::from(self.dialect.delimiter);
        if line.contains('"') {
            let shifted = format!("{delimiter}{line}");
            let record = self.dialect.reader(&shifted).into_records().flatten().next();
            self.record = record.unwrap_or_default().iter().skip(1).collect();
        } else {
            self.record = line.split(delimiter).collect();
        }
    }

    /// The row as it is written, without its line end.
    pub fn raw(&self) -> &'a str {
        self.text[self.span.clone()].trim_end_matches(['\r', '\n'])
    }

    /// The cells, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let is_padding = |cell: &&str| self.dialect.is_aligned && cell.is_empty();
        self.record.iter().map(trimmed).filter(move |cell| !is_padding(cell))
    }

    pub fn first(&self) -> &str {
        self.cells().next().unwrap_or_default()
    }

    /// Whether the whole of the first cell is in quotes.
    pub fn starts_quoted(&self) -> bool {
        let opened = self.raw().trim_start_matches(' ').strip_prefix('"');
        opened.and_then(|rest| rest.split_once('"')).is_some_and(|(inside, after)| {
            let next = after.bytes().next();
            inside.ends_with('\\')
                || next.is_none_or(|byte| byte == b'"' || byte == self.dialect.delimiter)
        })
    }

    /// Whether this only lays the table out: a rule such as `---|---`, or Markdown's fence.
    pub fn is_decoration(&self) -> bool {
        let raw = self.raw().trim_start();
        let is_rule =
            || raw.chars().all(|c| "-=+|: \t".contains(c)) && raw.matches(['-', '=']).count() > 2;
        raw.starts_with("```") || (raw.contains("--") || raw.contains("==")) && is_rule()
    }

    /// Whether a quoted cell takes in lines that look like rows of `width` cells.
    pub fn hides_rows(&self, width: usize) -> bool {
        let is_row = |line: &&str| {
            let mut cells = line.split(char::from(self.dialect.delimiter));
            cells.clone().count() >= width
                && cells.any(|cell| super::cell::Cell::read(cell.trim()).is_number())
        };
        self.raw().contains('\n') && self.raw().lines().filter(is_row).count() > 1
    }
}

pub(super) fn has_open_quote(line: &str) -> bool {
    line.matches('"').count() % 2 == 1
}

pub(crate) fn line_ends(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

/// After a space, as in `1, "a"`, the reader takes quotes for part of the cell.
#[inline]
fn trimmed(cell: &str) -> &str {
    let inner = cell.trim();
    let unquoted = || inner.strip_prefix('"')?.strip_suffix('"');
    if inner.len() < cell.len() { unquoted().unwrap_or(inner) } else { inner }
}

/// Whether two cells read like `2020-01-31` and `12:30`.
pub(super) fn are_date_and_time(date: &str, time: &str) -> bool {
    let is_digits_with = |text: &str, marks: &[char]| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(marks)
    };
    is_digits_with(time, &[':']) && is_digits_with(date, &['-', '/'])
}

fn joined_times(record: &StringRecord) -> StringRecord {
    let (mut joined, mut cells) = (StringRecord::new(), record.iter().peekable());
    while let Some(cell) = cells.next() {
        match cells.next_if(|time| are_date_and_time(cell, time)) {
            Some(time) => joined.push_field(&format!("{cell} {time}")),
            None => joined.push_field(cell),
        }
    }
    joined
}
