//! Ordinary differential equations, solved on lanes with forward sensitivities.
//!
//! The user's function is traced once into a graph of its own. The solution is then one node of the
//! model's graph, in which each lane takes its own steps.

mod compiled;
mod dormand_prince;
mod equations;
mod inquest;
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
use self::inquest::Inquest;
use self::paths::Branching;
use self::problem::{CompiledProblem, Controls, Problem};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::span::{Located, Span};
use crate::value::Value;

/// The user's function, called with the time, the state and any further arguments.
pub type Function = dyn Fn(&mut Context, Vec<Value>) -> Located + Send + Sync;

/// The evaluated arguments of a solver.
#[derive(Clone)]
pub struct Call {
    /// Whether to use the solver for stiff systems.
    pub stiff: bool,
    /// The rates.
    pub function: Arc<Function>,
    /// The state at `initial_time`.
    pub initial_state: Value,
    /// Where the solution starts.
    pub initial_time: Expr,
    /// Where it is wanted, in order.
    pub times: Vec<Expr>,
    /// The relative and the absolute tolerance, and the most steps between two times.
    pub controls: [Expr; 3],
    /// The function's further arguments.
    pub arguments: Vec<Value>,
    /// The call in the source.
    pub span: Span,
}

/// The array of the states at the times.
pub fn solve(context: &mut Context, call: &Call) -> Located {
    let here = |halt: Halt| halt.at(call.span);
    let controls = controls(context, call).map_err(here)?;
    check_start(context, call).map_err(here)?;

    let (mut graph, mut parameters) = (Graph::new(), trace::parameters(call));
    let mut inner = Context::default();
    let traced = match graph.record(|| trace::trace(&mut inner, call, &parameters)) {
        // A message may show a parameter that the rates do not use.
        Ok(traced) if !inner.fatal.is(0.0) => Some(traced),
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

    let compiled = Arc::new(routine);
    let mut outputs = Expr::call(compiled.clone(), &inputs);
    if traced.is_none() || !inner.fatal.is(0.0) {
        let inquest = Inquest { compiled, call: call.clone(), parameters };
        let fatal = fatal_lanes(context, inquest, inputs, outputs[0])?;
        context.fatal = context.fatal.or(fatal);
        // These lanes keep a density, as at any other mistake.
        for (output, &start) in outputs.iter_mut().zip(initial_state.iter().cycle()) {
            *output = fatal.select(start, *output);
        }
    }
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

/// The lanes in which `solution` is NaN because of a mistake in the system. At a single point, the
/// mistake itself.
fn fatal_lanes(
    context: &mut Context,
    inquest: Inquest,
    mut inputs: Vec<Expr>,
    solution: Expr,
) -> Located<Expr> {
    inputs[Problem::WANTED] = context.running.and(solution.is_nan());
    if let Some(point) = &mut context.point {
        inputs = point.apply(&inputs);
    }
    if inputs[Problem::WANTED].is(0.0) {
        return Ok(Expr::ZERO);
    }
    match inputs.iter().map(|x| x.as_constant()).collect::<Option<Vec<f64>>>() {
        Some(values) => inquest.mistake(&values).map_or(Ok(Expr::ZERO), Err),
        None => Ok(Expr::call(Arc::new(inquest), &inputs)[0]),
    }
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
