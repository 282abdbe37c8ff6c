//! Ordinary differential equations, solved on lanes with forward sensitivities.
//!
//! The user's function is traced once into a graph of its own. The solution is then one node of the
//! model's graph, in which each lane takes its own steps.

mod compiled;
mod dormand_prince;
mod equations;
mod lu;
mod marks;
mod paths;
mod problem;
mod rosenbrock;
mod solver;
mod stages;
mod switches;
#[cfg(test)]
mod tests;
mod trace;

use std::sync::Arc;

use mcmc_graph::{Expr, Graph};

use self::compiled::Compiled;
use self::paths::Branching;
use self::problem::{CompiledProblem, Controls, Problem};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::interpret::Run;
use crate::source::Span;
use crate::value::Value;

/// The user's function, called with the time, the state and any further arguments.
pub type Function = dyn Fn(&mut Context, Vec<Value>) -> Run + Send + Sync;

/// The evaluated arguments of a solver, as in [`crate::ir::Ode`].
#[derive(Clone)]
pub struct Call {
    pub stiff: bool,
    pub function: Arc<Function>,
    pub initial_state: Value,
    pub initial_time: Expr,
    pub times: Vec<Expr>,
    pub controls: [Expr; 3],
    pub arguments: Vec<Value>,
    pub span: Span,
}

/// The array of the states at the times.
pub fn solve(context: &mut Context, call: &Call) -> Run {
    let here = |halt: Halt| halt.at(call.span);
    let controls = controls(context, call).map_err(here)?;
    check_start(context, call).map_err(here)?;

    let (mut graph, mut parameters) = (Graph::new(), trace::parameters(call));
    let traced = match graph.record(|| trace::trace(&mut Context::default(), call, &parameters)) {
        Ok(traced) => Some(graph.record(|| trace::without_unused(&traced, &mut parameters))),
        Err(stop) if stop.halt == Halt::NeedsValues => None,
        Err(stop) => return Err(stop),
    };

    let initial_state = call.initial_state.scalars();
    let states = initial_state.len();
    let start = [&[context.running, call.initial_time], &initial_state[..]].concat();
    let inputs = [&start[..], &parameters, &call.times].concat();
    let varied_starts = (Problem::INITIAL_TIME..start.len()).filter(|&at| !start[at].is_constant());
    let problem = Problem {
        stiff: call.stiff,
        controls,
        states,
        parameters: parameters.len(),
        times: call.times.len(),
        varied: (start.len()..start.len() + parameters.len()).chain(varied_starts).collect(),
        times_vary: !call.times.iter().all(|time| time.is_constant()),
    };
    check_size(&[states, 1 + problem.varied.len(), problem.times.max(states)]).map_err(here)?;
    let routine = graph.record(|| {
        CompiledProblem::new(problem, |columns| match &traced {
            Some(traced) => Box::new(Compiled::new(traced, columns, call.stiff)),
            None => Box::new(Branching::new(call, &parameters, columns)),
        })
    });

    let outputs = Expr::call(Arc::new(routine), &inputs);
    let failure = || {
        format!(
            "the ODE solver gave up: the system rejected or was not finite, the solution blew up, \
             or it needed more than max_num_steps = {} steps between two times",
            controls.max_steps
        )
    };
    context.require(outputs[0].equals(outputs[0]), failure).map_err(here)?;
    let mut outputs = outputs.into_iter();
    let state = |_| call.initial_state.map(&mut |_| outputs.next().unwrap_or(Expr::NAN));
    Ok(Value::array(call.times.iter().map(state)))
}

fn controls(context: &mut Context, call: &Call) -> Outcome<Controls> {
    let mut positive = |name: &str, control: Expr| match context.known(control)? {
        x if x > 0.0 && x.is_finite() => Ok(x),
        x => Err(Halt::Reject(format!("{name} must be positive and finite, but is {x}"))),
    };
    Ok(Controls {
        relative: positive("the relative tolerance", call.controls[0])?,
        absolute: positive("the absolute tolerance", call.controls[1])?,
        max_steps: positive("max_num_steps", call.controls[2])? as u64,
    })
}

fn check_start(context: &mut Context, call: &Call) -> Outcome<()> {
    if call.initial_state.scalars().is_empty() {
        return Err(Halt::Reject("the initial state must not be empty".into()));
    }
    let (start, Some(&first)) = (call.initial_time, call.times.first()) else {
        return Err(Halt::Reject("the times must not be empty".into()));
    };
    context.require(start.lt(first), || {
        format!("the initial time is {start}, but must be less than the first time, {first}")
    })?;
    call.times.windows(2).try_for_each(|pair| {
        context.require(pair[0].le(pair[1]), || {
            format!("the times must be in order, but {} follows {}", pair[1], pair[0])
        })
    })
}
