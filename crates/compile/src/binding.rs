//! Gives a run's parameters their values, from coordinates or from a stored draw.

use std::ops::Range;

use mcmc_graph::Expr;
use mcmc_model::constraint::{Transform, is_integral};
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::factor::{Addend, Origin};
use mcmc_model::span::{Located, Stop};
use mcmc_model::value::{Shape, Value};

use crate::language::{Declaration, Run};
use crate::storage::from_stored;

/// Kernels keep dozens of vectors of this length for each chain.
const MAX_PARAMETERS: usize = 10_000_000;
/// Sixteen vectors of lanes: less than the graph and one group of chains take under any kernel.
const LEAST_BYTES_FOR_PARAMETER: u64 = 1024;

/// Makes a parameter's value and log Jacobian from as many coordinates as it asks for.
pub type Binder = fn(
    &mut Context,
    &Shape,
    &Transform,
    &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)>;

/// The [`Binder`] for Stan's unconstrained coordinates.
pub fn unconstrained(
    context: &mut Context,
    shape: &Shape,
    transform: &Transform,
    take: &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)> {
    transform.constrain(context, shape, &take(transform.free_size(shape)))
}

/// A parameter as it was bound.
pub struct Parameter {
    pub declaration: Declaration,
    pub value: Value,
    pub coordinates: Range<usize>,
}

impl Parameter {
    pub fn is_integer(&self) -> bool {
        is_integral(&self.declaration.shape)
    }
}

/// The number of coordinates.
pub fn dim(parameters: &[Parameter]) -> usize {
    parameters.last().map_or(0, |last| last.coordinates.end)
}

/// Gives the parameters their values, and adds their log Jacobians to the log density.
pub fn bind(
    run: &mut dyn Run,
    binder: Binder,
    memory_cap: Option<u64>,
    coordinate: impl Fn(usize) -> Expr,
) -> Located<Vec<Parameter>> {
    let mut parameters = Vec::new();
    while let Some(declaration) = run.declare(parameters.len())? {
        let first = dim(&parameters);
        check_parameters(first + declaration.shape.count(), memory_cap)
            .map_err(|halt| halt.at(declaration.span))?;
        parameters.push(bind_one(run, declaration, binder, first, &coordinate)?);
    }
    Ok(parameters)
}

/// The same for one parameter, whose coordinates start at `first`.
pub fn bind_one(
    run: &mut dyn Run,
    declaration: Declaration,
    binder: Binder,
    first: usize,
    coordinate: impl Fn(usize) -> Expr,
) -> Located<Parameter> {
    let Declaration { number, ref shape, ref transform, span, .. } = declaration;
    let ((context, journal), mut next) = (run.state(), first);
    let mut take = |count: usize| {
        next += count;
        (next - count..next).map(&coordinate).collect()
    };
    let (value, jacobian) = binder(context, shape, transform, &mut take)
        .map_err(|halt| concerning(halt, &declaration))?;
    journal.add_term(context, jacobian, Addend::Jacobian, Origin::default(), span)?;
    if let Some(ledger) = &mut context.ledger {
        ledger.declare(&value);
    }
    if is_integral(shape) {
        context.note_bounds(&value, transform);
    }
    run.assign(number, value.clone());
    Ok(Parameter { declaration, value, coordinates: first..next })
}

/// Gives the parameters the values that were `stored`, each after a call of `visit`.
pub fn bind_stored(
    run: &mut dyn Run,
    stored: impl Fn(usize) -> Expr,
    mut visit: impl FnMut(&mut Context, &Transform, &Value) -> Outcome<()>,
) -> Located<()> {
    let (mut number, mut first) = (0, 0);
    while let Some(declaration) = run.declare(number)? {
        let Declaration { shape, transform, places, .. } = &declaration;
        let place = |at: usize| places.as_ref().map_or(first + at, |places| places[at]);
        let (value, context) = (from_stored(shape, |at| stored(place(at))), run.state().0);
        visit(context, transform, &value).map_err(|halt| concerning(halt, &declaration))?;
        if is_integral(shape) {
            context.note_bounds(&value, transform);
        }
        run.assign(number, value);
        (number, first) = (number + 1, first + shape.count());
    }
    Ok(())
}

fn check_parameters(count: usize, memory_cap: Option<u64>) -> Outcome<()> {
    let needed = count as u64 * LEAST_BYTES_FOR_PARAMETER;
    Err(Halt::Limit(match memory_cap {
        _ if count > MAX_PARAMETERS => {
            format!("a model may have at most {MAX_PARAMETERS} parameters")
        }
        Some(cap) if needed > cap => {
            let [needed, cap] = [needed, cap].map(|bytes| bytes / 1_000_000);
            format!(
                "{count} parameters need {needed} MB of memory or more, and this process may have {cap} MB"
            )
        }
        _ => return Ok(()),
    }))
}

fn concerning(halt: Halt, declaration: &Declaration) -> Box<Stop> {
    halt.concerning(&format!("`{}`", declaration.name)).at(declaration.span)
}
