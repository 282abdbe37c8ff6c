//! A system's results, or derivatives of them, ready to be evaluated on lanes.

use mcmc_graph::{Expr, Machine, Tape};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};

use super::{Failures, Paths, System, Traced};

/// A guess at the cost of a system whose paths are not yet known.
const PATH_COST: usize = 1000;

pub enum Derived {
    Whole(Box<Tape>),
    /// What to make of each of the system's paths.
    Branching(System, fn(&Traced) -> Vec<Expr>),
}

impl Derived {
    pub fn of(traced: &Traced, formula: fn(&Traced) -> Vec<Expr>) -> Self {
        Derived::Whole(Box::new(Tape::compile(&formula(traced))))
    }

    pub fn evaluator(&self, simd: SimdLevel) -> Evaluator<'_> {
        let means = match self {
            Derived::Whole(tape) => Means::Machine(tape.machine(simd)),
            Derived::Branching(system, formula) => {
                let compile = |traced: &Traced, _: &[Expr]| Tape::compile(&formula(traced));
                Means::Paths(Paths::new(system, simd, Box::new(compile)))
            }
        };
        Evaluator { means, failures: None }
    }

    pub fn cost(&self) -> usize {
        match self {
            Derived::Whole(tape) => tape.cost(),
            Derived::Branching(..) => PATH_COST,
        }
    }
}

pub struct Evaluator<'a> {
    means: Means<'a>,
    /// Kept only if it is set.
    pub failures: Option<Box<Failures>>,
}

enum Means<'a> {
    Machine(Machine<'a>),
    Paths(Paths<'a, Tape>),
}

impl Evaluator<'_> {
    pub fn run(&mut self, point: &[Lanes], results: &mut [Lanes], lanes: Mask) {
        match &mut self.means {
            Means::Machine(machine) => machine.run(point, results, lanes),
            Means::Paths(paths) => paths.run(|tape| tape, point, results, lanes),
        }
        if let Some(failures) = &mut self.failures {
            failures.note(point, results[0], lanes);
        }
    }
}
