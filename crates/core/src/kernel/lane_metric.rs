//! Applies the chains' metrics to vectors of lanes.

use super::metric::Metric;
use crate::lanes::{Lanes, SimdLevel};
use crate::math::fma;
use crate::simd::{Simd, dispatch, f64x8};

/// The metrics of a group's chains, laid out for arithmetic on lanes.
pub(super) struct LaneMetric {
    pub scales: Vec<Lanes>,
    directions: Directions,
}

/// Directions in bundles, so that one pass over a vector serves several.
enum Directions {
    Shared(Vec<Bundle<f64>>),
    ByLane(Vec<Bundle<Lanes>>),
}

const BUNDLE: usize = 4;

struct Bundle<C> {
    components: Vec<[C; BUNDLE]>,
    excess: [C; BUNDLE],
}

impl LaneMetric {
    pub fn diagonal(scales: Vec<Lanes>) -> Self {
        Self { scales, directions: Directions::Shared(Vec::new()) }
    }

    /// From one metric for all lanes, or one for each chain.
    pub fn new(metrics: &[&Metric]) -> Self {
        let of = |lane: usize| metrics[lane.min(metrics.len() - 1)];
        let (dim, rank) = (of(0).scales.len(), metrics.iter().map(|metric| metric.rank()).max());
        let rank = rank.unwrap_or(0);
        let component =
            |lane, k, i| if k < of(lane).rank() { of(lane).directions.row(k)[i] } else { 0.0 };
        let excess = |lane, k| of(lane).stretches.get(k).map_or(0.0, |stretch: &f64| stretch - 1.0);
        let directions = if metrics.len() == 1 {
            Directions::Shared(bundles(dim, rank, |k, i| component(0, k, i), |k| excess(0, k)))
        } else {
            Directions::ByLane(bundles(
                dim,
                rank,
                |k, i| Lanes::from_fn(|lane| component(lane, k, i)),
                |k| Lanes::from_fn(|lane| excess(lane, k)),
            ))
        };
        let scales = (0..dim).map(|i| Lanes::from_fn(|lane| of(lane).scales[i])).collect();
        Self { scales, directions }
    }

    /// Applies all of `A` but its scales.
    pub fn mix(&self, level: SimdLevel, vector: &mut [Lanes]) {
        dispatch!(level.level(), simd => self.pipe(
            simd,
            vector,
            #[inline(always)] |_, slot| slot.load(simd),
            #[inline(always)] |_, slot, mixed| *slot = mixed.into(),
        ));
    }

    /// [`Self::mix`] for a vector whose coordinates `source` makes and `sink` takes, so that their
    /// work shares its passes over memory. Both see the coordinate's slot in `buffer`, which is
    /// overwritten between them. They must be `#[inline(always)]`.
    #[inline(always)]
    pub fn pipe<S: Simd>(
        &self,
        simd: S,
        buffer: &mut [Lanes],
        source: impl FnMut(usize, &Lanes) -> f64x8<S>,
        sink: impl FnMut(usize, &mut Lanes, f64x8<S>),
    ) {
        match &self.directions {
            Directions::Shared(bundles) => pipe(simd, bundles, buffer, source, sink),
            Directions::ByLane(bundles) => pipe(simd, bundles, buffer, source, sink),
        }
    }
}

fn bundles<C>(
    dim: usize,
    rank: usize,
    component: impl Fn(usize, usize) -> C,
    excess: impl Fn(usize) -> C,
) -> Vec<Bundle<C>> {
    let bundle = |first: usize| Bundle {
        components: (0..dim).map(|i| std::array::from_fn(|k| component(first + k, i))).collect(),
        excess: std::array::from_fn(|k| excess(first + k)),
    };
    (0..rank).step_by(BUNDLE).map(bundle).collect()
}

trait Coefficient: Copy {
    fn spread<S: Simd>(self, simd: S) -> f64x8<S>;
}

impl Coefficient for f64 {
    #[inline(always)]
    fn spread<S: Simd>(self, simd: S) -> f64x8<S> {
        f64x8::splat(simd, self)
    }
}

impl Coefficient for Lanes {
    #[inline(always)]
    fn spread<S: Simd>(self, simd: S) -> f64x8<S> {
        self.load(simd)
    }
}

/// A vector's components along the directions of one bundle.
struct Along<S: Simd>([f64x8<S>; BUNDLE]);

impl<S: Simd> Along<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([f64x8::splat(simd, 0.0); BUNDLE])
    }

    #[inline(always)]
    fn gather(&mut self, value: f64x8<S>, units: &[impl Coefficient; BUNDLE]) {
        for (sum, unit) in self.0.iter_mut().zip(units) {
            *sum = fma(value, unit.spread(value.simd), *sum);
        }
    }

    #[inline(always)]
    fn times(mut self, factors: &[impl Coefficient; BUNDLE]) -> Self {
        for (sum, factor) in self.0.iter_mut().zip(factors) {
            *sum *= factor.spread(sum.simd);
        }
        self
    }

    #[inline(always)]
    fn added_to(&self, mut value: f64x8<S>, units: &[impl Coefficient; BUNDLE]) -> f64x8<S> {
        for (&along, unit) in self.0.iter().zip(units) {
            value = fma(along, unit.spread(value.simd), value);
        }
        value
    }
}

/// Each pass stretches the vector along one bundle and measures it along the next.
#[inline(always)]
fn pipe<S: Simd, C: Coefficient>(
    simd: S,
    bundles: &[Bundle<C>],
    buffer: &mut [Lanes],
    mut source: impl FnMut(usize, &Lanes) -> f64x8<S>,
    mut sink: impl FnMut(usize, &mut Lanes, f64x8<S>),
) {
    let Some((mut bundle, later)) = bundles.split_first() else {
        for (i, slot) in buffer.iter_mut().enumerate() {
            let value = source(i, slot);
            sink(i, slot, value);
        }
        return;
    };
    let mut along = Along::new(simd);
    for (i, (slot, units)) in buffer.iter_mut().zip(&bundle.components).enumerate() {
        let value = source(i, slot);
        along.gather(value, units);
        *slot = value.into();
    }
    for next in later {
        let stretch = std::mem::replace(&mut along, Along::new(simd)).times(&bundle.excess);
        let units = bundle.components.iter().zip(&next.components);
        for (slot, (units, next_units)) in buffer.iter_mut().zip(units) {
            let value = stretch.added_to(slot.load(simd), units);
            along.gather(value, next_units);
            *slot = value.into();
        }
        bundle = next;
    }
    let stretch = along.times(&bundle.excess);
    for (i, (slot, units)) in buffer.iter_mut().zip(&bundle.components).enumerate() {
        let value = stretch.added_to(slot.load(simd), units);
        sink(i, slot, value);
    }
}
