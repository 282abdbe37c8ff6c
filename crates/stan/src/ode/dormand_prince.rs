//! The explicit pair of orders 5 and 4 of Dormand and Prince (1980), with the interpolant of
//! Shampine (1986). Stage 0 is the last stage of the step before.

use mcmc_core::lanes::{Lanes, Mask};
use mcmc_core::simd::{Simd, f64x8};

use super::equations::Equations;
use super::stages::{Stages, copy_lanes, sum};

const LAST: usize = 6;

const SOLUTION: [f64; 6] =
    [35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0];

/// The time of each stage after the first, and its weights on those before.
const TABLEAU: [(f64, &[f64]); LAST] = [
    (0.2, &[0.2]),
    (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
    (0.8, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
    (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
    (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
    (1.0, &SOLUTION),
];

const ERROR: [f64; 7] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339200.0,
    22.0 / 525.0,
    -1.0 / 40.0,
];

/// What raises cubic Hermite interpolation to the fourth order.
const BULGE: [f64; 7] = [
    -12715105075.0 / 11282082432.0,
    0.0,
    87487479700.0 / 32700410799.0,
    -10690763975.0 / 1880347072.0,
    701980252875.0 / 199316789632.0,
    -1453857185.0 / 822651844.0,
    69997945.0 / 29380423.0,
];

#[inline(always)]
pub fn attempt<S: Simd>(
    stages: &mut Stages,
    equations: &mut dyn Equations,
    time: f64x8<S>,
    step: f64x8<S>,
    lanes: Mask,
) {
    for (before, (fraction, weights)) in TABLEAU.into_iter().enumerate() {
        stages.advance(time + step * fraction, step, weights);
        stages.evaluate(equations, before + 1, lanes);
    }
    for (unknown, error) in stages.errors.iter_mut().enumerate() {
        *error = (step * sum(time.simd, &stages.slopes, &ERROR, unknown)).into();
    }
}

/// The unknowns at a `fraction` of the step that was last attempted.
#[inline(always)]
pub fn interpolate<S: Simd>(stages: &Stages, step: f64x8<S>, fraction: f64x8<S>, to: &mut [Lanes]) {
    let (simd, rest) = (step.simd, 1.0 - fraction);
    for (unknown, (to, end)) in to.iter_mut().zip(stages.proposal()).enumerate() {
        let start = stages.current[unknown].load(simd);
        let rise = end.load(simd) - start;
        let early = step * stages.slopes[0][unknown].load(simd) - rise;
        let late = rise - step * stages.slopes[LAST][unknown].load(simd) - early;
        let bulge = step * sum(simd, &stages.slopes, &BULGE, unknown);
        *to =
            (start + fraction * (rise + rest * (early + fraction * (late + rest * bulge)))).into();
    }
}

/// Makes the last stage the next step's first, in the lanes that accept this one.
#[inline(always)]
pub fn carry_over<S: Simd>(simd: S, stages: &mut Stages, accepted: Mask) {
    let [first, later @ ..] = &mut stages.slopes;
    copy_lanes(simd, accepted, &later[LAST - 1], first);
}
