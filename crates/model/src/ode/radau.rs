//! Radau IIA collocation of order 5, for differential-algebraic equations `r(t, y, y') = 0`.
//!
//! The states of such a system are `y` and then `y'`, and its "rates" are `r` and then zeros. So the
//! rates of a column of sensitivities are the residuals of its own equations, which have the same
//! Jacobian. A step is taken whole and in two halves, and their difference is the error. Unlike an
//! embedded estimate, that needs `y'` only as a first guess.

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::simd::{Simd, f64x8};

use super::equations::{Entry, Equations};
use super::problem::Controls;
use super::stages::{Stages, copy_lanes};
use crate::linear::lane_lu::Lu;

const ROOT_6: f64 = 2.449489742783178;
/// The times of the stages, as fractions of the step.
const NODES: [f64; 3] = [(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0];
/// The weight of each stage's slope in each stage's state.
#[rustfmt::skip]
const WEIGHTS: [[f64; 3]; 3] = [
    [(88.0 - 7.0 * ROOT_6) / 360.0, (296.0 - 169.0 * ROOT_6) / 1800.0, (3.0 * ROOT_6 - 2.0) / 225.0],
    [(296.0 + 169.0 * ROOT_6) / 1800.0, (88.0 + 7.0 * ROOT_6) / 360.0, (-3.0 * ROOT_6 - 2.0) / 225.0],
    [(16.0 - ROOT_6) / 36.0, (16.0 + ROOT_6) / 36.0, 1.0 / 9.0],
];

/// Newton's iteration gives up after this many turns, and the step is shortened.
const MOST_TURNS: usize = 16;
/// The iteration ends at a change of this share of the tolerance.
const SETTLED: f64 = 0.03;

pub struct Radau<'a> {
    /// The size of `y`.
    size: usize,
    controls: Controls,
    entries: &'a [Entry],
    values: Vec<Lanes>,
    matrix: Lu,
    /// `y'` by column, then stage, then state.
    slopes: Vec<Lanes>,
    whole_slopes: Vec<Lanes>,
    residuals: Vec<Lanes>,
    /// The unknowns at the start of a step or half step, and then at its end.
    unknowns: Vec<Lanes>,
}

impl<'a> Radau<'a> {
    pub fn new(states: usize, unknowns: usize, entries: &'a [Entry], controls: Controls) -> Self {
        let (size, slopes) = (states / 2, vec![Lanes::ZERO; 3 * unknowns / 2]);
        Self {
            size,
            controls,
            entries,
            values: vec![Lanes::ZERO; entries.len()],
            matrix: Lu::new(3 * size),
            whole_slopes: slopes.clone(),
            residuals: slopes.clone(),
            slopes,
            unknowns: vec![Lanes::ZERO; unknowns],
        }
    }

    /// Out of line, so that the loop of the other methods stays small.
    #[inline(never)]
    pub fn attempt<S: Simd>(
        &mut self,
        stages: &mut Stages,
        equations: &mut dyn Equations,
        time: f64x8<S>,
        step: f64x8<S>,
        lanes: Mask,
    ) {
        time.simd.vectorize(
            #[inline(always)]
            || self.whole_and_halves(stages, equations, [time, step], lanes),
        );
    }

    #[inline(always)]
    fn whole_and_halves<S: Simd>(
        &mut self,
        stages: &mut Stages,
        equations: &mut dyn Equations,
        [time, step]: [f64x8<S>; 2],
        lanes: Mask,
    ) {
        let (simd, size) = (time.simd, self.size);
        let moving = lanes & step.simd_gt(0.0).into();
        let mut sound = moving;
        for (part, (from, length)) in [(0.0, 1.0), (0.0, 0.5), (0.5, 0.5)].into_iter().enumerate() {
            if from == 0.0 {
                self.unknowns.copy_from_slice(&stages.current);
            }
            if part == 0 {
                for (stage, slopes) in self.slopes.chunks_exact_mut(size).enumerate() {
                    slopes.copy_from_slice(&stages.current[(stage / 3 * 2 + 1) * size..][..size]);
                }
            } else {
                self.interpolate(simd, from);
            }
            sound = self.collocate(stages, equations, [time + step * from, step * length], sound);
            if part == 0 {
                self.whole_slopes.copy_from_slice(&self.slopes);
                stages.errors.copy_from_slice(&self.unknowns);
            }
        }

        let (zero, failed) = (f64x8::splat(simd, 0.0), (moving & !sound).load(simd));
        let otherwise = failed.select(f64x8::splat(simd, f64::NAN), zero);
        for (unknown, error) in stages.errors.iter_mut().enumerate() {
            let is_slope = unknown / size % 2 == 1;
            let gap = error.load(simd) - self.unknowns[unknown].load(simd);
            *error = sound.load(simd).select(if is_slope { zero } else { gap }, otherwise).into();
        }
        stages.stay((time + step).into());
        let first = stages.point.len() - self.unknowns.len();
        copy_lanes(simd, sound, &self.unknowns, &mut stages.point[first..]);
    }

    /// Guesses the slopes of the half step that begins at the fraction `from` of the whole one.
    #[inline(always)]
    fn interpolate<S: Simd>(&mut self, simd: S, from: f64) {
        let lagrange = |x: f64, node: usize| {
            let factor = |other: usize| (x - NODES[other % 3]) / (NODES[node] - NODES[other % 3]);
            factor(node + 1) * factor(node + 2)
        };
        let weights = NODES.map(|x| [0, 1, 2].map(|node| lagrange(from + 0.5 * x, node)));
        for (place, slope) in self.slopes.iter_mut().enumerate() {
            let stage = place / self.size % 3;
            let whole = &self.whole_slopes[place - stage * self.size..];
            *slope = combine(simd, weights[stage], whole, self.size).into();
        }
    }

    /// Advances the unknowns, and returns the lanes in which the iteration has converged.
    #[inline(always)]
    fn collocate<S: Simd>(
        &mut self,
        stages: &mut Stages,
        equations: &mut dyn Equations,
        span: [f64x8<S>; 2],
        mut iterating: Mask,
    ) -> Mask {
        let (size, mut converged) = (self.size, Mask::NONE);
        for _ in 0..MOST_TURNS {
            if iterating.is_empty() {
                break;
            }
            for stage in 0..3 {
                self.move_to(stage, &mut stages.point, span);
                stages.evaluate(equations, 0, iterating);
                for (column, rates) in stages.slopes[0].chunks_exact(2 * size).enumerate() {
                    let residuals = &mut self.residuals[(3 * column + stage) * size..];
                    residuals[..size].copy_from_slice(&rates[..size]);
                }
                // Fresh at each turn, since a shorter step does not help where a constraint jumps.
                if stage == 1 {
                    equations.jacobian(&stages.point, &mut self.values, iterating);
                    self.factor(span[1]);
                }
            }
            let change = self.correct(span[1], iterating);
            converged |= iterating & change.simd_le(1.0).into();
            iterating &= change.simd_gt(1.0).into();
        }
        self.move_to(2, &mut stages.point, span);
        self.unknowns.copy_from_slice(stages.proposal());
        converged
    }

    #[inline(always)]
    fn move_to<S: Simd>(&self, stage: usize, point: &mut [Lanes], [time, step]: [f64x8<S>; 2]) {
        let (simd, size, first) = (time.simd, self.size, point.len() - self.unknowns.len());
        point[0] = (time + step * NODES[stage]).into();
        for (column, point) in point[first..].chunks_exact_mut(2 * size).enumerate() {
            for state in 0..size {
                let slopes = &self.slopes[3 * column * size + state..];
                let start = self.unknowns[2 * column * size + state].load(simd);
                point[state] = (start + step * combine(simd, WEIGHTS[stage], slopes, size)).into();
                point[size + state] = slopes[stage * size];
            }
        }
    }

    /// Factorises the derivatives of all stages' residuals by all stages' slopes.
    #[inline(always)]
    fn factor<S: Simd>(&mut self, step: f64x8<S>) {
        let (simd, size, elements) = (step.simd, self.size, &mut self.matrix.elements);
        elements.fill(Lanes::ZERO);
        for (&Entry { unknown, state }, value) in self.entries.iter().zip(&self.values) {
            let Some(state) = state else { continue };
            let value = value.load(simd);
            let value = value.is_finite().select(value, f64x8::splat(simd, 0.0));
            for (stage, weights) in WEIGHTS.iter().enumerate() {
                let row = &mut elements[(stage * size + unknown) * 3 * size..];
                if state >= size {
                    let element = &mut row[stage * size + state - size];
                    *element = (element.load(simd) + value).into();
                    continue;
                }
                for (other, &weight) in weights.iter().enumerate() {
                    let element = &mut row[other * size + state];
                    *element = (element.load(simd) + step * weight * value).into();
                }
            }
        }
        self.matrix.factor(simd);
    }

    /// Takes a Newton step in `lanes`. Returns its greatest effect on a state, as a multiple of
    /// what is negligible, or NaN if that is not finite.
    #[inline(always)]
    fn correct<S: Simd>(&mut self, step: f64x8<S>, lanes: Mask) -> f64x8<S> {
        let (simd, size) = (step.simd, self.size);
        let relative = SETTLED * self.controls.relative + 8.0 * f64::EPSILON;
        let (mut worst, mut poison) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (column, changes) in self.residuals.chunks_exact_mut(3 * size).enumerate() {
            self.matrix.solve(simd, changes);
            for (place, change) in changes.iter().enumerate() {
                let slope = &mut self.slopes[3 * column * size + place];
                let (old, change) = (slope.load(simd), change.load(simd));
                *slope = lanes.load(simd).select(old - change, old).into();
                let start = self.unknowns[2 * column * size + place % size].load(simd);
                let reach = start.abs() + (step * old).abs();
                let effect =
                    (step * change).abs() / (reach * relative + SETTLED * self.controls.absolute);
                worst = effect.simd_gt(worst).select(effect, worst);
                poison += effect * 0.0;
            }
        }
        worst + poison
    }
}

/// A weighted sum of three stages' slopes, which lie `size` apart.
#[inline(always)]
fn combine<S: Simd>(simd: S, weights: [f64; 3], slopes: &[Lanes], size: usize) -> f64x8<S> {
    slopes[0].load(simd) * weights[0]
        + slopes[size].load(simd) * weights[1]
        + slopes[2 * size].load(simd) * weights[2]
}
