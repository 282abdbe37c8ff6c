//! Rows on their way to or from a row group.

use std::ops::Range;

use crate::layout::Layout;

/// Some rows, stored place by place as the engine delivers them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block<'a> {
    /// Every row's chain, then every row's draw.
    pub keys: &'a [f64],
    /// The other places.
    pub values: &'a [f64],
}

impl<'a> Block<'a> {
    pub fn rows(self) -> usize {
        self.keys.len() / Layout::KEYS
    }

    /// Every row's value at `place`.
    pub fn series(self, place: usize) -> &'a [f64] {
        let after_keys = place.checked_sub(Layout::KEYS);
        let (all, index) = after_keys.map_or((self.keys, place), |index| (self.values, index));
        &all[index * self.rows()..][..self.rows()]
    }

    /// The series of `places`, which come after the keys, one after another.
    pub fn all_series(self, places: Range<usize>) -> &'a [f64] {
        &self.values[(places.start - Layout::KEYS) * self.rows()..][..places.len() * self.rows()]
    }
}

/// Blocks that are kept until there are enough for a row group.
#[derive(Debug)]
pub(super) struct Batch {
    width: usize,
    values: Vec<f64>,
    /// The count of rows in each block.
    blocks: Vec<usize>,
}

impl Batch {
    pub fn new(width: usize) -> Self {
        Self { width, values: Vec::new(), blocks: Vec::new() }
    }

    /// The count of values.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
    }

    /// Adds `rows` rows. `fill` appends all their values at the first place, then the second, ….
    pub fn add<T>(&mut self, rows: usize, fill: impl FnOnce(&mut Vec<f64>) -> T) -> T {
        self.blocks.push(rows);
        fill(&mut self.values)
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let mut rest = &self.values[..];
        let next = |&rows: &usize| {
            let (keys, values) = rest.split_off(..rows * self.width)?.split_at(rows * Layout::KEYS);
            Some(Block { keys, values })
        };
        self.blocks.iter().map_while(next).collect()
    }
}
