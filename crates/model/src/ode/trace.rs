//! The user's function as expressions of a graph of its own.

use mcmc_graph::{Expr, Substitution, ancestors};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Call;
use super::equations::Traced;
use crate::context::{Context, Halt};
use crate::span::Located;

/// The distinct nodes of the caller's graph among the further arguments.
pub fn parameters(call: &Call) -> Vec<Expr> {
    let mut seen = FxHashSet::default();
    let scalars = call.arguments.iter().flat_map(|argument| argument.scalars());
    scalars.filter(|&x| !x.is_constant() && seen.insert(x)).collect()
}

/// Calls the function at a point: the time, what stands for each of `parameters`, and the states.
pub fn call_with(
    context: &mut Context,
    call: &Call,
    parameters: &[Expr],
    point: &[Expr],
) -> Located {
    let mut states = point[1 + parameters.len()..].iter().copied();
    let state = call.initial_state.map(&mut |x| states.next().unwrap_or(x));
    let inputs: FxHashMap<&Expr, &Expr> = parameters.iter().zip(&point[1..]).collect();
    let mut stand_in = |x: Expr| inputs.get(&x).map_or(x, |input| **input);
    let further = call.arguments.iter().map(|argument| argument.map_keeping_type(&mut stand_in));
    (call.function)(context, [point[0].into(), state].into_iter().chain(further).collect())
}

/// Records the function in the current graph, with an input for each of `parameters`. The rates
/// have a NaN where it rejects, which makes the solver try a shorter step.
pub fn trace(context: &mut Context, call: &Call, parameters: &[Expr]) -> Located<Traced> {
    let mut traced = Traced::undefined(parameters.len(), call.initial_state.scalars().len());
    let point = [&[traced.time], &traced.parameters[..], &traced.states].concat();
    traced.rates = call_with(context, call, parameters, &point)?.scalars();
    let (rates, states) = (traced.rates.len(), traced.states.len());
    if rates != states {
        let message = format!("the state has size {states}, but the system's result has {rates}");
        return Err(Halt::Invalid(message).at(call.span));
    }
    context.settle_numbers(&traced.rates);
    context.conditions.extend(Some(context.fatal.is_zero()).filter(|x| !x.is(1.0)));
    if let Some(valid) = context.conditions.iter().copied().reduce(Expr::and) {
        traced.rates[0] = valid.select(traced.rates[0], Expr::NAN);
    }
    Ok(traced)
}

/// Drops the `parameters` that the rates do not depend on, since each costs a column of
/// sensitivities.
pub fn without_unused(traced: &Traced, parameters: &mut Vec<Expr>) -> Traced {
    let inputs = ancestors(&traced.rates).into_iter().filter_map(Expr::as_input);
    let used: Vec<usize> =
        inputs.filter(|number| (1..=parameters.len()).contains(number)).collect();
    *parameters = used.iter().map(|number| parameters[number - 1]).collect();

    let narrow = Traced::undefined(used.len(), traced.states.len());
    let old = used.into_iter().map(Expr::input).chain(traced.states.iter().copied());
    let new = narrow.parameters.iter().chain(&narrow.states).copied();
    Traced { rates: Substitution::new(old.zip(new)).apply(&traced.rates), ..narrow }
}
