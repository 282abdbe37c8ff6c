//! The momenta that decide whether a piece of a trajectory has turned back on itself.

use super::{Particle, Point};
use crate::kernel::shape::Shape;
use crate::lanes::{Lanes, Mask, SimdLevel};
use crate::simd::{dispatch, f64x8};

#[derive(Clone, Copy, Default)]
struct Momenta {
    sum: Lanes,
    first: Lanes,
    last: Lanes,
}

/// For each coordinate, the sum of the momenta of consecutive points, and those at both ends.
pub(super) struct Span {
    shape: Shape,
    elements: Vec<Momenta>,
}

impl Span {
    pub fn new(shape: Shape) -> Self {
        Self { shape, elements: vec![Momenta::default(); shape.len()] }
    }

    /// Becomes the span of a single point in `lanes`.
    pub fn reset(&mut self, level: SimdLevel, lanes: Mask, momentum: &[Lanes]) {
        if lanes.is_empty() {
            return;
        }
        dispatch!(level.level(), simd => {
            let lanes = self.shape.mask(lanes).load(simd);
            for (own, momentum) in self.elements.iter_mut().zip(momentum) {
                let momentum = momentum.load(simd);
                own.sum = lanes.select(momentum, own.sum.load(simd)).into();
                own.first = lanes.select(momentum, own.first.load(simd)).into();
                own.last = lanes.select(momentum, own.last.load(simd)).into();
            }
        });
    }

    /// Becomes the span of two points, and returns those of `lanes` that hold a U-turn. Other
    /// lanes are left with rubbish.
    pub fn pair(&mut self, level: SimdLevel, lanes: Mask, first: &[Lanes], last: &[Lanes]) -> Mask {
        if lanes.is_empty() {
            return lanes;
        }
        let onward = dispatch!(level.level(), simd => {
            let mut products = [f64x8::splat(simd, 0.0); 2];
            for ((own, first), last) in self.elements.iter_mut().zip(first).zip(last) {
                let (first, last) = (first.load(simd), last.load(simd));
                let sum = first + last;
                products[0] += sum * first;
                products[1] += sum * last;
                *own = Momenta { sum: sum.into(), first: first.into(), last: last.into() };
            }
            Mask::from(self.shape.total(products[0]).simd_gt(0.0) & self.shape.total(products[1]).simd_gt(0.0))
        });
        lanes & !onward
    }

    /// Copies `lanes` from `other`.
    pub fn take(&mut self, level: SimdLevel, lanes: Mask, other: &Self) {
        if lanes.is_empty() {
            return;
        }
        dispatch!(level.level(), simd => {
            let lanes = self.shape.mask(lanes).load(simd);
            for (own, new) in self.elements.iter_mut().zip(&other.elements) {
                own.sum = lanes.select(new.sum.load(simd), own.sum.load(simd)).into();
                own.first = lanes.select(new.first.load(simd), own.first.load(simd)).into();
                own.last = lanes.select(new.last.load(simd), own.last.load(simd)).into();
            }
        });
    }

    /// Puts `earlier` in front in `lanes`, and returns those that then hold a U-turn: over the
    /// whole, or over either half and the nearest point of the other.
    pub fn join(&mut self, level: SimdLevel, lanes: Mask, earlier: &Self) -> Mask {
        if lanes.is_empty() {
            return lanes;
        }
        let onward = dispatch!(level.level(), simd => {
            let lanes = self.shape.mask(lanes).load(simd);
            let mut products = [f64x8::splat(simd, 0.0); 6];
            for (late, early) in self.elements.iter_mut().zip(&earlier.elements) {
                let (early_sum, late_sum) = (early.sum.load(simd), late.sum.load(simd));
                let (first, early_last) = (early.first.load(simd), early.last.load(simd));
                let (late_first, last) = (late.first.load(simd), late.last.load(simd));
                let whole = early_sum + late_sum;
                let (front, back) = (early_sum + late_first, late_sum + early_last);
                products[0] += whole * first;
                products[1] += whole * last;
                products[2] += front * first;
                products[3] += front * late_first;
                products[4] += back * early_last;
                products[5] += back * last;
                late.sum = lanes.select(whole, late_sum).into();
                late.first = lanes.select(first, late_first).into();
            }
            let mut onward = lanes;
            for product in products {
                onward &= self.shape.total(product).simd_gt(0.0);
            }
            Mask::from(onward)
        });
        lanes & !onward
    }

    /// Moves the particle to the other end of this span in `lanes`, where `far` waits.
    pub fn reverse(&mut self, level: SimdLevel, lanes: Mask, tip: &mut Particle, far: &mut Point) {
        if lanes.is_empty() {
            return;
        }
        dispatch!(level.level(), simd => {
            let lanes = self.shape.mask(lanes).load(simd);
            for (own, momentum) in self.elements.iter_mut().zip(&mut tip.momentum) {
                let (first, last) = (own.first.load(simd), own.last.load(simd));
                own.first = lanes.select(last, first).into();
                own.last = lanes.select(first, last).into();
                *momentum = lanes.select(first, momentum.load(simd)).into();
            }
            for (near, far) in tip.point.values.iter_mut().zip(&mut far.values) {
                let (a, b) = (near.load(simd), far.load(simd));
                (*near, *far) = (lanes.select(b, a).into(), lanes.select(a, b).into());
            }
        });
        for lane in lanes.iter() {
            std::mem::swap(&mut tip.point.log_density[lane], &mut far.log_density[lane]);
        }
    }
}
