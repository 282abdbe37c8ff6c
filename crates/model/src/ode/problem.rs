//! An initial value problem as a routine of the graph: its inputs, outputs and adjoints.
//!
//! The inputs are whether the solution is wanted, the initial time and state, the parameters and
//! the times. The outputs are the state at each time, then the columns of sensitivities at each
//! time, then the rates at each time if the times vary.

use mcmc_graph::{Expr, Routine, Runner};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};

use super::Method;
use super::equations::{Equations, Recipe};
use super::marks::Piece;
use super::solver::Solver;
use crate::callback::{Failures, Repeatable};

/// How closely to solve.
#[derive(Clone, Copy)]
pub struct Controls {
    pub relative: f64,
    pub absolute: f64,
    /// The most steps between two of the times.
    pub max_steps: u64,
}

/// Everything about a problem but its equations and its numbers.
pub struct Problem {
    pub method: Method,
    pub controls: Controls,
    pub states: usize,
    pub parameters: usize,
    pub times: usize,
    /// The input that each column of sensitivities belongs to, beginning with the parameters.
    pub varied: Vec<usize>,
    pub times_vary: bool,
}

impl Problem {
    pub const INITIAL_TIME: usize = 1;
    pub const FIRST_STATE: usize = 2;

    pub fn first_parameter(&self) -> usize {
        Self::FIRST_STATE + self.states
    }

    pub fn first_time(&self) -> usize {
        self.first_parameter() + self.parameters
    }

    /// The number of outputs that are states.
    pub fn values(&self) -> usize {
        self.times * self.states
    }

    /// The derivative of the output `value` by each input that it depends on.
    fn partials(&self, outputs: &[Expr], value: usize) -> impl Iterator<Item = (usize, Expr)> {
        let (time, state, columns) = (value / self.states, value % self.states, self.varied.len());
        let sensitivities = &outputs[self.values() + time * columns * self.states..];
        let by_column = sensitivities.iter().copied().skip(state).step_by(self.states);
        let rate = self.times_vary.then(|| outputs[self.values() * (1 + columns) + value]);
        let by_time = rate.map(|rate| (self.first_time() + time, rate));
        self.varied.iter().copied().zip(by_column).chain(by_time)
    }
}

/// A problem with its equations, for the states alone and with sensitivities.
pub struct CompiledProblem {
    problem: Problem,
    plain: Box<dyn Recipe>,
    sensitive: Box<dyn Recipe>,
}

impl CompiledProblem {
    /// `compile` is given a number of columns of sensitivities.
    pub fn new(problem: Problem, compile: impl Fn(usize) -> Box<dyn Recipe>) -> Self {
        Self { plain: compile(0), sensitive: compile(problem.varied.len()), problem }
    }
}

impl Routine for CompiledProblem {
    fn outputs(&self) -> usize {
        let problem = &self.problem;
        problem.values() * (1 + problem.varied.len() + usize::from(problem.times_vary))
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        // A tape always asks for the same outputs, so only one of the two is ever made.
        let mut workspaces = [None, None];
        Box::new(move |inputs: &[Lanes], outputs: &mut [Lanes], lanes: Mask| {
            let sensitive = outputs.len() > self.problem.values();
            let (solver, equations) = workspaces[usize::from(sensitive)].get_or_insert_with(|| {
                let recipe = if sensitive { &self.sensitive } else { &self.plain };
                let solver = Solver::new(&self.problem, sensitive, recipe.entries(), simd);
                (solver, recipe.equations(simd))
            });
            solver.solve(equations.as_mut(), inputs, outputs, lanes);
        })
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("an ODE solver")
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let (of_values, of_derivatives) = output_adjoints.split_at(self.problem.values());
        if of_derivatives.iter().any(|adjoint| !adjoint.is(0.0)) {
            // Only a stiff solver around this one asks, and it does without what is not finite.
            return vec![Expr::NAN; inputs.len()];
        }
        let mut terms = vec![Vec::new(); inputs.len()];
        for (value, &adjoint) in of_values.iter().enumerate() {
            for (input, partial) in self.problem.partials(outputs, value) {
                terms[input].push((adjoint, partial));
            }
        }
        terms.into_iter().map(Expr::dot).collect()
    }

    fn cost(&self) -> usize {
        const EVALUATIONS: usize = 500;
        EVALUATIONS * self.sensitive.cost()
    }
}

impl Repeatable for CompiledProblem {
    fn repeat(&self, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> (Lanes, Failures) {
        let CompiledProblem { problem, plain, .. } = self;
        let mut witness = Witness(plain.equations(simd), Failures::default());
        let mut outputs = vec![Lanes::ZERO; problem.values()];
        let mut solver = Solver::new(problem, false, plain.entries(), simd);
        solver.solve(&mut witness, inputs, &mut outputs, lanes);
        (outputs[0], witness.1)
    }
}

/// Equations that note the finite points at which they give NaN.
struct Witness<'a>(Box<dyn Equations + Send + 'a>, Failures);

impl Equations for Witness<'_> {
    fn rates(&mut self, point: &[Lanes], rates: &mut [Lanes], lanes: Mask) {
        self.0.rates(point, rates, lanes);
        let finite = Mask::from_fn(|lane| point.iter().all(|x| x[lane].is_finite()));
        self.1.note(point, rates[0], lanes & finite);
    }

    fn jacobian(&mut self, point: &[Lanes], entries: &mut [Lanes], lanes: Mask) {
        self.0.jacobian(point, entries, lanes);
    }

    fn pieces(&mut self, point: &[Lanes], lanes: Mask) -> [Piece; LANES] {
        self.0.pieces(point, lanes)
    }
}
