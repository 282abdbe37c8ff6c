//! One number from the elements of a container, and the softmax.

use mcmc_graph::Expr;

use super::refilled;
use crate::constraint::log_softmax;
use crate::context::{Context, Outcome};
use crate::library::operators::{elementwise, int};
use crate::library::sizes::{require_elements, require_same_sizes};
use crate::library::{Builtin, builtin};
use crate::linear::dot;
use crate::types::Type;
use crate::value::Value;

const TOTAL: &str = "(int[]) -> int; (real[]|vector|row_vector|matrix) -> real";
const EXTREME: &str = "(int, int) -> int; (real, real) -> real; (int[]) -> int; \
    (real[]|vector|row_vector|matrix) -> real";
const STATISTIC: &str = "(real[]|vector|row_vector|matrix) -> real";
const NORM: &str = "(real[]|vector|row_vector) -> real";
const DISTANCE: &str = "(vector|row_vector, vector|row_vector) -> real; (real, real) -> real";

pub static TABLE: &[Builtin] = &[
    builtin("sum", TOTAL, |context, x| typed(context, Expr::sum(x[0].scalars()))),
    builtin("prod", TOTAL, |context, x| typed(context, x[0].scalars().into_iter().product())),
    builtin("min", EXTREME, |context, x| extreme(context, x, Expr::min, Expr::INFINITY)),
    builtin("max", EXTREME, |context, x| extreme(context, x, Expr::max, Expr::NEG_INFINITY)),
    builtin("mean", STATISTIC, |_, x| mean(&x[0].scalars()).map(Value::Real)),
    builtin("variance", STATISTIC, |_, x| variance(&x[0].scalars()).map(Value::Real)),
    builtin("sd", STATISTIC, |_, x| Ok(variance(&x[0].scalars())?.sqrt().into())),
    builtin("norm1", NORM, |_, x| Ok(Expr::sum(x[0].scalars().into_iter().map(Expr::abs)).into())),
    builtin("norm2", NORM, |_, x| {
        let elements = x[0].scalars();
        Ok(dot(&elements, &elements).sqrt().into())
    }),
    builtin("squared_distance", DISTANCE, |_, x| squared_distance(x).map(Value::Real)),
    builtin("distance", DISTANCE, |_, x| Ok(squared_distance(x)?.sqrt().into())),
    builtin(
        "log_sum_exp",
        "(real[]|vector|row_vector|matrix) -> real; (numbers, numbers) -> each real",
        |_, x| match x {
            [a, b] => elementwise(a, b, &Expr::log_add_exp),
            _ => Ok(Expr::log_sum_exp(x[0].scalars()).into()),
        },
    ),
    builtin("softmax", "(T: vectors) -> T", |_, x| Ok(each_vector(&x[0], Expr::exp))),
    builtin("log_softmax", "(T: vectors) -> T", |_, x| Ok(each_vector(&x[0], |x| x))),
];

/// An empty array does not tell whether it holds ints, but the checker does.
fn typed(context: &Context, x: Expr) -> Outcome {
    if context.result_type == Type::Int { int(x) } else { Ok(Value::Real(x)) }
}

fn extreme(context: &Context, x: &[Value], pick: fn(Expr, Expr) -> Expr, of_none: Expr) -> Outcome {
    if let [a, b] = x {
        return typed(context, pick(a.scalar(), b.scalar()));
    }
    let elements = x[0].scalars();
    if context.result_type == Type::Int {
        require_elements(&elements)?;
    }
    typed(context, elements.into_iter().reduce(pick).unwrap_or(of_none))
}

fn mean(x: &[Expr]) -> Outcome<Expr> {
    require_elements(x)?;
    Ok(Expr::sum(x.iter().copied()) / x.len() as f64)
}

fn variance(x: &[Expr]) -> Outcome<Expr> {
    let centre = mean(x)?;
    Ok(match x.len() {
        1 => Expr::ZERO,
        count => Expr::sum(x.iter().map(|&x| (x - centre).square())) / (count - 1) as f64,
    })
}

fn squared_distance(x: &[Value]) -> Outcome<Expr> {
    require_same_sizes(&x[0], &x[1])?;
    Ok(Expr::sum(x[0].elements().iter().zip(x[1].elements()).map(|(&a, &b)| (a - b).square())))
}

/// `finish` of the log softmax, for a vector or each in an array. Through it, the logarithm of a
/// softmax simplifies to a value that cannot underflow.
fn each_vector(x: &Value, finish: fn(Expr) -> Expr) -> Value {
    match x {
        Value::Array(items) => Value::array(items.iter().map(|item| each_vector(item, finish))),
        _ => refilled(x, log_softmax(x.elements()).into_iter().map(finish)),
    }
}
