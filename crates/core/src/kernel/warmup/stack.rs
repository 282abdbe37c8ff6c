//! Sums over the draws of many chains, which a meeting shares among idle threads.

use std::ops::Range;

use mcmc_numerics::linear::Matrix;

use crate::lanes::{Lanes, SimdLevel};
use crate::simd::{dispatch, f64x8};
use crate::work::share;

/// The columns of one job. So many `Lanes` stay in the first cache while the rows pass by.
const STRIP: usize = 384;

/// The rows of several matrices of one width, which stay where they are.
pub(in crate::kernel) struct Stack<'a>(Vec<&'a Matrix>);

impl<'a> Stack<'a> {
    pub fn of(parts: impl IntoIterator<Item = &'a Matrix>) -> Self {
        Self(parts.into_iter().collect())
    }

    pub fn width(&self) -> usize {
        self.0.first().map_or(0, |part| part.width())
    }

    pub fn height(&self) -> usize {
        self.0.iter().map(|part| part.height()).sum()
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &'a [f64]> {
        self.0.iter().flat_map(|part| part.rows())
    }

    /// The numbers in one of the matrices, on average.
    pub fn part_size(&self) -> usize {
        self.height() * self.width() / self.0.len().max(1)
    }

    /// A result for each of the matrices.
    pub fn map<R: Send>(&self, work: impl Fn(&Matrix) -> R + Send + Sync) -> Vec<R> {
        share(self.0.iter().copied(), self.part_size(), work)
    }

    /// Each column's mean, which is exact in a constant column.
    pub fn means(&self) -> Vec<f64> {
        let (first, count) = (self.rows().next().unwrap_or_default(), self.height() as f64);
        let sums = self.column_sums(first, |difference| difference);
        first.iter().zip(sums).map(|(first, sum)| first + sum / count).collect()
    }

    /// Each column's sum of squares.
    pub fn squares(&self) -> Vec<f64> {
        self.squares_about(&vec![0.0; self.width()])
    }

    /// Each column's sum of squared differences from its entry of `centre`.
    pub fn squares_about(&self, centre: &[f64]) -> Vec<f64> {
        self.column_sums(centre, |difference| difference * difference)
    }

    /// Each row's products with the eight `directions`, one in each lane.
    pub fn along(&self, level: SimdLevel, directions: &[Lanes]) -> Vec<Lanes> {
        let strips = self.by_strip(self.width(), |columns| {
            let mut products = vec![Lanes::ZERO; self.height()];
            for (product, row) in products.iter_mut().zip(self.rows()) {
                *product = products_of(level, &row[columns.clone()], &directions[columns.clone()]);
            }
            products
        });
        let add = |row: usize| Lanes::from_fn(|lane| strips.iter().map(|of| of[row][lane]).sum());
        (0..self.height()).map(add).collect()
    }

    /// In each lane, the sum of the rows times their `weights`.
    pub fn combined(&self, level: SimdLevel, weights: &[Lanes]) -> Vec<Lanes> {
        let strips = self.by_strip(self.width(), |columns| {
            let mut sums = vec![Lanes::ZERO; columns.len()];
            for (row, weight) in self.rows().zip(weights) {
                dispatch!(level.level(), simd => {
                    let weight = weight.load(simd);
                    for (sum, &value) in sums.iter_mut().zip(&row[columns.clone()]) {
                        *sum = (sum.load(simd) + weight * value).into();
                    }
                });
            }
            sums
        });
        strips.concat()
    }

    fn column_sums(&self, origin: &[f64], term: impl Fn(f64) -> f64 + Sync) -> Vec<f64> {
        let strips = self.by_strip(origin.len(), |columns| {
            let (mut sums, origin) = (vec![0.0; columns.len()], &origin[columns.clone()]);
            for row in self.rows() {
                for ((sum, value), origin) in sums.iter_mut().zip(&row[columns.start..]).zip(origin)
                {
                    *sum += term(value - origin);
                }
            }
            sums
        });
        strips.concat()
    }

    fn by_strip<R: Send>(
        &self,
        width: usize,
        work: impl Fn(Range<usize>) -> R + Send + Sync,
    ) -> Vec<R> {
        let strips = (0..width).step_by(STRIP).map(|first| first..width.min(first + STRIP));
        share(strips, STRIP * self.height(), work)
    }
}

fn products_of(level: SimdLevel, values: &[f64], directions: &[Lanes]) -> Lanes {
    dispatch!(level.level(), simd => {
        // Four sums, so that no addition waits for the one before.
        let mut sums = [f64x8::splat(simd, 0.0); 4];
        let ((fours, rest), (units, last_units)) = (values.as_chunks::<4>(), directions.as_chunks::<4>());
        for (four, units) in fours.iter().zip(units) {
            for k in 0..4 {
                sums[k] += units[k].load(simd) * four[k];
            }
        }
        for (&value, unit) in rest.iter().zip(last_units) {
            sums[0] += unit.load(simd) * value;
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).into()
    })
}

#[test]
fn a_stack_has_the_sums_of_one_matrix() {
    use mcmc_numerics::linear::dot;

    use crate::kernel::chains::lane_of;
    use crate::random::{Purpose, Stream};

    let (width, mut stream) = (2 * STRIP + 7, Stream::new(1, 0, Purpose::Shared));
    let mut parts = [3, 1, 5].map(|height| Matrix::zeros(height, width));
    for row in parts.iter_mut().flat_map(Matrix::rows_mut) {
        stream.fill_normal(&mut *row);
        row[STRIP] = 0.1;
    }
    let (stack, whole, simd) = (Stack::of(&parts), Matrix::stacked(&parts), SimdLevel::detect());
    let assert_close = |found: Vec<f64>, right: Vec<f64>| {
        assert_eq!(found.len(), right.len());
        assert!(found.iter().zip(right).all(|(found, right)| (found - right).abs() < 1e-10));
    };
    let spreads = stack.squares_about(&stack.means());
    assert_eq!(spreads[STRIP], 0.0);
    assert_close(spreads, whole.centred().column_squares());
    assert_close(stack.means(), whole.column_means());
    let products = |matrix: &Matrix, lanes: &[Lanes]| {
        let last: Vec<f64> = lane_of(lanes, 7).collect();
        matrix.rows().map(|row| dot(row, &last)).collect()
    };
    let directions: Vec<Lanes> = (0..width).map(|_| Lanes::from_fn(|_| stream.normal())).collect();
    let along = stack.along(simd, &directions);
    assert_close(lane_of(&along, 7).collect(), products(&whole, &directions));
    let combined = stack.combined(simd, &along);
    assert_close(lane_of(&combined, 7).collect(), products(&whole.transposed(), &along));
}
