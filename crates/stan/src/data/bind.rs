//! Gives a declaration its value from the data.

use mcmc_data::{Data, DataError, Entry};
use mcmc_graph::Expr;
use mcmc_model::constraint::Transform;
use mcmc_model::context::Context;
use mcmc_model::value::{Matrix, Shape, Value};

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
    sizes.extend(own_sizes(element));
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

/// As in Stan's JSON, a complex number is an array of its two parts.
fn own_sizes(element: &Shape) -> Vec<usize> {
    match *element {
        Shape::Vector(size) | Shape::RowVector(size) => vec![size],
        Shape::Matrix(rows, cols) => vec![rows, cols],
        Shape::Complex(ref part) => [own_sizes(part), vec![2]].concat(),
        _ => Vec::new(),
    }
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
        Shape::Complex(ref part) => {
            let from = |first| Vec::from_iter(numbers.iter().copied().skip(first).step_by(2));
            Value::complex(from_rows(part, &from(0)), from_rows(part, &from(1)))
        }
        Shape::Array(..) | Shape::Tuple(_) => unreachable!("the caller takes these apart"),
    }
}

#[cfg(test)]
mod tests {
    use mcmc_model::constraint::Structure::*;
    use miette::Diagnostic;

    use super::*;

    fn bounds(lower: Option<f64>, upper: Option<f64>) -> Transform {
        let value = |x: f64| Value::Real(x.into());
        Transform::Bounds { lower: lower.map(value), upper: upper.map(value) }
    }

    fn array(size: usize, element: Shape) -> Shape {
        Shape::Array(size, Box::new(element))
    }

    #[test]
    fn data_errors_name_the_file_the_place_and_both_values() {
        let kind = Transform::Structure;
        let (square, pair) =
            (Shape::Matrix(2, 2), Shape::Tuple(vec![Shape::Int, Shape::Vector(2)]));
        let positive = || bounds(Some(0.0), None);
        let cases = [
            ("[1, -2]", array(2, Shape::Int), positive(), "`x[2]`: expected at least 0, found -2"),
            (
                "[1, 2.5]",
                array(2, Shape::Int),
                positive(),
                "`x[2]`: expected an integer, found 2.5",
            ),
            ("NaN", Shape::Real, bounds(None, Some(1.0)), "`x`: expected at most 1, found NaN"),
            (
                "[[[0, 0], [0, 0]], [[0, 7], [0, 0]]]",
                array(2, square.clone()),
                bounds(Some(0.0), Some(1.0)),
                "`x[2, 1, 2]`: expected a value from 0 to 1, found 7",
            ),
            (
                "[1, 2]",
                Shape::Vector(3),
                Transform::None,
                "`x`: expected an array of 3 numbers, found an array of 2 numbers",
            ),
            (
                "[[0.5, 0.5], [0.5, 0.4]]",
                array(2, Shape::Vector(2)),
                kind(Simplex),
                "`x[2]`: expected a sum of 1 (to within 1e-8), found 0.9",
            ),
            (
                "[2, 2]",
                Shape::Vector(2),
                kind(Ordered),
                "`x[2]`: expected more than the element before",
            ),
            ("[-1, 2]", Shape::Vector(2), kind(PositiveOrdered), "`x[1]`: expected at least 0"),
            ("[1, 1]", Shape::Vector(2), kind(UnitVector), "`x`: expected a sum of squares of 1"),
            ("[1, 1]", Shape::Vector(2), kind(SumToZeroVector), "`x`: expected a sum of 0"),
            (
                "[[1, -1], [1, -1]]",
                square.clone(),
                kind(SumToZeroMatrix),
                "`x[:, 1]`: expected a sum",
            ),
            (
                "[[1, 0], [1, 1]]",
                square.clone(),
                kind(RowStochasticMatrix),
                "`x[2]`: expected a sum",
            ),
            ("[[1, 0], [1, 0]]", square.clone(), kind(ColumnStochasticMatrix), "`x[:, 1]`"),
            (
                "[[1, 3], [0, 1]]",
                square.clone(),
                kind(CholeskyFactorCov),
                "`x[1, 2]`: expected 0 above",
            ),
            (
                "[[1, 0], [1, 1]]",
                square.clone(),
                kind(CholeskyFactorCorr),
                "`x[2]`: expected a sum of sq",
            ),
            ("[[1, 0], [0, 2]]", square.clone(), kind(CorrMatrix), "`x[2, 2]`: expected 1 on the"),
            ("[[1, 0], [0.5, 1]]", square.clone(), kind(CovMatrix), "`x[1, 2]`: expected symmetry"),
            (
                "[[1, 2], [2, 1]]",
                square.clone(),
                kind(CovMatrix),
                "`x`: expected a positive definite",
            ),
            (
                r#"[{"1": 1, "2": [1, 2]}, {"1": 1, "2": [3, -4]}]"#,
                array(2, pair),
                Transform::Tuple(vec![Transform::None, positive()]),
                "`x[2].2[2]`: expected at least 0, found -4",
            ),
        ];
        for (text, shape, transform, expected) in cases {
            let data = Data::from_json(&format!(r#"{{"x": {text}}}"#), "d.json").unwrap();
            let message = bind(&data, "x", &shape, &transform).unwrap_err().to_string();
            assert!(message.starts_with(&format!("d.json: {expected}")), "{text}: {message}");
        }
    }

    #[test]
    fn data_are_read_by_rows_and_only_empty_ones_may_be_absent() {
        let data =
            Data::from_json(r#"{"rates": [[1, 2, 3], [4, 5, 6]], "e": []}"#, "d.json").unwrap();
        let read = |name, shape| bind(&data, name, &shape, &Transform::None);
        assert_eq!(read("rates", Shape::Matrix(2, 3)).unwrap().to_string(), "[[1,2,3],[4,5,6]]");
        assert_eq!(read("e", Shape::Matrix(0, 3)).unwrap().dims(), [0, 3]);
        assert_eq!(read("absent", array(2, Shape::Vector(0))).unwrap().dims(), [2, 0]);
        let missing = read("Rate", Shape::Real).unwrap_err();
        assert!(missing.help().unwrap().to_string().contains("`rates`"));
    }
}
