//! A table's first rows, as one dialect splits them.

use std::ops::Range;

use super::cell::Cell;
use super::comment::{self, Kind};
use super::rows::{Dialect, Rows, are_date_and_time, has_open_quote};

pub(super) const SAMPLE_ROWS: usize = 200;
/// A few rows of a very wide table show as much.
const SAMPLE_BYTES: usize = 200_000;
const FEWEST_ROWS: usize = 8;

pub(super) struct Sample {
    pub dialect: Dialect,
    /// Without empty rows and comments.
    pub rows: Vec<Row>,
    /// The commonest width of the rows that hold numbers, or of all if none does.
    pub width: usize,
}

pub(super) struct Row {
    pub span: Range<usize>,
    /// The comment right above it.
    pub comment: Option<Range<usize>>,
    pub first: String,
    pub indent: usize,
    pub starts_quoted: bool,
    pub ends_quoted: bool,
    pub width: usize,
    /// The width if it is the header.
    pub names: usize,
    /// The width without empty cells at the end.
    pub filled: usize,
    pub empties: usize,
    pub numbers: usize,
    pub words: usize,
    /// Whether two of its cells could be one number, with a decimal comma or a space in it.
    pub may_split_number: bool,
    /// The same for two words.
    pub may_split_text: bool,
    /// The same for a date and a time.
    pub may_split_time: bool,
}

impl Sample {
    /// With `is_stan`, whatever starts with `#` is a comment.
    pub fn new(text: &str, dialect: Dialect, is_stan: bool) -> Self {
        let (mut reader, mut rows) = (Rows::new(text, dialect), Vec::new());
        let (mut comment, mut bytes) = (None, 0);
        while rows.len() < SAMPLE_ROWS
            && (bytes < SAMPLE_BYTES || rows.len() < FEWEST_ROWS)
            && reader.advance()
        {
            let kind = comment::kind(&reader);
            // Such a row will be refused, and the rest of its cell would pass for other rows.
            if kind == Kind::Tagged && has_open_quote(reader.raw()) && !rows.is_empty() {
                break;
            }
            let is_row = matches!(kind, Kind::Row | Kind::Tagged);
            if !is_row || is_stan && comment::is_stans(&reader) {
                comment = Some(reader.span.clone());
            } else if !reader.is_decoration() && reader.cells().any(|cell| !cell.is_empty()) {
                rows.push(Row::new(&reader, dialect, comment.take()));
                bytes += reader.span.len();
            }
        }
        let has_numbers = rows.iter().any(|row| row.numbers > 0);
        let counted = || rows.iter().filter(|row| row.numbers > 0 || !has_numbers);
        let support = |row: &&Row| counted().filter(|other| other.width == row.width).count();
        let has_header = |row: &Row| {
            let mut above = rows.iter().take_while(|other| other.span.start < row.span.start);
            above.any(|other| other.numbers == 0 && other.names == row.width)
        };
        let commonest = counted().max_by_key(|row| (support(row), has_header(row)));
        Sample { dialect, width: commonest.map_or(0, |row| row.width), rows }
    }

    /// How many numbers this dialect finds in rows of one width.
    pub fn numbers(&self) -> usize {
        self.rows.iter().filter(|row| row.width == self.width).map(|row| row.numbers).sum()
    }

    /// Rows that are surely data. One above a row of words may be a title with a year in it.
    pub fn body(&self) -> Vec<&Row> {
        let is_data = |row: &Row| row.width == self.width && row.numbers > 0;
        let Some(end) = self.rows.iter().rposition(is_data) else {
            return self.rows.iter().skip(1).filter(|row| row.width == self.width).collect();
        };
        let in_data = self.rows[end].words;
        let is_words =
            |row: &Row| row.numbers == 0 && row.words > in_data.min(self.width.saturating_sub(2));
        let start = self.rows[..end].iter().rposition(is_words).unwrap_or(0);
        self.rows[start..].iter().filter(|row| is_data(row)).collect()
    }
}

impl Row {
    fn new(reader: &Rows, dialect: Dialect, comment: Option<Range<usize>>) -> Self {
        let texts: Vec<&str> = reader.cells().collect();
        let cells: Vec<Cell> = texts.iter().map(|text| Cell::read(text)).collect();
        let count = |wanted: Cell| cells.iter().filter(|&&cell| cell == wanted).count();
        let any_pair = |holds: &dyn Fn(&str, &str) -> bool| {
            texts.windows(2).any(|pair| holds(pair[0], pair[1]))
        };
        let joins = |a: &str, mark: &str, b: &str| {
            b.starts_with(|c: char| c.is_ascii_digit())
                && Cell::read(&[a, mark, b].concat()).is_number()
        };
        let is_word =
            |text: &str| text.starts_with(char::is_alphabetic) && Cell::read(text) == Cell::Text;
        let (raw, is_spaced) = (reader.raw(), dialect.delimiter == b' ');
        Row {
            span: reader.span.clone(),
            comment,
            first: reader.first().to_owned(),
            indent: raw.len() - raw.trim_start().len(),
            starts_quoted: reader.starts_quoted(),
            ends_quoted: raw.ends_with('"'),
            width: cells.len(),
            names: names(reader, dialect).len(),
            filled: cells.iter().rposition(|&cell| cell != Cell::Empty).map_or(0, |at| at + 1),
            empties: count(Cell::Empty),
            numbers: cells.iter().filter(|cell| cell.is_number()).count(),
            words: count(Cell::Text),
            may_split_number: match dialect.delimiter {
                b',' => any_pair(&|a, b| joins(a, ",", b) && !b.contains('.')),
                b' ' => cells.len() == 2 && Cell::read(raw).is_number(),
                _ => false,
            },
            may_split_text: is_spaced && any_pair(&|a, b| is_word(a) && is_word(b)),
            may_split_time: is_spaced && any_pair(&are_date_and_time),
        }
    }
}

/// The cells of a header, with names such as `Sigma[1,2]` mended if they lack their quotes.
pub(super) fn names(header: &Rows, dialect: Dialect) -> Vec<String> {
    /// An array has no more indices than this.
    const MOST_PARTS: usize = 8;
    let depth = |cell: &str| {
        cell.matches(['[', '(']).count() as isize - cell.matches([']', ')']).count() as isize
    };
    let cells: Vec<&str> = header.cells().collect();
    let (mut names, mut rest) = (Vec::new(), &cells[..]);
    while let [first, others @ ..] = rest {
        let closing = || others.iter().take(MOST_PARTS).position(|cell| depth(cell) != 0);
        let closing =
            (depth(first) > 0).then(closing).flatten().filter(|&at| depth(others[at]) < 0);
        let (parts, later) = rest.split_at(closing.map_or(1, |at| at + 2));
        names.push(parts.join(char::from(dialect.delimiter).encode_utf8(&mut [0; 4])));
        rest = later;
    }
    names
}
