//! Ordinary differential equations, solved on lanes with forward sensitivities.
//!
//! The user's function is traced once into a graph of its own. The solution is then one node of the
//! model's graph, in which each lane takes its own steps.

mod dormand_prince;
mod equations;
mod lu;
mod problem;
mod rosenbrock;
mod solver;
mod stages;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use mcmc_graph::{Expr, Graph, Substitution, ancestors};
use rustc_hash::FxHashMap;

use self::equations::Traced;
use self::problem::{CompiledProblem, Controls, Problem};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::value::Value;

/// The user's function, called with the time, the state and any further arguments.
pub type Function<'a> = dyn Fn(&mut Context, Vec<Value>) -> Outcome + 'a;

/// The evaluated arguments of a solver, as in [`crate::ir::Ode`].
pub struct Call {
    pub stiff: bool,
    pub initial_state: Value,
    pub initial_time: Expr,
    pub times: Vec<Expr>,
    pub controls: Option<[Expr; 3]>,
    pub arguments: Vec<Value>,
}

/// The array of the states at the times.
pub fn solve(context: &mut Context, call: &Call, function: &Function) -> Outcome {
    let controls = controls(context, call)?;
    check_times(context, call)?;
    let initial_state = call.initial_state.scalars();
    let states = initial_state.len();
    context.require((states > 0).into(), || "the initial state must not be empty".into())?;

    let mut graph = Graph::new();
    let (traced, parameters) = graph.record(|| trace(call, function))?;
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
    check_size(&[states, 1 + problem.varied.len(), problem.times.max(states)])?;
    let routine = graph.record(|| CompiledProblem::new(problem, &traced));

    let outputs = Expr::call(Arc::new(routine), &inputs);
    context.require(outputs[0].equals(outputs[0]), || {
        format!(
            "the ODE solver gave up: the system rejected or was not finite, the solution blew up, \
             or it needed more than max_num_steps = {} steps between two times",
            controls.max_steps
        )
    })?;
    let mut outputs = outputs.into_iter();
    let state = |_| call.initial_state.map(&mut |_| outputs.next().unwrap_or(Expr::NAN));
    Ok(Value::array(call.times.iter().map(state)))
}

/// The user's controls, or Stan's defaults.
fn controls(context: &mut Context, call: &Call) -> Outcome<Controls> {
    let defaults = if call.stiff { [1e-10, 1e-10, 1e8] } else { [1e-6, 1e-6, 1e6] };
    let given = call.controls.unwrap_or(defaults.map(Expr::constant));
    let mut positive = |name: &str, control: Expr| match context.known(control)? {
        x if x > 0.0 && x.is_finite() => Ok(x),
        x => Err(Halt::Reject(format!("{name} must be positive and finite, but is {x}"))),
    };
    Ok(Controls {
        relative: positive("the relative tolerance", given[0])?,
        absolute: positive("the absolute tolerance", given[1])?,
        max_steps: positive("max_num_steps", given[2])? as u64,
    })
}

fn check_times(context: &mut Context, call: &Call) -> Outcome<()> {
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

/// Records the function in the current graph. Also gives the nodes of the caller's graph that are
/// its parameters: those among the arguments that the rates depend on.
fn trace(call: &Call, function: &Function) -> Outcome<(Traced, Vec<Expr>)> {
    let states: Vec<Expr> = (1..=call.initial_state.scalars().len()).map(Expr::input).collect();
    let mut fresh_states = states.iter().copied();
    let state = call.initial_state.map(&mut |x| fresh_states.next().unwrap_or(x));

    let (mut outer, mut inner) = (Vec::new(), FxHashMap::default());
    let mut stand_in = |x: Expr| {
        if x.is_constant() {
            return x;
        }
        *inner.entry(x).or_insert_with(|| {
            outer.push(x);
            Expr::input(states.len() + outer.len())
        })
    };
    let further = call.arguments.iter().map(|argument| argument.map_keeping_type(&mut stand_in));
    let arguments = [Expr::input(0).into(), state].into_iter().chain(further).collect();
    let rates = rates(&mut Context::default(), function, arguments)?;

    // Each parameter costs a column of sensitivities, so unused ones go, and the rest close ranks.
    let inputs = ancestors(&rates).into_iter().filter_map(Expr::as_input);
    let used: Vec<usize> = inputs.filter(|&number| number > states.len()).collect();
    let old = used.iter().copied().map(Expr::input).chain(states.iter().copied());
    let new: Vec<Expr> = (1..=used.len() + states.len()).map(Expr::input).collect();
    let rates = Substitution::new(old.zip(new.iter().copied())).apply(&rates);
    let (parameters, states) = new.split_at(used.len());
    let traced = Traced {
        time: Expr::input(0),
        parameters: parameters.into(),
        states: states.into(),
        rates,
    };
    Ok((traced, used.iter().map(|number| outer[number - 1 - states.len()]).collect()))
}

/// The function's result, with a NaN where it rejects, which makes the solver try a shorter step.
fn rates(context: &mut Context, function: &Function, arguments: Vec<Value>) -> Outcome<Vec<Expr>> {
    let states = arguments[1].scalars().len();
    let mut rates = function(context, arguments)?.scalars();
    if rates.len() != states {
        let found = rates.len();
        return Err(Halt::Invalid(format!("the system gives {found} rates for {states} states")));
    }
    if let Some(valid) = context.conditions.iter().copied().reduce(Expr::and) {
        rates[0] = valid.select(rates[0], Expr::NAN);
    }
    Ok(rates)
}
