//! WinBUGS's rectangular format: a header such as `n[] r[,1] r[,2]`, rows of numbers, and `END`.
//!
//! A file may hold several such tables, and lists between them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::content::{Content, Flaw};
use crate::hints::quoted;
use crate::{Data, DataError, MAX_DEPTH, dump};

/// How many times as many elements as it has columns a row of an array may have.
const MAX_SPARSITY: usize = 64;

/// A name with the indices that follow the empty first one.
type Heading<'a> = (&'a str, Vec<usize>);

/// Each line without its comment, with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive(['\n', '\r']).scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, line.split('#').next().unwrap_or_default()))
    })
}

/// The headings on a line, if it holds some and nothing else.
fn headings(line: &str) -> Option<Vec<Heading<'_>>> {
    fn heading(text: &str) -> Option<Heading<'_>> {
        let (name, indices) = text.split_once('[')?;
        let (name, mut indices) = (name.trim(), indices.split(',').map(str::trim));
        let is_name = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '.' || c == '_');
        indices.next().filter(|first| is_name && first.is_empty())?;
        let index = |text: &str| text.parse().ok().filter(|&index| index > 0);
        Some((name, indices.map(index).collect::<Option<_>>()?))
    }
    line.trim_end().strip_suffix(']')?.split(']').map(heading).collect()
}

/// Whether a table starts in the text, at its top or after a list.
pub(super) fn has_header(text: &str) -> bool {
    let mut filled = lines(text).map(|(_, line)| line.trim()).filter(|line| !line.is_empty());
    match filled.next() {
        Some(first) if first.starts_with("list") => filled.any(|line| headings(line).is_some()),
        first => first.and_then(headings).is_some(),
    }
}

pub(super) fn read(text: &str, origin: &str) -> Result<Data, DataError> {
    let refuse = |offset, problem: String| DataError::syntax(origin, text, offset, None, &problem);
    let (mut data, mut open) = (Data::new(), None::<Table>);
    // The lists, with blank lines in place of the tables, so that messages give the right line.
    let mut lists = String::new();
    let mut close = |table: Table| table.add_to(&mut data, &origin.into());
    for (offset, line) in lines(text) {
        let is_end = line.trim().eq_ignore_ascii_case("END");
        match (headings(line), &mut open) {
            (Some(more), Some(table)) if table.values.is_empty() => table.headings.extend(more),
            (Some(headings), _) => {
                let before = open.replace(Table { headings, offset, values: Vec::new() });
                before.map(&mut close).transpose().map_err(|(at, why)| refuse(at, why))?;
            }
            (None, Some(table)) if !is_end => {
                table.push_line(line).map_err(|(at, why)| refuse(offset + at, why))?;
            }
            _ if is_end => {
                _ = open.take().map(&mut close).transpose().map_err(|(at, why)| refuse(at, why))?
            }
            _ => lists += line.trim_end_matches(['\n', '\r']),
        }
        let rest = &text[offset..];
        lists.extend(rest.find(['\n', '\r']).map(|end| &rest[end..=end]));
    }
    open.map(close).transpose().map_err(|(at, why)| refuse(at, why))?;
    data.merge(dump::read(&lists, origin)?);
    Ok(data)
}

/// An offset, and what is wrong there.
type Refusal = (usize, String);

struct Table<'a> {
    headings: Vec<Heading<'a>>,
    /// That of the header.
    offset: usize,
    /// Row after row.
    values: Vec<f64>,
}

impl Table<'_> {
    /// A line holds one row, or none. Counting across lines could put values in the wrong columns.
    fn push_line(&mut self, line: &str) -> Result<(), Refusal> {
        let before = self.values.len();
        for cell in line.split_whitespace() {
            let at = cell.as_ptr().addr() - line.as_ptr().addr();
            let number = if cell == "NA" { Ok(f64::NAN) } else { cell.parse() };
            self.values.push(number.map_err(|_| {
                let hint = if cell.contains(',') { "; write decimals with a point" } else { "" };
                (at, format!("expected a number, `NA` or `END`, found {}{hint}", quoted(cell)))
            })?);
        }
        match (self.values.len() - before, self.headings.len()) {
            (found, width) if found == 0 || found == width => Ok(()),
            (found, width) => Err((
                0,
                format!("this row has {found} values for {width} columns; a missing one is `NA`"),
            )),
        }
    }

    fn add_to(self, data: &mut Data, origin: &Arc<str>) -> Result<(), Refusal> {
        let mut by_name: BTreeMap<&str, Vec<(usize, &[usize])>> = BTreeMap::new();
        for (column, (name, indices)) in self.headings.iter().enumerate() {
            by_name.entry(name).or_default().push((column, indices));
        }
        if self.values.is_empty() {
            return Err((self.offset, "there are no rows under this header".into()));
        }
        by_name.into_iter().try_for_each(|(name, columns)| {
            let content = self.array(&columns);
            let content =
                content.map_err(|why| (self.offset, format!("{} {why}", quoted(name))))?;
            data.add(name.to_owned(), origin, content);
            Ok(())
        })
    }

    /// The array of some columns, each with its indices. Elements without a column are missing.
    fn array(&self, columns: &[(usize, &[usize])]) -> Result<Content, &'static str> {
        let mut inner = columns[0].1.to_vec();
        for (_, indices) in columns {
            if indices.len() != inner.len() || indices.len() >= MAX_DEPTH {
                return Err("must have the same number of indices in each column");
            }
            inner.iter_mut().zip(*indices).for_each(|(size, &index)| *size = index.max(*size));
        }
        let width = inner.iter().copied().fold(1, usize::saturating_mul);
        if width / MAX_SPARSITY >= columns.len() {
            return Err("has an index far beyond its number of columns");
        }
        let mut sources = vec![None; width];
        for &(column, indices) in columns {
            let at = indices.iter().zip(&inner).fold(0, |at, (index, size)| at * size + index - 1);
            if sources[at].replace(column).is_some() {
                return Err("has two columns with the same indices");
            }
        }
        let rows = self.values.chunks(self.headings.len());
        let shape = [&[rows.len()], &inner[..]].concat();
        let row = |row: &'_ [f64]| {
            sources.iter().map(|at| at.map_or(f64::NAN, |at| row[at])).collect::<Vec<_>>()
        };
        let values: Vec<f64> = rows.flat_map(row).collect();
        let gap = values.iter().position(|x| x.is_nan());
        let gap =
            gap.map(|at| Flaw::gap(&crate::entry::position(&shape, at), "a missing value (NA)"));
        Ok(Content::numbers(shape, values, gap))
    }
}
