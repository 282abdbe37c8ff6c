//! A user's function, as the solvers of equations and integrals call it.
//!
//! It is traced once into a graph of its own, and the solution is one node of the model's graph.
//! Every solver gives it the form of an ODE system: a function of a time, a state and further
//! arguments, with one result for each state. A *point* holds the time, the parameters among those
//! arguments, and the states.

mod derived;
mod inquest;
mod paths;
mod system;

use std::sync::Arc;

use mcmc_graph::{Expr, Graph};

pub(crate) use self::derived::{Derived, Evaluator};
use self::inquest::Inquest;
pub(crate) use self::inquest::{Failures, Repeatable, wanted};
pub(crate) use self::paths::Paths;
pub(crate) use self::system::{System, Traced};
use crate::context::{Context, Halt, Outcome};
use crate::span::{Located, Span};
use crate::value::Value;

/// The user's function.
pub type Function = dyn Fn(&mut Context, Vec<Value>) -> Located + Send + Sync;

/// A function with the arguments that a solver only passes on.
#[derive(Clone)]
pub struct Callback {
    /// Called with the solver's own arguments, and then with `arguments`.
    pub function: Arc<Function>,
    /// The further arguments.
    pub arguments: Vec<Value>,
    /// The solver's call in the source.
    pub span: Span,
}

impl Callback {
    /// The same, called by way of `adapter`.
    pub(crate) fn adapted(
        &self,
        adapter: impl Fn(&Function, &mut Context, Vec<Value>) -> Located + Send + Sync + 'static,
    ) -> Callback {
        let inner = self.function.clone();
        let function = move |context: &mut Context, arguments| adapter(&*inner, context, arguments);
        Callback { function: Arc::new(function), ..self.clone() }
    }
}

/// A system, with its record if one will serve for all points.
pub(crate) struct Recording {
    pub system: System,
    graph: Graph,
    traced: Option<Traced>,
    may_be_fatal: bool,
}

impl Recording {
    /// `state` has the type and the sizes of the function's second argument.
    pub fn new(callback: Callback, state: &Value) -> Located<Self> {
        let (mut graph, mut system) = (Graph::new(), System::new(callback, state));
        let mut inner = Context::default();
        let traced = match graph.record(|| system.trace(&mut inner)) {
            // A message may show a parameter that the results do not use.
            Ok(traced) if !inner.fatal.is(0.0) => Some(traced),
            Ok(traced) => Some(graph.record(|| system.without_unused(&traced))),
            Err(stop) if stop.halt == Halt::NeedsValues => None,
            Err(stop) => return Err(stop),
        };
        let may_be_fatal = traced.is_none() || !inner.fatal.is(0.0);
        Ok(Self { system, graph, traced, may_be_fatal })
    }

    /// Runs `build` in the graph of the record.
    pub fn compile<T>(&mut self, build: impl FnOnce(&System, Option<&Traced>) -> T) -> T {
        self.graph.record(|| build(&self.system, self.traced.as_ref()))
    }

    /// Compiles what `formula` makes of the function.
    pub fn derive(&mut self, formula: fn(&Traced) -> Vec<Expr>) -> Derived {
        self.compile(|system, traced| match traced {
            Some(traced) => Derived::of(traced, formula),
            None => Derived::Branching(system.clone(), formula),
        })
    }

    /// The outputs of `solver`, which rejects with `failure` where the first is NaN.
    pub fn solve(
        self,
        context: &mut Context,
        solver: Arc<impl Repeatable + 'static>,
        inputs: Vec<Expr>,
        failure: impl FnOnce() -> String,
    ) -> Located<Vec<Expr>> {
        let (span, start) = (self.system.callback.span, self.system.state.scalars());
        let mut outputs = Expr::call(solver.clone(), &inputs);
        if self.may_be_fatal {
            let inquest = Inquest { solver, system: self.system };
            let fatal = inquest.fatal_lanes(context, inputs, outputs[0])?;
            context.fatal = context.fatal.or(fatal);
            // These lanes keep a density, as at any other mistake.
            for (output, &start) in outputs.iter_mut().zip(start.iter().cycle()) {
                *output = fatal.select(start, *output);
            }
        }
        context.require(outputs[0].equals(outputs[0]), failure).map_err(|halt| halt.at(span))?;
        Ok(outputs)
    }
}

/// A tolerance or a limit that must be positive.
pub(crate) fn positive(context: &mut Context, name: &str, control: Expr) -> Outcome<f64> {
    match context.known(control)? {
        x if x > 0.0 && x.is_finite() => Ok(x),
        x => Err(Halt::Reject(format!("{name} must be positive and finite, but is {x}"))),
    }
}

/// One that may also be zero.
pub(crate) fn non_negative(context: &mut Context, name: &str, control: Expr) -> Outcome<f64> {
    match context.known(control)? {
        x if x >= 0.0 && x.is_finite() => Ok(x),
        x => Err(Halt::Reject(format!("{name} must be finite and not negative, but is {x}"))),
    }
}

/// Refuses a function that gives another number of `results` than it has `states`.
pub(crate) fn check_results(results: usize, states: usize) -> Outcome<()> {
    let message = || format!("the state has size {states}, but the system's result has {results}");
    if results == states { Ok(()) } else { Err(Halt::Invalid(message())) }
}
