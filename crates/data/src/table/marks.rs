//! Reads the cells of one column, and settles whether `1,234` is above a thousand.

use super::cell::{Cell, Mark};
use crate::column::{Column, Spot};

/// For each [`Mark`], whether some number proves it to be decimal.
pub(crate) type Evidence = [bool; 2];

/// A column whose decimal mark is not yet known.
#[derive(Default)]
pub(crate) struct Unsettled {
    pub column: Column,
    evidence: Evidence,
    /// For each [`Mark`], the rows whose value depends on whether it is decimal.
    doubtful: [Vec<usize>; 2],
}

/// What the columns of a table show together.
pub(crate) fn evidence(columns: &[Unsettled], delimiter: u8) -> Evidence {
    let mut evidence = [0, 1].map(|mark| columns.iter().any(|column| column.evidence[mark]));
    // Only files with semicolons commonly have points between thousands.
    evidence[Mark::Point as usize] |= delimiter != b';' && !evidence[Mark::Comma as usize];
    evidence
}

impl Unsettled {
    #[inline]
    pub fn push(&mut self, text: &str, line: usize) {
        match Cell::read(text) {
            Cell::Empty => self.column.push_empty("an empty cell", line),
            Cell::Missing => self.column.push_missing(text, Some(line)),
            Cell::Text => self.column.push_text(text, Some(line)),
            Cell::Number(value, mark) => {
                if let Some(mark) = mark {
                    self.evidence[mark as usize] = true;
                }
                self.column.push_number(value);
            }
            Cell::Doubtful(value, mark) => {
                self.doubtful[mark as usize].push(self.column.values.len());
                self.column.push_number(value);
            }
        }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, later: Self) {
        let rows = self.column.values.len();
        for mark in 0..2 {
            self.evidence[mark] |= later.evidence[mark];
            self.doubtful[mark].extend(later.doubtful[mark].iter().map(|row| row + rows));
        }
        self.column.append(later.column);
    }

    /// Other columns can show a mark to be decimal. Only this one can show it to part thousands.
    pub fn settle(mut self, table: Evidence) -> Result<Column, Spot> {
        let values = &mut self.column.values;
        for (mark, other) in [(Mark::Point, Mark::Comma), (Mark::Comma, Mark::Point)] {
            let rows = &self.doubtful[mark as usize];
            let shows = |evidence: Evidence| (evidence[mark as usize], evidence[other as usize]);
            match (rows.first(), shows(self.evidence), shows(table)) {
                (None, ..) | (_, (true, false), _) | (_, (false, false), (true, false)) => {}
                (_, (false, true), _) => {
                    rows.iter().for_each(|&row| values[row] = (values[row] * 1e3).round());
                }
                (Some(&row), ..) => return Err(Spot { row, found: doubt(values[row], mark) }),
            }
        }
        Ok(self.column)
    }
}

fn doubt(value: f64, mark: Mark) -> String {
    let written = format!("{value:.3}").replace('.', if mark == Mark::Comma { "," } else { "." });
    let thousands = (value * 1e3).round();
    format!(
        "{written}, which may mean {value} or {thousands}; \
        save the file with commas between cells, decimal points and no separators of thousands"
    )
}
