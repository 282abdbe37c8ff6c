//! A square matrix in a table, with or without the names of its states.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::hints::{fold, quoted};
use crate::table::cell::Cell;
use crate::table::comment::{self, Kind};
use crate::table::marks::{self, Unsettled};
use crate::table::rows::{Dialect, Rows};
use crate::{Data, DataError, text};

/// The rows from which the dialect is told.
const SAMPLE_ROWS: usize = 20;

/// The numbers of a transition matrix, not yet checked to be one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Matrix {
    /// The name of each row: from the file, or else its number, counted from 1.
    pub labels: Vec<String>,
    /// The rows, which may differ in length. Named columns are put in the order of the rows.
    pub rows: Vec<Vec<f64>>,
}

struct Line {
    number: usize,
    first: String,
    /// Kept only for what may be the header.
    cells: Vec<String>,
    /// `None` for a cell that is no number.
    entries: Vec<Option<f64>>,
}

impl Matrix {
    /// Reads numbers, fractions such as `1/3` and percentages, below any title and header.
    pub fn read(path: &Path) -> Result<Self, DataError> {
        Self::parse(&Data::read_text(path)?, &path.display().to_string())
    }

    /// The same from the text of a file whose name is `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self, DataError> {
        let text = text::with_line_feeds(text::checked(text, origin)?);
        lines(&text).and_then(assemble).map_err(|problem| DataError::unusable(origin, problem))
    }
}

/// The numbers in a cell: one and its divisor, if it has one.
fn parts(cell: &str) -> Option<(&str, Option<&str>)> {
    let (above, below) = match (cell.strip_suffix('%'), cell.split_once('/')) {
        (Some(percent), _) => (percent.trim(), Some("100")),
        (_, Some((above, below))) => (above.trim(), Some(below.trim())),
        _ => (cell, None),
    };
    // `TRUE` and `FALSE` are likelier to be states than probabilities.
    let is_number = |text: &str| Cell::read(text).is_number() && !text.ends_with(['e', 'E']);
    (is_number(above) && below.is_none_or(is_number)).then_some((above, below))
}

/// Moves to the next row that is no comment and has something in it.
fn advance(rows: &mut Rows) -> bool {
    while rows.advance() {
        let is_row = matches!(comment::kind(rows), Kind::Row | Kind::Tagged);
        if is_row && !rows.is_decoration() && rows.cells().any(|cell| !cell.is_empty()) {
            return true;
        }
    }
    false
}

/// The dialect that finds most numbers, less the cells that only look like some.
fn dialect(text: &str) -> Dialect {
    let score = |&dialect: &Dialect| {
        let (mut rows, mut score) = (Rows::new(text, dialect), 0);
        for _ in 0..SAMPLE_ROWS {
            if advance(&mut rows) {
                let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
                let worth =
                    |cell| if parts(cell).is_some() { 2 } else { -i64::from(has_digit(cell)) };
                score += rows.cells().map(worth).sum::<i64>();
            }
        }
        score
    };
    // Every cell is filled, so spaces never enclose an empty one.
    let suits = |one: &Dialect| one.is_aligned == (one.delimiter == b' ') && !one.joins_times;
    let candidates = Dialect::candidates(text).into_iter().filter(suits);
    candidates.rev().max_by_key(score).expect("there are several")
}

fn lines(text: &str) -> Result<Vec<Line>, String> {
    let dialect = dialect(text);
    let (mut rows, mut numbers, mut lines) =
        (Rows::new(text, dialect), Unsettled::default(), Vec::new());
    let mut has_divisor = Vec::new();
    while advance(&mut rows) {
        // Markdown's rows begin with a bar.
        let skipped = usize::from(
            dialect.delimiter == b'|'
                && rows.raw().trim_end().ends_with('|')
                && rows.first().is_empty(),
        );
        let mut cells: Vec<&str> = rows.cells().skip(skipped).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let mut entries = Vec::new();
        for cell in &cells {
            entries.push(parts(cell).map(|(above, below)| {
                [above].into_iter().chain(below).for_each(|part| numbers.push(part, rows.line));
                has_divisor.push(below.is_some());
                f64::NAN
            }));
        }
        let first = cells.first().copied().unwrap_or_default().to_owned();
        let is_data =
            lines.last().is_some_and(Line::is_data) && entries.iter().skip(1).all(Option::is_some);
        let cells =
            if is_data { Vec::new() } else { cells.into_iter().map(str::to_owned).collect() };
        lines.push(Line { number: rows.line, first, cells, entries });
    }
    let evidence = marks::evidence(std::slice::from_ref(&numbers), dialect.delimiter);
    let values = numbers.settle(evidence).map_err(|doubt| format!("found {}", doubt.found))?.values;
    let mut values = values.into_iter();
    let mut next = || values.next().expect("each part was pushed");
    let entries = lines.iter_mut().flat_map(|line| line.entries.iter_mut().flatten());
    for (entry, has_divisor) in entries.zip(has_divisor) {
        *entry = if has_divisor { next() / next() } else { next() };
    }
    Ok(lines)
}

impl Line {
    /// Whether it is numbers, perhaps after a name.
    fn is_data(&self) -> bool {
        self.entries.iter().any(Option::is_some) && self.entries[1..].iter().all(Option::is_some)
    }

    fn not_a_probability(&self, place: usize) -> String {
        let cell = if place == 0 { &self.first } else { &self.cells[place] };
        let found = if cell.is_empty() { "empty".into() } else { quoted(cell) };
        format!("line {}: cell {} is {found}, not a probability", self.number, place + 1)
    }
}

fn assemble(mut lines: Vec<Line>) -> Result<Matrix, String> {
    // A title may have a year in it, and a header may name some states by numbers.
    let is_title = |(at, line): (usize, &Line)| {
        let is_words = |next: &Line| next.entries.iter().all(Option::is_none);
        line.entries.iter().flatten().all(|number| number.fract() == 0.0)
            && (!line.is_data()
                || line.entries[0].is_none() && lines.get(at + 1).is_some_and(is_words))
    };
    let titles = lines.iter().enumerate().take_while(|&pair| is_title(pair)).count();
    let mut header = lines.drain(..titles).next_back().map(|line| line.cells).unwrap_or_default();
    if let Some(line) = lines.iter().find(|line| !line.is_data()) {
        return Err(
            line.not_a_probability(line.entries.iter().rposition(Option::is_none).unwrap_or(0))
        );
    }
    if has_numbered_header(&lines) {
        header = lines.remove(0).cells;
    }
    let size = lines.len();
    let is_named = |line: &Line| line.entries[0].is_none();
    let are_wider = lines.iter().all(|line| line.entries.len() == size + 1)
        && (lines.iter().any(is_named) || are_states(lines.iter().map(|line| line.entries[0])));
    let has_labels = are_wider || lines.iter().all(is_named);
    if let Some(line) = lines.iter().find(|line| is_named(line) && !has_labels) {
        return Err(line.not_a_probability(0));
    }
    let row =
        |line: &Line| line.entries[usize::from(has_labels)..].iter().flatten().copied().collect();
    let mut rows: Vec<Vec<f64>> = lines.iter().map(row).collect();
    let labels: Vec<String> = lines.into_iter().map(|line| line.first).collect();
    // With two names too many it is a title.
    let header = if (size..=size + 1).contains(&header.len()) {
        header.split_off(header.len() - size)
    } else {
        Vec::new()
    };
    let labels =
        match (has_labels && labels.iter().any(|label| !label.is_empty()), header.is_empty()) {
            (false, true) => (1..=size).map(|state| state.to_string()).collect(),
            (false, false) => header,
            (true, true) => labels,
            (true, false) => match column_of_each_row(&labels, &header)? {
                Some(columns) => {
                    for row in rows.iter_mut().filter(|row| row.len() == size) {
                        *row = columns.iter().map(|&column| row[column]).collect();
                    }
                    labels
                }
                None if are_positions(&labels) && !are_positions(&header) => header,
                None => labels,
            },
        };
    let mut seen = FxHashMap::default();
    match labels.iter().find(|label| seen.insert(*label, ()).is_some()) {
        Some(twice) => Err(format!("two states are called {}", quoted(twice))),
        None => Ok(Matrix { labels, rows }),
    }
}

/// Whether the first line names the states by numbers, and so is one line too many.
fn has_numbered_header(lines: &[Line]) -> bool {
    let [first, rows @ ..] = lines else { return false };
    let names = &first.entries[first.entries.len().saturating_sub(rows.len())..];
    let has_corner = first.entries.len() == rows.len() + 1;
    let fits = |row: &Line| (rows.len()..=rows.len() + 1).contains(&row.entries.len());
    // The row `0, 1` of a bare matrix would pass for a corner and the name of one state.
    let is_shaped = first.entries.len() == rows.len() || has_corner && first.entries[0].is_none();
    !rows.is_empty()
        && is_shaped
        && rows.iter().all(fits)
        && are_states(names.iter().copied())
        && (rows.len() > 1 || first.first.is_empty())
}

/// Whether these are distinct numbers that are not all fractions of one.
fn are_states(entries: impl Iterator<Item = Option<f64>>) -> bool {
    let Some(mut numbers) = entries.collect::<Option<Vec<f64>>>() else { return false };
    numbers.sort_by(f64::total_cmp);
    let is_beyond = |number: &f64| !(0.0..=1.0).contains(number);
    numbers.is_sorted_by(|a, b| a < b)
        && (numbers.iter().any(is_beyond) || numbers.iter().all(|number| number.fract() == 0.0))
}

/// Whether the names only count, as `V1`, `V2` or `0`, `1` do.
fn are_positions(names: &[String]) -> bool {
    let number = |name: &String| name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
    [0, 1]
        .into_iter()
        .any(|first: usize| names.iter().zip(first..).all(|(name, due)| number(name) == Some(due)))
}

/// Matches the names of rows and columns, or gives `None` if one side has no true names.
fn column_of_each_row(rows: &[String], columns: &[String]) -> Result<Option<Vec<usize>>, String> {
    let exact = |name: &str| name.to_owned();
    let any_case = |name: &str| name.to_lowercase();
    // R puts an `X` before a column's name that starts with a digit.
    let plain = |name: &str| {
        let name = fold(name);
        let stem = ["from_", "to_", "x"].iter().find_map(|prefix| name.strip_prefix(prefix));
        stem.unwrap_or(&name).to_owned()
    };
    let digits = |name: &str| match name.trim_matches(|c: char| !c.is_ascii_digit()) {
        "" => name.to_owned(),
        number => number.to_owned(),
    };
    let mut unmatched = &rows[0];
    for key in [exact, any_case, plain, digits] {
        let mut places: FxHashMap<String, usize> =
            columns.iter().map(|name| key(name)).zip(0..).collect();
        match rows.iter().map(|name| places.remove(&key(name)).ok_or(name)).collect() {
            Ok(order) => return Ok(Some(order)),
            Err(name) => unmatched = name,
        }
    }
    if are_positions(rows) || are_positions(columns) {
        return Ok(None);
    }
    Err(format!(
        "the row {} has no column of its own name; name the states alike",
        quoted(unmatched)
    ))
}
