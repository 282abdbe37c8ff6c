//! Vectorised arguments: a container has one element for each row, and a scalar serves every row.

use mcmc_graph::Expr;

use super::terms::Terms;
use crate::context::{Halt, Outcome};
use crate::value::Value;

/// The number of rows, or `None` for a scalar.
#[inline]
pub fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Int(_) | Value::Real(_) => None,
        Value::Array(items) => Some(items.len()),
        _ => Some(value.elements().len()),
    }
}

#[inline]
pub fn at(value: &Value, row: usize) -> Expr {
    match value {
        Value::Int(x) | Value::Real(x) => *x,
        Value::Array(items) => items[row].scalar(),
        _ => value.elements()[row],
    }
}

/// The length that the named containers share, or `None` if all are scalars.
#[inline]
pub fn shared_length<'a>(
    lengths: impl IntoIterator<Item = (&'a str, Option<usize>)>,
) -> Outcome<Option<usize>> {
    let mut containers = lengths.into_iter().filter_map(|(name, length)| Some((name, length?)));
    let Some((first, expected)) = containers.next() else { return Ok(None) };
    match containers.find(|&(_, length)| length != expected) {
        None => Ok(Some(expected)),
        Some((name, length)) => {
            Err(Halt::Invalid(format!("{first} has size {expected}, but {name} has size {length}")))
        }
    }
}

/// Adds up one term for each row.
#[inline]
pub fn sum(rows: Option<usize>, mut term: impl FnMut(usize) -> Outcome<Terms>) -> Outcome<Terms> {
    let Some(rows) = rows else { return term(0) };
    let (mut varying, mut constant) = (Vec::with_capacity(rows), 0.0);
    for row in 0..rows {
        let term = term(row)?;
        varying.push(term.varying);
        constant += term.constant;
    }
    Ok(Terms { varying: Expr::sum(varying), constant })
}
