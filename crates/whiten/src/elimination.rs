//! The sparse factorisation `P = L D Lᵀ` on lanes, its solves, and their derivatives.
//!
//! As a tape it would take several slots for each entry of `L`, and soon outgrow the caches.

use std::ops::Range;

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::math::{fma, log};
use mcmc_numerics::simd::{dispatch, f64x8};

use crate::policy;
use crate::sparse::Pattern;

/// Where things stand in one array: the matrix by columns, each with its diagonal first, and then
/// vectors in the order of turns.
pub struct Layout {
    size: usize,
    /// The vectors that are solved for. One more follows them.
    pub sides: usize,
    starts: Vec<u32>,
    /// The row of each entry of the matrix.
    rows: Vec<u32>,
    /// Column by column, the entry that the product of each pair below the diagonal is taken from.
    targets: Vec<u32>,
}

impl Layout {
    pub fn new(pattern: &Pattern, sides: usize) -> Self {
        let (size, mut starts, mut rows) = (pattern.size(), vec![0], Vec::new());
        for column in 0..size {
            rows.push(column as u32);
            rows.extend(pattern.column(column));
            starts.push(rows.len() as u32);
        }
        let mut layout = Self { size, sides, starts, rows, targets: Vec::new() };
        for below in (0..size).map(|column| pattern.column(column)) {
            for (first, &column) in below.iter().enumerate() {
                let mut places = layout.starts[column as usize]..;
                let mut find = |row| places.find(|&place| layout.rows[place as usize] == row);
                layout.targets.extend(below[first..].iter().filter_map(|&row| find(row)));
            }
        }
        layout
    }

    /// The place of the matrix's entry for two turns.
    pub fn entry(&self, a: usize, b: usize) -> usize {
        let column = self.starts[a.min(b)] as usize..self.starts[a.min(b) + 1] as usize;
        column.start + self.rows[column].partition_point(|&row| (row as usize) < a.max(b))
    }

    #[inline(always)]
    pub fn vector(&self, number: usize) -> Range<usize> {
        let start = self.rows.len() + number * self.size;
        start..start + self.size
    }

    /// The place of a column's diagonal, and of the entries below it.
    #[inline(always)]
    fn column(&self, column: usize) -> (usize, Range<usize>) {
        let start = self.starts[column] as usize;
        (start, start + 1..self.starts[column + 1] as usize)
    }
}

/// Computes `u = L⁻ᵀ S w`, with `S = |D|^(-1/2)`, from a `w` that is made of the solved sides.
pub struct Elimination<'a> {
    layout: &'a Layout,
    simd: SimdLevel,
    /// At first `P` and the sides `b`. Then `L` with `1 / D` on its diagonal, and `S L⁻¹ b`. Last the
    /// derivatives by `P` and `b`, since one array fits the caches better than two.
    pub values: Vec<Lanes>,
    /// The derivatives by each vector, once it is solved for.
    pub adjoints: Vec<Vec<Lanes>>,
    pub scales: Vec<Lanes>,
    scratch: Vec<Lanes>,
}

impl<'a> Elimination<'a> {
    /// With room for `more` numbers of the caller's after the vectors.
    pub fn new(layout: &'a Layout, more: usize, simd: SimdLevel) -> Self {
        let values = vec![Lanes::ZERO; layout.vector(layout.sides).end + more];
        let longest = (0..layout.size).map(|column| layout.column(column).1.len()).max();
        Self {
            layout,
            simd,
            adjoints: vec![vec![Lanes::ZERO; layout.size]; layout.sides + 1],
            values,
            scales: vec![Lanes::ZERO; layout.size],
            scratch: vec![Lanes::ZERO; 2 * longest.unwrap_or(0)],
        }
    }

    /// Factorises and solves, and returns `log det S`.
    pub fn factorise(&mut self) -> Lanes {
        let Self { layout, values, scales, .. } = self;
        let (matrix, sides) = values.split_at_mut(layout.rows.len());
        let (sides, mut targets) = (&mut sides[..layout.sides * layout.size], &layout.targets[..]);
        dispatch!(self.simd.level(), simd => {
            for (column, scale) in scales.iter_mut().enumerate() {
                let (diagonal, below) = layout.column(column);
                let reciprocal = 1.0 / matrix[diagonal].load(simd);
                matrix[diagonal] = reciprocal.into();
                let (done, later) = matrix.split_at_mut(below.end);
                let entries = &mut done[below.clone()];
                for first in 0..entries.len() {
                    let multiplier = entries[first].load(simd) * reciprocal;
                    let own;
                    (own, targets) = targets.split_at(entries.len() - first);
                    for (entry, &target) in entries[first..].iter().zip(own) {
                        let target = &mut later[target as usize - below.end];
                        *target = fma(-multiplier, entry.load(simd), target.load(simd)).into();
                    }
                    entries[first] = multiplier.into();
                }
                let root = reciprocal.abs().sqrt();
                *scale = root.into();
                for side in 0..layout.sides {
                    let side = &mut sides[side * layout.size..];
                    let solved = side[column].load(simd);
                    for (entry, &row) in entries.iter().zip(&layout.rows[below.clone()]) {
                        let row = &mut side[row as usize];
                        *row = fma(-solved, entry.load(simd), row.load(simd)).into();
                    }
                    side[column] = (solved * root).into();
                }
            }
            let mut sum = f64x8::splat(simd, 0.0);
            for some in scales.chunks(policy::SCALES_PER_LOGARITHM) {
                let mut product = f64x8::splat(simd, 1.0);
                for scale in some {
                    product *= scale.load(simd);
                }
                sum += log(product);
            }
            sum.into()
        })
    }

    /// Writes `u`, and returns the lanes in which rounding leaves its spread visible.
    pub fn colour(&self, w: &[Lanes], u: &mut [Lanes]) -> Mask {
        let Self { layout, values, scales, .. } = self;
        dispatch!(self.simd.level(), simd => {
            let mut excess = f64x8::splat(simd, 0.0);
            for column in (0..layout.size).rev() {
                let (below, scale) = (layout.column(column).1, scales[column].load(simd));
                let mut state = scale * w[column].load(simd);
                // The nearest row was found last, so it comes last.
                for (entry, &row) in values[below.clone()].iter().zip(&layout.rows[below]).rev() {
                    state = fma(-entry.load(simd), u[row as usize].load(simd), state);
                }
                u[column] = state.into();
                excess = excess.max(fma(scale, -policy::RESOLUTION, state.abs()));
            }
            Mask::from(excess.simd_le(0.0))
        })
    }

    /// The largest ratio of an entry on the diagonal of `P` to its pivot, or of a `u` to its scale.
    pub fn magnification(&self, u: &[Lanes]) -> Lanes {
        let Self { layout, values, scales, .. } = self;
        let mut taken = vec![Lanes::ZERO; layout.size];
        dispatch!(self.simd.level(), simd => {
            let mut largest = f64x8::splat(simd, 1.0);
            for (column, scale) in scales.iter().enumerate() {
                let (below, scale) = (layout.column(column).1, scale.load(simd));
                let root = 1.0 / scale;
                largest = largest.max(taken[column].load(simd) * scale * scale);
                largest = largest.max(u[column].load(simd).abs() * root);
                for (entry, &row) in values[below.clone()].iter().zip(&layout.rows[below]) {
                    let (part, sum) = (entry.load(simd) * root, &mut taken[row as usize]);
                    *sum = fma(part, part, sum.load(simd)).into();
                }
            }
            largest.into()
        })
    }

    /// The inverse of [`Self::colour`].
    pub fn whiten(&self, u: &[Lanes], w: &mut [Lanes]) {
        let Self { layout, values, scales, .. } = self;
        dispatch!(self.simd.level(), simd => for (column, w) in w.iter_mut().enumerate() {
            let (below, mut sum) = (layout.column(column).1, u[column].load(simd));
            for (entry, &row) in values[below.clone()].iter().zip(&layout.rows[below]) {
                sum = fma(entry.load(simd), u[row as usize].load(simd), sum);
            }
            *w = (sum / scales[column].load(simd)).into();
        });
    }

    /// Turns the derivatives by `u` into those by `w`.
    pub fn pull_back_states(&self, slopes: &mut [Lanes]) {
        let Self { layout, values, scales, .. } = self;
        dispatch!(self.simd.level(), simd => for (column, scale) in scales.iter().enumerate() {
            let (below, solved) = (layout.column(column).1, slopes[column].load(simd));
            for (entry, &row) in values[below.clone()].iter().zip(&layout.rows[below]) {
                let row = &mut slopes[row as usize];
                *row = fma(-solved, entry.load(simd), row.load(simd)).into();
            }
            slopes[column] = (solved * scale.load(simd)).into();
        });
    }

    /// Turns the values into their derivatives, those of `log det S` included, given those by `w`.
    pub fn pull_back_matrix(&mut self, [w, u, slopes]: [&[Lanes]; 3]) {
        let Self { layout, values, adjoints, scales, scratch, .. } = self;
        let (matrix, sides) = values.split_at_mut(layout.rows.len());
        let mut targets = &layout.targets[..];
        dispatch!(self.simd.level(), simd => for column in (0..layout.size).rev() {
            let (diagonal, below) = layout.column(column);
            let (reciprocal, scale) = (matrix[diagonal].load(simd), scales[column].load(simd));
            // A solved value over its pivot is this times its scaled value.
            let signed = scale.copysign(reciprocal);
            let (done, later) = matrix.split_at_mut(below.end);
            let (entries, rows) = (&mut done[below.clone()], &layout.rows[below.clone()]);
            let (own, products) = scratch[..2 * entries.len()].split_at_mut(entries.len());

            // Through the solves: by each entry of `L` over the pivot, and by the log scale.
            let slope = slopes[column].load(simd);
            let mut by_scale = fma(slope, w[column].load(simd), 1.0);
            for (own, &row) in own.iter_mut().zip(rows) {
                *own = (-(slope * signed) * u[row as usize].load(simd)).into();
            }
            for (side, adjoints) in adjoints[..layout.sides].iter().enumerate() {
                let side = &mut sides[side * layout.size..];
                let (value, adjoint) = (side[column].load(simd), adjoints[column].load(simd));
                by_scale = fma(value, adjoint, by_scale);
                let mut adjoint = scale * adjoint;
                for ((own, entry), &row) in own.iter_mut().zip(&*entries).zip(rows) {
                    let later = side[row as usize].load(simd);
                    adjoint = fma(-entry.load(simd), later, adjoint);
                    *own = fma(-(value * signed), later, own.load(simd)).into();
                }
                side[column] = adjoint.into();
            }

            // Through the products that the column took from later ones.
            let mut pairs;
            (targets, pairs) = targets.split_at(targets.len() - rows.len() * (rows.len() + 1) / 2);
            let mut by_pivot = -0.5 * by_scale * reciprocal;
            for product in products.iter_mut() {
                *product = Lanes::ZERO;
            }
            for (first, own) in own.iter().enumerate() {
                let (entry, places) = (entries[first].load(simd), &pairs[..entries.len() - first]);
                pairs = &pairs[places.len()..];
                let adjoint = |place: u32| later[place as usize - below.end].load(simd);
                let mut sum = fma(adjoint(places[0]), 2.0 * entry, products[first].load(simd));
                let others = entries[first + 1..].iter().zip(&mut products[first + 1..]);
                for ((other, product), &place) in others.zip(&places[1..]) {
                    let adjoint = adjoint(place);
                    sum = fma(adjoint, other.load(simd), sum);
                    *product = fma(adjoint, entry, product.load(simd)).into();
                }
                by_pivot = fma(entry, fma(sum, 0.5, -own.load(simd)), by_pivot);
                entries[first] = (own.load(simd) - sum).into();
            }
            done[diagonal] = by_pivot.into();
        });
    }
}
