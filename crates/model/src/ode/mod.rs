//! Differential equations, ordinary or implicit, solved on lanes with forward sensitivities.
//!
//! The solution is one node of the model's graph, in which each lane takes its own steps.

mod branching;
mod compiled;
mod dormand_prince;
mod equations;
mod marks;
mod problem;
mod radau;
mod rosenbrock;
mod solver;
mod stages;
mod switches;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use mcmc_graph::Expr;

use self::branching::Branching;
use self::compiled::Compiled;
use self::problem::{CompiledProblem, Controls, Problem};
use crate::callback::{Callback, Recording, check_results, positive};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::span::Located;
use crate::value::Value;

/// The evaluated arguments of a solver.
#[derive(Clone)]
pub struct Call {
    /// A function of the time and the state.
    pub system: Callback,
    /// The state at `initial_time`.
    pub initial_state: Value,
    /// Where the solution starts.
    pub initial_time: Expr,
    /// Where it is wanted, in order.
    pub times: Vec<Expr>,
    /// The relative and the absolute tolerance, and the most steps between two times.
    pub controls: [Expr; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    DormandPrince,
    Rosenbrock,
    Radau,
}

impl Method {
    fn is_stiff(self) -> bool {
        self != Method::DormandPrince
    }

    /// How many of the rates it needs the derivatives of.
    fn jacobian_rows(self, states: usize, columns: usize) -> usize {
        match self {
            Method::DormandPrince => 0,
            Method::Rosenbrock => states * (1 + columns),
            Method::Radau => states / 2,
        }
    }
}

/// The array of the states at the times, for a system that gives their rates.
pub fn solve(context: &mut Context, call: &Call, is_stiff: bool) -> Located {
    let method = if is_stiff { Method::Rosenbrock } else { Method::DormandPrince };
    let mut outputs = integrate(context, call, method)?.into_iter();
    let state = |_| call.initial_state.map(&mut |_| outputs.next().unwrap_or(Expr::NAN));
    Ok(Value::array(call.times.iter().map(state)))
}

/// The same for a system that also takes the rates, and gives residuals that must be zero. The
/// solution has no derivatives by the times.
pub fn solve_implicit(context: &mut Context, call: &Call, initial_rates: &Value) -> Located {
    let (state, rates, span) =
        (call.initial_state.scalars(), initial_rates.scalars(), call.system.span);
    let size = state.len();
    if rates.len() != size {
        let message = format!("the state has size {size}, but its derivative has {}", rates.len());
        return Err(Halt::Invalid(message).at(span));
    }
    let system = call.system.adapted(move |function, context, mut arguments| {
        let both = arguments[1].scalars();
        arguments.splice(1..2, both.chunks(size).map(|half| Value::vector(half.to_vec())));
        let residuals = function(context, arguments)?.scalars();
        check_results(residuals.len(), size).map_err(|halt| halt.at(span))?;
        Ok(Value::vector([residuals, vec![Expr::ZERO; size]].concat()))
    });
    let doubled =
        Call { system, initial_state: Value::vector([state, rates].concat()), ..call.clone() };
    let outputs = integrate(context, &doubled, Method::Radau)?;
    let states = outputs.chunks(2 * size).take(call.times.len());
    Ok(Value::array(states.map(|both| Value::vector(both[..size].to_vec()))))
}

/// The outputs of the [`Problem`].
fn integrate(context: &mut Context, call: &Call, method: Method) -> Located<Vec<Expr>> {
    let here = |halt: Halt| halt.at(call.system.span);
    let controls = controls(context, call).map_err(here)?;
    check_start(context, call).map_err(here)?;
    let mut recording = Recording::new(call.system.clone(), &call.initial_state)?;

    let (initial_state, parameters) = (call.initial_state.scalars(), &recording.system.parameters);
    let (states, is_implicit) = (initial_state.len(), method == Method::Radau);
    let start = [&[context.running, call.initial_time], &initial_state[..]].concat();
    let inputs = [&start[..], parameters, &call.times].concat();
    let effective = match is_implicit {
        true => Problem::FIRST_STATE..Problem::FIRST_STATE + states / 2,
        false => Problem::INITIAL_TIME..start.len(),
    };
    let varied_starts = effective.filter(|&at| !start[at].is_constant());
    let problem = Problem {
        method,
        controls,
        states,
        parameters: parameters.len(),
        times: call.times.len(),
        varied: (start.len()..start.len() + parameters.len()).chain(varied_starts).collect(),
        times_vary: !is_implicit && !call.times.iter().all(|time| time.is_constant()),
    };
    check_size(&[states, 1 + problem.varied.len(), problem.times.max(states)]).map_err(here)?;
    let routine = recording.compile(|system, traced| {
        CompiledProblem::new(problem, |columns| match traced {
            Some(traced) => Box::new(Compiled::new(traced, columns, method)),
            None => Box::new(Branching::new(system, columns, method)),
        })
    });

    let failure = || {
        let (kind, singular) = if is_implicit { ("DAE", " was singular,") } else { ("ODE", "") };
        format!(
            "the {kind} solver gave up: the system{singular} rejected or was not finite, the \
             solution blew up, or it needed more than max_num_steps = {} steps between two times",
            controls.max_steps
        )
    };
    recording.solve(context, Arc::new(routine), inputs, failure)
}

fn controls(context: &mut Context, call: &Call) -> Outcome<Controls> {
    Ok(Controls {
        relative: positive(context, "the relative tolerance", call.controls[0])?,
        absolute: positive(context, "the absolute tolerance", call.controls[1])?,
        max_steps: positive(context, "max_num_steps", call.controls[2])? as u64,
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
