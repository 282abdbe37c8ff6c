//! Finds out whether a solver failed at a mistake that ends the run, such as a `fatal_error`.
//!
//! To the solver a mistake is a NaN, because a step that is too long may try a state that the
//! solution never has. So a failed solution is repeated, and the system is interpreted at the last
//! point where its results were NaN.

use std::sync::Arc;

use mcmc_graph::{Expr, Graph, Routine, Runner};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::System;
use crate::context::{Context, Halt};
use crate::span::{Located, Stop};
use crate::stack::{NoThread, on_large_stack};

/// The input of a solver that says whether a lane needs the solution.
const WANTED: usize = 0;

/// Those of `lanes` that do.
pub fn wanted(inputs: &[Lanes], lanes: Mask) -> Mask {
    lanes & Mask::from_fn(|lane| inputs[WANTED][lane] != 0.0)
}

/// A solver that can be run again, to see where it fails.
pub trait Repeatable: Routine {
    /// The first output, and what was met on the way to it.
    fn repeat(&self, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> (Lanes, Failures);
}

/// The last point of each lane at which a system gave NaN.
#[derive(Default)]
pub struct Failures([Option<Vec<f64>>; LANES]);

impl Failures {
    pub fn note(&mut self, point: &[Lanes], first_result: Lanes, lanes: Mask) {
        for lane in lanes.iter().filter(|&lane| first_result[lane].is_nan()) {
            self.0[lane] = Some(point.iter().map(|x| x[lane]).collect());
        }
    }
}

/// A routine with the solver's inputs. Its output is 1 where the solver stops at a mistake.
pub struct Inquest {
    pub solver: Arc<dyn Repeatable>,
    pub system: System,
}

impl Inquest {
    /// The lanes in which `solution` is NaN because of a mistake in the system. At a single point,
    /// the mistake itself.
    pub fn fatal_lanes(
        self,
        context: &mut Context,
        mut inputs: Vec<Expr>,
        solution: Expr,
    ) -> Located<Expr> {
        inputs[WANTED] = context.running.and(solution.is_nan());
        if let Some(point) = &mut context.point {
            inputs = point.apply(&inputs);
        }
        if inputs[WANTED].is(0.0) {
            return Ok(Expr::ZERO);
        }
        let constant = |x: &Expr| x.as_constant().map(Lanes::splat);
        let Some(values) = inputs.iter().map(constant).collect::<Option<Vec<Lanes>>>() else {
            return Ok(Expr::call(Arc::new(self), &inputs)[0]);
        };
        let [mistake, ..] = self.mistakes(SimdLevel::detect(), &values, Mask::lane(0));
        mistake.map_or(Ok(Expr::ZERO), Err)
    }

    fn mistakes(
        &self,
        simd: SimdLevel,
        inputs: &[Lanes],
        lanes: Mask,
    ) -> [Option<Box<Stop>>; LANES] {
        let (solution, Failures(points)) = self.solver.repeat(simd, inputs, lanes);
        let last = |lane: usize| points[lane].as_ref().filter(|_| solution[lane].is_nan());
        std::array::from_fn(|lane| self.mistake_at(last(lane)?))
    }

    fn mistake_at(&self, point: &[f64]) -> Option<Box<Stop>> {
        let point: Vec<Expr> = point.iter().copied().map(Expr::constant).collect();
        let run = || self.system.call_at(&mut Context::default(), &point).err();
        let stop = on_large_stack(|| Ok::<_, NoThread>(Graph::new().record(run)));
        let stop = stop.expect("the interpreter needs a large stack");
        stop.filter(|stop| !matches!(stop.halt, Halt::Reject(_)))
    }
}

impl Routine for Inquest {
    fn outputs(&self) -> usize {
        1
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], lanes: Mask| {
            let lanes = wanted(inputs, lanes);
            outputs[0] = Lanes::ZERO;
            if lanes.any() {
                outputs[0] = Lanes(self.mistakes(simd, inputs, lanes).map(|x| x.is_some().into()));
            }
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], _: &[Expr]) -> Vec<Expr> {
        vec![Expr::ZERO; inputs.len()]
    }
}
