//! Stan's constraints: the maps from unconstrained coordinates, their inverses, and the checks.
//!
//! Coordinates are in Stan's order: arrays item by item, and matrices column by column.

mod bounds;
mod check;
mod matrices;
mod structure;
#[cfg(test)]
mod tests;
mod vectors;

pub use bounds::{interval, interval_coordinate};
pub use check::{Violation, require_structure, require_symmetric};
pub use matrices::{covariance, covariance_coordinates};
use mcmc_graph::Expr;
pub use structure::Structure;
pub use vectors::{log_softmax, simplex, simplex_coordinates};

use crate::context::{Context, Halt, Outcome};
use crate::value::{Shape, Value};

/// A constraint with its arguments worked out. It applies inside all array dimensions.
///
/// A bound, offset or multiplier is a scalar, or has the last sizes of the value that it limits.
#[derive(Clone, Debug, PartialEq)]
pub enum Transform {
    /// Any value.
    None,
    /// A value between bounds.
    Bounds {
        /// The least value.
        lower: Option<Value>,
        /// The greatest value.
        upper: Option<Value>,
    },
    /// `offset + multiplier * coordinate`
    Affine {
        /// Zero if absent.
        offset: Option<Value>,
        /// One if absent.
        multiplier: Option<Value>,
    },
    /// A constrained vector or matrix.
    Structure(Structure),
    /// One for each member.
    Tuple(Vec<Transform>),
}

impl Transform {
    /// The number of unconstrained coordinates, or `usize::MAX` if there are more.
    pub fn free_size(&self, shape: &Shape) -> usize {
        match (self, shape) {
            (_, Shape::Array(size, element)) => size.saturating_mul(self.free_size(element)),
            (Transform::Tuple(transforms), Shape::Tuple(members)) => {
                let sizes = transforms.iter().zip(members).map(|(t, member)| t.free_size(member));
                sizes.fold(0, usize::saturating_add)
            }
            (Transform::Structure(structure), _) => structure.free_size(shape),
            _ => shape.count(),
        }
    }

    /// The value at the coordinates `free`, and the log determinant of the map's Jacobian.
    /// An `int` is its own coordinate.
    pub fn constrain(
        &self,
        context: &mut Context,
        shape: &Shape,
        mut free: &[Expr],
    ) -> Outcome<(Value, Expr)> {
        let mut jacobian = Vec::new();
        let value = self.take(context, shape, &mut free, &mut jacobian)?;
        Ok((value, Expr::sum(jacobian)))
    }

    /// Makes a value from the first of the coordinates, and leaves the rest.
    fn take(
        &self,
        context: &mut Context,
        shape: &Shape,
        free: &mut &[Expr],
        jacobian: &mut Vec<Expr>,
    ) -> Outcome {
        match (self, shape) {
            (Transform::Structure(_) | Transform::Tuple(_), Shape::Array(size, element)) => {
                let items = (0..*size).map(|_| self.take(context, element, free, jacobian));
                return items.collect::<Outcome<Vec<_>>>().map(Value::array);
            }
            (Transform::Tuple(transforms), Shape::Tuple(members)) => {
                let pairs = transforms.iter().zip(members);
                let members = pairs.map(|(t, member)| t.take(context, member, free, jacobian));
                return members.collect::<Outcome<Vec<_>>>().map(Value::tuple);
            }
            _ => {}
        }
        let own = free.split_off(..self.free_size(shape)).expect("the caller counted coordinates");
        if let Transform::Structure(structure) = self {
            return structure.constrain(shape, own, jacobian);
        }
        let template = shape.undefined();
        let mut scalars = own.to_vec();
        if !is_integral(shape) {
            let limits = self.limits(&template).map_err(|sizes| sizes.halt("the variable"))?;
            limits.constrain(context, &mut scalars, jacobian)?;
        }
        let mut scalars = scalars.into_iter();
        Ok(template.map_keeping_type(&mut |_| scalars.next().unwrap_or(Expr::NAN)))
    }

    /// The coordinates of a constant value. One on a bound is infinite.
    pub fn unconstrain(&self, value: &Value) -> Outcome<Vec<f64>> {
        let free = self.coordinates(&mut Context::default(), value)?;
        free.iter().map(|x| x.as_constant().ok_or(Halt::NeedsValues)).collect()
    }

    /// The inverse of [`Transform::constrain`], for a value that may depend on parameters.
    pub fn coordinates(&self, context: &mut Context, value: &Value) -> Outcome<Vec<Expr>> {
        self.check(context, "the value", value)?;
        let mut free = Vec::new();
        self.append_coordinates(value, &mut free)?;
        Ok(free)
    }

    fn append_coordinates(&self, value: &Value, free: &mut Vec<Expr>) -> Outcome<()> {
        match (self, value) {
            (Transform::Structure(_) | Transform::Tuple(_), Value::Array(items)) => {
                return items.iter().try_for_each(|item| self.append_coordinates(item, free));
            }
            (Transform::Tuple(transforms), _) => {
                let mut pairs = transforms.iter().zip(value.items());
                return pairs.try_for_each(|(t, member)| t.append_coordinates(member, free));
            }
            (Transform::Structure(structure), _) => free.extend(structure.unconstrain(value)),
            _ if holds_ints(value) => free.extend(value.scalars()),
            _ => {
                let limits = self.limits(value).map_err(|sizes| sizes.halt("the value"))?;
                let scalars = value.scalars().into_iter().enumerate();
                free.extend(scalars.map(|(place, x)| limits.unconstrain(place, x)));
            }
        }
        Ok(())
    }

    /// Rejects unless the variable `name` meets the constraint.
    pub fn check(&self, context: &mut Context, name: &str, value: &Value) -> Outcome<()> {
        self.demand(context, value).map_err(|violation| violation.halt(name))
    }
}

/// Whether it is an `int`, or an array of them.
pub fn is_integral(shape: &Shape) -> bool {
    match shape {
        Shape::Array(_, element) => is_integral(element),
        _ => *shape == Shape::Int,
    }
}

/// The same for a value.
pub fn holds_ints(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.first().is_some_and(holds_ints),
        _ => matches!(value, Value::Int(_)),
    }
}
