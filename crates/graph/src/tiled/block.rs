//! The rows of one tile as a matrix, and its products, in which those rows stay in registers.

use mcmc_numerics::lanes::Lanes;
use mcmc_numerics::math::fma;
use mcmc_numerics::simd::{Simd, f64x8};

use super::layout::{Column, SparseColumn, TILE};
use super::reduction::{Tile, total};

/// An affine function of the inputs for each row of a tile.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub constants: &'a Column,
    pub dense: &'a [Column],
    /// The input of each dense column.
    pub places: &'a [u32],
    pub sparse: &'a [SparseColumn],
}

impl Block<'_> {
    #[inline(always)]
    pub fn gather<S: Simd>(self, simd: S, inputs: &[Lanes], out: &mut Tile) {
        // AVX-512 has registers for a whole tile, and narrower vectors for four rows.
        if S::IS_WIDE {
            self.gather_by::<S, TILE>(simd, inputs, out);
        } else {
            self.gather_by::<S, 4>(simd, inputs, out);
        }
    }

    #[inline(always)]
    fn gather_by<S: Simd, const ROWS: usize>(self, simd: S, inputs: &[Lanes], out: &mut Tile) {
        for first in (0..TILE / ROWS).map(|block| block * ROWS) {
            let mut sums = [f64x8::splat(simd, 0.0); ROWS];
            for row in 0..ROWS {
                sums[row] = f64x8::splat(simd, self.constants[first + row]);
            }
            for (factors, &input) in self.dense.iter().zip(self.places) {
                let input = inputs[input as usize].load(simd);
                for row in 0..ROWS {
                    sums[row] = fma(input, factors[first + row], sums[row]);
                }
            }
            for column in self.sparse {
                for row in 0..ROWS {
                    let input = inputs[column.inputs[first + row] as usize].load(simd);
                    sums[row] = fma(input, column.factors[first + row], sums[row]);
                }
            }
            for row in 0..ROWS {
                out[first + row] = sums[row].into();
            }
        }
    }

    /// The transpose of [`Block::gather`]: adds the rows' adjoints to those of the inputs.
    #[inline(always)]
    pub fn scatter<S: Simd>(self, simd: S, adjoints: &Tile, derivatives: &mut [Lanes]) {
        let mut rows = [f64x8::splat(simd, 0.0); TILE];
        for row in 0..TILE {
            rows[row] = adjoints[row].load(simd);
        }
        for (factors, &input) in self.dense.iter().zip(self.places) {
            let derivative = &mut derivatives[input as usize];
            let mut strands = [f64x8::splat(simd, 0.0); 4];
            for row in 0..TILE {
                strands[row % 4] = fma(rows[row], factors[row], strands[row % 4]);
            }
            *derivative = (derivative.load(simd) + total(strands)).into();
        }
        for column in self.sparse {
            for row in 0..TILE {
                let derivative = &mut derivatives[column.inputs[row] as usize];
                *derivative = fma(rows[row], column.factors[row], derivative.load(simd)).into();
            }
        }
    }
}
