//! The layout in which large matrices are multiplied and factorised (Frison and others 2018).

use super::Dense;
use super::tile::{Tile, strips, with_height};
use crate::lanes::{LANES, Lanes, SimdLevel};
use crate::simd::dispatch;
use crate::work;

/// The terms of a product that are taken at a time, so that a strip stays in the cache.
const DEPTH: usize = 1024;

/// A matrix cut into panels of eight rows, each stored as one vector for each column.
///
/// Both sizes are padded to multiples of eight. A product with a transpose then reads both its
/// operands in order, so nothing is copied between the steps of a factorisation.
#[derive(Clone)]
pub struct Panels {
    /// The number of columns, with the padding.
    width: usize,
    /// One panel after another.
    pub vectors: Vec<Lanes>,
}

impl Panels {
    /// Zeros, with room for this many rows and columns.
    pub fn zeros(rows: usize, cols: usize) -> Panels {
        let width = cols.max(1).next_multiple_of(LANES);
        Panels { width, vectors: vec![Lanes::ZERO; rows.div_ceil(LANES) * width] }
    }

    /// A copy of `a`.
    pub(super) fn of(a: &Dense) -> Panels {
        let mut panels = Panels::zeros(a.rows, a.cols);
        let width = panels.width;
        for j in 0..a.cols {
            let (whole, rest) = a.column(j).as_chunks();
            for (panel, rows) in whole.iter().enumerate() {
                panels.vectors[panel * width + j].0 = *rows;
            }
            for (row, &x) in rest.iter().enumerate() {
                panels.vectors[whole.len() * width + j][row] = x;
            }
        }
        panels
    }

    /// A copy of `aᵀ`.
    pub(super) fn of_transpose(a: &Dense) -> Panels {
        let mut panels = Panels::zeros(a.cols, a.rows);
        for j in 0..a.cols {
            let panel = &mut panels.vectors[j / LANES * panels.width..];
            panel.iter_mut().zip(a.column(j)).for_each(|(vector, &x)| vector[j % LANES] = x);
        }
        panels
    }

    /// A copy of a square matrix, padded as the identity.
    pub(super) fn of_square(a: &Dense) -> Panels {
        let mut panels = Panels::of(a);
        (a.rows..a.rows.next_multiple_of(LANES)).for_each(|i| panels[(i, i)] = 1.0);
        panels
    }

    /// The matrix without its padding.
    pub(super) fn to_dense(&self, rows: usize, cols: usize) -> Dense {
        let mut a = Dense::filled(rows, cols, 0.0);
        for j in 0..cols {
            let (whole, rest) = a.column_mut(j).as_chunks_mut();
            for (panel, rows) in whole.iter_mut().enumerate() {
                *rows = self.vectors[panel * self.width + j].0;
            }
            for (row, x) in rest.iter_mut().enumerate() {
                *x = self.vectors[whole.len() * self.width + j][row];
            }
        }
        a
    }

    /// The transpose, which has these sizes.
    pub(super) fn to_transpose(&self, rows: usize, cols: usize) -> Dense {
        let mut elements = Vec::with_capacity(rows * cols);
        for j in 0..cols {
            elements.extend(self.panel(j / LANES)[..rows].iter().map(|vector| vector[j % LANES]));
        }
        Dense { rows, cols, elements }
    }

    /// The number of panels.
    #[inline(always)]
    pub(super) fn panels(&self) -> usize {
        self.vectors.len() / self.width
    }

    #[inline(always)]
    pub(super) fn panel(&self, panel: usize) -> &[Lanes] {
        &self.vectors[panel * self.width..][..self.width]
    }

    #[inline(always)]
    pub(super) fn panel_mut(&mut self, panel: usize) -> &mut [Lanes] {
        &mut self.vectors[panel * self.width..][..self.width]
    }

    /// The columns of one block in one panel.
    #[inline(always)]
    pub(super) fn square(&self, panel: usize, block: usize) -> &[Lanes; LANES] {
        &self.panel(panel).as_chunks().0[block]
    }

    #[inline(always)]
    pub(super) fn square_mut(&mut self, panel: usize, block: usize) -> &mut [Lanes; LANES] {
        &mut self.vectors[panel * self.width..].as_chunks_mut().0[block]
    }

    /// Adds `a bᵀ`, over the first `terms` columns of both.
    pub(super) fn add_product(&mut self, level: SimdLevel, a: &Panels, b: &Panels, terms: usize) {
        for first in (0..terms).step_by(DEPTH) {
            let columns = first..terms.min(first + DEPTH);
            for (panel, height) in strips(0..a.panels()) {
                work::poll();
                with_height!(height, R => dispatch!(level.level(), simd => {
                    for block in 0..b.panels() {
                        let mut tile = Tile::<_, R>::load(simd, self, panel, block);
                        tile.add_product(a, panel, first, &b.panel(block)[columns.clone()]);
                        tile.store(self, panel, block);
                    }
                }));
            }
        }
    }
}

impl std::ops::Index<(usize, usize)> for Panels {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.vectors[row / LANES * self.width + column][row % LANES]
    }
}

impl std::ops::IndexMut<(usize, usize)> for Panels {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.vectors[row / LANES * self.width + column][row % LANES]
    }
}
