//! A square matrix in a text file, with or without the names of its states.

use std::path::Path;

use super::sheet::{Sheet, decode};
use crate::{Error, Result};

/// The numbers of a transition matrix, not yet checked to be one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Matrix {
    /// The name of each row: from the file, or else its number, counted from 1.
    pub labels: Vec<String>,
    /// The rows, which may differ in length.
    pub rows: Vec<Vec<f64>>,
}

impl Matrix {
    /// Reads numbers, fractions such as `1/3` and percentages, below any title and header lines.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        let text = decode(&bytes);
        let mut sheet = Sheet::new(path, &text);
        let (mut header, mut labels, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        // The first cell of a row that seems to be a name, and whether any row has none.
        let (mut first_name, mut has_bare_row) = (None, false);
        while sheet.advance()? {
            let mut cells: Vec<&str> = sheet.cells().collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let entries =
                cells.iter().map(|cell| entry(&sheet, cell)).collect::<Result<Vec<_>>>()?;
            let has_label = entries[0].is_none();
            let is_data =
                entries.iter().any(Option::is_some) && entries[1..].iter().all(Option::is_some);
            let is_numbered_header =
                cells[0].is_empty() && is_counting(entries[1..].iter().flatten());
            if rows.is_empty() && (entries.iter().all(Option::is_none) || is_numbered_header) {
                header = cells.iter().map(|&cell| cell.to_owned()).collect();
            } else if is_data {
                if has_label && first_name.is_none() {
                    first_name = Some(not_a_probability(&sheet, &cells, 0));
                }
                has_bare_row |= !has_label;
                labels
                    .extend(has_label.then(|| cells[0].to_owned()).filter(|name| !name.is_empty()));
                rows.push(entries.into_iter().flatten().collect::<Vec<f64>>());
            } else {
                let cell = entries.iter().rposition(Option::is_none).unwrap_or(0);
                return Err(not_a_probability(&sheet, &cells, cell));
            }
        }
        if let Some(error) = first_name
            .filter(|_| has_bare_row && rows.len() == rows.iter().map(Vec::len).max().unwrap_or(0))
        {
            return Err(error);
        }
        // States that are named by numbers show as one row or column too many.
        if rows.len() > 2 && rows.len() - 1 == rows[0].len() && is_counting(&rows[0]) {
            header = rows.remove(0).iter().map(f64::to_string).collect();
        }
        let size = rows.len();
        if rows.iter().all(|row| row.len() == size + 1)
            && is_counting(rows.iter().map(|row| &row[0]))
        {
            labels = rows.iter_mut().map(|row| row.remove(0).to_string()).collect();
        }
        let header = header.split_off(header.len().saturating_sub(size));
        if labels.len() != size {
            let numbers = || (1..=size).map(|state| state.to_string()).collect();
            labels = if header.len() == size { header } else { numbers() };
        } else if header != labels
            && header.len() == size
            && header.iter().all(|name| labels.contains(name))
        {
            return Err(sheet.error("the columns name the states in another order than the rows"));
        }
        Ok(Self { labels, rows })
    }
}

fn not_a_probability(sheet: &Sheet, cells: &[&str], place: usize) -> Error {
    let found =
        if cells[place].is_empty() { "empty".into() } else { format!("`{}`", cells[place]) };
    sheet.error_in_row(format!("cell {} is {found}, not a probability", place + 1))
}

fn entry(sheet: &Sheet, cell: &str) -> Result<Option<f64>> {
    if let Some(percent) = cell.strip_suffix('%') {
        return Ok(sheet.number(percent.trim())?.map(|percent| percent / 100.0));
    }
    let Some((above, below)) = cell.split_once('/') else { return sheet.number(cell) };
    let fraction = sheet.number(above.trim())?.zip(sheet.number(below.trim())?);
    Ok(fraction.map(|(above, below)| above / below))
}

/// Whether the numbers are 0, 1, 2, … or 1, 2, 3, ….
fn is_counting<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> bool {
    let mut numbers = numbers.into_iter().copied().peekable();
    let first = u32::from(numbers.peek() == Some(&1.0));
    numbers.zip(first..).all(|(number, expected)| number == f64::from(expected))
}
