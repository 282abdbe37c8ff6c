//! What both rules work with: an integrand, its tolerances and an interval.

use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::{Simd, f64x8};
use mcmc_numerics::work;

use super::Controls;
use crate::callback::Evaluator;

/// An integral below this has lost digits to underflow, or its mass lies between the nodes.
const BLANK: f64 = 1e-290;
/// A derivative that is zero but for rounding is held to this share of the integral's tolerance.
const DERIVATIVE_FLOOR: f64 = 1e-3;
/// This many nodes count as a step, as about that many stages make one of an ODE solver.
const NODES_PER_STEP: f64 = 8.0;

pub struct Integrand<'a> {
    pub evaluator: Evaluator<'a>,
    pub controls: Controls,
    pub simd: SimdLevel,
    /// `x`, the parameters and `xc`.
    point: Vec<Lanes>,
    /// The value at the last node, and perhaps its derivatives.
    pub values: Vec<Lanes>,
}

impl<'a> Integrand<'a> {
    pub fn new(
        evaluator: Evaluator<'a>,
        controls: Controls,
        [parameters, results]: [usize; 2],
        simd: SimdLevel,
    ) -> Self {
        let (point, values) = (vec![Lanes::ZERO; parameters + 2], vec![Lanes::ZERO; results]);
        Self { evaluator, controls, simd, point, values }
    }

    pub fn begin(&mut self, parameters: &[Lanes]) {
        self.point[1..=parameters.len()].copy_from_slice(parameters);
    }

    /// Sets the values, and returns those of `lanes` in which all are finite.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&mut self, x: f64x8<S>, xc: f64x8<S>, lanes: Mask) -> Mask {
        let (simd, zero) = (x.simd, f64x8::splat(x.simd, 0.0));
        self.run(x.into(), xc.into(), lanes);
        let (vanishes, mut finite) = (self.values[0].load(simd).simd_eq(0.0), lanes.load(simd));
        for value in &mut self.values {
            // Where the value has underflowed, a derivative may be zero times infinity.
            let found = value.load(simd);
            let mended = (vanishes & !found.is_finite()).select(zero, found);
            finite &= mended.is_finite();
            *value = mended.into();
        }
        finite.into()
    }

    pub fn at_limit(&mut self, limit: Lanes, lanes: Mask) -> Lanes {
        self.run(limit, Lanes::ZERO, lanes);
        self.values[0]
    }

    #[inline(always)]
    fn run(&mut self, x: Lanes, xc: Lanes, lanes: Mask) {
        work::poll();
        let last = self.point.len() - 1;
        (self.point[0], self.point[last]) = (x, xc);
        self.evaluator.run(&self.point, &mut self.values, lanes);
    }
}

impl Controls {
    /// The error that a result may have, given the integral of its size and that of the value's.
    #[inline(always)]
    pub fn allowed(&self, size: f64, size_of_value: f64) -> f64 {
        let relative = self.relative.max(4.0 * f64::EPSILON);
        (relative * size.max(DERIVATIVE_FLOOR * size_of_value).max(BLANK)).max(self.absolute)
    }

    /// Whether nothing has been seen of the integrand, so that agreement proves little.
    pub fn is_blank(&self, size_of_value: f64) -> bool {
        size_of_value < BLANK && self.absolute == 0.0
    }
}

/// Counts nodes as work, and returns the lanes that may go on.
pub fn spend(nodes: Lanes) -> Mask {
    work::spend(nodes.map(|nodes| nodes / NODES_PER_STEP));
    let left = work::allowance();
    Mask::from_fn(|lane| left[lane] >= 0.0)
}

/// Limits of which at most one is infinite.
pub struct Interval {
    pub lower: Lanes,
    pub upper: Lanes,
    pub width: Lanes,
    pub bounded: Mask,
    /// A finite limit, and the sign of the way from there into the interval.
    pub origin: Lanes,
    pub direction: Lanes,
}

impl Interval {
    pub fn new(lower: Lanes, upper: Lanes) -> Self {
        let width = Lanes::from_fn(|lane| upper[lane] - lower[lane]);
        let rises = |lane: usize| lower[lane].is_finite();
        Self {
            lower,
            upper,
            width,
            bounded: Mask::from_fn(|lane| width[lane].is_finite()),
            origin: Lanes::from_fn(|lane| if rises(lane) { lower[lane] } else { upper[lane] }),
            direction: Lanes::from_fn(|lane| if rises(lane) { 1.0 } else { -1.0 }),
        }
    }

    pub fn is_wide(&self) -> Mask {
        Mask::from_fn(|lane| self.lower[lane] < self.upper[lane])
    }
}
