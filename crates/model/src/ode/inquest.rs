//! Finds out whether a solver failed at a mistake that ends the run, such as a `fatal_error`.
//!
//! To the solver a mistake is a NaN, because a step that is too long may try a state that the
//! solution never has. So a failed solution is repeated, and the system is interpreted at the last
//! point where its rates were NaN.

use std::sync::Arc;

use mcmc_graph::{Expr, Graph, Routine, Runner};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::Call;
use super::equations::Equations;
use super::marks::Piece;
use super::problem::{CompiledProblem, Problem};
use super::solver::Solver;
use super::trace::call_with;
use crate::context::{Context, Halt};
use crate::span::Stop;
use crate::stack::{NoThread, on_large_stack};

/// A routine with the problem's inputs. Its output is 1 where the solver stops at a mistake.
pub struct Inquest {
    pub compiled: Arc<CompiledProblem>,
    pub call: Call,
    pub parameters: Vec<Expr>,
}

impl Inquest {
    /// The mistake at which the solver stops for these inputs, if it does.
    pub fn mistake(&self, inputs: &[f64]) -> Option<Box<Stop>> {
        let inputs: Vec<Lanes> = inputs.iter().copied().map(Lanes::splat).collect();
        let [point, ..] = self.last_failures(SimdLevel::detect(), &inputs, Mask::lane(0));
        self.mistake_at(&point?)
    }

    /// Where the rates were last NaN, in each lane that has no solution.
    fn last_failures(&self, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> Points {
        let CompiledProblem { problem, plain, .. } = &*self.compiled;
        let mut witness = Witness { equations: plain.equations(simd), points: Points::default() };
        let mut outputs = vec![Lanes::ZERO; problem.values()];
        let mut solver = Solver::new(problem, false, plain.entries(), simd);
        solver.solve(&mut witness, inputs, &mut outputs, lanes);
        std::array::from_fn(|lane| witness.points[lane].take_if(|_| outputs[0][lane].is_nan()))
    }

    fn mistake_at(&self, point: &[f64]) -> Option<Box<Stop>> {
        let point: Vec<Expr> = point.iter().copied().map(Expr::constant).collect();
        let run = || call_with(&mut Context::default(), &self.call, &self.parameters, &point).err();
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
            let lanes = lanes & Mask::from_fn(|lane| inputs[Problem::WANTED][lane] != 0.0);
            outputs[0] = Lanes::ZERO;
            if lanes.any() {
                let points = self.last_failures(simd, inputs, lanes);
                let mistake = |lane: usize| self.mistake_at(points[lane].as_ref()?);
                outputs[0] = Lanes::from_fn(|lane| mistake(lane).is_some().into());
            }
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], _: &[Expr]) -> Vec<Expr> {
        vec![Expr::ZERO; inputs.len()]
    }
}

type Points = [Option<Vec<f64>>; LANES];

/// Equations that note the last finite point of each lane at which they gave NaN.
struct Witness<'a> {
    equations: Box<dyn Equations + Send + 'a>,
    points: Points,
}

impl Equations for Witness<'_> {
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask) {
        self.equations.rates(point, rates, lanes);
        for lane in lanes.iter().filter(|&lane| rates[0][lane].is_nan()) {
            if point.iter().all(|x| x[lane].is_finite()) {
                self.points[lane] = Some(point.iter().map(|x| x[lane]).collect());
            }
        }
    }

    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask) {
        self.equations.jacobian(point, entries, lanes);
    }

    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        self.equations.pieces(point, lanes)
    }
}
