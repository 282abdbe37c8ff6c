//! Finds a table's dialect and header from its first rows.

use std::cmp::Reverse;
use std::ops::Range;

use super::row_names::{self, Extra};
use super::rows::{Dialect, Rows};
use super::sample::{self, Row, SAMPLE_ROWS, Sample};

/// Why a table cannot be read, and the offset of the row that shows it.
pub(super) type Refusal = (usize, String);

pub(super) struct TableLayout {
    pub dialect: Dialect,
    /// Where the header is, in bytes.
    pub header: Range<usize>,
    /// A name for each cell of a row. It is empty for row names.
    pub names: Vec<String>,
    /// The cells that most rows have, which may be more than the names if the last are empty.
    pub row_width: usize,
    /// Whether rows start with a name that has no cell in the header, as R's `write.table` has it.
    pub has_row_names: bool,
    /// The rows above the header, apart from comments.
    pub titles: Vec<Range<usize>>,
}

impl TableLayout {
    /// What is wrong with a row of `found` cells.
    pub fn wrong_width(&self, found: usize) -> String {
        let row_name = usize::from(self.has_row_names);
        let problem = wrong_width(found - row_name, self.names.len() - row_name, self.dialect);
        if self.has_row_names { format!("apart from its name, {problem}") } else { problem }
    }
}

/// Why one dialect gives no layout.
enum Misfit {
    /// Another may give one.
    Wrong(Refusal),
    /// The text has two readings.
    Ambiguous(Refusal),
}

pub(super) fn find(text: &str, is_stan: bool) -> Result<TableLayout, Refusal> {
    let sample = |dialect| Sample::new(text, dialect, is_stan);
    let samples: Vec<Sample> = Dialect::candidates(text).into_iter().map(sample).collect();
    let ranks: Vec<_> = samples.iter().map(Sample::rank).collect();
    let best = (0..samples.len()).rev().max_by_key(|&at| ranks[at]).expect("there are several");
    // Runs of spaces hide empty cells, so single spaces are tried first, however they rank.
    let rank = |at: usize| match samples.get(at + 1) {
        Some(next) if next.dialect.is_aligned => ranks[at].max(ranks[at + 1]),
        _ => ranks[at],
    };
    let mut order: Vec<usize> = (0..samples.len()).collect();
    order.sort_by_key(|&at| Reverse(rank(at)));
    let mut refusal = None;
    for at in order {
        match samples[at].layout(text) {
            Ok(layout) if samples[at].numbers() > 0 || samples[best].yields_to_words(&layout) => {
                return Ok(layout);
            }
            Err(Misfit::Ambiguous(ambiguity)) if rank(at).0 == ranks[best].0 => {
                return Err(ambiguity);
            }
            Err(Misfit::Wrong(cause)) if at == best => refusal = Some(cause),
            _ => {}
        }
    }
    Err(refusal.unwrap_or_else(|| samples[best].no_header()))
}

impl Sample {
    /// The likeliest dialect finds most numbers, and then a header as wide as the rows.
    fn rank(&self) -> (usize, bool, usize) {
        let numbers = self.numbers();
        if numbers == 0 {
            let is_even = self.rows.iter().skip(1).all(|row| row.width == self.width);
            return (0, false, if is_even { self.width } else { 0 });
        }
        let is_named = self.header().is_some_and(|at| self.rows[at].names == self.width);
        (numbers, is_named, self.width.min(2))
    }

    /// Whether this reading gives way to one without numbers, as of the labels `plot 1`, `plot 2`.
    fn yields_to_words(&self, other: &TableLayout) -> bool {
        let has_plain_header = other.titles.is_empty() && !other.names.concat().contains(' ');
        self.numbers() == 0 || self.dialect.delimiter == b' ' && has_plain_header
    }

    fn layout(&self, text: &str) -> Result<TableLayout, Misfit> {
        let dialect = self.dialect;
        let Some(at) = self.header() else {
            return self.commented_header(text).ok_or_else(|| Misfit::Wrong(self.no_header()));
        };
        let (titles, header, below) = (&self.rows[..at], &self.rows[at], &self.rows[at + 1..]);
        let mut names = names_in(text, dialect, header.span.clone());
        if !self.splits(header, &names, below) {
            return Err(Misfit::Wrong(self.no_header()));
        }
        let is_numbers = |row: &&Row| row.numbers > row.words && !row.first.starts_with('#');
        if let Some(above) = titles.iter().find(is_numbers) {
            if header.numbers > 0 {
                return Err(Misfit::Wrong(self.no_header()));
            }
            let problem = "this row of numbers is above the header; a file must hold one table";
            return Err(Misfit::Wrong((above.span.start, problem.into())));
        }
        let rows: Vec<&Row> = below.iter().filter(|row| row.width == self.width).collect();
        let start = rows.first().map_or(header.span.start, |row| row.span.start);
        let has_row_names =
            match row_names::extra_cell(dialect, header, &rows, rows.len() == below.len()) {
                Extra::None => false,
                Extra::RowName => true,
                Extra::Unexplained => {
                    return Err(Misfit::Wrong((
                        start,
                        wrong_width(self.width, names.len(), dialect),
                    )));
                }
                Extra::Ambiguous(problem) => {
                    return Err(Misfit::Ambiguous((start, problem.into())));
                }
            };
        if has_row_names {
            names.insert(0, String::new());
        }
        let titles = titles.iter().map(|row| row.span.clone()).collect();
        let (header, row_width) = (header.span.clone(), self.width);
        Ok(TableLayout { dialect, header, row_width, names, has_row_names, titles })
    }

    /// Which row is the header.
    fn header(&self) -> Option<usize> {
        let body = self.body();
        let filled = body.iter().map(|row| row.filled).max().unwrap_or(self.width);
        if self.numbers() == 0 {
            let may_lack_one = |row: &Row| row.starts_quoted || filled > 2;
            let names_all = |row: &Row| row.filled + usize::from(may_lack_one(row)) >= filled;
            return self.rows.iter().position(names_all).or((self.rows.len() == 1).then_some(0));
        }
        let least = filled - usize::from(filled > 1 && row_names::may_be_names(&body));
        let words = |row: &Row| {
            let joined = row.width - row.names;
            let fits = row.filled.saturating_sub(joined) <= self.width && row.names >= least;
            if fits && !row.first.starts_with('#') { row.words } else { 0 }
        };

        // The header has more words than any row of data. A title may have too, but comes before it.
        let most = self.rows.iter().map(words).max().filter(|&most| most > 0)?;
        let first = self.rows.iter().position(|row| words(row) == most)?;
        let in_data = body.iter().map(|row| row.words).max().unwrap_or(0);
        let names_all = |row: &&Row| row.numbers == 0 && words(row) >= least.max(in_data + 1);
        let at = first + self.rows[first + 1..].iter().take_while(names_all).count();

        let (header, next) = (&self.rows[at], self.rows.get(at + 1));
        let alike = body.iter().filter(|row| row.words == most).count();
        let has_numbers = header.numbers > header.width - header.names;
        // Spaces in text make a row wider than the true header above it.
        let is_under_names = self.dialect.delimiter == b' '
            && at > 0
            && self.rows[0].numbers == 0
            && self.rows[0].words > header.words;
        let is_data = has_numbers && (alike > 1 || next.is_none() || is_under_names);
        let is_title = next.is_some_and(|row| row.width < least && row.numbers == 0);
        (!is_data && !is_title).then_some(at)
    }

    /// Whether the header shows no sign of another dialect.
    fn splits(&self, header: &Row, names: &[String], below: &[Row]) -> bool {
        let is_spaced = self.dialect.delimiter == b' ';
        let is_unsplit = |name: &String| {
            let bare = name.split(['[', '(']).next().unwrap_or_default();
            name.contains('"') || bare.contains([',', ';', '\t']) && !header.starts_quoted
        };
        if (is_spaced || names.len() == 1) && names.iter().any(is_unsplit) {
            return false;
        }
        // Single spaces may enclose an empty cell only where nothing else is out of line.
        let is_even = || {
            let is_row_name = |row: &Row| row.width == names.len() || !row.first.is_empty();
            (names.len()..=names.len() + 1).contains(&self.width)
                && names.iter().skip(1).all(|name| !name.is_empty())
                && below.iter().all(|row| row.width == self.width && is_row_name(row))
        };
        !is_spaced || self.dialect.is_aligned || is_even()
    }

    /// The names in a comment above the first row, as NumPy's `savetxt` writes them.
    fn commented_header(&self, text: &str) -> Option<TableLayout> {
        let at = self.rows.iter().position(|row| row.width == self.width && row.numbers > 0)?;
        let header = self.rows[at].comment.clone()?;
        let inner = text[header.clone()].trim_start_matches(['#', ' ']);
        let names = names_in(text, self.dialect, header.end - inner.len()..header.end);
        let titles = self.rows[..at].iter().map(|row| row.span.clone()).collect();
        let dialect = self.dialect;
        (names.len() == self.width).then_some(TableLayout {
            dialect,
            header,
            names,
            row_width: self.width,
            has_row_names: false,
            titles,
        })
    }

    fn no_header(&self) -> Refusal {
        let Some(first) = self.body().first().copied().or(self.rows.first()) else {
            return (0, "there are no rows".into());
        };
        let is_above = |row: &&Row| row.span.start < first.span.start && row.words > 0;
        let words = self.rows.iter().rfind(|row| is_above(row) && row.numbers == 0);
        let problem = match words.or_else(|| self.rows.iter().rfind(is_above)) {
            Some(header) if header.names != first.width => {
                wrong_width(first.width, header.names, self.dialect)
            }
            _ => match self.rows.iter().find(|row| row.width != self.width && row.numbers > 0) {
                Some(odd) if odd.span.start > first.span.start && first.span.start > 0 => {
                    return (odd.span.start, wrong_width(odd.width, self.width, self.dialect));
                }
                _ => format!(
                    "expected a header with the names of the columns above this row, \
                     and within the first {SAMPLE_ROWS}"
                ),
            },
        };
        (first.span.start, problem)
    }
}

pub(super) fn names_in(text: &str, dialect: Dialect, row: Range<usize>) -> Vec<String> {
    let mut reader = Rows::within(text, dialect, row, 1);
    reader.advance();
    sample::names(&reader, dialect)
}

fn wrong_width(found: usize, expected: usize, dialect: Dialect) -> String {
    let hint = match dialect.delimiter {
        b',' if found > expected => {
            "; if commas are decimal, put semicolons between the cells, \
            and put quotes around text that has commas"
        }
        b' ' => "; between spaces, text with spaces and empty cells need quotes",
        _ if found > expected => "; put quotes around text that has the separator in it",
        _ => "",
    };
    let cells = if found == 1 { "cell" } else { "cells" };
    format!("this row has {found} {cells}, but the header has {expected}{hint}")
}
