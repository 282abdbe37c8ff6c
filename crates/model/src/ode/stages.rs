//! The memory of one step, and the sums of stages that both methods form.

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::math::fma;
use mcmc_numerics::simd::{Simd, f64x8};

use super::equations::Equations;

/// The most stages of a method.
const STAGES: usize = 8;

pub struct Stages {
    /// The unknowns at the start of the step.
    pub current: Vec<Lanes>,
    /// Where the equations are evaluated. After a step it holds the unknowns at the end.
    pub point: Vec<Lanes>,
    /// A number for each stage and unknown.
    pub slopes: [Vec<Lanes>; STAGES],
    /// An estimate of the step's error in each unknown.
    pub errors: Vec<Lanes>,
}

impl Stages {
    pub fn new(parameters: usize, unknowns: usize) -> Self {
        let each = vec![Lanes::ZERO; unknowns];
        Self {
            point: vec![Lanes::ZERO; 1 + parameters + unknowns],
            slopes: std::array::from_fn(|_| each.clone()),
            errors: each.clone(),
            current: each,
        }
    }

    #[inline(always)]
    pub fn proposal(&self) -> &[Lanes] {
        &self.point[self.point.len() - self.current.len()..]
    }

    /// Sets the point to `time` and the current unknowns.
    #[inline(always)]
    pub fn stay(&mut self, time: Lanes) {
        let first = self.point.len() - self.current.len();
        self.point[first..].copy_from_slice(&self.current);
        self.point[0] = time;
    }

    /// Sets the point to `time`, and to the current unknowns plus `scale` times a sum of stages.
    #[inline(always)]
    pub fn advance<S: Simd, const N: usize>(
        &mut self,
        time: f64x8<S>,
        scale: f64x8<S>,
        weights: [f64; N],
    ) {
        let (simd, count) = (time.simd, self.current.len());
        self.point[0] = time.into();
        let first = self.point.len() - count;
        let (terms, point) = (Terms::new(&self.slopes, weights, count), &mut self.point[first..]);
        for (unknown, (to, from)) in point.iter_mut().zip(&self.current).enumerate() {
            *to = fma(scale, terms.sum(simd, unknown), from.load(simd)).into();
        }
    }

    /// Stores the rates at the point as a stage.
    #[inline(always)]
    pub fn evaluate(&mut self, equations: &mut dyn Equations, stage: usize, lanes: Mask) {
        equations.rates(&self.point, &mut self.slopes[stage], lanes);
    }
}

/// The first stages with their weights. Their number is a constant so that sums are unrolled.
pub struct Terms<'a, const N: usize>([&'a [Lanes]; N], [f64; N]);

impl<'a, const N: usize> Terms<'a, N> {
    #[inline(always)]
    pub fn new(slopes: &'a [Vec<Lanes>], weights: [f64; N], unknowns: usize) -> Self {
        let mut stages: [&[Lanes]; N] = [&[]; N];
        for stage in 0..N {
            stages[stage] = &slopes[stage][..unknowns];
        }
        Self(stages, weights)
    }

    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, unknown: usize) -> f64x8<S> {
        let mut sum = f64x8::splat(simd, 0.0);
        for stage in 0..N {
            sum = fma(self.0[stage][unknown].load(simd), self.1[stage], sum);
        }
        sum
    }
}

/// Copies `from` in the given lanes.
#[inline(always)]
pub fn copy_lanes<S: Simd>(simd: S, lanes: Mask, from: &[Lanes], to: &mut [Lanes]) {
    let lanes = lanes.load(simd);
    for (to, from) in to.iter_mut().zip(from) {
        *to = lanes.select(from.load(simd), to.load(simd)).into();
    }
}
