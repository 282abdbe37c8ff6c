//! Rodas5P (Steinebach 2023), a Rosenbrock method of orders 5 and 4 for stiff systems.
//!
//! It has no Newton iteration, so every lane does the same work in a step. The Jacobian of the
//! states and sensitivities together is block triangular with equal blocks on its diagonal, so one
//! factorisation serves every column.

use mcmc_numerics::lanes::{Lanes, Mask};
use mcmc_numerics::math::fma;
use mcmc_numerics::simd::{Simd, f64x8};

use super::equations::{Entry, Equations};
use super::stages::{Stages, Terms};
use crate::linear::lane_lu::Lu;

const GAMMA: f64 = 0.21193756319429014;

/// The solution's weights, whose leading parts also give the points of the last three stages.
const SOLUTION: [f64; 8] = [
    -7.502846399306121,
    2.561846144803919,
    -11.627539656261098,
    -0.18268767659942256,
    0.030198172008377946,
    1.0,
    1.0,
    1.0,
];

/// The stage that follows `N` others.
struct Stage<const N: usize> {
    /// When the rates are evaluated, as a fraction of the step.
    time: f64,
    /// The weights of earlier stages in the point at which they are evaluated.
    point: [f64; N],
    /// The weights of earlier stages, and of the derivative by time, on the right-hand side.
    feedback: [f64; N],
    drift: f64,
}

#[rustfmt::skip]
const TABLEAU: (Stage<0>, Stage<1>, Stage<2>, Stage<3>, Stage<4>, Stage<5>, Stage<6>, Stage<7>) = (
    Stage { time: 0.0, drift: GAMMA, point: [], feedback: [] },
    Stage { time: 0.6358126895828704, drift: -0.42387512638858027,
        point: [3.0],
        feedback: [-14.155112264123755] },
    Stage { time: 0.4095798393397535, drift: -0.3384627126235924,
        point: [2.849394379747939, 0.45842242204463923],
        feedback: [-17.97296035885952, -2.859693295451294] },
    Stage { time: 0.9769306725060716, drift: 1.8046452872882734,
        point: [-6.954028509809101, 2.489845061869568, -10.358996098473584],
        feedback: [147.12150275711716, -1.41221402718213, 71.68940251302358] },
    Stage { time: 0.4288403609558664, drift: 2.325825639765069,
        point: [2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
        feedback: [165.43517024871676, -0.4592823456491126, 42.90938336958603,
            -5.961986721573306] },
    Stage { time: 1.0, drift: 0.0, point: *SOLUTION.first_chunk().unwrap(),
        feedback: [24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
            -0.6610691825249471] },
    Stage { time: 1.0, drift: 0.0, point: *SOLUTION.first_chunk().unwrap(),
        feedback: [30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
            -19.097331116725623, -28.087943162872662] },
    Stage { time: 1.0, drift: 0.0, point: *SOLUTION.first_chunk().unwrap(),
        feedback: [37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
            -40.06618937091002, -54.66780262877968, -9.48861652309627] },
);

pub struct Rosenbrock<'a> {
    states: usize,
    entries: &'a [Entry],
    /// The value of each entry.
    values: Vec<Lanes>,
    /// The derivative of each rate by time.
    drift: Vec<Lanes>,
    /// The identity less γ times the step times the states' Jacobian.
    matrix: Lu,
}

impl<'a> Rosenbrock<'a> {
    pub fn new(states: usize, unknowns: usize, entries: &'a [Entry]) -> Self {
        let zeros = |count| vec![Lanes::ZERO; count];
        let (values, drift) = (zeros(entries.len()), zeros(unknowns));
        Self { states, entries, values, drift, matrix: Lu::new(states) }
    }

    #[inline(always)]
    pub fn attempt<S: Simd>(
        &mut self,
        stages: &mut Stages,
        equations: &mut dyn Equations,
        time: f64x8<S>,
        step: f64x8<S>,
        lanes: Mask,
    ) {
        stages.stay(time.into());
        equations.jacobian(&stages.point, &mut self.values, lanes);
        self.factor(step * GAMMA);
        let one = f64x8::splat(time.simd, 1.0);
        macro_rules! stages {
            ($($number:tt)*) => {$(
                stages.advance(time + step * TABLEAU.$number.time, one, TABLEAU.$number.point);
                stages.evaluate(equations, $number, lanes);
                self.right_side(&TABLEAU.$number, &mut stages.slopes, step);
                self.solve(time.simd, &mut stages.slopes[$number]);
            )*};
        }
        stages!(0 1 2 3 4 5 6 7);
        stages.advance(time + step, one, SOLUTION);
        stages.errors.copy_from_slice(&stages.slopes[7]);
    }

    /// Turns a stage's rates into the right-hand side of its linear system.
    #[inline(always)]
    fn right_side<S: Simd, const N: usize>(
        &self,
        stage: &Stage<N>,
        slopes: &mut [Vec<Lanes>],
        step: f64x8<S>,
    ) {
        let (simd, (earlier, this)) = (step.simd, slopes.split_at_mut(N));
        let terms = Terms::new(earlier, stage.feedback, self.drift.len());
        for (unknown, (x, drift)) in this[0].iter_mut().zip(&self.drift).enumerate() {
            let rate = fma(step * stage.drift, drift.load(simd), x.load(simd));
            *x = (fma(step, rate, terms.sum(simd, unknown)) * GAMMA).into();
        }
    }

    /// Also multiplies the entries by `scale`, as [`Self::solve`] needs them.
    #[inline(always)]
    fn factor<S: Simd>(&mut self, scale: f64x8<S>) {
        let (simd, elements) = (scale.simd, &mut self.matrix.elements);
        elements.fill(Lanes::ZERO);
        elements.iter_mut().step_by(self.states + 1).for_each(|x| *x = Lanes::splat(1.0));
        for (&Entry { unknown, state }, value) in self.entries.iter().zip(&mut self.values) {
            // At a singularity such as that of a square root at 0, short steps do without it.
            let x = value.load(simd);
            let x = x.abs().simd_lt(f64::INFINITY).select(x, f64x8::splat(simd, 0.0));
            *value = (scale * x).into();
            match state {
                None => self.drift[unknown] = x.into(),
                Some(state) if unknown < self.states => {
                    let element = &mut elements[unknown * self.states + state];
                    *element = (element.load(simd) - scale * x).into();
                }
                Some(_) => {}
            }
        }
        self.matrix.factor(simd);
    }

    /// Out of line, or each stage would have its own copy.
    #[inline(never)]
    fn solve<S: Simd>(&self, simd: S, x: &mut [Lanes]) {
        simd.vectorize(
            #[inline(always)]
            || self.substitute(simd, x),
        );
    }

    /// Solves for the states, and then for each column with their effect on it.
    #[inline(always)]
    fn substitute<S: Simd>(&self, simd: S, x: &mut [Lanes]) {
        self.matrix.solve(simd, &mut x[..self.states]);
        for (&Entry { unknown, state }, value) in self.entries.iter().zip(&self.values) {
            if let Some(state) = state
                && unknown >= self.states
            {
                x[unknown] =
                    (x[unknown].load(simd) + value.load(simd) * x[state].load(simd)).into();
            }
        }
        for column in x[self.states..].chunks_exact_mut(self.states) {
            self.matrix.solve(simd, column);
        }
    }
}
