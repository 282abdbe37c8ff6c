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

    pub fn is_diagonal(&self) -> bool {
        match &self.directions {
            Directions::Shared(bundles) => bundles.is_empty(),
            Directions::ByLane(bundles) => bundles.is_empty(),
        }
    }

    /// Applies all of `A` but its scales.
    pub fn mix(&self, level: SimdLevel, vector: &mut [Lanes]) {
        dispatch!(level.level(), simd => match &self.directions {
            Directions::Shared(bundles) => mix(simd, bundles, vector),
            Directions::ByLane(bundles) => mix(simd, bundles, vector),
        });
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

#[inline(always)]
fn mix<S: Simd, C: Coefficient>(simd: S, bundles: &[Bundle<C>], vector: &mut [Lanes]) {
    for Bundle { components, excess } in bundles {
        let mut along = [f64x8::splat(simd, 0.0); BUNDLE];
        for (value, units) in vector.iter().zip(components) {
            for k in 0..BUNDLE {
                along[k] = fma(value.load(simd), units[k].spread(simd), along[k]);
            }
        }
        for k in 0..BUNDLE {
            along[k] *= excess[k].spread(simd);
        }
        for (value, units) in vector.iter_mut().zip(components) {
            let mut sum = value.load(simd);
            for k in 0..BUNDLE {
                sum = fma(along[k], units[k].spread(simd), sum);
            }
            *value = sum.into();
        }
    }
}
