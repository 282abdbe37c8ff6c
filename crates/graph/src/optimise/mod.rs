//! Rewrites a log density so that it is cheap to evaluate and to differentiate.
//!
//! The density is flattened into weighted terms, in which repeated rows of data merge. Sums of
//! squares shrink to their sufficient statistics, and what is left is rolled back into loops
//! wherever enough rows have the same shape. Only the graph's structure is consulted.

mod affine;
mod delicate;
mod flatten;
mod levels;
mod nested;
mod ownership;
mod qr;
mod rows;
mod shape;
mod squares;
mod term;

pub(crate) use affine::{Affines, MAX_COPIES};
pub(crate) use shape::{Operand, Shape};
use term::Term;

use crate::{Expr, Op, Substitution};

/// `log_density` up to rounding where all `conditions` hold, and otherwise -∞ or NaN.
pub fn optimise(log_density: Expr, conditions: &[Expr]) -> Expr {
    let (constant, parts) = optimised_parts(log_density, conditions);
    let nodes: Vec<Expr> = parts.iter().map(|part| part.1).collect();
    let inner = nested::long_sums(&nodes).into_iter().map(|sum| {
        let (constant, parts) = optimised_parts(sum, &[]);
        (sum, weighted_sum(constant, parts))
    });
    let inner: Vec<_> = inner.collect();
    let nodes = if inner.is_empty() { nodes } else { Substitution::new(inner).apply(&nodes) };
    weighted_sum(constant, parts.iter().map(|part| part.0).zip(nodes))
}

fn weighted_sum(constant: f64, parts: impl IntoIterator<Item = (f64, Expr)>) -> Expr {
    Expr::offset_dot(constant.into(), parts.into_iter().map(|(weight, x)| (weight.into(), x)))
}

fn optimised_parts(log_density: Expr, conditions: &[Expr]) -> (f64, Vec<(f64, Expr)>) {
    let flatten::Flat { constant, terms, cancelled, rows } = flatten::flatten(log_density);
    let (terms, mut parts) = squares::compress(terms);
    let conditions = conditions.iter().copied().chain(cancelled.iter().map(|x| x.is_finite()));
    let required = conditions.map(|holds| Expr::apply(Op::Require, [holds]));
    parts.extend(rows::roll(terms, required.collect(), rows));
    (constant, parts)
}

/// The same sum of weighted [`terms`](crate::terms), with each long sum of squares of linear
/// functions replaced by a short one. The result is made of plain nodes.
pub fn compress_squares(terms: &[(f64, Expr)]) -> Vec<(f64, Expr)> {
    let terms = terms.iter().map(|&(weight, node)| Term { weight, node, row: 0 });
    let (rest, mut parts) = squares::compress(terms.collect());
    parts.extend(rest.iter().map(|term| (term.weight, term.node)));
    parts
}
