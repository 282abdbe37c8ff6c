//! Collects one column of a table or a data frame, whatever its format.

use crate::content::{Content, Flaw, Labels, Words};
use crate::hints::abridged;

#[derive(Default)]
pub(crate) struct Column {
    /// NaN stands for each cell that is no number.
    pub values: Vec<f64>,
    pub has_numbers: bool,
    /// The cells that hold text.
    pub labels: Labels,
    /// The first of them.
    pub text: Option<Spot>,
    /// The first cell that is empty or marked as missing.
    pub gap: Option<Spot>,
    /// The number of rows down to the last cell that is not empty.
    pub filled: usize,
    /// Whether a gap may be none, or stand for several rows.
    pub has_doubtful_gap: bool,
}

/// A cell that is no number.
pub(crate) struct Spot {
    /// Counted from 0.
    pub row: usize,
    pub found: String,
}

impl Spot {
    fn flaw(&self, expected: &str) -> Flaw {
        Flaw::new(&[self.row + 1], expected, &self.found)
    }
}

impl Column {
    #[inline]
    pub fn push_number(&mut self, value: f64) {
        self.has_numbers = true;
        self.push(value);
    }

    pub fn push_text(&mut self, text: &str, line: Option<usize>) {
        if self.text.is_none() {
            self.text = Some(self.spot(&format!("the text {:?}", abridged(text)), line));
        }
        self.labels.push(text);
        self.push(f64::NAN);
    }

    /// A value that the file marks as missing with `mark`.
    pub fn push_missing(&mut self, mark: &str, line: Option<usize>) {
        if self.gap.is_none() {
            self.gap = Some(self.spot(&format!("a missing value ({mark})"), line));
        }
        self.push(f64::NAN);
    }

    /// A cell that is missing unless all below it are empty too.
    pub fn push_empty(&mut self, found: &str, line: usize) {
        if self.gap.is_none() {
            self.gap = Some(self.spot(found, Some(line)));
        }
        self.values.push(f64::NAN);
    }

    #[inline]
    fn push(&mut self, value: f64) {
        self.values.push(value);
        self.filled = self.values.len();
    }

    fn spot(&self, found: &str, line: Option<usize>) -> Spot {
        let found = line.map_or_else(|| found.to_owned(), |line| format!("{found} on line {line}"));
        Spot { row: self.values.len(), found }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, later: Self) {
        let rows = self.values.len();
        let shifted = |spot: Spot| Spot { row: spot.row + rows, ..spot };
        self.text = self.text.take().or(later.text.map(shifted));
        self.gap = self.gap.take().or(later.gap.map(shifted));
        self.filled = if later.filled > 0 { rows + later.filled } else { self.filled };
        self.has_numbers |= later.has_numbers;
        self.has_doubtful_gap |= later.has_doubtful_gap;
        self.labels.append(&later.labels);
        self.values.extend(later.values);
    }

    /// The numbers down to any empty cells at the foot, or the labels, or what is wrong.
    pub fn finish(mut self) -> Content {
        let inner_gap = self.gap.as_ref().filter(|gap| gap.row < self.filled);
        match (&self.text, inner_gap) {
            (None, None) => {
                self.values.truncate(self.filled);
                Content::vector(self.values)
            }
            (None, Some(gap)) if !self.has_doubtful_gap => {
                let flaw = Flaw::gap(&[gap.row + 1], &gap.found);
                Content::numbers(vec![self.values.len()], self.values, Some(flaw))
            }
            (Some(text), _) if !self.has_numbers => Content::Words(Box::new(Words {
                flaw: text.flaw("a number"),
                gap: self.gap.map(|gap| gap.flaw("a label")),
                labels: self.labels,
                is_factor: false,
            })),
            (Some(first), _) | (None, Some(first)) => Content::Flawed(first.flaw("a number")),
        }
    }
}
