//! Functions that depend on the order of elements, or change it.

use mcmc_graph::Expr;

use super::refilled;
use crate::context::{Context, Outcome};
use crate::library::operators::int;
use crate::library::sizes::{require, require_elements};
use crate::library::{Builtin, builtin};
use crate::linear::reorder;
use crate::value::Value;

const SEQUENCE: &str = "(T: int[]|real[]|vector|row_vector) -> T";
const INDICES: &str = "(real[]|vector|row_vector) -> int[]";

pub static TABLE: &[Builtin] = &[
    builtin("sort_asc", SEQUENCE, |context, x| sort(context, &x[0], 1.0)),
    builtin("sort_desc", SEQUENCE, |context, x| sort(context, &x[0], -1.0)),
    builtin("sort_indices_asc", INDICES, |context, x| sort_indices(context, &x[0], 1.0)),
    builtin("sort_indices_desc", INDICES, |context, x| sort_indices(context, &x[0], -1.0)),
    builtin("rank", "(real[]|vector|row_vector, int) -> int", rank),
    builtin(
        "quantile",
        "(real[]|vector|row_vector, real) -> real; (real[]|vector|row_vector, real[]) -> real[]",
        quantile,
    ),
    builtin("reverse", "(T: vector|row_vector|any[]) -> T", |_, x| {
        Ok(match &x[0] {
            Value::Array(items) => Value::array(items.iter().rev().cloned()),
            vector => refilled(vector, vector.elements().iter().rev().copied()),
        })
    }),
    builtin("cumulative_sum", SEQUENCE, |_, x| {
        let mut total = Expr::ZERO;
        let sums = x[0].map_keeping_type(&mut |x| {
            total += x;
            total
        });
        if let Value::Array(items) = &sums {
            let mut ints = items.iter().filter(|item| matches!(item, Value::Int(_)));
            ints.try_for_each(|sum| int(sum.scalar()).map(drop))?;
        }
        Ok(sums)
    }),
];

/// Keys whose ascending order is that of the elements times `direction`.
fn keys(context: &mut Context, x: &Value, direction: f64) -> Outcome<Vec<Expr>> {
    let elements = x.scalars();
    let missing = Expr::dot(elements.iter().map(|x| (Expr::ONE, x.is_nan())));
    context.require(missing.is_zero(), || "elements that are NaN have no order".into())?;
    Ok(elements.into_iter().map(|x| direction * x).collect())
}

fn sort(context: &mut Context, x: &Value, direction: f64) -> Outcome {
    Ok(refilled(x, reorder(&x.scalars(), &keys(context, x, direction)?)))
}

fn sort_indices(context: &mut Context, x: &Value, direction: f64) -> Outcome {
    let keys = keys(context, x, direction)?;
    let indices: Vec<Expr> = (1..=keys.len()).map(|i| Expr::constant(i as f64)).collect();
    Ok(Value::array(reorder(&indices, &keys).into_iter().map(Value::Int)))
}

fn rank(context: &mut Context, x: &[Value]) -> Outcome {
    let (elements, place) = (x[0].scalars(), x[1].scalar());
    let exists = place.ge(1.0).and(place.le(elements.len() as f64));
    require(!exists.is(0.0), || {
        format!("element {place} was asked for, but there are {}", elements.len())
    })?;
    context.require(exists, String::new)?;
    let own = place.pick(&elements);
    Ok(Value::Int(Expr::dot(elements.iter().map(|x| (Expr::ONE, x.lt(own))))))
}

/// Type 7 of Hyndman and Fan (1996), the default in R.
fn quantile(context: &mut Context, x: &[Value]) -> Outcome {
    let sorted = sort(context, &x[0], 1.0)?.scalars();
    require_elements(&sorted)?;
    for p in x[1].scalars() {
        context.require(p.ge(0.0).and(p.le(1.0)), || {
            format!("a probability must be from 0 to 1, but is {p}")
        })?;
    }
    Ok(x[1].map(&mut |p| {
        let place = 1.0 + p * (sorted.len() - 1) as f64;
        let (below, above) = (place.floor().pick(&sorted), place.ceil().pick(&sorted));
        let part = place - place.floor();
        below.equals(above).select(below, (1.0 - part) * below + part * above)
    }))
}
