//! The rows that an export writes, from disk or from memory.

use ndarray::{Array2, Array3, Axis, s};

use crate::Result;
use crate::parts::PartTable;

/// The draws of one phase.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rows<'a> {
    Parts(&'a PartTable),
    /// Columns by chains by draws, and the number of the first chain.
    Memory(&'a Array3<f64>, u32),
}

impl Rows<'_> {
    pub fn verify(&self) -> Result<()> {
        if let Self::Parts(table) = self { table.verify() } else { Ok(()) }
    }

    pub fn length(&self, chain: u32) -> usize {
        match self {
            Self::Parts(table) => table.length(chain),
            Self::Memory(values, _) => values.dim().2,
        }
    }

    /// The first `length` draws of a chain, as columns by draws.
    pub fn read(&self, columns: &[usize], chain: u32, length: usize) -> Result<Array2<f64>> {
        match self {
            Self::Parts(table) => {
                let mut values = Array3::zeros((columns.len(), 1, length));
                table.read(columns, &[chain], 0, values.view_mut())?;
                Ok(values.index_axis_move(Axis(1), 0))
            }
            Self::Memory(values, first) => Ok(values
                .slice(s![.., (chain - first) as usize, ..length])
                .select(Axis(0), columns)),
        }
    }

    /// Gives each row of a chain in turn, with its keys.
    pub fn visit(&self, chain: u32, mut visit: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let values = match self {
            Self::Parts(table) => return table.visit_rows(chain, visit),
            Self::Memory(values, first) => values.index_axis(Axis(1), (chain - first) as usize),
        };
        let mut row = Vec::new();
        values.columns().into_iter().zip(1_u32..).try_for_each(|(values, draw)| {
            row.clear();
            row.extend([chain, draw].map(f64::from).iter().chain(values));
            visit(&row)
        })
    }
}
