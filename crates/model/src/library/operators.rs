//! The arithmetic and logical operators, but for powers and left division.

use mcmc_graph::Expr;

use super::algebra::solvers::divide_by_matrix;
use super::sizes::{require_product, require_same_sizes};
use super::{Builtin, builtin};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::linear;
use crate::value::{Matrix, Value};

const ELEMENTWISE: &str = "(int, int) -> int; (real, real) -> real; \
    (T: vector|row_vector|matrix, T) -> T; (T: vector|row_vector|matrix, real) -> T; \
    (real, T: vector|row_vector|matrix) -> T";
const COMPARISON: &str = "(real, real) -> int";

pub static TABLE: &[Builtin] = &[
    builtin("add", ELEMENTWISE, |_, x| arithmetic(x, |a, b| a + b)),
    builtin("subtract", ELEMENTWISE, |_, x| arithmetic(x, |a, b| a - b)),
    builtin("elt_multiply", ELEMENTWISE, |_, x| arithmetic(x, |a, b| a * b)),
    builtin("elt_divide", ELEMENTWISE, divide_elements),
    builtin(
        "multiply",
        "(int, int) -> int; (real, real) -> real; (T: vector|row_vector|matrix, real) -> T; \
         (real, T: vector|row_vector|matrix) -> T; (row_vector, vector) -> real; \
         (matrix, vector) -> vector; (row_vector, matrix) -> row_vector; \
         (matrix, matrix) -> matrix; (vector, row_vector) -> matrix",
        multiply,
    ),
    builtin(
        "divide",
        "(int, int) -> int; (real, real) -> real; (T: vector|row_vector|matrix, real) -> T; \
         (real, T: vector|row_vector|matrix) -> T; (T: row_vector|matrix, matrix) -> T",
        |context, x| match &x[1] {
            Value::Matrix(_) if x[0].as_scalar().is_none() => divide_by_matrix(x),
            _ => divide_elements(context, x),
        },
    ),
    builtin("int_divide", "(int, int) -> int", |context, x| {
        int(quotient(context, x[0].scalar(), x[1].scalar())?)
    }),
    builtin("modulus", "(int, int) -> int", |context, x| {
        let (a, b) = (x[0].scalar(), x[1].scalar());
        int(a - b * quotient(context, a, b)?)
    }),
    builtin("minus", "(T: numbers) -> T", |_, x| negate(&x[0])),
    builtin("plus", "(T: numbers) -> T", |_, x| Ok(x[0].clone())),
    builtin(
        "transpose",
        "(vector) -> row_vector; (row_vector) -> vector; (matrix) -> matrix",
        |_, x| {
            Ok(match &x[0] {
                Value::Vector(elements) => Value::RowVector(elements.clone()),
                Value::RowVector(elements) => Value::Vector(elements.clone()),
                matrix => linear::transpose(&matrix.matrix()).into(),
            })
        },
    ),
    builtin("logical_negation", "(real) -> int", |_, x| Ok(Value::Int(x[0].scalar().is_zero()))),
    builtin("logical_lt", COMPARISON, |_, x| compare(x, Expr::lt)),
    builtin("logical_lte", COMPARISON, |_, x| compare(x, Expr::le)),
    builtin("logical_gt", COMPARISON, |_, x| compare(x, Expr::gt)),
    builtin("logical_gte", COMPARISON, |_, x| compare(x, Expr::ge)),
    builtin("logical_eq", COMPARISON, |_, x| compare(x, Expr::equals)),
    builtin("logical_neq", COMPARISON, |_, x| compare(x, |a, b| a.equals(b).is_zero())),
    builtin("logical_and", COMPARISON, |_, x| {
        compare(x, |a, b| a.is_zero().or(b.is_zero()).is_zero())
    }),
    builtin("logical_or", COMPARISON, |_, x| {
        compare(x, |a, b| a.is_zero().and(b.is_zero()).is_zero())
    }),
];

/// A whole number as an `int`, unless it is a constant that does not fit in one.
#[inline]
pub fn int(x: Expr) -> Outcome {
    match x.as_constant() {
        None => Ok(Value::Int(x)),
        // The round trip also turns -0, which is no int, into 0.
        Some(whole) if f64::from(whole as i32) == whole => {
            Ok(Value::Int(f64::from(whole as i32).into()))
        }
        Some(whole) if whole.is_nan() => Ok(Value::Int(x)),
        Some(whole) => Err(overflow(whole)),
    }
}

#[cold]
fn overflow(whole: f64) -> Halt {
    Halt::Invalid(format!(
        "integer overflow: {whole} is outside the range of an int, {} to {}; \
         use reals, and check that each int was assigned",
        i32::MIN,
        i32::MAX
    ))
}

#[inline]
fn compare(x: &[Value], test: impl Fn(Expr, Expr) -> Expr) -> Outcome {
    Ok(Value::Int(test(x[0].scalar(), x[1].scalar())))
}

#[inline]
fn arithmetic(x: &[Value], join: impl Fn(Expr, Expr) -> Expr) -> Outcome {
    match (&x[0], &x[1]) {
        (Value::Int(a), Value::Int(b)) => int(join(*a, *b)),
        (Value::Int(a) | Value::Real(a), Value::Int(b) | Value::Real(b)) => Ok(join(*a, *b).into()),
        (a, b) => elementwise(a, b, &join),
    }
}

/// Joins two values of the same sizes, or a scalar with each element of the other.
pub fn elementwise(a: &Value, b: &Value, join: &dyn Fn(Expr, Expr) -> Expr) -> Outcome {
    match (a.as_scalar(), b.as_scalar()) {
        (Some(a), _) => return Ok(b.map(&mut |b| join(a, b))),
        (_, Some(b)) => return Ok(a.map(&mut |a| join(a, b))),
        _ => require_same_sizes(a, b)?,
    }
    if let Value::Array(items) = a {
        let items = items.iter().zip(b.items()).map(|(a, b)| elementwise(a, b, join));
        return items.collect::<Outcome<Vec<_>>>().map(Value::array);
    }
    let mut others = b.elements().iter();
    Ok(a.map(&mut |a| join(a, *others.next().expect("the sizes match"))))
}

fn negate(x: &Value) -> Outcome {
    match x {
        Value::Int(x) => int(-*x),
        Value::Array(items) => {
            items.iter().map(negate).collect::<Outcome<Vec<_>>>().map(Value::array)
        }
        _ => Ok(x.map(&mut |x| -x)),
    }
}

fn quotient(context: &mut Context, a: Expr, b: Expr) -> Outcome<Expr> {
    context.require(b.abs().gt(0.0), || format!("integer division of {a} by zero"))?;
    Ok(a.quotient(b))
}

fn divide_elements(context: &mut Context, x: &[Value]) -> Outcome {
    match (&x[0], &x[1]) {
        (Value::Int(a), Value::Int(b)) => int(quotient(context, *a, *b)?),
        _ => arithmetic(x, |a, b| a / b),
    }
}

fn multiply(context: &mut Context, x: &[Value]) -> Outcome {
    if x[0].as_scalar().is_some() || x[1].as_scalar().is_some() {
        return arithmetic(x, |a, b| a * b);
    }
    if let (Value::RowVector(_), Value::Vector(_)) = (&x[0], &x[1]) {
        return dot_product(context, x);
    }
    let (a, b) = (x[0].matrix(), x[1].matrix());
    require_product(&a, &b)?;
    check_size(&[a.rows, b.cols])?;
    let mut product =
        context.narrow_data_product(&a, &b).unwrap_or_else(|| linear::product(&a, &b));
    context.factorisations.note_product(&a, &b.elements, &product);
    if let (Value::Matrix(a), Value::Vector(b)) = (&x[0], &x[1]) {
        let is_lost = |&j: &usize| b[j].may_fail() && a.column(j).iter().all(|x| x.is(0.0));
        let lost = Expr::sum((0..b.len()).filter(is_lost).map(|j| 0.0 * b[j]));
        product.elements.iter_mut().for_each(|x| *x += lost);
    }
    Ok(match (&x[0], &x[1]) {
        (Value::RowVector(_), _) => Value::row_vector(product.elements),
        (_, Value::Vector(_)) => Value::vector(product.elements),
        _ => product.into(),
    })
}

/// A dot product in which zero times NaN or infinity is NaN, as in Stan.
pub fn dot_product(context: &mut Context, x: &[Value]) -> Outcome {
    require_same_sizes(&x[0], &x[1])?;
    let spelled_out = || match x {
        [Value::Array(_), _] => strict_dot(&x[0].scalars(), &x[1].scalars()),
        _ => strict_dot(x[0].elements(), x[1].elements()),
    };
    Ok(context.data_dot(&x[0], &x[1]).unwrap_or_else(spelled_out).into())
}

fn strict_dot(a: &[Expr], b: &[Expr]) -> Expr {
    let is_lost = |(a, b): &(&Expr, &Expr)| a.is(0.0) && b.may_fail() || b.is(0.0) && a.may_fail();
    linear::dot(a, b) + Expr::sum(a.iter().zip(b).filter(is_lost).map(|(&a, &b)| a * b))
}

/// A matrix product, unless the sizes do not match or the result is too large.
pub fn checked_product(a: &Matrix, b: &Matrix) -> Outcome<Matrix> {
    require_product(a, b)?;
    check_size(&[a.rows, b.cols])?;
    Ok(linear::product(a, b))
}

/// A matrix as a value of the same type as `model`: a vector, a row vector or a matrix.
pub fn like(model: &Value, matrix: Matrix) -> Value {
    match model {
        Value::Vector(_) => Value::vector(matrix.elements),
        Value::RowVector(_) => Value::row_vector(matrix.elements),
        _ => matrix.into(),
    }
}
