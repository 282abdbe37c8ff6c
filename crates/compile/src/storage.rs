//! The order in which a draw stores the scalars of a value: first index fastest.

use mcmc_graph::Expr;
use mcmc_model::value::{Shape, Value};
use rustc_hash::FxHashMap;

/// The most numbers that a draw may hold.
pub const MAX_STORED: usize = 50_000_000;

/// A value of this shape, whose scalars `scalar` makes from their places in the order of storage.
pub fn from_stored(shape: &Shape, scalar: impl Fn(usize) -> Expr) -> Value {
    if let Shape::Int | Shape::Real = shape {
        return shape.undefined().map_keeping_type(&mut |_| scalar(0));
    }
    let (mut numbers, mut stored) = (0_u32.., Vec::new());
    let number = &mut |_| numbers.next().map_or(Expr::NAN, |at| f64::from(at).into());
    let numbered = shape.undefined().map_keeping_type(number);
    flatten(&numbered, &mut stored);
    let places: FxHashMap<Expr, usize> = stored.into_iter().zip(0..).collect();
    numbered.map_keeping_type(&mut |number| scalar(places[&number]))
}

/// Appends the scalars of a value, in the order of storage.
pub fn flatten(value: &Value, scalars: &mut Vec<Expr>) {
    match value {
        Value::Tuple(members) => members.iter().for_each(|member| flatten(member, scalars)),
        Value::Complex(parts) => parts.iter().for_each(|part| flatten(part, scalars)),
        Value::Array(items) => {
            let mut by_item = Vec::new();
            items.iter().for_each(|item| flatten(item, &mut by_item));
            let each = by_item.len().checked_div(items.len()).unwrap_or(0);
            (0..each).for_each(|inner| scalars.extend(by_item[inner..].iter().step_by(each)));
        }
        _ => scalars.extend(value.elements()),
    }
}
