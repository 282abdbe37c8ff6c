//! Rows on their way to or from a row group.

use std::ops::Range;

/// Blocks of rows, each stored place by place as the engine delivers it, so adding one is a copy.
#[derive(Debug)]
pub(crate) struct Batch {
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

    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
    }

    /// Makes room for `values` in all.
    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values.saturating_sub(self.len()));
    }

    /// Adds `rows` rows. `fill` appends all their values at the first place, then the second, ….
    pub fn add<T>(&mut self, rows: usize, fill: impl FnOnce(&mut Vec<f64>) -> T) -> T {
        self.blocks.push(rows);
        fill(&mut self.values)
    }

    /// The count of rows and the values of each block.
    fn blocks(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.blocks.iter().scan(&self.values[..], |rest, &rows| {
            Some((rows, rest.split_off(..rows * self.width)?))
        })
    }

    /// Shows `visit` the values at `places` in the order of the rows: one row at a time if there
    /// are several places, else many rows at once.
    pub fn visit<E>(
        &self,
        places: Range<usize>,
        mut visit: impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut values = Vec::new();
        for (rows, block) in self.blocks() {
            let block = &block[places.start * rows..places.end * rows];
            if places.len() == 1 {
                visit(block)?;
                continue;
            }
            for row in 0..rows {
                values.clear();
                values.extend(block[row..].iter().step_by(rows));
                visit(&values)?;
            }
        }
        Ok(())
    }
}
