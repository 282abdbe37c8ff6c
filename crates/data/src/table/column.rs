//! Collects one column of a table, and settles whether `1,234` is above a thousand.

use super::cell::{Cell, Mark};
use crate::hints::abridged;
use crate::{Content, Flaw};

/// For each [`Mark`], whether some number proves it to be decimal.
pub(super) type Evidence = [bool; 2];

#[derive(Default)]
pub(super) struct Column {
    /// The numbers down to the first empty cell.
    values: Vec<f64>,
    /// The line of that cell.
    gap: Option<usize>,
    flaw: Option<Flaw>,
    pub evidence: Evidence,
    /// For each [`Mark`], the rows whose value depends on whether it is decimal.
    doubtful: [Vec<usize>; 2],
}

impl Column {
    pub fn push(&mut self, text: &str, line: usize) {
        if self.flaw.is_some() {
            return;
        }
        match (Cell::read(text), self.gap) {
            (Cell::Empty, _) => self.gap = self.gap.or(Some(line)),
            (_, Some(gap)) => self.spoil(format!("an empty cell on line {gap}")),
            (Cell::Missing, _) => self.spoil(format!("a missing value ({text}) on line {line}")),
            (Cell::Text, _) => self.spoil(format!("the text {:?} on line {line}", abridged(text))),
            (Cell::Number(value, mark), _) => {
                if let Some(mark) = mark {
                    self.evidence[mark as usize] = true;
                }
                self.values.push(value);
            }
            (Cell::Doubtful(value, mark), _) => {
                self.doubtful[mark as usize].push(self.values.len());
                self.values.push(value);
            }
        }
    }

    /// Marks the next value as unusable, unless an earlier one is.
    pub fn spoil(&mut self, found: String) {
        let position = vec![self.values.len() + 1];
        self.flaw.get_or_insert(Flaw { position, expected: "a number".into(), found });
    }

    /// Other columns can show a mark to be decimal. Only this one can show it to part thousands.
    pub fn finish(mut self, table: Evidence) -> Content {
        if let Some(flaw) = self.flaw {
            return Content::Flawed(flaw);
        }
        for (mark, other) in [(Mark::Point, Mark::Comma), (Mark::Comma, Mark::Point)] {
            let rows = &self.doubtful[mark as usize];
            let shows = |evidence: Evidence| (evidence[mark as usize], evidence[other as usize]);
            match (rows.first(), shows(self.evidence), shows(table)) {
                (None, ..) | (_, (true, false), _) | (_, (false, false), (true, false)) => {}
                (_, (false, true), _) => {
                    rows.iter()
                        .for_each(|&row| self.values[row] = (self.values[row] * 1e3).round());
                }
                (Some(&row), ..) => return doubt(row, self.values[row], mark),
            }
        }
        Content::Numbers { shape: vec![self.values.len()], values: self.values }
    }
}

fn doubt(row: usize, value: f64, mark: Mark) -> Content {
    let written = format!("{value:.3}").replace('.', if mark == Mark::Comma { "," } else { "." });
    let thousands = (value * 1e3).round();
    let found = format!(
        "{written}, which may mean {value} or {thousands}; \
        save the file with commas between cells, decimal points and no separators of thousands"
    );
    Content::Flawed(Flaw { position: vec![row + 1], expected: "a number".into(), found })
}
