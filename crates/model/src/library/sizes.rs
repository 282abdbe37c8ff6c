//! What matrix functions demand of their arguments, above all of their sizes.

use mcmc_graph::Expr;

use super::is_positive;
use crate::context::{Context, Halt, Outcome};
use crate::value::{Matrix, Value};

/// Ends the run unless `holds`.
#[inline]
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Halt::Invalid(message())) }
}

pub fn require_same_sizes(a: &Value, b: &Value) -> Outcome<()> {
    let same = match (a, b) {
        (Value::Vector(a) | Value::RowVector(a), Value::Vector(b) | Value::RowVector(b)) => {
            a.len() == b.len()
        }
        _ => a.same_sizes(b),
    };
    let describe =
        |x: &Value| x.dims().iter().map(usize::to_string).collect::<Vec<_>>().join(" by ");
    require(same, || format!("the sizes must match, but are {} and {}", describe(a), describe(b)))
}

/// Demands that two counts, each with its description, are equal.
pub fn require_equal(first: (&str, usize), second: (&str, usize)) -> Outcome<()> {
    let ((a, a_count), (b, b_count)) = (first, second);
    require(a_count == b_count, || format!("{a} ({a_count}) must match {b} ({b_count})"))
}

pub fn require_square(a: &Matrix) -> Outcome<()> {
    require(a.rows == a.cols, || format!("the matrix must be square, not {} by {}", a.rows, a.cols))
}

pub fn require_product(a: &Matrix, b: &Matrix) -> Outcome<()> {
    require_equal(("the columns on the left", a.cols), ("the rows on the right", b.rows))
}

pub fn require_elements<T>(elements: &[T]) -> Outcome<()> {
    require(!elements.is_empty(), || "the argument must have at least one element".into())
}

/// Rejects unless `x` is positive and finite.
pub fn require_positive(context: &mut Context, name: &str, x: Expr) -> Outcome<()> {
    context.require_number(x);
    let finite = if x.is_constant() { x.is_finite() } else { Expr::ONE };
    context.require(is_positive(x).and(finite), || {
        format!("{name} must be positive and finite, but is {x}")
    })
}
