//! Whether a value meets its constraint, and if not, where and how it fails.

use mcmc_graph::Expr;

use super::Transform;
use super::bounds::{Limits, at};
use crate::constraint::Structure;
use crate::context::{Context, Halt, Outcome};
use crate::library::{is_non_negative, is_positive};
use crate::linear;
use crate::value::{Matrix, Value};

/// Stan's allowance for rounding in sums, lengths and symmetry.
const TOLERANCE: f64 = 1e-8;

/// How a constant value breaks its constraint.
#[derive(Debug)]
pub struct Violation {
    /// What follows the variable's name to name the offending part, as in `[2].1[3]`.
    path: String,
    /// What the constraint demands, in words.
    pub expected: String,
    /// What is there instead.
    pub found: String,
    is_of_sizes: bool,
}

type Verdict = Result<(), Violation>;

impl Violation {
    pub(super) fn of_sizes(expected: String, found: String) -> Violation {
        Violation { path: String::new(), expected, found, is_of_sizes: true }
    }

    /// The offending part of the variable `name`.
    pub fn element(&self, name: &str) -> String {
        format!("{name}{}", self.path.replace("][", ", "))
    }

    pub(super) fn halt(self, name: &str) -> Halt {
        let Violation { expected, found, .. } = &self;
        let message = match (name.contains(' '), self.element("")) {
            (false, path) => format!("`{name}{path}`: expected {expected}, found {found}"),
            (true, path) if path.is_empty() => {
                format!("{name}: expected {expected}, found {found}")
            }
            (true, path) => format!("{name}, at {path}: expected {expected}, found {found}"),
        };
        if self.is_of_sizes { Halt::Invalid(message) } else { Halt::Reject(message) }
    }

    fn inside(mut self, step: &str) -> Violation {
        self.path.insert_str(0, step);
        self
    }
}

/// Demands a condition. `explain` gives the path, what was expected and what was found.
#[inline]
fn demand(
    context: &mut Context,
    condition: Expr,
    explain: impl FnOnce() -> [String; 3],
) -> Verdict {
    context.require(condition, String::new).map_err(|_| {
        let [path, expected, found] = explain();
        Violation { path, expected, found, is_of_sizes: false }
    })
}

fn is_near(x: Expr, target: impl Into<Expr>) -> Expr {
    let target = target.into();
    if x == target && !x.is_constant() { Expr::ONE } else { (x - target).abs().le(TOLERANCE) }
}

impl Transform {
    /// As [`Transform::check`], with the parts of the message kept apart.
    pub fn demand(&self, context: &mut Context, value: &Value) -> Verdict {
        match (self, value) {
            (Transform::None | Transform::Affine { .. }, _) => Ok(()),
            (Transform::Bounds { .. }, _) => within_bounds(context, value, &self.limits(value)?),
            (_, Value::Array(items)) => items.iter().zip(1..).try_for_each(|(item, i)| {
                self.demand(context, item).map_err(|why| why.inside(&format!("[{i}]")))
            }),
            (Transform::Tuple(transforms), _) => {
                let mut members = transforms.iter().zip(value.items()).zip(1..);
                members.try_for_each(|((transform, member), i)| {
                    transform.demand(context, member).map_err(|why| why.inside(&format!(".{i}")))
                })
            }
            (Transform::Structure(structure), _) => has_structure(context, *structure, value),
        }
    }
}

/// Rejects unless a function's argument, or each item of it, has the structure.
pub fn require_structure(
    context: &mut Context,
    name: &str,
    structure: Structure,
    value: &Value,
) -> Outcome<()> {
    Transform::Structure(structure).check(context, name, value)
}

/// Rejects unless a function's argument is square and symmetric.
pub fn require_symmetric(context: &mut Context, name: &str, a: &Matrix) -> Outcome<()> {
    let verdict = possible_sizes(Structure::CovMatrix, a).and_then(|()| symmetric(context, a));
    verdict.map_err(|violation| violation.halt(name))
}

/// The path to the scalar at `place`, in the order of [`Value::for_each`].
fn path_to(value: &Value, place: usize) -> String {
    match value {
        Value::Array(items) => {
            let each: usize = items[0].dims().iter().product();
            format!("[{}]{}", place / each + 1, path_to(&items[0], place % each))
        }
        Value::Matrix(a) => cell(place % a.rows, place / a.rows),
        Value::Vector(_) | Value::RowVector(_) => format!("[{}]", place + 1),
        _ => String::new(),
    }
}

fn cell(row: usize, column: usize) -> String {
    format!("[{}, {}]", row + 1, column + 1)
}

fn within_bounds(context: &mut Context, value: &Value, limits: &Limits) -> Verdict {
    let Limits::Bounds { lower, upper } = limits else { return Ok(()) };
    for (place, x) in value.scalars().into_iter().enumerate() {
        let (low, high) = (at(lower, place).value, at(upper, place).value);
        let (holds, expected): (Expr, &dyn Fn() -> String) = if high.is(f64::INFINITY) {
            (if low.is(0.0) { is_non_negative(x) } else { x.ge(low) }, &|| {
                format!("at least {low}")
            })
        } else if low.is(f64::NEG_INFINITY) {
            (x.le(high), &|| format!("at most {high}"))
        } else {
            (x.ge(low).and(x.le(high)), &|| format!("a value from {low} to {high}"))
        };
        if holds.is(1.0) {
            context.require_number(x);
        }
        demand(context, holds, || [path_to(value, place), expected(), x.to_string()])?;
    }
    Ok(())
}

fn possible_sizes(structure: Structure, a: &Matrix) -> Verdict {
    structure.impossible_sizes(a.rows, a.cols).map_or(Ok(()), |need| {
        Err(Violation::of_sizes(need.into(), format!("a size of {} by {}", a.rows, a.cols)))
    })
}

fn has_structure(context: &mut Context, structure: Structure, value: &Value) -> Verdict {
    let x = value.elements();
    let a = match value {
        Value::Matrix(_) => value.matrix(),
        _ => Matrix::new(x.len(), 1, x.to_vec()).into(),
    };
    possible_sizes(structure, &a)?;
    let not_negative = |context: &mut Context| {
        x.iter().enumerate().try_for_each(|(place, x)| {
            context.require_number(*x);
            demand(context, is_non_negative(*x), || {
                [path_to(value, place), "at least 0".into(), x.to_string()]
            })
        })
    };
    let rows_sum_to = |context: &mut Context, total| {
        (0..a.rows).try_for_each(|i| sums_to(context, a.row(i), total, || format!("[{}]", i + 1)))
    };
    let columns_sum_to = |context: &mut Context, total| {
        (0..a.cols).try_for_each(|j| {
            let whole = !matches!(value, Value::Matrix(_));
            let path = || if whole { String::new() } else { format!("[:, {}]", j + 1) };
            sums_to(context, a.column(j).iter().copied(), total, path)
        })
    };
    match structure {
        Structure::Ordered => increasing(context, x),
        Structure::PositiveOrdered => not_negative(context).and_then(|()| increasing(context, x)),
        Structure::UnitVector => unit_length(context, x.iter().copied(), String::new),
        Structure::SumToZeroVector => columns_sum_to(context, 0.0),
        Structure::SumToZeroMatrix => {
            rows_sum_to(context, 0.0).and_then(|()| columns_sum_to(context, 0.0))
        }
        Structure::Simplex | Structure::ColumnStochasticMatrix => {
            not_negative(context).and_then(|()| columns_sum_to(context, 1.0))
        }
        Structure::RowStochasticMatrix => {
            not_negative(context).and_then(|()| rows_sum_to(context, 1.0))
        }
        Structure::CholeskyFactorCov => cholesky_factor(context, &a),
        Structure::CholeskyFactorCorr => {
            cholesky_factor(context, &a)?;
            (0..a.rows).try_for_each(|i| unit_length(context, a.row(i), || format!("[{}]", i + 1)))
        }
        Structure::CorrMatrix => {
            for (i, x) in linear::diagonal(&a).enumerate() {
                let explain = || [cell(i, i), "1 on the diagonal".into(), x.to_string()];
                demand(context, is_near(x, 1.0), explain)?;
            }
            positive_definite(context, &a)
        }
        Structure::CovMatrix => positive_definite(context, &a),
    }
}

fn increasing(context: &mut Context, x: &[Expr]) -> Verdict {
    x.windows(2).zip(2..).try_for_each(|(pair, i)| {
        demand(context, pair[0].lt(pair[1]), || {
            let expected = format!("more than the element before it, {}", pair[0]);
            [format!("[{i}]"), expected, pair[1].to_string()]
        })
    })
}

fn sums_to(
    context: &mut Context,
    terms: impl Iterator<Item = Expr>,
    total: f64,
    path: impl FnOnce() -> String,
) -> Verdict {
    let sum = Expr::sum(terms);
    demand(context, is_near(sum, total), || {
        [path(), format!("a sum of {total} (to within {TOLERANCE:e})"), sum.to_string()]
    })
}

fn unit_length(
    context: &mut Context,
    elements: impl Iterator<Item = Expr>,
    path: impl FnOnce() -> String,
) -> Verdict {
    let sum = Expr::dot(elements.map(|x| (x, x)));
    demand(context, is_near(sum, 1.0), || {
        [path(), format!("a sum of squares of 1 (to within {TOLERANCE:e})"), sum.to_string()]
    })
}

fn cholesky_factor(context: &mut Context, a: &Matrix) -> Verdict {
    for j in 0..a.cols {
        for (i, x) in a.column(j)[..=j].iter().enumerate() {
            let (holds, expected) = match i == j {
                true => (is_positive(*x), "a positive number on the diagonal"),
                false => (x.is_zero(), "0 above the diagonal"),
            };
            if holds.is(1.0) {
                context.require_number(*x);
            }
            demand(context, holds, || [cell(i, j), expected.into(), x.to_string()])?;
        }
    }
    Ok(())
}

fn symmetric(context: &mut Context, a: &Matrix) -> Verdict {
    for (i, j) in (0..a.cols).flat_map(|j| (0..j).map(move |i| (i, j))) {
        demand(context, is_near(a[(i, j)], a[(j, i)]), || {
            let expected = format!("symmetry with {}, which is {}", cell(j, i), a[(j, i)]);
            [cell(i, j), expected, a[(i, j)].to_string()]
        })?;
    }
    Ok(())
}

fn positive_definite(context: &mut Context, a: &Matrix) -> Verdict {
    symmetric(context, a)?;
    demand(context, linear::succeeded(&linear::cholesky(a)), || {
        [String::new(), "a positive definite matrix".into(), "one that is not".into()]
    })
}
