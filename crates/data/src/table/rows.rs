//! The rows of a table that are not empty, each with its place in the text.

use csv::{Reader, ReaderBuilder, StringRecord};

pub(super) struct Rows<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    delimiter: u8,
    record: StringRecord,
    /// Where the current row starts, in bytes.
    pub offset: usize,
    /// The line on which it starts, counted from 1.
    pub line: usize,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        let reader = builder.from_reader(text.as_bytes());
        Rows { text, reader, delimiter, record: StringRecord::new(), offset: 0, line: 1 }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        loop {
            let from = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.record).expect("the text is UTF-8 in memory") {
                return false;
            }
            let bytes = self.text.as_bytes();
            let start =
                from + bytes[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.line += bytes[self.offset..start].iter().filter(|&&byte| byte == b'\n').count();
            self.offset = start;
            // A lone `""` is how a table of one column shows an empty cell.
            let is_empty_cell =
                self.record.len() == 1 && self.starts_quoted() && self.delimiter != b' ';
            if is_empty_cell || self.cells().any(|cell| !cell.is_empty()) {
                return true;
            }
        }
    }

    /// Whether the whole of the first cell is in quotes.
    pub fn starts_quoted(&self) -> bool {
        let after = self.text[self.offset..].strip_prefix('"');
        after
            .and_then(|rest| rest.strip_prefix(&self.record[0]))
            .is_some_and(|rest| rest.starts_with('"'))
    }

    /// The cells, trimmed. A run of spaces is one delimiter.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim).filter(|cell| self.delimiter != b' ' || !cell.is_empty())
    }

    /// Whether a quoted cell spans lines.
    pub fn spans_lines(&self) -> bool {
        self.record.as_slice().contains('\n')
    }
}
