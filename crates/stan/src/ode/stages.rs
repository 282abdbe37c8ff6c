//! The memory of one step, and the sums of stages that both methods form.

use mcmc_core::lanes::{Lanes, Mask};
use mcmc_core::simd::{Simd, f64x8};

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
    pub fn advance<S: Simd>(&mut self, time: f64x8<S>, scale: f64x8<S>, weights: &[f64]) {
        let (simd, first) = (time.simd, self.point.len() - self.current.len());
        self.point[0] = time.into();
        for (unknown, (to, from)) in self.point[first..].iter_mut().zip(&self.current).enumerate() {
            *to = (from.load(simd) + scale * sum(simd, &self.slopes, weights, unknown)).into();
        }
    }

    /// Stores the rates at the point as a stage.
    #[inline(always)]
    pub fn evaluate(&mut self, equations: &mut dyn Equations, stage: usize, lanes: Mask) {
        equations.rates(&self.point, &mut self.slopes[stage], lanes);
    }
}

/// The sum of one unknown's first stages, with at least one weight.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, slopes: &[Vec<Lanes>], weights: &[f64], unknown: usize) -> f64x8<S> {
    let mut sum = slopes[0][unknown].load(simd) * weights[0];
    for (stage, &weight) in slopes[1..].iter().zip(&weights[1..]) {
        sum += stage[unknown].load(simd) * weight;
    }
    sum
}

/// Copies `from` in the given lanes.
#[inline(always)]
pub fn copy_lanes<S: Simd>(simd: S, lanes: Mask, from: &[Lanes], to: &mut [Lanes]) {
    let lanes = lanes.load(simd);
    for (to, from) in to.iter_mut().zip(from) {
        *to = lanes.select(from.load(simd), to.load(simd)).into();
    }
}
