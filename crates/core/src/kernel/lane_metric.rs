//! Applies the chains' metrics to vectors of lanes.

use super::chains::set_lane;
use super::metric::Metric;
use super::shape::Shape;
use crate::lanes::{Lanes, SimdLevel};
use crate::math::fma;
use crate::simd::{Simd, dispatch, f64x8};

/// The metrics of a group's chains, laid out for arithmetic on vectors of one [`Shape`].
pub(super) struct LaneMetric(Coefficients);

/// Numbers that all lanes share take an eighth of the memory.
enum Coefficients {
    Shared(Map<f64>),
    ByLane(Map<Lanes>),
}

struct Map<C> {
    shape: Shape,
    scales: Vec<C>,
    bundles: Vec<Bundle<C>>,
}

const BUNDLE: usize = 4;

/// Directions that share a pass over a vector.
struct Bundle<C> {
    components: Vec<[C; BUNDLE]>,
    excess: [C; BUNDLE],
}

impl LaneMetric {
    pub fn diagonal(scales: Vec<Lanes>) -> Self {
        let shape = Shape::lanes(scales.len());
        Self(Coefficients::ByLane(Map { shape, scales, bundles: Vec::new() }))
    }

    /// From one metric for all lanes, or one for each chain.
    pub fn new(shape: Shape, metrics: &[&Metric]) -> Self {
        let of = |lane: usize| metrics[lane.min(metrics.len() - 1)];
        let rank = metrics.iter().map(|metric| metric.rank()).max().unwrap_or(0);
        let scale = |lane, i: usize| of(lane).scales[i];
        let component =
            |lane, k, i| if k < of(lane).rank() { of(lane).directions.row(k)[i] } else { 0.0 };
        let excess = |lane, k| of(lane).stretches.get(k).map_or(0.0, |stretch: &f64| stretch - 1.0);
        if metrics.len() == 1 && !shape.is_packed {
            let map =
                Map::new(shape, rank, |i| scale(0, i), |k, i| component(0, k, i), |k| excess(0, k));
            return Self(Coefficients::Shared(map));
        }
        Self(Coefficients::ByLane(Map::new(
            shape,
            rank,
            |element| shape.element(element, scale),
            |k, element| shape.element(element, |lane, i| component(lane, k, i)),
            |k| Lanes::from_fn(|lane| excess(lane, k)),
        )))
    }

    /// The scales of each element in turn.
    pub fn scales(&self) -> impl ExactSizeIterator<Item = Lanes> {
        let count = match &self.0 {
            Coefficients::Shared(map) => map.scales.len(),
            Coefficients::ByLane(map) => map.scales.len(),
        };
        (0..count).map(|i| match &self.0 {
            Coefficients::Shared(map) => Lanes::splat(map.scales[i]),
            Coefficients::ByLane(map) => map.scales[i],
        })
    }

    /// Replaces one chain's scales in a [diagonal](Self::diagonal) metric.
    pub fn set_scales(&mut self, lane: usize, scales: &[f64]) {
        match &mut self.0 {
            Coefficients::ByLane(map) => set_lane(&mut map.scales, lane, scales),
            Coefficients::Shared(_) => unreachable!("a diagonal metric has scales by lane"),
        }
    }

    /// Applies all of `A` but its scales.
    pub fn mix(&self, level: SimdLevel, vector: &mut [Lanes]) {
        dispatch!(level.level(), simd => self.pipe(
            simd,
            vector,
            #[inline(always)] |_, slot, _| slot.load(simd),
            #[inline(always)] |_, slot, mixed, _| *slot = mixed.into(),
        ));
    }

    /// Applies `Aᵀ`, which turns a gradient into a force.
    pub fn to_force(&self, level: SimdLevel, vector: &mut [Lanes]) {
        dispatch!(level.level(), simd => self.pipe(
            simd,
            vector,
            #[inline(always)] |_, slot, scale| slot.load(simd) * scale,
            #[inline(always)] |_, slot, mixed, _| *slot = mixed.into(),
        ));
    }

    /// [`Self::mix`] for a vector whose elements `source` makes and `sink` takes, so that their
    /// work shares its passes over memory. Both see the element's slot in `buffer`, which is
    /// overwritten between them, and last its scale. They must be `#[inline(always)]`.
    #[inline(always)]
    pub fn pipe<S: Simd>(
        &self,
        simd: S,
        buffer: &mut [Lanes],
        source: impl FnMut(usize, &Lanes, f64x8<S>) -> f64x8<S>,
        sink: impl FnMut(usize, &mut Lanes, f64x8<S>, f64x8<S>),
    ) {
        match &self.0 {
            Coefficients::Shared(map) => pipe(simd, map, buffer, source, sink),
            Coefficients::ByLane(map) => pipe(simd, map, buffer, source, sink),
        }
    }
}

impl<C> Map<C> {
    fn new(
        shape: Shape,
        rank: usize,
        scale: impl Fn(usize) -> C,
        component: impl Fn(usize, usize) -> C,
        excess: impl Fn(usize) -> C,
    ) -> Self {
        let elements = || 0..shape.len();
        let bundle = |first: usize| Bundle {
            components: elements()
                .map(|i| std::array::from_fn(|k| component(first + k, i)))
                .collect(),
            excess: std::array::from_fn(|k| excess(first + k)),
        };
        let bundles = (0..rank).step_by(BUNDLE).map(bundle).collect();
        Self { shape, scales: elements().map(scale).collect(), bundles }
    }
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
    fn times(mut self, shape: Shape, factors: &[impl Coefficient; BUNDLE]) -> Self {
        for (sum, factor) in self.0.iter_mut().zip(factors) {
            *sum = shape.total(*sum) * factor.spread(sum.simd);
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
    map: &Map<C>,
    buffer: &mut [Lanes],
    mut source: impl FnMut(usize, &Lanes, f64x8<S>) -> f64x8<S>,
    mut sink: impl FnMut(usize, &mut Lanes, f64x8<S>, f64x8<S>),
) {
    let (shape, scales, bundles) = (map.shape, &map.scales[..buffer.len()], &map.bundles);
    let Some((mut bundle, later)) = bundles.split_first() else {
        for (i, slot) in buffer.iter_mut().enumerate() {
            let value = source(i, slot, scales[i].spread(simd));
            sink(i, slot, value, scales[i].spread(simd));
        }
        return;
    };
    let mut along = Along::new(simd);
    for (i, (slot, units)) in buffer.iter_mut().zip(&bundle.components).enumerate() {
        let value = source(i, slot, scales[i].spread(simd));
        along.gather(value, units);
        *slot = value.into();
    }
    for next in later {
        let stretch = std::mem::replace(&mut along, Along::new(simd)).times(shape, &bundle.excess);
        let units = bundle.components.iter().zip(&next.components);
        for (slot, (units, next_units)) in buffer.iter_mut().zip(units) {
            let value = stretch.added_to(slot.load(simd), units);
            along.gather(value, next_units);
            *slot = value.into();
        }
        bundle = next;
    }
    let stretch = along.times(shape, &bundle.excess);
    for (i, (slot, units)) in buffer.iter_mut().zip(&bundle.components).enumerate() {
        let value = stretch.added_to(slot.load(simd), units);
        sink(i, slot, value, scales[i].spread(simd));
    }
}
