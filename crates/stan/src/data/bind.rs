//! Gives a declaration its value from the data.

use mcmc_data::{Data, DataError, Entry};
use mcmc_graph::Expr;

use crate::constraint::Transform;
use crate::context::Context;
use crate::value::{Matrix, Shape, Value};

/// The variable `name`, checked against its declared sizes, type and constraint.
/// As in Stan, a variable with no elements may be left out of the data.
pub(crate) fn bind(
    data: &Data,
    name: &str,
    shape: &Shape,
    transform: &Transform,
) -> Result<Value, DataError> {
    if shape.count() == 0 && !data.contains(name) {
        return Ok(shape.undefined());
    }
    let entry = data.entry(name)?;
    let value = read(&entry, shape)?;
    match transform.demand(&mut Context::default(), &value) {
        Ok(()) => Ok(value),
        Err(violation) => {
            Err(entry.violation(violation.element(name), violation.expected, violation.found))
        }
    }
}

fn read(entry: &Entry<'_>, shape: &Shape) -> Result<Value, DataError> {
    let (mut sizes, mut element) = (Vec::new(), shape);
    while let Shape::Array(size, inner) = element {
        sizes.push(*size);
        element = inner;
    }
    let array_sizes = sizes.clone();
    match *element {
        Shape::Vector(size) | Shape::RowVector(size) => sizes.push(size),
        Shape::Matrix(rows, cols) => sizes.extend([rows, cols]),
        _ => {}
    }
    let mut numbers = match element {
        Shape::Tuple(members) => {
            let tuple = |slots: &Vec<Entry<'_>>| {
                let members = slots.iter().zip(members).map(|(slot, member)| read(slot, member));
                members.collect::<Result<Vec<_>, _>>().map(Value::tuple)
            };
            let tuples = entry.tuples(&sizes, members.len())?;
            let mut items = tuples.iter().map(tuple).collect::<Result<Vec<_>, _>>()?.into_iter();
            return Ok(nest(&array_sizes, &mut || items.next().expect("the sizes were checked")));
        }
        Shape::Int => entry.integers(&sizes)?,
        _ => entry.reals(&sizes)?,
    };
    Ok(nest(&array_sizes, &mut || {
        from_rows(element, numbers.split_off(..element.count()).expect("the sizes were checked"))
    }))
}

/// Arrays of these sizes, with the last index running fastest.
fn nest(sizes: &[usize], next: &mut impl FnMut() -> Value) -> Value {
    match sizes {
        [] => next(),
        [size, inner @ ..] => Value::array((0..*size).map(|_| nest(inner, next))),
    }
}

fn from_rows(shape: &Shape, numbers: &[f64]) -> Value {
    let elements = numbers.iter().copied().map(Expr::constant);
    match *shape {
        // Adding zero turns -0, which is no int, into 0.
        Shape::Int => Value::Int(Expr::constant(numbers[0] + 0.0)),
        Shape::Real => Value::Real(numbers[0].into()),
        Shape::Vector(_) => Value::vector(elements),
        Shape::RowVector(_) => Value::row_vector(elements),
        Shape::Matrix(rows, cols) => {
            Matrix::from_fn(rows, cols, |row, column| numbers[row * cols + column].into()).into()
        }
        Shape::Array(..) | Shape::Tuple(_) => unreachable!("the caller takes these apart"),
    }
}
