//! The explicit pair of orders 5 and 4 of Dormand and Prince (1980), with the interpolant of
//! Shampine (1986). Stage 0 is the last stage of the step before.

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::simd::{Simd, f64x8};

use super::equations::Equations;
use super::stages::{Stages, Terms, copy_lanes};

const LAST: usize = 6;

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
    macro_rules! stage {
        ($number:expr, at $fraction:expr, $weights:expr) => {
            stages.advance(time + step * $fraction, step, $weights);
            stages.evaluate(equations, $number, lanes);
        };
    }
    stage!(1, at 0.2, [0.2]);
    stage!(2, at 0.3, [3. / 40., 9. / 40.]);
    stage!(3, at 0.8, [44. / 45., -56. / 15., 32. / 9.]);
    stage!(4, at 8. / 9., [19372. / 6561., -25360. / 2187., 64448. / 6561., -212. / 729.]);
    stage!(5, at 1.0, [9017. / 3168., -355. / 33., 46732. / 5247., 49. / 176., -5103. / 18656.]);
    stage!(LAST, at 1.0, [35. / 384., 0., 500. / 1113., 125. / 192., -2187. / 6784., 11. / 84.]);

    let terms = Terms::new(&stages.slopes, ERROR, stages.errors.len());
    for (unknown, error) in stages.errors.iter_mut().enumerate() {
        *error = (step * terms.sum(time.simd, unknown)).into();
    }
}

/// The unknowns at a `fraction` of the step that was last attempted.
#[inline(always)]
pub fn interpolate<S: Simd>(stages: &Stages, step: f64x8<S>, fraction: f64x8<S>, to: &mut [Lanes]) {
    let (simd, rest) = (step.simd, 1.0 - fraction);
    let terms = Terms::new(&stages.slopes, BULGE, to.len());
    for (unknown, (to, end)) in to.iter_mut().zip(stages.proposal()).enumerate() {
        let start = stages.current[unknown].load(simd);
        let rise = end.load(simd) - start;
        let early = step * stages.slopes[0][unknown].load(simd) - rise;
        let late = rise - step * stages.slopes[LAST][unknown].load(simd) - early;
        let bulge = step * terms.sum(simd, unknown);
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
