//! The parameters as the state of a Gibbs sampler.
//!
//! Integers, bounded reals, ordered vectors, simplexes and covariance matrices are held as they are,
//! since their full conditionals have known forms only then. Other structures keep Stan's unconstrained
//! coordinates, and so does a parameter with an offset or a multiplier, whose author has asked for them.

use mcmc_gibbs::Joint;
use mcmc_graph::Expr;
use mcmc_model::constraint::Structure;
use mcmc_model::constraint::Transform;
use mcmc_model::context::{Context, Outcome};
use mcmc_model::factor::starts::Unbinder;
use mcmc_model::linear::{from_triangle, transpose, triangle};
use mcmc_model::value::{Matrix, Shape, Value};

use crate::binding::{Binder, unconstrained};

fn is_held_as_is(transform: &Transform) -> bool {
    use Structure::{
        ColumnStochasticMatrix, CovMatrix, Ordered, PositiveOrdered, RowStochasticMatrix, Simplex,
    };
    match transform {
        Transform::Structure(structure) => matches!(
            structure,
            Ordered
                | PositiveOrdered
                | Simplex
                | RowStochasticMatrix
                | ColumnStochasticMatrix
                | CovMatrix
        ),
        Transform::Affine { .. } => false,
        _ => true,
    }
}

/// The transform of each item, if a value of this kind is constrained item by item.
fn of_items(transform: &Transform, is_array: bool) -> Option<impl Iterator<Item = &Transform>> {
    let transforms = match transform {
        Transform::Structure(_) | Transform::Tuple(_) if is_array => {
            std::slice::from_ref(transform)
        }
        Transform::Tuple(transforms) => transforms,
        _ => return None,
    };
    Some(transforms.iter().cycle())
}

fn shapes_of_items(shape: &Shape) -> Vec<&Shape> {
    match shape {
        Shape::Array(size, element) => vec![element; *size],
        Shape::Tuple(members) => members.iter().collect(),
        _ => Vec::new(),
    }
}

/// Applies `bind` to each item, if a value of this kind is constrained item by item.
pub fn bind_items(
    bind: Binder,
    context: &mut Context,
    shape: &Shape,
    transform: &Transform,
    take: &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Option<Outcome<(Value, Expr)>> {
    let is_array = matches!(shape, Shape::Array(..));
    let items = shapes_of_items(shape).into_iter().zip(of_items(transform, is_array)?);
    let bound = items.map(|(shape, transform)| bind(context, shape, transform, take));
    Some(bound.collect::<Outcome<(Vec<_>, Vec<_>)>>().map(|(items, jacobians)| {
        (if is_array { Value::array(items) } else { Value::tuple(items) }, Expr::sum(jacobians))
    }))
}

/// The same for the inverse.
pub fn unbind_items(
    unbind: Unbinder,
    transform: &Transform,
    value: &Value,
) -> Option<Outcome<Vec<f64>>> {
    let transforms = of_items(transform, matches!(value, Value::Array(_)))?;
    let items = value.items().iter().zip(transforms);
    let items = items.map(|(item, transform)| unbind(transform, item));
    Some(items.collect::<Outcome<Vec<_>>>().map(|items| items.concat()))
}

/// The [`Binder`] that reads a parameter from the state.
pub fn bind(
    context: &mut Context,
    shape: &Shape,
    transform: &Transform,
    take: &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)> {
    if let Some(items) = bind_items(bind, context, shape, transform, take) {
        return items;
    }
    if !is_held_as_is(transform) {
        return unconstrained(context, shape, transform, take);
    }
    let is_symmetric = *transform == Transform::Structure(Structure::CovMatrix);
    let count = if is_symmetric { transform.free_size(shape) } else { shape.count() };
    let mut scalars = take(count).into_iter();
    let value = match (transform, shape) {
        (_, &Shape::Matrix(size, _)) if is_symmetric => {
            from_triangle(size, scalars.as_slice()).into()
        }
        (Transform::Structure(Structure::RowStochasticMatrix), &Shape::Matrix(rows, cols)) => {
            transpose(&Matrix::new(cols, rows, scalars.collect())).into()
        }
        _ => shape.undefined().map_keeping_type(&mut |_| scalars.next().unwrap_or(Expr::NAN)),
    };
    transform.check(context, "the value", &value)?;
    Ok((value, Expr::ZERO))
}

/// The inverse of [`bind`] for a constant value, with NaN if it is on a bound.
pub fn numbers(transform: &Transform, value: &Value) -> Outcome<Vec<f64>> {
    if let Some(items) = unbind_items(numbers, transform, value) {
        return items;
    }
    let free = transform.unconstrain(value)?;
    let scalars = match transform {
        _ if !is_held_as_is(transform) => return Ok(free),
        _ if !free.iter().all(|x| x.is_finite()) => return Ok(vec![f64::NAN]),
        Transform::Structure(Structure::RowStochasticMatrix) => transpose(&value.matrix()).elements,
        Transform::Structure(Structure::CovMatrix) => triangle(&value.matrix()),
        _ => value.scalars(),
    };
    Ok(scalars.iter().map(|x| x.as_constant().unwrap_or(f64::NAN)).collect())
}

/// Declares the numbers that [`bind`] takes, in its order.
pub fn declare(joint: &mut Joint, name: &str, shape: &Shape, transform: &Transform) {
    if let Some(transforms) = of_items(transform, matches!(shape, Shape::Array(..))) {
        let items = shapes_of_items(shape).into_iter().zip(transforms);
        return items.for_each(|(shape, transform)| declare(joint, name, shape, transform));
    }
    let (least, most) = (Expr::NEG_INFINITY, Expr::INFINITY);
    let mut simplexes =
        |count: usize, size| (0..count).for_each(|_| drop(joint.simplex(name, size)));
    match (transform, shape) {
        (Transform::Structure(Structure::Simplex), _) => simplexes(1, shape.count()),
        (Transform::Structure(Structure::RowStochasticMatrix), &Shape::Matrix(rows, cols))
        | (Transform::Structure(Structure::ColumnStochasticMatrix), &Shape::Matrix(cols, rows)) => {
            simplexes(rows, cols);
        }
        (Transform::Structure(Structure::CovMatrix), &Shape::Matrix(size, _)) => {
            joint.positive_definite(name, size);
        }
        (Transform::Structure(order @ (Structure::Ordered | Structure::PositiveOrdered)), _) => {
            let first = if *order == Structure::Ordered { least } else { Expr::ZERO };
            (0..shape.count()).fold(first, |previous, _| joint.real(name, previous, most));
        }
        _ => {
            let (lower, upper) = match transform {
                Transform::Bounds { lower, upper } => (lower.as_ref(), upper.as_ref()),
                _ => (None, None),
            };
            let each = |bound: Option<&Value>, open| {
                bound.map_or(vec![open], Value::scalars).into_iter().cycle()
            };
            let mut element = shape;
            while let Shape::Array(_, inner) = element {
                element = inner;
            }
            let scalar = if *element == Shape::Int { Joint::integer } else { Joint::real };
            for (lower, upper) in
                each(lower, least).zip(each(upper, most)).take(transform.free_size(shape))
            {
                scalar(joint, name, lower, upper);
            }
        }
    }
}
