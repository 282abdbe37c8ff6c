//! Gaussian elimination in which each lane chooses its own pivots.

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::simd::Simd;

/// A square matrix, row by row, and then its factors.
pub struct Lu {
    pub elements: Vec<Lanes>,
    size: usize,
    /// Two rows, and the lanes that exchanged them.
    exchanges: Vec<(usize, usize, Mask)>,
}

impl Lu {
    pub fn new(size: usize) -> Self {
        let exchanges = Vec::with_capacity(size * size / 2);
        Self { elements: vec![Lanes::ZERO; size * size], size, exchanges }
    }

    /// Leaves the reciprocals of the pivots on the diagonal.
    #[inline(always)]
    pub fn factor<S: Simd>(&mut self, simd: S) {
        let (a, size) = (&mut self.elements[..], self.size);
        self.exchanges.clear();
        for k in 0..size {
            for i in k + 1..size {
                let pivot = a[k * size + k].load(simd);
                let larger = Mask::from(a[i * size + k].load(simd).abs().simd_gt(pivot.abs()));
                if larger.any() {
                    self.exchanges.push((k, i, larger));
                    for j in 0..size {
                        exchange(simd, a, (k * size + j, i * size + j, larger));
                    }
                }
            }
            let (top, below) = a[k * size..].split_at_mut(size);
            let reciprocal = 1.0 / top[k].load(simd);
            top[k] = reciprocal.into();
            for row in below.chunks_exact_mut(size) {
                let ratio = row[k].load(simd) * reciprocal;
                row[k] = ratio.into();
                for (x, above) in row[k + 1..].iter_mut().zip(&top[k + 1..]) {
                    *x = (x.load(simd) - ratio * above.load(simd)).into();
                }
            }
        }
    }

    /// Replaces `x` by the matrix's inverse times it.
    #[inline(always)]
    pub fn solve<S: Simd>(&self, simd: S, x: &mut [Lanes]) {
        for &rows in &self.exchanges {
            exchange(simd, x, rows);
        }
        for i in 1..self.size {
            let mut rest = x[i].load(simd);
            for (a, known) in self.elements[i * self.size..].iter().zip(&x[..i]) {
                rest -= a.load(simd) * known.load(simd);
            }
            x[i] = rest.into();
        }
        for i in (0..self.size).rev() {
            let (row, mut rest) = (&self.elements[i * self.size + i..], x[i].load(simd));
            for (a, known) in row[1..].iter().zip(&x[i + 1..]) {
                rest -= a.load(simd) * known.load(simd);
            }
            x[i] = (rest * row[0].load(simd)).into();
        }
    }
}

#[inline(always)]
fn exchange<S: Simd>(simd: S, values: &mut [Lanes], (i, j, lanes): (usize, usize, Mask)) {
    let (a, b, lanes) = (values[i].load(simd), values[j].load(simd), lanes.load(simd));
    (values[i], values[j]) = (lanes.select(b, a).into(), lanes.select(a, b).into());
}
