//! Collects nested JSON arrays in one flat vector.

use crate::content::{Content, Flaw};

/// A rectangular array under construction.
#[derive(Default)]
pub(super) struct Array {
    /// The size at each depth, known once the first array at that depth has closed.
    sizes: Vec<Option<usize>>,
    /// Where the reader is, counted from 1.
    pub position: Vec<usize>,
    values: Vec<f64>,
    tuples: Vec<Vec<Content>>,
    flaw: Option<Flaw>,
    gap: Option<Flaw>,
}

impl Array {
    #[cold]
    pub fn spoil(&mut self, expected: &str, found: &str) {
        self.flaw.get_or_insert_with(|| Flaw::new(&self.position, expected, found));
    }

    pub fn push_missing(&mut self, mark: &str) {
        let found = || format!("a missing value ({mark})");
        if self.position.len() < self.sizes.len() || !self.tuples.is_empty() {
            self.spoil("a value like those before it", &found());
        }
        self.gap.get_or_insert_with(|| Flaw::gap(&self.position, found()));
        self.values.push(f64::NAN);
    }

    #[inline]
    pub fn push_number(&mut self, number: f64) {
        if self.position.len() < self.sizes.len() {
            self.spoil("an array like those before it", "a number");
        } else if !self.tuples.is_empty() {
            self.spoil("a tuple like those before it", "a number");
        }
        self.values.push(number);
    }

    pub fn push_tuple(&mut self, slots: Vec<Content>) {
        if self.position.len() < self.sizes.len() || !self.values.is_empty() {
            self.spoil("a value like those before it", "an object");
        }
        self.tuples.push(slots);
    }

    pub fn open(&mut self) {
        if self.position.len() == self.sizes.len() {
            if !self.values.is_empty() || !self.tuples.is_empty() {
                self.spoil("a single value like those before it", "an array");
            }
            self.sizes.push(None);
        }
        self.position.push(0);
    }

    pub fn close(&mut self) {
        let length = self.position.pop().expect("an array is open");
        let first = *self.sizes[self.position.len()].get_or_insert(length);
        if first != length && self.flaw.is_none() {
            self.spoil(&format!("{first} values like the rows before it"), &length.to_string());
        }
    }

    pub fn finish(self) -> Content {
        let shape = self.sizes.into_iter().flatten().collect();
        match self.flaw {
            Some(flaw) => Content::Flawed(flaw),
            None if self.tuples.is_empty() => Content::numbers(shape, self.values, self.gap),
            None => Content::Tuples { shape, items: self.tuples },
        }
    }
}
