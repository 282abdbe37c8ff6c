//! The names, shapes and types of the values in one row of draws.

use std::ops::Range;

use mcmc_core::target::Variable;

/// A variable with more elements is one list column: pandas runs out of memory on very wide tables.
const MOST_SCALAR_COLUMNS: usize = 1000;

/// One Parquet column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Column {
    pub name: String,
    /// Where its values lie in a row: one place, or many for a list.
    pub places: Range<usize>,
    pub integer: bool,
}

impl Column {
    pub fn is_list(&self) -> bool {
        self.places.len() > 1
    }

    pub fn bytes_per_value(&self) -> usize {
        if self.integer { size_of::<i32>() } else { size_of::<f64>() }
    }
}

/// Whose parts a folder holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    /// Names the run and the phase. Each part carries it.
    pub label: String,
    /// Whether parts from before there were labels and checksums may be among them.
    pub allows_unsealed: bool,
}

/// What the parts of one folder share. A row holds `chain__`, `draw__`, then the elements of each
/// field: a sampler statistic or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub columns: Vec<Column>,
    /// The count of values in a row.
    pub width: usize,
    pub owner: Owner,
}

impl Layout {
    /// The places in a row that `chain__` and `draw__` take.
    pub const KEYS: usize = 2;

    pub fn new(fields: &[Variable], owner: Owner) -> Self {
        let mut layout = Self { columns: Vec::new(), width: 0, owner };
        layout.add("chain__".into(), 1, true);
        layout.add("draw__".into(), 1, true);
        for field in fields {
            if field.len() > MOST_SCALAR_COLUMNS {
                layout.add(field.name.clone(), field.len(), field.integer);
            } else {
                for element in 0..field.len() {
                    layout.add(field.element_name(element), 1, field.integer);
                }
            }
        }
        layout
    }

    fn add(&mut self, name: String, length: usize, integer: bool) {
        self.columns.push(Column { name, places: self.width..self.width + length, integer });
        self.width += length;
    }

    /// The index of the column that holds a row's value at `place`.
    pub fn column_at(&self, place: usize) -> usize {
        self.columns.partition_point(|column| column.places.end <= place)
    }
}
