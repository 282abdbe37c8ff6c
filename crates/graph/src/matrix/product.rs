//! Some rows of a data matrix times a vector, and the transpose of that, outside any loop.

use std::sync::{Arc, OnceLock};

use mcmc_numerics::lanes::{Lanes, SimdLevel};
use mcmc_numerics::simd::dispatch;

use super::DataRow;
use crate::tiled::{Block, Column, TILE};
use crate::{Expr, Routine, Runner, graph};

/// Rows that are copied into tiles when they first run.
pub(super) struct Packed {
    rows: Vec<DataRow>,
    /// Column `j` multiplies input `j`.
    places: Vec<u32>,
    columns: OnceLock<Vec<Column>>,
}

impl Packed {
    fn tiles(&self) -> impl Iterator<Item = Block<'_>> {
        let width = self.places.len();
        let pack = || {
            let mut columns = vec![[0.0; TILE]; self.rows.len().div_ceil(TILE) * width];
            for (place, row) in self.rows.iter().enumerate() {
                let tile = &mut columns[place / TILE * width..];
                row.coefficients().zip(tile).for_each(|(x, column)| column[place % TILE] = x);
            }
            columns
        };
        let block =
            |dense| Block { constants: &[0.0; TILE], dense, places: &self.places, sparse: &[] };
        self.columns.get_or_init(pack).chunks_exact(width).map(block)
    }
}

pub(crate) struct Product {
    matrix: Arc<Packed>,
    is_transposed: bool,
}

impl Product {
    /// The matrix of the current graph's rows with these numbers, each of `width` coefficients.
    pub fn new(numbers: Vec<u32>, width: usize) -> Product {
        let matrix = graph::write(|graph| {
            let known = &mut graph.matrices;
            // Missing an old twin costs a second copy at most, so the search is kept short.
            let twin = known.packed.iter().rev().take(64).find(|twin| twin.0 == numbers);
            twin.map(|twin| twin.1.clone()).unwrap_or_else(|| {
                let rows = numbers.iter().map(|&row| known.rows[row as usize].clone()).collect();
                let matrix = Arc::new(Packed {
                    rows,
                    places: (0..width as u32).collect(),
                    columns: OnceLock::new(),
                });
                known.packed.push((numbers, matrix.clone()));
                matrix
            })
        });
        Product { matrix, is_transposed: false }
    }

    pub fn transposed(&self) -> Product {
        Product { matrix: self.matrix.clone(), is_transposed: !self.is_transposed }
    }

    pub fn times(self, vector: &[Expr]) -> Vec<Expr> {
        Expr::call(Arc::new(self), vector)
    }
}

impl Routine for Product {
    fn outputs(&self) -> usize {
        if self.is_transposed { self.matrix.places.len() } else { self.matrix.rows.len() }
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let (matrix, mut tile) = (&*self.matrix, [Lanes::ZERO; TILE]);
        if !self.is_transposed {
            return Box::new(move |inputs, outputs, _| {
                for (block, outputs) in matrix.tiles().zip(outputs.chunks_mut(TILE)) {
                    dispatch!(simd.level(), simd => block.gather(simd, inputs, &mut tile));
                    outputs.copy_from_slice(&tile[..outputs.len()]);
                }
            });
        }
        let mut totals = vec![Lanes::ZERO; matrix.places.len()];
        Box::new(move |inputs, outputs, _| {
            totals.fill(Lanes::ZERO);
            for (block, inputs) in matrix.tiles().zip(inputs.chunks(TILE)) {
                tile[..inputs.len()].copy_from_slice(inputs);
                tile[inputs.len()..].fill(Lanes::ZERO);
                dispatch!(simd.level(), simd => block.scatter(simd, &tile, &mut totals));
            }
            outputs.copy_from_slice(&totals[..outputs.len()]);
        })
    }

    fn adjoints(&self, _: &[Expr], _: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        self.transposed().times(output_adjoints)
    }

    fn first_order_only(&self) -> Option<&'static str> {
        None
    }

    fn cost(&self) -> usize {
        self.matrix.rows.len() * self.matrix.places.len()
    }
}
