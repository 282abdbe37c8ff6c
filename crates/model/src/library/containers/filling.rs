//! Containers made by a rule: repetitions, even steps, indicators and diagonals.

use mcmc_graph::Expr;

use crate::context::{Context, Outcome, check_size};
use crate::library::sizes::{require, require_equal, require_square};
use crate::library::{Builtin, builtin};
use crate::linear;
use crate::value::{Matrix, Value};

type Scalars = Outcome<Vec<Expr>>;

pub static TABLE: &[Builtin] = &[
    builtin(
        "rep_array",
        "(T, int) -> T[]; (T, int, int) -> T[,]; (T, int, int, int) -> T[,,]",
        rep_array,
    ),
    builtin("rep_vector", "(real, int) -> vector", |c, x| vector(copies(c, x[0].scalar(), &x[1]))),
    builtin("rep_row_vector", "(real, int) -> row_vector", |c, x| {
        row(copies(c, x[0].scalar(), &x[1]))
    }),
    builtin(
        "rep_matrix",
        "(real, int, int) -> matrix; (vector|row_vector, int) -> matrix",
        rep_matrix,
    ),
    builtin("zeros_int_array", "(int) -> int[]", |c, x| ints(copies(c, Expr::ZERO, &x[0]))),
    builtin("zeros_array", "(int) -> real[]", |c, x| reals(copies(c, Expr::ZERO, &x[0]))),
    builtin("zeros_vector", "(int) -> vector", |c, x| vector(copies(c, Expr::ZERO, &x[0]))),
    builtin("zeros_row_vector", "(int) -> row_vector", |c, x| row(copies(c, Expr::ZERO, &x[0]))),
    builtin("ones_int_array", "(int) -> int[]", |c, x| ints(copies(c, Expr::ONE, &x[0]))),
    builtin("ones_array", "(int) -> real[]", |c, x| reals(copies(c, Expr::ONE, &x[0]))),
    builtin("ones_vector", "(int) -> vector", |c, x| vector(copies(c, Expr::ONE, &x[0]))),
    builtin("ones_row_vector", "(int) -> row_vector", |c, x| row(copies(c, Expr::ONE, &x[0]))),
    builtin("one_hot_int_array", "(int, int) -> int[]", |c, x| ints(one_hot(c, x))),
    builtin("one_hot_array", "(int, int) -> real[]", |c, x| reals(one_hot(c, x))),
    builtin("one_hot_vector", "(int, int) -> vector", |c, x| vector(one_hot(c, x))),
    builtin("one_hot_row_vector", "(int, int) -> row_vector", |c, x| row(one_hot(c, x))),
    builtin("linspaced_int_array", "(int, int, int) -> int[]", |c, x| ints(whole_steps(c, x))),
    builtin("linspaced_array", "(int, real, real) -> real[]", |c, x| reals(steps(c, x))),
    builtin("linspaced_vector", "(int, real, real) -> vector", |c, x| vector(steps(c, x))),
    builtin("linspaced_row_vector", "(int, real, real) -> row_vector", |c, x| row(steps(c, x))),
    builtin("uniform_simplex", "(int) -> vector", |context, x| {
        require(context.size(&x[0])? > 0, || "a simplex must have at least one element".into())?;
        vector(copies(context, x[0].scalar().recip(), &x[0]))
    }),
    builtin("identity_matrix", "(int) -> matrix", |context, x| {
        diagonal_matrix(&copies(context, Expr::ONE, &x[0])?).map(Value::from)
    }),
    builtin("diag_matrix", "(vector) -> matrix", |_, x| {
        diagonal_matrix(x[0].elements()).map(Value::from)
    }),
    builtin("add_diag", "(matrix, real|vector|row_vector) -> matrix", |_, x| add_diag(x)),
    builtin("symmetrize_from_lower_tri", "(matrix) -> matrix", |_, x| {
        let a = x[0].matrix();
        require_square(&a)?;
        Ok(linear::symmetric(a.rows, |i, j| a[(i, j)]).into())
    }),
];

fn ints(scalars: Scalars) -> Outcome {
    Ok(Value::array(scalars?.into_iter().map(Value::Int)))
}

fn reals(scalars: Scalars) -> Outcome {
    Ok(Value::array(scalars?.into_iter().map(Value::Real)))
}

fn vector(scalars: Scalars) -> Outcome {
    scalars.map(Value::vector)
}

fn row(scalars: Scalars) -> Outcome {
    scalars.map(Value::row_vector)
}

fn copies(context: &mut Context, element: Expr, count: &Value) -> Scalars {
    Ok(vec![element; context.size(count)?])
}

fn rep_array(context: &mut Context, x: &[Value]) -> Outcome {
    let sizes = x[1..].iter().map(|size| context.size(size)).collect::<Outcome<Vec<_>>>()?;
    // An empty element still takes a place in its array.
    let places = sizes.iter().copied().chain(x[0].dims()).take_while(|&size| size > 0);
    check_size(&places.collect::<Vec<_>>())?;
    Ok(sizes.iter().rev().fold(x[0].clone(), |item, &size| Value::array(vec![item; size])))
}

fn rep_matrix(context: &mut Context, x: &[Value]) -> Outcome {
    let (elements, count) = (x[0].elements(), context.size(&x[1])?);
    let (rows, cols, (row_step, column_step)) = match &x[0] {
        Value::Vector(_) => (elements.len(), count, (1, 0)),
        Value::RowVector(_) => (count, elements.len(), (0, 1)),
        _ => (count, context.size(&x[2])?, (0, 0)),
    };
    check_size(&[rows, cols])?;
    Ok(Matrix::from_fn(rows, cols, |i, j| elements[i * row_step + j * column_step]).into())
}

fn one_hot(context: &mut Context, x: &[Value]) -> Scalars {
    let (size, place) = (context.size(&x[0])?, x[1].scalar());
    context.require(place.ge(1.0).and(place.le(size as f64)), || {
        format!("the place must be from 1 to {size}, but is {place}")
    })?;
    Ok((1..=size).map(|at| place.equals(at as f64)).collect())
}

/// The count and the two ends of a `linspaced` function.
fn span(context: &mut Context, x: &[Value]) -> Outcome<(usize, Expr, Expr)> {
    let (low, high) = (x[1].scalar(), x[2].scalar());
    context.require(low.le(high).and(low.is_finite()).and(high.is_finite()), || {
        format!("the ends must be finite and in ascending order, but are {low} and {high}")
    })?;
    Ok((context.size(&x[0])?, low, high))
}

fn steps(context: &mut Context, x: &[Value]) -> Scalars {
    let (count, low, high) = span(context, x)?;
    let step = (high - low) / (count as f64 - 1.0);
    Ok((0..count).map(|i| if i + 1 == count { high } else { low + step * i as f64 }).collect())
}

/// Equal whole steps that do not pass the upper end, or equal runs if there are too few numbers.
fn whole_steps(context: &mut Context, x: &[Value]) -> Scalars {
    let (count, low, high) = span(context, x)?;
    let (width, gaps) = (context.known(high - low)? as usize, count.saturating_sub(1));
    let offset = |i: usize| match gaps {
        0 => width,
        _ if width >= gaps => i * (width / gaps),
        _ => i / count.div_ceil(width + 1),
    };
    Ok((0..count).map(|i| low + offset(i) as f64).collect())
}

pub fn diagonal_matrix(diagonal: &[Expr]) -> Outcome<Matrix> {
    let size = diagonal.len();
    check_size(&[size, size])?;
    Ok(Matrix::from_fn(size, size, |i, j| if i == j { diagonal[i] } else { Expr::ZERO }))
}

fn add_diag(x: &[Value]) -> Outcome {
    let (mut sum, amounts) = (Matrix::clone(&x[0].matrix()), x[1].elements());
    let size = sum.rows.min(sum.cols);
    if x[1].as_scalar().is_none() {
        require_equal(("the size of the vector", amounts.len()), ("that of the diagonal", size))?;
    }
    (0..size).zip(amounts.iter().cycle()).for_each(|(i, &amount)| sum[(i, i)] += amount);
    Ok(sum.into())
}
