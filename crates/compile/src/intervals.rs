//! Integer parameters for kernels that know only real coordinates.
//!
//! An integer is the floor of a real between its lower bound and its upper bound plus one. Each value
//! has an interval of length 1, so the posterior and the evidence stay as they are.

use mcmc_graph::Expr;
use mcmc_model::constraint::{Transform, holds_ints, is_integral};
use mcmc_model::context::{Context, Outcome};
use mcmc_model::value::{Shape, Value};

use crate::binding::unconstrained;
use crate::gibbs::state::{bind_items, unbind_items};

/// The bounds of the real behind each integer in turn.
fn reals(transform: &Transform) -> impl Iterator<Item = Transform> {
    let (lower, upper) = match transform {
        Transform::Bounds { lower, upper } => (lower.as_ref(), upper.as_ref()),
        _ => (None, None),
    };
    let each = |bound: Option<&Value>, shift: f64| {
        let shifted = |x: Expr| Some(Value::Real(x + shift));
        let bounds = bound.map(|bound| bound.scalars().into_iter().map(shifted).collect());
        bounds.unwrap_or_else(|| vec![None]).into_iter().cycle()
    };
    each(lower, 0.0).zip(each(upper, 1.0)).map(|(lower, upper)| Transform::Bounds { lower, upper })
}

/// The [`Binder`](crate::binding::Binder) for these coordinates.
pub fn bind(
    context: &mut Context,
    shape: &Shape,
    transform: &Transform,
    take: &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)> {
    if let Some(items) = bind_items(bind, context, shape, transform, take) {
        return items;
    } else if !is_integral(shape) {
        return unconstrained(context, shape, transform, take);
    }
    let (mut integers, mut jacobians) = (Vec::new(), Vec::new());
    for (coordinate, real) in take(shape.count()).into_iter().zip(reals(transform)) {
        let (value, jacobian) = real.constrain(context, &Shape::Real, &[coordinate])?;
        let mut integer = value.scalar().floor();
        // Far out, the real is rounded to its upper bound.
        if let Transform::Bounds { upper: Some(upper), .. } = &real {
            integer = integer.min(upper.scalar() - 1.0);
        }
        let fits = integer.abs().le(f64::from(i32::MAX));
        jacobians.push(fits.select(jacobian, f64::NEG_INFINITY));
        integers.push(fits.select(integer, 0.0));
    }
    let mut integers = integers.into_iter();
    let value = shape.undefined().map_keeping_type(&mut |_| integers.next().unwrap_or(Expr::NAN));
    transform.check(context, "the value", &value)?;
    Ok((value, Expr::sum(jacobians)))
}

/// The coordinates of a constant value, with each integer in the middle of its interval.
pub fn coordinates(transform: &Transform, value: &Value) -> Outcome<Vec<f64>> {
    if let Some(items) = unbind_items(coordinates, transform, value) {
        return items;
    }
    let free = transform.unconstrain(value)?;
    if !holds_ints(value) {
        return Ok(free);
    }
    let middle = |(x, real): (f64, Transform)| real.unconstrain(&Value::Real((x + 0.5).into()));
    Ok(free.into_iter().zip(reals(transform)).map(middle).collect::<Outcome<Vec<_>>>()?.concat())
}
